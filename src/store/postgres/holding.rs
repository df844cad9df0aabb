//! Which node holds each open run.
//!
//! The runs of one chat or session share a queue, and one node holds them all. That node's own
//! queue then keeps their order and their limit for the whole gateway.

use super::{
    column::{Cells, args},
    connection::{Connection, Transaction},
    database::PostgresStore,
};
use crate::{
    run::{Kind, Run, RunId, Spec, Status},
    store::{
        cluster::{HeldRun, Topic},
        error::Result,
    },
};

/// With more to take over, the nodes take turns.
const CLAIMED_AT_ONCE: usize = 100;

/// The node that serves, is awake and holds the fewest runs. Of equals, the node `$1`.
const LEAST_BUSY: &str = "
    SELECT id FROM nodes WHERE serves AND (id = $1 OR seen_at > now() - interval '4 s')
    ORDER BY (SELECT count(*) FROM open_runs WHERE node = nodes.id), id <> $1 LIMIT 1";

/// The key of the queue that the run shares with others, if it does.
pub fn queue_of(spec: &Spec) -> Option<&str> {
    let session = spec.session.as_ref().map(|session| session.key());
    spec.origin.room().map(|room| room.key()).or(session)
}

impl PostgresStore {
    /// Opens a new run under the node that is to drive it. Whether that is this one.
    pub(super) async fn assign(&self, tx: &Transaction, run: &Run) -> Result<bool> {
        let own = self.presence.node();
        let queue = queue_of(&run.spec);
        let mut holder = own;
        if self.presence.has_peers() {
            holder = match self.holder_of_queue(tx, queue).await? {
                // If nobody holds the queue, this run waits with the others, and so keeps its place.
                Some(of_queue) => of_queue,
                None => least_busy(tx, own).await?,
            };
        }
        let sql = "INSERT INTO open_runs (run, queue, is_turn, node) VALUES ($1, $2, $3, $4)";
        tx.execute(
            sql,
            args![run.id, queue, run.spec.kind == Kind::Assistant, holder],
        )
        .await?;
        Ok(holder == own)
    }

    /// Keeps an open run with this node, or lets go of one that has come to rest. `false` if another node holds it.
    pub(super) async fn hold(&self, tx: &Transaction, run: &Run, is_open: bool) -> Result<bool> {
        let own = self.presence.node();
        if !is_open {
            let row = tx
                .row(
                    "DELETE FROM open_runs WHERE run = $1 RETURNING node",
                    args![run.id],
                )
                .await?;
            let holder = row.and_then(|row| row.get::<_, Option<i32>>(0));
            return Ok(holder.is_none() || holder == own);
        }
        let is_turn = run.spec.kind == Kind::Assistant;
        // A queued run may have just been given its place.
        let sql = "
            INSERT INTO open_runs AS held (run, queue, is_turn, node, is_queued, is_working) VALUES ($1, $2, $3, $4, $5, $6)
            ON CONFLICT (run) DO UPDATE SET queue = $2, is_turn = $3, node = $4,
                is_queued = $5, is_working = $6 OR $5 AND held.is_working
            WHERE held.node IS NULL OR held.node = $4";
        let is_working = run.status() == Status::Running && !is_turn;
        let arguments = args![
            run.id,
            queue_of(&run.spec),
            is_turn,
            own,
            run.status() == Status::Queued,
            is_working
        ];
        Ok(tx.execute(sql, arguments).await? == 1)
    }

    /// The other node that must carry out an order to this run, if there is one.
    pub(super) async fn other_holder(
        &self,
        db: &Connection,
        id: RunId,
        spec: &Spec,
    ) -> Result<Option<i32>> {
        let own = self.presence.node();
        let sql = "
            SELECT node FROM open_runs WHERE node IS NOT NULL AND (run = $1 OR queue = $2)
            ORDER BY run <> $1 LIMIT 1";
        let holder = match db.row(sql, args![id, queue_of(spec)]).await? {
            Some(row) => row.get(0),
            None if self.presence.serves() => own,
            None => least_busy(db, own).await?,
        };
        Ok(holder.filter(|_| holder != own))
    }

    pub(super) async fn held_runs(&self) -> Result<Vec<HeldRun>> {
        let own = self.presence.node();
        let sql = "SELECT run, watched_until > now(), node IS NULL FROM open_runs WHERE node = $1 OR node IS NULL ORDER BY run";
        let mut rows = self.read().await?.rows(sql, args![own]).await?;
        if self.presence.serves() && rows.iter().any(|row| row.get(2)) {
            self.claim_unheld().await?;
            rows = self.read().await?.rows(sql, args![own]).await?;
        }
        let held = rows.iter().filter(|row| !row.get::<_, bool>(2));
        Ok(held
            .map(|row| HeldRun {
                id: RunId(row.count(0)),
                is_watched: row.get(1),
            })
            .collect())
    }

    /// A run whose queue has a holder goes to that one. It gives up its place, as its new node may have no slot for it.
    async fn claim_unheld(&self) -> Result<()> {
        let limit = if self.presence.has_peers() {
            CLAIMED_AT_ONCE
        } else {
            usize::MAX
        };
        let tx = self.write().await?;
        tx.lock("claiming").await?;
        let sql = "
            UPDATE open_runs AS unheld
            SET is_working = false,
                node = coalesce((SELECT node FROM open_runs WHERE queue = unheld.queue AND node IS NOT NULL LIMIT 1), $1)
            WHERE run IN (SELECT run FROM open_runs WHERE node IS NULL ORDER BY run LIMIT $2 FOR UPDATE SKIP LOCKED)";
        tx.execute(sql, args![self.presence.node(), limit]).await?;
        tx.commit().await?;
        self.presence.wake(Topic::Runs);
        Ok(())
    }

    /// `None` if the queue has no open run.
    async fn holder_of_queue(
        &self,
        tx: &Transaction,
        queue: Option<&str>,
    ) -> Result<Option<Option<i32>>> {
        let Some(queue) = queue else {
            return Ok(None);
        };
        tx.lock(&format!("queue/{queue}")).await?;
        let sql = "SELECT node FROM open_runs WHERE queue = $1 ORDER BY node NULLS FIRST LIMIT 1";
        Ok(tx.row(sql, args![queue]).await?.map(|row| row.get(0)))
    }
}

/// `own` if no node serves.
async fn least_busy(db: &Connection, own: Option<i32>) -> Result<Option<i32>> {
    Ok(db
        .row(LEAST_BUSY, args![own])
        .await?
        .map(|row| row.get(0))
        .or(own))
}
