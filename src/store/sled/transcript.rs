//! The lines of the web and terminal chats, under their session.

use async_trait::async_trait;
use chrono::Utc;

use super::{database::SledStore, keys};
use crate::{
    identity::SessionId,
    store::{
        error::Result,
        transcript::{Line, TranscriptStore},
    },
};

#[async_trait]
impl TranscriptStore for SledStore {
    async fn add_line(&self, session: &SessionId, nonce: &str, line: Line) -> Result<Option<Line>> {
        let nonce_key = keys::line_of_nonce(session, nonce);
        let session = session.clone();
        self.write(move |tx| {
            if !tx.has(&keys::session(&session))? {
                return Ok(None);
            }
            if let Some(id) = tx.get(&nonce_key)?
                && let Some(earlier) = tx.get(&keys::line(&session, id))?
            {
                return Ok(Some(earlier));
            }
            let line = Line {
                id: tx.count(keys::LINE_COUNTER)?,
                at: Utc::now(),
                ..line
            };
            tx.put(&nonce_key, &line.id);
            tx.put(&keys::line(&session, line.id), &line);
            Ok(Some(line))
        })
        .await
    }

    async fn edit_line(&self, session: &SessionId, id: u64, new: Line) -> Result<bool> {
        let key = keys::line(session, id);
        self.write(move |tx| {
            let Some(mut line) = tx.get::<Line>(&key)? else {
                return Ok(false);
            };
            line.text = new.text;
            line.buttons = new.buttons;
            line.file = new.file;
            tx.put(&key, &line);
            Ok(true)
        })
        .await
    }

    async fn remove_line(&self, session: &SessionId, id: u64) -> Result<()> {
        self.remove(keys::line(session, id)).await?;
        Ok(())
    }

    async fn line(&self, session: &SessionId, id: u64) -> Result<Option<Line>> {
        self.table.get(&keys::line(session, id))
    }

    async fn next_line(&self) -> Result<u64> {
        let latest: u64 = self.table.get(keys::LINE_COUNTER)?.unwrap_or_default();
        Ok(latest + 1)
    }

    async fn lines(&self, session: &SessionId, limit: usize) -> Result<Vec<Line>> {
        let prefix = keys::lines(session);
        self.scan(move |db| db.latest(&prefix, 0, limit)).await
    }
}
