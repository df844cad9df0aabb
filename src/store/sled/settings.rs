//! The stored settings, and the providers' addresses at the first start.

use async_trait::async_trait;

use super::{database::SledStore, keys};
use crate::{
    config::StoredSettings,
    store::{error::Result, settings::SettingsStore},
    team::ProviderAddresses,
};

#[async_trait]
impl SettingsStore for SledStore {
    async fn settings(&self) -> Result<StoredSettings> {
        Ok(self.table.get(keys::SETTINGS)?.unwrap_or_default())
    }

    async fn save_settings(&self, settings: StoredSettings) -> Result<()> {
        self.put(keys::SETTINGS.into(), settings).await
    }
    async fn first_addresses(&self) -> Result<Option<ProviderAddresses>> {
        self.table.get(keys::FIRST_ADDRESSES)
    }

    async fn save_first_addresses(&self, addresses: ProviderAddresses) -> Result<()> {
        self.put(keys::FIRST_ADDRESSES.into(), addresses).await
    }
}
