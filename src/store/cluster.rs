//! How several processes that share one store divide the work. Each of them is a node.
//!
//! Whatever a node holds, it holds until it leaves or is taken for gone. From then on none of its
//! writes succeeds, so its id is also its epoch. A wake only shortens a wait: every reader also
//! looks by itself from time to time.

use std::{ops::Range, time::Duration};

use async_trait::async_trait;
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{
    error::Result,
    usage::{Charge, Payer},
};
use crate::run::{AgentId, RunId, Spec};

/// How soon a reader looks again without a wake.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Wakes that come closer than this cost one look.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

/// One process.
#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    /// Its host and port. A process that is started again has the same.
    pub name: String,
    /// Otherwise it is a command, which takes no work from others.
    pub serves: bool,
    pub started_at: DateTime<Utc>,
}

/// What another node may have changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Topic {
    Nodes,
    /// Who holds or watches a run, and the orders that wait.
    Runs,
    /// The inbox, the outbox and the leases.
    Chats,
    Transcripts,
    Settings,
    Schedules,
}

/// A run that this node is to drive.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HeldRun {
    pub id: RunId,
    /// Someone on another node follows its text.
    pub is_watched: bool,
}

/// What became of an order that was passed to another node.
#[derive(Debug, Clone, PartialEq)]
pub enum Passed {
    Waiting,
    Answered(Value),
    /// That node is gone, and may or may not have carried it out.
    Lost,
}

/// A piece of the text that an agent is streaming.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TextPiece {
    pub run: RunId,
    /// How many events the run had.
    pub events: usize,
    pub agent: AgentId,
    /// The number of the reply that it will become.
    pub reply: usize,
    pub attempt: (u64, u32),
    /// How many bytes of this attempt's text stand before it.
    pub start: usize,
    pub text: String,
}

/// One payer's cap over some days, in the unit of [`Charge::of`].
#[derive(Debug, Clone, PartialEq)]
pub struct CapPeriod {
    pub payer: Payer,
    pub days: Range<NaiveDate>,
    pub amount: u64,
}

/// What came of asking for room under some caps.
#[derive(Debug, Clone, PartialEq)]
pub struct Room {
    pub is_granted: bool,
    /// Under each of the caps, by all nodes.
    pub spent: Vec<u64>,
}

/// Held until it is dropped, or until its node has stood still for some seconds.
pub type Lock = Box<dyn Send>;

#[async_trait]
pub trait Cluster: Send + Sync {
    /// Makes this process a node, once. It takes back what a killed node of the same name held.
    async fn join(&self, name: String, serves: bool) -> Result<()>;

    /// Gives up all that this node holds.
    async fn leave(&self) -> Result<()>;

    /// Cancelled once this node has learnt that it was taken for gone.
    fn replaced(&self) -> CancellationToken;

    /// Fails unless this node still holds all that it has held. For what the store cannot fence, such as a send.
    async fn check_membership(&self) -> Result<()>;

    /// Whether it has been silent for so long that the others may soon take over. It needs no answer from the store.
    fn may_be_taken_for_gone(&self) -> bool;

    /// Whether this node serves. See [`Node::serves`].
    fn serves(&self) -> bool;

    /// All nodes, this one too, as they were a moment ago.
    fn nodes(&self) -> Vec<Node>;

    /// Changes when another node has changed something of this topic.
    fn wakes(&self, topic: Topic) -> watch::Receiver<()>;

    /// The value that the first node to ask has offered under this name. It is in no backup.
    async fn agree_on(&self, name: &str, offer: String) -> Result<String>;

    /// Waits until no other node has the lock of this name.
    async fn lock(&self, name: &str) -> Result<Lock>;

    /// Whether this node has the lease now. Only one node has it at a time.
    async fn take_lease(&self, name: &str) -> Result<bool>;

    /// Nothing happens unless this node has it.
    async fn release_lease(&self, name: &str) -> Result<()>;

    /// Leaves a note on a lease of this node, for the others to read.
    async fn write_on_lease(&self, name: &str, note: Value) -> Result<()>;

    /// `None` if no node has the lease, or has written on it.
    async fn read_lease(&self, name: &str) -> Result<Option<Value>>;

    /// The open runs of this node, the oldest first. A node that serves first takes some that nobody holds.
    async fn claim_runs(&self) -> Result<Vec<HeldRun>>;

    /// Lets go of a run that has nothing to do, if it still has this many events.
    async fn release_run(&self, id: RunId, events: usize) -> Result<()>;

    /// How many runs wait in the queue that this one would join.
    async fn queued_before(&self, spec: &Spec) -> Result<usize>;

    /// Whether the open run counts as at work, of which there may be `limit` on all nodes together.
    async fn take_place(&self, id: RunId, limit: usize) -> Result<bool>;

    /// Hands an order to the node that drives the run, or is to. `None` if that is this node.
    async fn pass_order(&self, id: RunId, spec: &Spec, order: Value) -> Result<Option<u64>>;

    /// By the number that [`Self::pass_order`] gave.
    async fn passed_order(&self, number: u64) -> Result<Passed>;

    /// The orders that wait for this node, each once: number, run and order.
    async fn take_orders(&self) -> Result<Vec<(u64, RunId, Value)>>;

    /// Tells the node that has passed the order how it went.
    async fn answer_order(&self, number: u64, outcome: Value) -> Result<()>;

    /// How many events each of these runs has. Those that other nodes drive count as watched for a while.
    async fn follow(&self, runs: Vec<RunId>) -> Result<Vec<(RunId, usize)>>;

    /// Keeps the pieces for as long as their runs are open.
    async fn add_text(&self, pieces: Vec<TextPiece>) -> Result<()>;

    /// Each run's pieces with a number above the one given, in order, with their numbers.
    async fn text_after(&self, runs: Vec<(RunId, u64)>) -> Result<Vec<(u64, TextPiece)>>;

    /// What all nodes have spent under each of the caps.
    async fn spent(&self, caps: &[CapPeriod]) -> Result<Vec<u64>>;

    /// Reserves the charge of one call, unless what is spent and reserved meets one of the caps.
    /// The reservation ends with the append that counts the call.
    async fn reserve(&self, run: RunId, charge: Charge, caps: &[CapPeriod]) -> Result<Room>;
}

impl dyn Cluster + '_ {
    /// Whether there is any other node.
    pub fn has_peers(&self) -> bool {
        self.nodes().len() > 1
    }

    /// Returns once [`Cluster::may_be_taken_for_gone`] says `wanted`.
    pub async fn until_cut_off_is(&self, wanted: bool) {
        while self.may_be_taken_for_gone() != wanted {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// Returns once this node has the lease, having waited out other holders and outages.
    pub async fn wait_for_lease(&self, name: &str) {
        let mut wakes = self.wakes(Topic::Chats);
        while !self.take_lease(name).await.unwrap_or(false) {
            next_look(&mut wakes).await;
        }
    }
}

/// Returns at the next wake, or when it is time to look anyway.
pub async fn next_look(wakes: &mut watch::Receiver<()>) {
    tokio::time::sleep(SHORTEST_PAUSE).await;
    // Either outcome is a reason to look.
    let _ = tokio::time::timeout(LOOK_EVERY, wakes.changed()).await;
}
