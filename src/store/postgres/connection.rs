//! One connection of the pool, on which every call has a time limit, and a transaction on one.

use std::{
    ops::Deref,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use deadpool_postgres::Object;
use serde::de::DeserializeOwned;
use tokio_postgres::{Row, SimpleQueryMessage, types::ToSql};
use tokio_util::sync::CancellationToken;

use super::column::{Arguments, Cells, args};
use crate::{
    net::root_cause,
    store::error::{Result, StoreError, unless_damaged},
};

/// Longer than a frozen node can keep a lock.
const CALL_TIME: Duration = Duration::from_secs(15);

/// It goes back to the pool when it is dropped, unless a call on it has timed out.
pub struct Connection {
    /// `None` only while it is dropped.
    client: Option<Object>,
    is_stuck: AtomicBool,
}

/// Dropping it rolls it back.
pub struct Transaction(Option<Connection>);

/// The node that a transaction is made for, and how it hears that it has been taken for gone.
pub struct Fence<'a> {
    pub node: i32,
    pub replaced: &'a CancellationToken,
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            return Self::Io(format!("PostgreSQL: {}", root_cause(&error)));
        };
        // Bad data, and a limit of the program. The detail is left out, as it may quote a row.
        if ["22", "54"]
            .iter()
            .any(|class| refusal.code().code().starts_with(class))
        {
            return Self::Damaged {
                key: "for PostgreSQL".into(),
                cause: refusal.message().into(),
            };
        }
        Self::Io(format!("PostgreSQL: {}", refusal.message()))
    }
}

/// The error of a call that got no answer in time.
pub fn timed_out() -> StoreError {
    StoreError::Io("PostgreSQL does not answer".into())
}

/// The error of every write of a node that has been taken for gone.
pub fn replaced() -> StoreError {
    StoreError::Io(
        "this node was silent for too long, and the others have taken over its work".into(),
    )
}

impl Connection {
    pub fn new(client: Object) -> Self {
        Self {
            client: Some(client),
            is_stuck: AtomicBool::new(false),
        }
    }

    /// With a fence, it fails unless that node still exists.
    pub async fn begin(self, fence: Option<Fence<'_>>) -> Result<Transaction> {
        let tx = Transaction(Some(self));
        let Some(fence) = fence else {
            tx.script("BEGIN").await?;
            return Ok(tx);
        };
        let script = format!("BEGIN; SELECT 1 FROM nodes WHERE id = {}", fence.node);
        let replies = tx.in_time(tx.client().simple_query(&script)).await?;
        if replies
            .iter()
            .any(|reply| matches!(reply, SimpleQueryMessage::Row(_)))
        {
            return Ok(tx);
        }
        fence.replaced.cancel();
        Err(replaced())
    }

    /// Statements without arguments.
    pub async fn script(&self, sql: &str) -> Result<()> {
        self.in_time(self.client().batch_execute(sql)).await
    }

    /// The same with no time limit, for work that grows with the whole store.
    pub async fn long_script(&self, sql: &str) -> Result<()> {
        Ok(self.client().batch_execute(sql).await?)
    }

    /// Returns how many rows it has changed.
    pub async fn execute(&self, sql: &str, arguments: Arguments) -> Result<u64> {
        self.in_time(async {
            let statement = self.client().prepare_cached(sql).await?;
            self.client()
                .execute(&statement, &borrowed(&arguments))
                .await
        })
        .await
    }

    pub async fn rows(&self, sql: &str, arguments: Arguments) -> Result<Vec<Row>> {
        self.in_time(async {
            let statement = self.client().prepare_cached(sql).await?;
            self.client().query(&statement, &borrowed(&arguments)).await
        })
        .await
    }

    /// The first row, if there is one.
    pub async fn row(&self, sql: &str, arguments: Arguments) -> Result<Option<Row>> {
        Ok(self.rows(sql, arguments).await?.into_iter().next())
    }

    /// The next rows of a cursor. What it gives differs from one to the next, so nothing is cached.
    pub async fn fetch(&self, cursor: &str, rows: usize) -> Result<Vec<Row>> {
        let sql = format!("FETCH {rows} FROM {cursor}");
        self.in_time(self.client().query(&sql, &[])).await
    }

    /// Whether the query gives a row.
    pub async fn finds(&self, sql: &str, arguments: Arguments) -> Result<bool> {
        Ok(self.row(sql, arguments).await?.is_some())
    }

    /// The `bigint` in the first column, or 0 if there is no row.
    pub async fn number(&self, sql: &str, arguments: Arguments) -> Result<u64> {
        Ok(self
            .row(sql, arguments)
            .await?
            .map_or(0, |row| row.count(0)))
    }

    /// The JSON in the first column of the first row.
    pub async fn get<T: DeserializeOwned>(
        &self,
        sql: &str,
        arguments: Arguments,
    ) -> Result<Option<T>> {
        let row = self.row(sql, arguments).await?;
        row.map(|row| row.json(0)).transpose()
    }

    /// A damaged value is logged and taken as absent, for one that can be done without.
    pub async fn get_readable<T: DeserializeOwned>(
        &self,
        sql: &str,
        arguments: Arguments,
    ) -> Result<Option<T>> {
        unless_damaged(self.get(sql, arguments).await).unwrap_or(Ok(None))
    }

    /// The JSON in the first column of each row. A damaged value is logged and left out.
    pub async fn list<T: DeserializeOwned>(
        &self,
        sql: &str,
        arguments: Arguments,
    ) -> Result<Vec<T>> {
        let rows = self.rows(sql, arguments).await?;
        rows.iter()
            .filter_map(|row| unless_damaged(row.json(0)))
            .collect()
    }

    /// The last number that the sequence has given, or 0.
    pub async fn last_of(&self, sequence: &str) -> Result<u64> {
        self.number(
            &format!("SELECT last_value FROM {sequence} WHERE is_called"),
            args![],
        )
        .await
    }

    /// The sequence's next number.
    pub async fn next_of(&self, sequence: &str) -> Result<u64> {
        self.number(&format!("SELECT nextval('{sequence}')"), args![])
            .await
    }

    fn client(&self) -> &Object {
        self.client.as_ref().expect("it is there until the drop")
    }

    async fn in_time<T>(
        &self,
        call: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        match tokio::time::timeout(CALL_TIME, call).await {
            Ok(outcome) => Ok(outcome?),
            Err(_) => {
                self.is_stuck.store(true, Relaxed);
                Err(timed_out())
            }
        }
    }
}

fn borrowed(arguments: &Arguments) -> Vec<&(dyn ToSql + Sync)> {
    arguments.iter().map(|argument| &**argument as _).collect()
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(client) = self.client.take().filter(|_| self.is_stuck.load(Relaxed)) {
            drop(Object::take(client));
        }
    }
}

impl Transaction {
    /// Waits until no other transaction has the lock of this name, and has it to the end.
    pub async fn lock(&self, name: &str) -> Result<()> {
        self.rows(
            "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))",
            args![name],
        )
        .await?;
        Ok(())
    }

    pub async fn commit(mut self) -> Result<()> {
        self.script("COMMIT").await?;
        self.0 = None;
        Ok(())
    }
}

impl Deref for Transaction {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.0.as_ref().expect("it is there until the commit")
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let Some(connection) = self.0.take() else {
            return;
        };
        // Until the rollback has succeeded, the connection must not go back to the pool.
        let was_stuck = connection.is_stuck.swap(true, Relaxed);
        if !was_stuck && let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                if connection.script("ROLLBACK").await.is_ok() {
                    connection.is_stuck.store(false, Relaxed);
                }
            });
        }
    }
}
