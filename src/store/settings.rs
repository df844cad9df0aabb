//! What the store keeps of the gateway's settings.

use async_trait::async_trait;

use super::error::Result;
use crate::{config::StoredSettings, team::ProviderAddresses};

#[async_trait]
pub trait SettingsStore {
    /// The values that lie beneath the file. A new store has none.
    async fn settings(&self) -> Result<StoredSettings>;

    /// Replaces them all.
    async fn save_settings(&self, settings: StoredSettings) -> Result<()>;
    /// The addresses at the first start, to which the keys that 0.1 stored are bound.
    async fn first_addresses(&self) -> Result<Option<ProviderAddresses>>;

    /// Replaces them.
    async fn save_first_addresses(&self, addresses: ProviderAddresses) -> Result<()>;
}
