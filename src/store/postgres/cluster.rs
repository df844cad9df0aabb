//! Leases, locks, orders and live text between the nodes.

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{
    column::{Cells, Json, args},
    connection::replaced,
    database::PostgresStore,
    holding::queue_of,
    usage,
};
use crate::{
    run::{Kind, RunId, Spec},
    store::{
        cluster::{CapPeriod, Cluster, HeldRun, Lock, Node, Passed, Room, TextPiece, Topic},
        error::Result,
        usage::Charge,
    },
};

#[async_trait]
impl Cluster for PostgresStore {
    async fn join(&self, name: String, serves: bool) -> Result<()> {
        self.presence.join(&name, serves).await
    }

    async fn leave(&self) -> Result<()> {
        match self.presence.part() {
            Some(parting) => self.read().await?.script(&parting).await,
            None => Ok(()),
        }
    }

    fn replaced(&self) -> CancellationToken {
        self.presence.replaced()
    }

    async fn check_membership(&self) -> Result<()> {
        let db = self.read().await?;
        if db
            .finds(
                "SELECT FROM nodes WHERE id = $1",
                args![self.presence.node()],
            )
            .await?
        {
            return Ok(());
        }
        self.presence.replaced().cancel();
        Err(replaced())
    }

    fn may_be_taken_for_gone(&self) -> bool {
        self.presence.may_be_taken_for_gone()
    }

    fn serves(&self) -> bool {
        self.presence.serves()
    }

    fn nodes(&self) -> Vec<Node> {
        self.presence.nodes()
    }

    fn wakes(&self, topic: Topic) -> watch::Receiver<()> {
        self.presence.wakes(topic)
    }

    async fn agree_on(&self, name: &str, offer: String) -> Result<String> {
        let sql = "INSERT INTO agreements VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING body";
        let agreed = self
            .read()
            .await?
            .get(sql, args![name, Json(&offer)])
            .await?;
        Ok(agreed.unwrap_or(offer))
    }

    async fn lock(&self, name: &str) -> Result<Lock> {
        let tx = self.write().await?;
        tx.lock(&format!("change/{name}")).await?;
        Ok(Box::new(tx))
    }

    async fn take_lease(&self, name: &str) -> Result<bool> {
        let own = self.presence.node();
        let db = self.read().await?;
        if let Some(holder) = db
            .row("SELECT node FROM leases WHERE name = $1", args![name])
            .await?
        {
            return Ok(holder.get::<_, Option<i32>>(0) == own);
        }
        let sql = "INSERT INTO leases VALUES ($1, $2) ON CONFLICT DO NOTHING";
        Ok(db.execute(sql, args![name, own]).await? == 1)
    }

    async fn release_lease(&self, name: &str) -> Result<()> {
        self.change(
            "DELETE FROM leases WHERE name = $1 AND node = $2",
            args![name, self.presence.node()],
        )
        .await?;
        self.presence.wake(Topic::Chats);
        Ok(())
    }

    async fn write_on_lease(&self, name: &str, note: Value) -> Result<()> {
        let sql = "UPDATE leases SET note = $3 WHERE name = $1 AND node = $2";
        self.change(sql, args![name, self.presence.node(), Json(&note)])
            .await?;
        Ok(())
    }

    async fn read_lease(&self, name: &str) -> Result<Option<Value>> {
        let sql = "SELECT note FROM leases WHERE name = $1 AND note IS NOT NULL";
        self.read().await?.get(sql, args![name]).await
    }

    async fn claim_runs(&self) -> Result<Vec<HeldRun>> {
        self.held_runs().await
    }

    async fn release_run(&self, id: RunId, events: usize) -> Result<()> {
        let tx = self.write().await?;
        if tx
            .finds(
                "SELECT FROM runs WHERE id = $1 AND events = $2 FOR UPDATE",
                args![id, events],
            )
            .await?
        {
            tx.execute(
                "DELETE FROM open_runs WHERE run = $1 AND node = $2",
                args![id, self.presence.node()],
            )
            .await?;
        }
        tx.commit().await
    }

    async fn queued_before(&self, spec: &Spec) -> Result<usize> {
        let is_turn = spec.kind == Kind::Assistant;
        let queue = queue_of(spec).filter(|_| is_turn || spec.origin.room().is_some());
        let Some(queue) = queue else {
            return Ok(0);
        };
        let sql = "SELECT count(*) FROM open_runs WHERE queue = $1 AND is_turn = $2 AND is_queued";
        Ok(self
            .read()
            .await?
            .number(sql, args![queue, is_turn])
            .await? as usize)
    }

    async fn take_place(&self, id: RunId, limit: usize) -> Result<bool> {
        let tx = self.write().await?;
        // The lock is then held for no flush. A crash that takes this back also takes the run's start.
        tx.script("SET LOCAL synchronous_commit = off").await?;
        tx.lock("places").await?;
        let sql = "
            INSERT INTO open_runs (run, queue, is_turn, node, is_working)
            SELECT id, queue, false, $3, true FROM runs
            WHERE id = $1 AND (SELECT count(*) FROM open_runs WHERE is_working AND run <> $1) < $2
            ON CONFLICT (run) DO UPDATE SET is_working = true";
        let is_taken = tx
            .execute(sql, args![id, limit, self.presence.node()])
            .await?
            == 1;
        tx.commit().await?;
        Ok(is_taken)
    }

    async fn pass_order(&self, id: RunId, spec: &Spec, order: Value) -> Result<Option<u64>> {
        let db = self.read().await?;
        let Some(node) = self.other_holder(&db, id, spec).await? else {
            return Ok(None);
        };
        let sql = "INSERT INTO orders (node, run, body) VALUES ($1, $2, $3) RETURNING number";
        let number = db.number(sql, args![node, id, Json(&order)]).await?;
        self.presence.wake(Topic::Runs);
        Ok(Some(number))
    }

    async fn passed_order(&self, number: u64) -> Result<Passed> {
        let sql = "SELECT outcome, outcome IS NULL FROM orders WHERE number = $1";
        Ok(match self.read().await?.row(sql, args![number]).await? {
            None => Passed::Lost,
            Some(row) if row.get(1) => Passed::Waiting,
            Some(row) => Passed::Answered(row.json(0)?),
        })
    }

    async fn take_orders(&self) -> Result<Vec<(u64, RunId, Value)>> {
        let sql = "UPDATE orders SET is_taken = true WHERE node = $1 AND NOT is_taken RETURNING number, run, body";
        let mut orders = Vec::new();
        for row in self
            .read()
            .await?
            .rows(sql, args![self.presence.node()])
            .await?
        {
            orders.push((row.count(0), RunId(row.count(1)), row.json(2)?));
        }
        orders.sort_by_key(|(number, ..)| *number);
        Ok(orders)
    }

    async fn answer_order(&self, number: u64, outcome: Value) -> Result<()> {
        // The order itself may hold a key.
        self.change(
            "UPDATE orders SET outcome = $2, body = '' WHERE number = $1",
            args![number, Json(&outcome)],
        )
        .await?;
        Ok(())
    }

    async fn follow(&self, runs: Vec<RunId>) -> Result<Vec<(RunId, usize)>> {
        let sql = "
            WITH renewed AS (
                UPDATE open_runs SET watched_until = now() + interval '10 s' WHERE run IN (
                    SELECT run FROM open_runs
                    WHERE run = ANY($1) AND node <> $2 AND watched_until < now() + interval '5 s'
                    FOR NO KEY UPDATE SKIP LOCKED
                )
                RETURNING run
            )
            SELECT id, events, EXISTS (SELECT FROM renewed) FROM runs WHERE id = ANY($1)";
        let rows = self
            .read()
            .await?
            .rows(sql, args![runs, self.presence.node()])
            .await?;
        if rows.first().is_some_and(|row| row.get(2)) {
            self.presence.wake(Topic::Runs);
        }
        Ok(rows
            .iter()
            .map(|row| (RunId(row.count(0)), row.count(1) as usize))
            .collect())
    }

    async fn add_text(&self, pieces: Vec<TextPiece>) -> Result<()> {
        let runs: Vec<_> = pieces.iter().map(|piece| piece.run).collect();
        let bodies: Vec<_> = pieces.iter().map(Json).collect();
        let sql = "
            INSERT INTO live_text (run, body)
            SELECT run, body FROM unnest($1::bigint[], $2::text[]) AS piece (run, body)
            WHERE run IN (SELECT run FROM open_runs WHERE run = ANY($1) AND node = $3 FOR KEY SHARE)";
        self.read()
            .await?
            .execute(sql, args![runs, bodies, self.presence.node()])
            .await?;
        Ok(())
    }

    async fn text_after(&self, runs: Vec<(RunId, u64)>) -> Result<Vec<(u64, TextPiece)>> {
        let (ids, numbers): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        let sql = "
            SELECT number, body FROM live_text JOIN unnest($1::bigint[], $2::bigint[]) AS seen (run, latest) USING (run)
            WHERE number > latest ORDER BY number";
        let rows = self.read().await?.rows(sql, args![ids, numbers]).await?;
        rows.iter()
            .map(|row| Ok((row.count(0), row.json(1)?)))
            .collect()
    }

    async fn spent(&self, caps: &[CapPeriod]) -> Result<Vec<u64>> {
        let sums = usage::under_caps(&self.read().await?, caps).await?;
        Ok(sums.iter().map(|sum| sum.spent).collect())
    }

    async fn reserve(&self, run: RunId, charge: Charge, caps: &[CapPeriod]) -> Result<Room> {
        let tx = self.write().await?;
        // The lock is then held for no flush. A crash that takes this back also takes the call's event.
        tx.script("SET LOCAL synchronous_commit = off").await?;
        tx.lock("caps").await?;
        let sums = usage::under_caps(&tx, caps).await?;
        let is_granted = caps
            .iter()
            .zip(&sums)
            .all(|(cap, sum)| sum.spent.saturating_add(sum.reserved) < cap.amount);
        if is_granted {
            let sql = "INSERT INTO reservations (node, run, person, chat, money, tokens) VALUES ($1, $2, $3, $4, $5, $6)";
            let node = self.presence.node();
            tx.execute(
                sql,
                args![
                    node,
                    run,
                    charge.person,
                    charge.chat,
                    charge.money,
                    charge.tokens
                ],
            )
            .await?;
        }
        tx.commit().await?;
        Ok(Room {
            is_granted,
            spent: sums.iter().map(|sum| sum.spent).collect(),
        })
    }
}
