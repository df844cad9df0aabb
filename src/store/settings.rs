//! What the store keeps of the gateway's settings.

use async_trait::async_trait;

use super::error::Result;
use crate::team::ProviderAddresses;

#[async_trait]
pub trait SettingsStore {
    /// The addresses at the first start, to which the keys that 0.1 stored are bound.
    async fn first_addresses(&self) -> Result<Option<ProviderAddresses>>;

    /// Replaces them.
    async fn save_first_addresses(&self, addresses: ProviderAddresses) -> Result<()>;
}
