//! Follows the two references between runs and sessions, which keep a text from being stored again
//! and again: from a turn to its session's messages, and from a message to a team's answer.

use super::{
    error::{Result, unless_damaged},
    handle::Store,
    sessions::{Exchange, SessionMessage},
};
use crate::{
    identity::SessionId,
    run::{Earlier, Event, History, HistoryExtent, Kind, Record, Run, RunId},
};

impl Store {
    /// The event that gives a turn its session as it stands. A session that is gone is empty.
    pub async fn read_history(&self, turn: &Run) -> Result<Event> {
        let session_id = &turn.spec.session.clone().unwrap_or_default();
        let session = self.session(session_id).await?.unwrap_or_default();
        let after = session.summarised_through;
        let messages = self
            .earlier_messages(session_id, turn.id, after, u64::MAX)
            .await?;
        let extent = HistoryExtent {
            after,
            through: messages.last().map_or(after, |message| message.id),
            count: messages.len(),
        };
        let history = History {
            summary: session.summary,
            messages,
        };
        Ok(Event::HistoryRead { extent, history })
    }

    /// The fold of the run's events, with a turn's history. Fails with `Damaged` if they do not fit together.
    pub async fn run(&self, id: RunId) -> Result<Option<Run>> {
        match self.backend().run(id).await? {
            Some(run) if run.spec.kind == Kind::Assistant => {
                let records = self.records(id, 0).await?;
                Ok(Run::fold(id, &records))
            }
            other => Ok(other),
        }
    }

    /// The same without a turn's history, which takes much longer to read than the turn.
    pub async fn run_alone(&self, id: RunId) -> Result<Option<Run>> {
        self.backend().run(id).await
    }

    /// The run's records from number `from` on. From 0 on, which is `Created`, they hold a turn's
    /// history, less what has been deleted from its session since.
    pub async fn records(&self, id: RunId, from: usize) -> Result<Vec<Record>> {
        let mut records = self.backend().records(id, from).await?;
        let mut session_id = None;
        for record in &mut records {
            match (&mut record.event, &session_id) {
                (Event::Created(spec), _) => session_id = spec.session.clone(),
                (Event::HistoryRead { extent, history }, Some(session_id)) => {
                    let session = self.session(session_id).await?;
                    history.summary = session.and_then(|session| session.summary);
                    history.messages = self
                        .earlier_messages(session_id, id, extent.after, extent.through)
                        .await?;
                }
                _ => {}
            }
        }
        Ok(records)
    }

    /// The newest `limit` messages after skipping `offset` from the end, the oldest first, with the
    /// teams' answers that they refer to.
    pub async fn messages(
        &self,
        session: &SessionId,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionMessage>> {
        let mut messages = self.backend().messages(session, offset, limit).await?;
        for message in &mut messages {
            self.fill_in_answer(message).await?;
        }
        Ok(messages)
    }

    /// The messages as the model of `turn` is to read them.
    async fn earlier_messages(
        &self,
        session: &SessionId,
        turn: RunId,
        after: u64,
        through: u64,
    ) -> Result<Vec<Earlier>> {
        let (own_question, own_answer) = Exchange::message_ids(turn);
        let mut earlier = Vec::new();
        for mut message in self.messages_between(session, after, through).await? {
            if message.id == own_question || message.id == own_answer {
                continue;
            }
            self.fill_in_answer(&mut message).await?;
            let text = match &message.answer_of {
                _ if message.withheld => "".into(),
                Some(answer) => {
                    format!("(From the team of run {})\n{}", answer.run, message.text).into()
                }
                None => message.text,
            };
            earlier.push(Earlier {
                id: message.id,
                by_user: message.by_user,
                text,
            });
        }
        Ok(earlier)
    }

    /// A message whose run has expired, or is damaged, keeps its note.
    async fn fill_in_answer(&self, message: &mut SessionMessage) -> Result<()> {
        let Some(answer) = &message.answer_of else {
            return Ok(());
        };
        let run = unless_damaged(self.backend().run(answer.run).await).unwrap_or(Ok(None))?;
        if let Some(text) = run.and_then(|run| run.text_of(&answer.sources)) {
            message.text = text.into();
        }
        Ok(())
    }
}
