//! The channel of the web chat and of the terminal. Its platform is the store, and its one user the operator.

#[cfg(test)]
mod tests;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use async_trait::async_trait;
use chrono::Utc;
use teamgate_adapters::{
    Attachment, Body, Channel, Host, Incoming, Limits, Outgoing, Place, Quoted, SendError, Sender,
    Written, markdown::Markup,
};
use tokio::sync::watch;

use super::{Bot, input::stored::unfinished_inputs};
use crate::{
    command::SLASH,
    config::Language,
    identity::{ChatId, ConversationId, SessionId},
    run::{Blob, Status, excerpt},
    service::{Sessions, Upload, WEB_CHANNEL},
    store::{Line, Session, Store, StoreError, Target, Topic},
};

const BOT_NAME: &str = "teamgate";
const FILE_NAME_CHARS: usize = 100;
/// The chat starts once the runs under way have been recovered.
const TIME_TO_LISTEN: Duration = Duration::from_secs(30);
/// How long, and how often, [`Local::wait_for_input`] looks.
const TIME_TO_ACT: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// The id of every post that had no session left to go to. No line has it.
const DROPPED: &str = "dropped";

/// One of the two chats that only the operator can reach.
pub struct Local {
    name: &'static str,
    /// Names the chat, and the person in it.
    chat: &'static str,
    /// For the transcript, and for what the chat has yet to act on or post.
    store: Store,
    sessions: Sessions,
    /// `listen` owns the host, which in turn owns this channel.
    host: watch::Sender<Option<Weak<dyn Host>>>,
    changes: watch::Sender<()>,
}

impl Local {
    /// It takes input once its [`Self::bot`] is served.
    pub fn new(
        name: &'static str,
        chat: &'static str,
        store: Store,
        sessions: Sessions,
    ) -> Arc<Self> {
        Arc::new(Self {
            name,
            chat,
            store,
            sessions,
            host: watch::Sender::default(),
            changes: watch::Sender::default(),
        })
    }

    /// This channel, for the chat to serve.
    pub fn bot(self: &Arc<Self>) -> Bot {
        Bot::local(self.name, self.clone())
    }

    /// The chat as a whole has one list of sessions, and each session is a topic of it.
    pub fn conversation(&self) -> ConversationId {
        ConversationId::new(&self.room(), None)
    }

    /// The chat in which its runs are shown.
    pub fn room(&self) -> ChatId {
        ChatId::new(self.name, self.chat)
    }

    /// The session that it is in.
    pub async fn session(&self) -> Result<Session, StoreError> {
        self.sessions.current(&self.conversation()).await
    }

    /// A session's latest lines, the oldest first.
    pub async fn lines(&self, session: &SessionId, limit: usize) -> Result<Vec<Line>, StoreError> {
        self.store.lines(session, limit).await
    }

    /// One line, if it is in this session.
    pub async fn line(&self, session: &SessionId, id: u64) -> Result<Option<Line>, StoreError> {
        self.store.line(session, id).await
    }

    /// No line so far has this id or a later one.
    pub async fn next_line(&self) -> Result<u64, StoreError> {
        self.store.next_line().await
    }

    /// Hears of every line that is added, edited or removed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// What one of the bot's lines is about.
    pub async fn target(&self, line: &Line) -> Result<Option<Target>, StoreError> {
        self.store
            .target(self.name, self.chat, &line.id.to_string())
            .await
    }

    /// Nothing that was written waits to be acted on, and nothing more will be posted unasked.
    pub async fn is_at_rest(&self) -> Result<bool, StoreError> {
        // In this order, because input becomes what is due.
        Ok(!self.has_input().await? && self.store.due(Some(&self.room())).await?.is_empty())
    }

    /// Returns once all that was written has been acted on, or after a few seconds.
    pub async fn wait_for_input(&self) -> Result<(), StoreError> {
        let deadline = tokio::time::Instant::now() + TIME_TO_ACT;
        while self.has_input().await? && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        Ok(())
    }

    async fn has_input(&self) -> Result<bool, StoreError> {
        let inputs = unfinished_inputs(&self.store).await?;
        Ok(inputs.iter().any(|input| input.channel == self.name))
    }

    /// On the web each session has a page of its own, where no other's post may appear.
    fn drops(&self, place: &Place) -> bool {
        self.name == WEB_CHANNEL && place.topic.is_none()
    }

    /// Clearing a session stops its runs, and their last edits must not bring their posts back.
    async fn was_of_a_stopped_run(&self, line: &str) -> Result<bool, StoreError> {
        let Some(target) = self.store.target(self.name, self.chat, line).await? else {
            return Ok(false);
        };
        let run = self.store.summary(target.run()).await?;
        Ok(run.is_some_and(|run| run.status == Status::Stopped))
    }

    /// [`Self::write_with_files`], with none.
    pub async fn write(
        &self,
        session: &Session,
        text: &str,
        reply_to: Option<u64>,
        language: Option<Language>,
    ) -> Result<(), StoreError> {
        self.write_with_files(session, text, Vec::new(), reply_to, language)
            .await
    }

    /// The operator writes in a session. Returns once that is stored. With files, `text` may be empty.
    pub async fn write_with_files(
        &self,
        session: &Session,
        text: &str,
        files: Vec<Upload>,
        reply_to: Option<u64>,
        language: Option<Language>,
    ) -> Result<(), StoreError> {
        let mut shown = text.to_owned();
        let mut attachments = Vec::new();
        for Upload { name, bytes } in files {
            shown += &format!("\n📎 {}", excerpt(&name, FILE_NAME_CHARS));
            attachments.push(Attachment {
                name,
                size: Some(bytes.len() as u64),
                source: Some(self.store.put_blob(bytes).await?.0),
            });
        }
        let quoted = match reply_to {
            Some(id) => self.store.line(&session.id, id).await?,
            None => None,
        };
        let reply_to = quoted.map(|line| Quoted {
            message: line.id.to_string(),
            author: if line.by_user { self.chat } else { BOT_NAME }.into(),
            by_this_bot: !line.by_user,
            text: line.text,
            ..Quoted::default()
        });
        let line = Line {
            by_user: true,
            text: shown.trim_start_matches('\n').into(),
            reply_to: reply_to.as_ref().and_then(|it| it.message.parse().ok()),
            ..Line::default()
        };
        let Some(line) = self.store.add_line(&session.id, &unique(), line).await? else {
            return Err(StoreError::Io("the session has been deleted".into()));
        };
        if session.name.is_empty() && !text.starts_with(SLASH) {
            let name = excerpt(text, Session::LONGEST_MADE_UP_NAME);
            self.sessions
                .update(&session.id, |session| session.name = name)
                .await?;
        }
        let written = Written {
            text: text.into(),
            bot_name: BOT_NAME.into(),
            reply_to,
            attachments,
            ..Written::default()
        };
        let taken = self
            .hand_over(&session.id, line.id, Body::Written(written), language)
            .await;
        if taken.is_err() {
            self.store.remove_line(&session.id, line.id).await?;
        }
        self.changes.send_replace(());
        taken
    }

    /// The operator presses a button of a line.
    pub async fn press(
        &self,
        session: &SessionId,
        line: u64,
        data: String,
        language: Option<Language>,
    ) -> Result<(), StoreError> {
        self.hand_over(session, line, Body::Pressed(data), language)
            .await
    }

    async fn hand_over(
        &self,
        session: &SessionId,
        line: u64,
        body: Body,
        language: Option<Language>,
    ) -> Result<(), StoreError> {
        let _ = tokio::time::timeout(
            TIME_TO_LISTEN,
            self.host.subscribe().wait_for(Option::is_some),
        )
        .await
        .map(drop);
        let host = self.host.borrow().as_ref().and_then(Weak::upgrade);
        let host = host.ok_or_else(|| StoreError::Io("the chat is not being served".into()))?;
        let language = language.map(|language| language.pick("en", "zh").into());
        let incoming = Incoming {
            id: unique(),
            place: Place {
                chat: self.chat.into(),
                topic: Some(session.key().into()),
                server: None,
                private: true,
            },
            chat_title: None,
            sender: Sender {
                id: self.chat.into(),
                name: self.chat.into(),
                language,
                is_bot: false,
            },
            sent_at: Utc::now(),
            message: Some(line.to_string()),
            body,
        };
        host.accept(incoming)
            .await
            .map(drop)
            .map_err(|error| StoreError::Io(error.to_string()))
    }

    /// A post whose session has been deleted has no topic. In the terminal it goes to the current one.
    async fn session_of(&self, place: &Place) -> Result<SessionId, SendError> {
        match &place.topic {
            Some(session) => Ok(SessionId::named(session)),
            None => Ok(self.session().await.map_err(later)?.id),
        }
    }
}

#[async_trait]
impl Channel for Local {
    fn limits(&self, _: &Place) -> Limits {
        Limits {
            markup: Markup::Markdown,
            max_length: usize::MAX,
            progress_every: Duration::from_millis(100),
            repeats: teamgate_adapters::Repeats::Merged,
            ..Limits::EDITABLE
        }
    }

    async fn listen(&self, host: Arc<dyn Host>) {
        self.host.send_replace(Some(Arc::downgrade(&host)));
        let Some(cluster) = self.store.cluster() else {
            return std::future::pending().await;
        };
        let mut wakes = cluster.wakes(Topic::Transcripts);
        while wakes.changed().await.is_ok() {
            self.changes.send_replace(());
        }
    }

    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError> {
        if self.drops(place) {
            return Ok(DROPPED.into());
        }
        let added = self
            .store
            .add_line(
                &self.session_of(place).await?,
                &message.nonce,
                line_of(message),
            )
            .await;
        self.changes.send_replace(());
        Ok(added
            .map_err(later)?
            .ok_or(SendError::TopicGone)?
            .id
            .to_string())
    }

    async fn edit(&self, place: &Place, id: &str, message: &Outgoing) -> Result<(), SendError> {
        if id == DROPPED {
            return Ok(());
        }
        let line = id.parse().map_err(|_| SendError::MessageGone)?;
        let found = self
            .store
            .edit_line(&self.session_of(place).await?, line, line_of(message))
            .await;
        self.changes.send_replace(());
        if found.map_err(later)? || self.was_of_a_stopped_run(id).await.map_err(later)? {
            Ok(())
        } else {
            Err(SendError::MessageGone)
        }
    }

    async fn download(&self, file: &Attachment, _max_bytes: u64) -> Result<Vec<u8>, SendError> {
        let blob = Blob(file.source.clone().unwrap_or_default());
        let bytes = self.store.blob(&blob).await.map_err(later)?;
        bytes.ok_or_else(|| SendError::Refused("the file has expired".into()))
    }

    async fn delete(&self, place: &Place, id: &str) -> Result<(), SendError> {
        let id = id.parse().map_err(|_| SendError::MessageGone)?;
        let removed = self
            .store
            .remove_line(&self.session_of(place).await?, id)
            .await;
        self.changes.send_replace(());
        removed.map_err(later)
    }
}

fn line_of(message: &Outgoing) -> Line {
    Line {
        text: message.text.clone(),
        buttons: message
            .buttons
            .iter()
            .map(|button| (button.label.clone(), button.data.clone()))
            .collect(),
        file: message.file.clone().map(|file| (file.name, file.content)),
        reply_to: message.reply_to.as_ref().and_then(|id| id.parse().ok()),
        ..Line::default()
    }
}

fn later(error: StoreError) -> SendError {
    SendError::TryAgain(error.to_string())
}

fn unique() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
