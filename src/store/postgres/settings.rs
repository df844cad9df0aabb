//! The values of which a gateway has one. Each has the name that it has in a backup.

use async_trait::async_trait;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    column::{Json, args},
    connection::Connection,
    database::PostgresStore,
};
use crate::{
    config::StoredSettings,
    store::{cluster::Topic, error::Result, keys, settings::SettingsStore},
    team::ProviderAddresses,
};

#[async_trait]
impl SettingsStore for PostgresStore {
    async fn settings(&self) -> Result<StoredSettings> {
        Ok(singleton(&self.read().await?, keys::SETTINGS)
            .await?
            .unwrap_or_default())
    }

    async fn save_settings(&self, settings: StoredSettings) -> Result<()> {
        let tx = self.write().await?;
        put_singleton(&tx, keys::SETTINGS, &settings).await?;
        tx.commit().await?;
        self.presence.wake(Topic::Settings);
        Ok(())
    }

    async fn first_addresses(&self) -> Result<Option<ProviderAddresses>> {
        singleton(&self.read().await?, keys::FIRST_ADDRESSES).await
    }

    async fn save_first_addresses(&self, addresses: ProviderAddresses) -> Result<()> {
        put_singleton(&self.read().await?, keys::FIRST_ADDRESSES, &addresses).await
    }
}

pub async fn singleton<T: DeserializeOwned>(db: &Connection, name: &str) -> Result<Option<T>> {
    db.get("SELECT body FROM singletons WHERE name = $1", args![name])
        .await
}

pub async fn put_singleton(
    db: &Connection,
    name: &str,
    value: &(impl Serialize + ?Sized),
) -> Result<()> {
    let sql = "INSERT INTO singletons VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET body = $2";
    db.execute(sql, args![name, Json(value)]).await?;
    Ok(())
}

pub async fn remove_singleton(db: &Connection, name: &str) -> Result<()> {
    db.execute("DELETE FROM singletons WHERE name = $1", args![name])
        .await?;
    Ok(())
}
