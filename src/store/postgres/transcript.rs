//! The lines of the web and terminal chats, under their session.

use async_trait::async_trait;
use chrono::Utc;

use super::{
    column::{Json, args},
    database::PostgresStore,
};
use crate::{
    identity::SessionId,
    store::{
        cluster::Topic,
        error::Result,
        transcript::{Line, TranscriptStore},
    },
};

#[async_trait]
impl TranscriptStore for PostgresStore {
    async fn add_line(&self, session: &SessionId, nonce: &str, line: Line) -> Result<Option<Line>> {
        let tx = self.write().await?;
        // Under this lock, a session's lines appear in the order of their ids.
        if !tx
            .finds(
                "SELECT FROM sessions WHERE id = $1 FOR UPDATE",
                args![session],
            )
            .await?
        {
            return Ok(None);
        }
        let earlier = tx
            .get(
                "SELECT body FROM lines WHERE session = $1 AND nonce = $2",
                args![session, nonce],
            )
            .await?;
        if earlier.is_some() {
            return Ok(earlier);
        }
        let line = Line {
            id: tx.next_of("line_ids").await?,
            at: Utc::now(),
            ..line
        };
        tx.execute(
            "INSERT INTO lines VALUES ($1, $2, $3, $4)",
            args![session, line.id, nonce, Json(&line)],
        )
        .await?;
        tx.commit().await?;
        self.presence.wake(Topic::Transcripts);
        Ok(Some(line))
    }

    async fn edit_line(&self, session: &SessionId, id: u64, new: Line) -> Result<bool> {
        let tx = self.write().await?;
        let sql = "SELECT body FROM lines WHERE session = $1 AND id = $2 FOR UPDATE";
        let Some(mut line) = tx.get::<Line>(sql, args![session, id]).await? else {
            return Ok(false);
        };
        line.text = new.text;
        line.buttons = new.buttons;
        line.file = new.file;
        tx.execute(
            "UPDATE lines SET body = $3 WHERE session = $1 AND id = $2",
            args![session, id, Json(&line)],
        )
        .await?;
        tx.commit().await?;
        self.presence.wake(Topic::Transcripts);
        Ok(true)
    }

    async fn remove_line(&self, session: &SessionId, id: u64) -> Result<()> {
        self.change(
            "DELETE FROM lines WHERE session = $1 AND id = $2",
            args![session, id],
        )
        .await?;
        self.presence.wake(Topic::Transcripts);
        Ok(())
    }

    async fn line(&self, session: &SessionId, id: u64) -> Result<Option<Line>> {
        self.read()
            .await?
            .get(
                "SELECT body FROM lines WHERE session = $1 AND id = $2",
                args![session, id],
            )
            .await
    }

    async fn next_line(&self) -> Result<u64> {
        Ok(self.read().await?.last_of("line_ids").await? + 1)
    }

    async fn lines(&self, session: &SessionId, limit: usize) -> Result<Vec<Line>> {
        let sql = "SELECT body FROM lines WHERE session = $1 ORDER BY id DESC LIMIT $2";
        let mut lines = self.read().await?.list(sql, args![session, limit]).await?;
        lines.reverse();
        Ok(lines)
    }
}
