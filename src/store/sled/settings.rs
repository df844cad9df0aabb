//! The providers' addresses at the first start.

use async_trait::async_trait;

use super::{database::SledStore, keys};
use crate::{
    store::{error::Result, settings::SettingsStore},
    team::ProviderAddresses,
};

#[async_trait]
impl SettingsStore for SledStore {
    async fn first_addresses(&self) -> Result<Option<ProviderAddresses>> {
        self.table.get(keys::FIRST_ADDRESSES)
    }

    async fn save_first_addresses(&self, addresses: ProviderAddresses) -> Result<()> {
        self.put(keys::FIRST_ADDRESSES.into(), addresses).await
    }
}
