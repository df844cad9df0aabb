//! Runs: the one way to start one, the one way to give it an order, and reading them.

mod authority;
mod material;
mod order;
mod present_models;
mod start;
mod terms;
mod topics;

use std::sync::Arc;

pub use authority::OrderError;
pub use material::{Material, Upload};
pub use start::{Request, StartError, Work, Workflow};

use super::{Chats, Memories, ModelSettings, Rules, Talk, access};
use crate::{
    config::Settings,
    engine::{Engine, Watch},
    identity::{ChatId, RequestId},
    run::{AgentId, Origin, Prompt, Record, Run, RunId, Seat, Status, Summary},
    store::{Effect, Result, Store},
};

/// How far back a command without a run's id looks.
const RECENT_RUNS: usize = 200;

/// The service for runs. Only it has the engine start one or give one an order.
#[derive(Clone)]
pub struct Runs {
    pub(super) settings: Settings,
    pub(super) store: Store,
    pub(super) engine: Arc<Engine>,
    pub(super) chats: Chats,
    pub(super) memories: Memories,
    pub(super) models: ModelSettings,
    pub(super) rules: Rules,
    pub(super) talk: Talk,
}

impl Runs {
    /// Follows a run, whether or not it is under way. It checks nobody.
    pub async fn watch(&self, id: RunId) -> Result<Option<Watch>> {
        self.engine.watch(id).await
    }

    /// The run in brief. `None` also for one that this person may not see from where they ask.
    pub async fn visible_to(&self, by: &Origin, id: RunId) -> Result<Option<Summary>> {
        let run = self.store.summary(id).await?;
        Ok(run.filter(|run| access::may_see(by, run.room.as_ref())))
    }

    /// The run's records from number `from` on. They may be ahead of a watch, and hold keys, so they are never
    /// shown as they are.
    pub async fn records(&self, id: RunId, from: usize) -> Result<Vec<Record>> {
        self.store.records(id, from).await
    }

    /// Teams' runs that pass `filter`, the newest first.
    pub async fn list(
        &self,
        before: Option<RunId>,
        limit: usize,
        filter: impl Fn(&Summary) -> bool + Send + 'static,
    ) -> Result<Vec<Summary>> {
        self.store.runs(before, limit, filter).await
    }

    /// A chat's latest runs of every kind, the newest first. With `None`, the teams' runs that no chat shows.
    pub async fn recent(&self, room: Option<&ChatId>) -> Result<Vec<Summary>> {
        match room {
            Some(room) => self.store.runs_in(room, RECENT_RUNS).await,
            None => self.list(None, RECENT_RUNS, |run| run.room.is_none()).await,
        }
    }

    /// The status of each run that has not ended.
    pub async fn unended(&self) -> Result<Vec<Status>> {
        self.store.unended_runs().await
    }

    /// The run that the request with this key has started.
    pub async fn started_by(&self, request: &RequestId) -> Result<Option<RunId>> {
        self.store.run_for_request(request).await
    }

    /// The run that has obeyed the request with this key.
    pub async fn ordered_by(&self, request: &RequestId) -> Result<Option<RunId>> {
        Ok(match self.store.effect_of(request).await? {
            Some(Effect::Ordered(run)) => Some(run),
            _ => None,
        })
    }

    /// Whether the run calls no model for this seat, because none is configured.
    pub fn is_dry_run(&self, run: &Run, seat: Seat) -> bool {
        self.engine.is_dry_run(run, seat) && !self.store.leaves_runs_to_a_server()
    }

    /// What the agent's call in flight is sent, with the tools and skills that exist at this moment.
    pub async fn prompt(&self, run: &Run, agent: AgentId) -> Prompt {
        self.engine.prompt(run, agent).await
    }
}
