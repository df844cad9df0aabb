//! The open store, and the two ways to work on it: `read` and `write`.

use std::{sync::Arc, time::Duration};

use deadpool_postgres::{Manager, Pool, PoolError, Runtime};
use parking_lot::Mutex;

use super::{
    address::Address,
    connection::{Connection, Transaction, timed_out},
    presence::Presence,
    schema,
};
use crate::{
    secret::Secret,
    store::error::{Result, StoreError},
    team::Names,
};

/// Beside the one that shows the node to be alive.
const CONNECTIONS: usize = 10;
const TIME_TO_CONNECT: Duration = Duration::from_secs(5);
const TIME_TO_GET_A_CONNECTION: Duration = Duration::from_secs(30);

pub struct PostgresStore {
    pool: Pool,
    pub(super) presence: Presence,
    /// With the version of the teams that they were read at.
    pub(super) names: Mutex<Option<(Option<String>, Arc<Names>)>>,
    #[cfg(test)]
    pub(super) failing_event_reads: Mutex<usize>,
}

impl PostgresStore {
    /// Creates or migrates the tables. The process is no node until it joins.
    pub async fn connect(url: &Secret) -> Result<Arc<Self>> {
        let address = Address::read(url)?;
        let pool = Pool::builder(Manager::new(address.config.clone(), address.tls.clone()))
            .max_size(CONNECTIONS)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(TIME_TO_CONNECT))
            .wait_timeout(Some(TIME_TO_GET_A_CONNECTION))
            .build()
            .map_err(|error| StoreError::Io(error.to_string()))?;
        let store = Self {
            presence: Presence::new(address, pool.clone()),
            pool,
            names: Mutex::default(),
            #[cfg(test)]
            failing_event_reads: Mutex::default(),
        };
        schema::migrate(store.read().await?).await?;
        Ok(Arc::new(store))
    }

    /// A connection for single statements. It fails at once while the database is known to be away.
    pub(super) async fn read(&self) -> Result<Connection> {
        if let Some(outage) = self.presence.outage() {
            return Err(outage);
        }
        match self.pool.get().await {
            Ok(client) => Ok(Connection::new(client)),
            Err(PoolError::Backend(error)) => Err(error.into()),
            Err(_) => Err(timed_out()),
        }
    }

    /// Every change that the node's work makes goes through here, so that a node that is gone makes none.
    pub(super) async fn write(&self) -> Result<Transaction> {
        self.read().await?.begin(self.presence.fence()).await
    }

    /// A `write` of one statement. Whether it has changed a row.
    pub(super) async fn change(
        &self,
        sql: &str,
        arguments: super::column::Arguments,
    ) -> Result<bool> {
        let tx = self.write().await?;
        let changed = tx.execute(sql, arguments).await?;
        tx.commit().await?;
        Ok(changed > 0)
    }

    #[cfg(test)]
    pub(super) fn fail_if_asked(&self) -> Result<()> {
        let mut failures = self.failing_event_reads.lock();
        if *failures == 0 {
            return Ok(());
        }
        *failures -= 1;
        Err(StoreError::Io("a test asked for this failure".into()))
    }
}
