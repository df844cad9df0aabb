//! Who is admitted to each channel, who has asked to be, and who is signed in to the console.

use std::collections::BTreeSet;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{error::Result, receipts::Receipt};
use crate::run::Place;

/// Those admitted from a chat or the console, beside the ones in the configuration.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Admissions {
    pub owners: BTreeSet<String>,
    pub users: BTreeSet<String>,
    pub chats: BTreeSet<String>,
}

/// Someone who wrote to the bot without being admitted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stranger {
    pub id: String,
    pub name: String,
    pub place: Place,
    pub asked_at: DateTime<Utc>,
    pub told_at: Option<DateTime<Utc>>,
    /// When they sent their latest wrong pairing codes.
    pub wrong_codes: Vec<DateTime<Utc>>,
    /// When the operator last set their request aside.
    pub dismissed_at: Option<DateTime<Utc>>,
}

impl Stranger {
    /// Whether they have not written since their request was set aside.
    pub fn is_dismissed(&self) -> bool {
        self.dismissed_at
            .is_some_and(|dismissed| dismissed >= self.asked_at)
    }
}

pub type AdmissionsChange = Box<dyn for<'a> FnOnce(&'a mut Admissions) + Send>;

#[async_trait]
pub trait AccessStore {
    /// Empty for a channel that has none.
    async fn admissions(&self, channel: &str) -> Result<Admissions>;

    /// No other write comes between the read and the write.
    async fn change_admissions(
        &self,
        channel: &str,
        change: AdmissionsChange,
        receipt: Option<Receipt>,
    ) -> Result<()>;

    /// The default for someone who has not asked.
    async fn stranger(&self, channel: &str, id: &str) -> Result<Stranger>;

    /// Replaces the stranger of the same id.
    async fn save_stranger(
        &self,
        channel: &str,
        stranger: Stranger,
        receipt: Option<Receipt>,
    ) -> Result<()>;

    /// The latest to ask first.
    async fn strangers(&self, channel: &str) -> Result<Vec<Stranger>>;

    /// Notes a browser by the digest of its cookie, and forgets those that have run out.
    async fn sign_in(&self, digest: String, until: DateTime<Utc>) -> Result<()>;

    /// Whether the browser has signed in, and its time has not run out.
    async fn is_signed_in(&self, digest: &str) -> Result<bool>;

    /// Forgets the browser, if it is known.
    async fn sign_out(&self, digest: String) -> Result<()>;
}
