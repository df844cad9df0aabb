//! The one connection by which a node shows that it is alive, finds the nodes that are gone, and
//! wakes the others.
//!
//! The connection holds a lock under the node's id. A kill frees that at once, while a freeze or a
//! cut network shows only in a heartbeat that grows old. All times are the database's.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
    time::Duration,
};

use deadpool_postgres::Pool;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_postgres::{AsyncMessage, Client};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    address::Address,
    column::{Cells, Column},
    connection::{Fence, replaced, timed_out},
};
use crate::store::{
    cluster::{Node, Topic},
    error::{Result, StoreError},
};

const BEAT_EVERY: Duration = Duration::from_secs(2);
/// A heartbeat that takes longer is an outage.
const BEAT_TIME: Duration = Duration::from_secs(5);
const RECONNECT_EVERY: Duration = Duration::from_millis(250);
/// After an outage or a freeze of its own, a node gives the others this long to come back.
const GRACE: Duration = Duration::from_secs(8);
/// For this long a new node looks for the killed process that it follows, whose connection may yet be open.
const NEWCOMER_FOR: Duration = Duration::from_millis(1500);

/// Shorter than the 25 s after which the others take a silent node for gone.
const MAY_BE_GONE_AFTER: Duration = Duration::from_secs(20);

const TOPICS: [Topic; 6] = [
    Topic::Nodes,
    Topic::Runs,
    Topic::Chats,
    Topic::Transcripts,
    Topic::Settings,
    Topic::Schedules,
];

/// `$2`: this node is new. It need not wait for one of its name, nor for any if none is connected.
const REMOVE_THE_GONE: &str = "
    WITH connected AS (
        SELECT objid::bigint AS id FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 2 AND classid = 'nodes'::regclass AND objid::bigint <> $1::integer
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    )
    DELETE FROM nodes WHERE id <> $1 AND ($2 OR seen_at < now() - interval '5 s') AND CASE
        WHEN id IN (SELECT id FROM connected) THEN seen_at < now() - interval '25 s'
        WHEN $2 AND name = (SELECT name FROM nodes WHERE id = $1) THEN true
        WHEN seen_at < pg_postmaster_start_time() AND now() < pg_postmaster_start_time() + interval '8 s' THEN false
        ELSE seen_at < now() - interval '5 s' OR NOT EXISTS (SELECT FROM connected)
    END
    RETURNING name";

/// Dropping it ends the heartbeat.
pub struct Presence {
    shared: Arc<Shared>,
    serves: OnceLock<bool>,
    keeping: OnceLock<AbortOnDropHandle<()>>,
}

struct Shared {
    address: Address,
    pool: Pool,
    node: OnceLock<i32>,
    nodes: Mutex<Vec<Node>>,
    outage: Mutex<Option<StoreError>>,
    /// When the latest heartbeat that got through was sent.
    heard_at: Mutex<Instant>,
    replaced: CancellationToken,
    bells: BTreeMap<Topic, watch::Sender<()>>,
    unsent_wakes: Mutex<BTreeSet<Topic>>,
    has_wakes: Notify,
}

struct Link {
    client: Client,
    _listening: AbortOnDropHandle<()>,
}

impl Presence {
    pub fn new(address: Address, pool: Pool) -> Self {
        let shared = Shared {
            address,
            pool,
            node: OnceLock::new(),
            nodes: Mutex::default(),
            outage: Mutex::default(),
            heard_at: Mutex::new(Instant::now()),
            replaced: CancellationToken::new(),
            bells: TOPICS.map(|topic| (topic, watch::Sender::default())).into(),
            unsent_wakes: Mutex::default(),
            has_wakes: Notify::new(),
        };
        Self {
            shared: Arc::new(shared),
            serves: OnceLock::new(),
            keeping: OnceLock::new(),
        }
    }

    /// Adds this node, and keeps its heartbeat from then on.
    pub async fn join(&self, name: &str, serves: bool) -> Result<()> {
        self.serves.get_or_init(|| serves);
        let shared = &self.shared;
        let joining = async {
            let link = shared.connect().await?;
            let sql = "INSERT INTO nodes (name, serves) VALUES ($1, $2)
                RETURNING id, pg_try_advisory_lock('nodes'::regclass::integer, id)";
            let row = link
                .client
                .query_one(sql, &[&name.to_column(), &serves])
                .await?;
            let node = *shared.node.get_or_init(|| row.get(0));
            shared.remove_the_gone(&link, node, true).await?;
            shared.beat(&link, node).await?;
            Ok::<_, StoreError>((link, node))
        };
        let (link, node) = timeout(3 * BEAT_TIME, joining)
            .await
            .map_err(|_| timed_out())??;
        self.wake(Topic::Nodes);
        let keeping = shared
            .replaced
            .clone()
            .run_until_cancelled_owned(shared.clone().keep(link, node));
        self.keeping.get_or_init(|| {
            AbortOnDropHandle::new(tokio::spawn(async { keeping.await.unwrap_or(()) }))
        });
        Ok(())
    }

    /// Ends the heartbeat. Returns the statement that removes the node and wakes the others.
    pub fn part(&self) -> Option<String> {
        self.keeping.get()?.abort();
        let node = self.node()?;
        Some(format!(
            "DELETE FROM nodes WHERE id = {node}; {}",
            notification(node, &TOPICS)
        ))
    }

    /// `None` until it has joined.
    pub fn node(&self) -> Option<i32> {
        self.shared.node.get().copied()
    }

    pub fn serves(&self) -> bool {
        self.serves.get() == Some(&true)
    }

    pub fn fence(&self) -> Option<Fence<'_>> {
        Some(Fence {
            node: self.node()?,
            replaced: &self.shared.replaced,
        })
    }

    pub fn nodes(&self) -> Vec<Node> {
        self.shared.nodes.lock().clone()
    }

    pub fn has_peers(&self) -> bool {
        self.shared.nodes.lock().len() > 1
    }

    pub fn may_be_taken_for_gone(&self) -> bool {
        self.has_peers() && self.shared.heard_at.lock().elapsed() > MAY_BE_GONE_AFTER
    }

    /// Why the latest heartbeat has failed, if it has.
    pub fn outage(&self) -> Option<StoreError> {
        self.shared.outage.lock().clone()
    }

    pub fn replaced(&self) -> CancellationToken {
        self.shared.replaced.clone()
    }

    pub fn wakes(&self, topic: Topic) -> watch::Receiver<()> {
        self.shared.bells[&topic].subscribe()
    }

    /// Has the other nodes look. It is sent outside the transaction that it tells of, since
    /// transactions that notify commit one at a time.
    pub fn wake(&self, topic: Topic) {
        if self.has_peers() {
            self.shared.unsent_wakes.lock().insert(topic);
            self.shared.has_wakes.notify_one();
        }
    }
}

impl Shared {
    async fn keep(self: Arc<Self>, mut link: Link, node: i32) {
        let mut judges_from = Instant::now();
        let newcomer_until = Instant::now() + NEWCOMER_FOR;
        loop {
            let Err(error) = self.stay(&link, node, judges_from, newcomer_until).await;
            tracing::error!("{error}");
            drop(link);
            link = self.reconnect(node, error).await;
            tracing::info!("the database answers again");
            judges_from = Instant::now() + GRACE;
        }
    }

    /// Beats and sends wakes for as long as the connection works.
    async fn stay(
        &self,
        link: &Link,
        node: i32,
        mut judges_from: Instant,
        newcomer_until: Instant,
    ) -> Result<std::convert::Infallible> {
        let mut node_changes = self.bells[&Topic::Nodes].subscribe();
        let mut beaten_at = Instant::now();
        loop {
            let is_newcomer = Instant::now() < newcomer_until;
            let pause = if is_newcomer {
                RECONNECT_EVERY
            } else {
                BEAT_EVERY
            };
            tokio::select! {
                biased;
                () = sleep_until(beaten_at + pause) => {}
                _ = node_changes.changed() => {}
                () = self.has_wakes.notified() => {
                    let topics = Vec::from_iter(std::mem::take(&mut *self.unsent_wakes.lock()));
                    in_time(async { Ok(link.client.batch_execute(&notification(node, &topics)).await?) }).await?;
                    continue;
                }
            }
            if beaten_at.elapsed() > GRACE {
                judges_from = Instant::now() + GRACE;
            }
            beaten_at = Instant::now();
            if beaten_at >= judges_from {
                in_time(self.remove_the_gone(link, node, is_newcomer)).await?;
            }
            in_time(self.beat(link, node)).await?;
        }
    }

    async fn reconnect(self: &Arc<Self>, node: i32, mut error: StoreError) -> Link {
        loop {
            *self.outage.lock() = Some(error);
            let connecting = async {
                let link = self.connect().await?;
                self.beat(&link, node).await?;
                Ok(link)
            };
            match in_time(connecting).await {
                Ok(link) => {
                    // Across a cut network, the pool's connections look open and never answer.
                    self.pool.retain(|_, _| false);
                    *self.outage.lock() = None;
                    self.ring(&TOPICS);
                    return link;
                }
                Err(again) => error = again,
            }
            sleep(RECONNECT_EVERY).await;
        }
    }

    async fn connect(self: &Arc<Self>) -> Result<Link> {
        let (client, mut connection) = self
            .address
            .config
            .connect(self.address.tls.clone())
            .await?;
        let shared = self.clone();
        let listening = tokio::spawn(async move {
            let mut messages = stream::poll_fn(|context| connection.poll_message(context));
            while let Some(Ok(message)) = messages.next().await {
                if let AsyncMessage::Notification(wake) = message
                    && let Ok((sender, topics)) =
                        serde_json::from_str::<(i32, Vec<Topic>)>(wake.payload())
                    && shared.node.get() != Some(&sender)
                {
                    shared.ring(&topics);
                }
            }
            // The next heartbeat then comes at once, and finds the connection closed.
            shared.ring(&[Topic::Nodes]);
        });
        let link = Link {
            client,
            _listening: AbortOnDropHandle::new(listening),
        };
        link.client
            .batch_execute("LISTEN teamgate; SET lock_timeout = '1s'")
            .await?;
        Ok(link)
    }

    /// Takes the lock again, which an earlier connection may have kept until now.
    async fn beat(&self, link: &Link, node: i32) -> Result<()> {
        let sql = "
            WITH own AS (
                UPDATE nodes SET seen_at = now() WHERE id = $1
                RETURNING pg_try_advisory_lock('nodes'::regclass::integer, id)
            )
            SELECT name, serves, started_at FROM nodes WHERE EXISTS (SELECT FROM own) ORDER BY id";
        let sent_at = Instant::now();
        let rows = link.client.query(sql, &[&node]).await?;
        if rows.is_empty() {
            self.replaced.cancel();
            return Err(replaced());
        }
        let nodes = rows.iter().map(|row| Node {
            name: row.text(0),
            serves: row.get(1),
            started_at: row.get(2),
        });
        *self.nodes.lock() = nodes.collect();
        *self.heard_at.lock() = sent_at;
        Ok(())
    }

    /// A node whose rows are locked is left for the next time.
    async fn remove_the_gone(&self, link: &Link, node: i32, is_newcomer: bool) -> Result<()> {
        let gone = match link
            .client
            .query(REMOVE_THE_GONE, &[&node, &is_newcomer])
            .await
        {
            Err(error)
                if error.code() == Some(&tokio_postgres::error::SqlState::LOCK_NOT_AVAILABLE) =>
            {
                Vec::new()
            }
            outcome => outcome?,
        };
        for row in &gone {
            tracing::warn!(
                "the node {} is gone, and its work is taken over",
                row.text(0)
            );
        }
        if !gone.is_empty() {
            self.ring(&TOPICS);
            link.client
                .batch_execute(&notification(node, &TOPICS))
                .await?;
        }
        Ok(())
    }

    fn ring(&self, topics: &[Topic]) {
        for topic in topics {
            self.bells[topic].send_replace(());
        }
    }
}

/// A topic's name holds no quote.
fn notification(node: i32, topics: &[Topic]) -> String {
    format!("NOTIFY teamgate, '{}'", serde_json::json!([node, topics]))
}

async fn in_time<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(BEAT_TIME, call).await.map_err(|_| timed_out())?
}
