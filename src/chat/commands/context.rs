//! One request of someone who is admitted, and what has come of it so far.

use std::sync::Arc;

use teamgate_adapters::{Body, Incoming, Written};

use crate::{
    chat::{Bot, goal::Goal, input::request_id, pairing::Pairing, texts},
    config::Language,
    engine::Watch,
    identity::{ConversationId, RequestId, SessionId},
    run::{Attachment, Origin, RunId},
    service::{Material, Request, Services, StartError, Work},
    store::{Receipt, Result, Session, Target},
};

/// What the gateway says in its own words.
#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub file: Option<(String, Arc<str>)>,
    pub about: Option<RunId>,
    /// See [`Notice::is_refusal`](crate::store::Notice::is_refusal).
    pub is_refusal: bool,
}

impl Reply {
    /// Says in one line that nothing was done.
    pub fn refusal(text: String) -> Self {
        Self {
            text,
            is_refusal: true,
            ..Self::default()
        }
    }
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}

/// The channel and the input that a request came by.
#[derive(Clone, Copy)]
pub struct Via<'a> {
    pub bot: &'a Bot,
    pub incoming: &'a Incoming,
}

/// Each command is a method of this, in the file of its family.
pub struct CommandContext<'a> {
    pub services: &'a Services,
    pub pairing: &'a Pairing,
    pub origin: Origin,
    pub language: Language,
    /// `None` for a message that came through no channel.
    pub via: Option<Via<'a>>,
    /// What the bot's message that it replies to is about.
    pub replied: Option<Target>,
    /// The run that has already obeyed this input, when it is a replay.
    pub ordered: Option<RunId>,
    pub replies: Vec<Reply>,
    pub started: Option<Result<Watch, StartError>>,
    /// The run to whose goal the input has been added.
    pub amended: Option<RunId>,
    /// The session, where the request names it.
    named_session: Option<SessionId>,
}

impl<'a> CommandContext<'a> {
    pub fn new(
        services: &'a Services,
        pairing: &'a Pairing,
        origin: Origin,
        named_session: Option<SessionId>,
    ) -> Self {
        Self {
            services,
            pairing,
            language: origin.language,
            origin,
            via: None,
            replied: None,
            ordered: None,
            replies: Vec::new(),
            started: None,
            amended: None,
            named_session,
        }
    }

    pub fn say(&mut self, text: String) {
        self.replies.push(text.into());
    }

    /// A reply to this reply means the run.
    pub fn say_about(&mut self, run: RunId, text: String) {
        self.replies.push(Reply {
            text,
            about: Some(run),
            ..Reply::default()
        });
    }

    /// Says in one line that nothing was done. In a group it is merged with others, and goes last.
    pub fn refuse(&mut self, text: String) {
        self.replies.push(Reply::refusal(text));
    }

    /// A refusal to which a reply means the run.
    pub fn refuse_about(&mut self, run: RunId, text: String) {
        self.replies.push(Reply {
            about: Some(run),
            ..Reply::refusal(text)
        });
    }

    /// Says that only owners and approvers may do what was asked, and who they are.
    pub async fn whom_to_ask(&self) -> Result<String> {
        let deciders = self.services.rules.deciders(&self.origin).await?;
        Ok(texts::rules::whom_to_ask(&deciders, self.language))
    }

    /// Names the input in whatever it changes, so that a replay changes nothing.
    pub fn key(&self) -> Option<RequestId> {
        let via = self.via?;
        Some(request_id(&via.bot.name, via.incoming))
    }

    /// To be stored with the change that `reply` tells of. A replay then gets the reply alone.
    pub fn receipt(&self, reply: &str) -> Option<Receipt> {
        Some(Receipt {
            request: self.key()?,
            reply: reply.into(),
        })
    }

    /// Whose sessions these are: a chat and topic's, or on a local channel the whole chat's.
    pub fn conversation(&self) -> Option<ConversationId> {
        let address = self.origin.address.as_ref()?;
        let topic = address
            .place
            .topic
            .as_deref()
            .filter(|_| self.named_session.is_none());
        Some(ConversationId::new(&address.room, topic))
    }

    /// `None` if the session that the request names has been deleted.
    pub async fn session(&self) -> Result<Option<Session>> {
        if let Some(id) = &self.named_session {
            return self.services.sessions.get(id).await;
        }
        match self.conversation() {
            Some(conversation) => self
                .services
                .sessions
                .current(&conversation)
                .await
                .map(Some),
            None => Ok(None),
        }
    }

    /// The message, unless the input is a press or came through no channel.
    pub fn message(&self) -> Option<&'a Written> {
        match &self.via?.incoming.body {
            Body::Written(written) => Some(written),
            _ => None,
        }
    }

    /// `task` with what came with the message. If that comes to nothing, the sender is told of its files.
    pub fn goal(&mut self, task: String, quote: bool) -> Goal {
        let goal = match self.via.zip(self.message()) {
            Some((via, written)) => {
                Goal::of_message(&via.bot.name, via.incoming, written, task, quote)
            }
            None => Goal {
                text: task,
                attachments: Vec::new(),
            },
        };
        if goal.is_empty() && !goal.attachments.is_empty() {
            let files = goal.attachments.iter().filter_map(Attachment::as_unread);
            self.say(texts::unread(&files.collect::<Vec<_>>(), self.language));
        }
        goal
    }

    /// Starts a run under this input's key, and keeps the outcome in `started`.
    pub async fn start(&mut self, work: Work<'_>, session: Option<Session>, material: Material) {
        let request = Request {
            origin: self.origin.clone(),
            session,
            key: self.key(),
        };
        self.started = Some(self.services.runs.start_with(work, request, material).await);
    }
}
