//! Fetches a chat's file for the run that reads it.

use std::time::Duration;

use async_trait::async_trait;
use teamgate_adapters::Attachment;
use tokio::time::sleep;

use super::bots::Bots;
use crate::{
    engine::Downloads,
    run::{MAX_FILE_BYTES, RemoteFile, Unread},
};

const ATTEMPTS: u64 = 3;

#[async_trait]
impl Downloads for Bots {
    async fn download(&self, name: &str, file: &RemoteFile) -> Result<Vec<u8>, Unread> {
        let bot = self.get(&file.channel).ok_or(Unread::Unavailable)?;
        let file = Attachment {
            name: name.into(),
            size: file.size,
            source: Some(file.source.clone()),
        };
        let mut attempt = 1;
        loop {
            match bot.channel.download(&file, MAX_FILE_BYTES as u64).await {
                Ok(bytes) => return Ok(bytes),
                Err(error) if error.may_pass() && attempt < ATTEMPTS => {
                    sleep(Duration::from_secs(attempt)).await;
                    attempt += 1;
                }
                Err(error) => {
                    tracing::warn!("an attachment cannot be fetched: {error}");
                    return Err(Unread::Unavailable);
                }
            }
        }
    }
}
