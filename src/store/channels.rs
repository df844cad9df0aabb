//! What is kept for each channel: who is admitted, who has asked, and small notes.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use teamgate_adapters::Place;

use super::{Result, Store};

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
}

impl Store {
    pub async fn admissions(&self, channel: &str) -> Result<Admissions> {
        Ok(self
            .db
            .get(&format!("admitted/{channel}"))?
            .unwrap_or_default())
    }

    pub async fn update_admissions<T: Send + 'static>(
        &self,
        channel: &str,
        change: impl FnOnce(&mut Admissions) -> T + Send + 'static,
    ) -> Result<T> {
        let key = format!("admitted/{channel}");
        self.write(move |tx| tx.update(&key, change)).await
    }

    pub async fn stranger(&self, channel: &str, id: &str) -> Result<Stranger> {
        Ok(self
            .db
            .get(&format!("stranger/{channel}/{id}"))?
            .unwrap_or_default())
    }

    pub async fn save_stranger(&self, channel: &str, stranger: Stranger) -> Result<()> {
        self.put(format!("stranger/{channel}/{}", stranger.id), stranger)
            .await
    }

    /// The latest to ask first.
    pub async fn strangers(&self, channel: &str) -> Result<Vec<Stranger>> {
        let prefix = format!("stranger/{channel}/");
        let mut strangers: Vec<Stranger> =
            self.scan(move |db| db.readable(&prefix).collect()).await?;
        strangers.sort_by_key(|stranger| std::cmp::Reverse(stranger.asked_at));
        Ok(strangers)
    }

    /// Notes that the platform has given a chat a new id.
    pub async fn move_chat(&self, channel: &str, from: String, to: String) -> Result<()> {
        let (forward, back) = (
            format!("moved/{channel}/{from}"),
            format!("former/{channel}/{to}"),
        );
        self.write(move |tx| {
            tx.put(&forward, &to);
            tx.put(&back, &from);
            Ok(())
        })
        .await
    }

    pub async fn moved_to(&self, channel: &str, chat: &str) -> Result<Option<String>> {
        self.db.get(&format!("moved/{channel}/{chat}"))
    }

    pub async fn former_id(&self, channel: &str, chat: &str) -> Result<Option<String>> {
        self.db.get(&format!("former/{channel}/{chat}"))
    }

    pub async fn recall(&self, channel: &str, key: &str) -> Result<Option<String>> {
        self.db.get(&format!("note/{channel}/{key}"))
    }

    pub async fn remember(&self, channel: &str, key: &str, value: String) -> Result<()> {
        self.put(format!("note/{channel}/{key}"), value).await
    }

    async fn put(&self, key: String, value: impl Serialize + Send + 'static) -> Result<()> {
        self.write(move |tx| {
            tx.put(&key, &value);
            Ok(())
        })
        .await
    }
}
