//! What each message and button does. The same input twice has the effect of once.

mod admission;
mod runs;
mod sessions;
mod teams;

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use teamgate_adapters::{Body, Incoming, Written, markdown::escape};

use super::{
    Bot, Chat,
    access::Standing,
    goal::{self, Goal},
    texts,
    view::Press,
};
use crate::{
    command::{Command, SLASH, Verb, parse},
    config::Language,
    engine::{Engine, Request, StartError, Watch},
    run::{Address, Kind, Order, Origin, Response, RunId, excerpt},
    store::{Result, Session, Target},
};

const STALE_AFTER: TimeDelta = TimeDelta::hours(1);
/// How far back a command without a run's id looks.
pub const RECENT_RUNS: usize = 200;

/// What the gateway says in its own words.
#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub file: Option<(String, Arc<str>)>,
    pub about: Option<RunId>,
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}

pub enum Conversed {
    Run(Watch),
    /// A command's reply, in Markdown.
    Said(String),
}

/// One request of someone who is admitted, and what has come of it so far.
struct Asking<'a> {
    chat: &'a Chat,
    engine: &'a Arc<Engine>,
    origin: Origin,
    language: Language,
    /// `None` for a message that came through no channel.
    via: Option<(&'a Bot, &'a Incoming)>,
    /// The session, where the request names it.
    session: Option<String>,
    replied: Option<Target>,
    replies: Vec<Reply>,
    started: Option<Result<Watch, StartError>>,
}

pub fn is_stop(incoming: &Incoming, command: Option<&Command>) -> bool {
    match &incoming.body {
        Body::Pressed(data) => Press::read(data).is_some_and(|press| press.order == Order::Stop),
        _ => matches!(
            command,
            Some(Command::Word {
                verb: Verb::Stop,
                ..
            })
        ),
    }
}

impl Chat {
    pub(super) async fn respond(
        &self,
        bot: &Bot,
        incoming: &Incoming,
        address: Address,
    ) -> Result<Vec<Reply>> {
        let (sender, language) = (&incoming.sender, self.language_of(incoming));
        let command = self.command_in(incoming).await?;
        let standing = self.standing(bot, &incoming.place, &sender.id).await?;
        let code = match &command {
            Some(Command::Word {
                verb: Verb::Pair,
                words,
            }) => Some(words.as_str()),
            _ => None,
        };
        if standing == Standing::Stranger {
            return Ok(Vec::from_iter(
                self.meet_stranger(bot, incoming, code, language)
                    .await?
                    .map(Reply::from),
            ));
        }

        let session = address.place.topic.clone().filter(|_| bot.is_local);
        let origin = Origin {
            person: format!("{}:{}", bot.name, sender.id),
            name: excerpt(
                if sender.name.is_empty() {
                    &sender.id
                } else {
                    &sender.name
                },
                60,
            ),
            owner: standing == Standing::Owner,
            language,
            address: Some(address),
        };
        let mut asking = Asking {
            via: Some((bot, incoming)),
            ..Asking::new(self, origin, session)
        };
        match (&incoming.body, command) {
            (Body::Written(written), Some(command)) => {
                asking.written(bot, incoming, written, command).await?
            }
            (Body::Pressed(data), _) => asking.pressed(data).await?,
            _ => {}
        }
        if let Some(Err(error)) = asking.started.take() {
            asking.say(texts::start_error(error, language)?);
        }
        Ok(asking.replies)
    }

    /// One message of the operator's in a session that no chat shows.
    pub async fn converse(&self, session: Session, text: &str) -> Result<Conversed, StartError> {
        let origin = Origin::operator(texts::language(&self.engine.config, text, None));
        let mut asking = Asking::new(self, origin, Some(session.id));
        asking
            .obey(parse(text, "", &*self.engine.store.names().await?))
            .await?;
        if let Some(started) = asking.started {
            return started.map(Conversed::Run);
        }
        let texts = asking.replies.iter().map(|reply| {
            reply
                .file
                .as_ref()
                .map_or(&*reply.text, |(_, content)| content)
        });
        Ok(Conversed::Said(texts.collect::<Vec<_>>().join("\n\n")))
    }
}

impl<'a> Asking<'a> {
    fn new(chat: &'a Chat, origin: Origin, session: Option<String>) -> Self {
        let (via, replied, replies, started) = Default::default();
        Self {
            chat,
            engine: &chat.engine,
            language: origin.language,
            origin,
            via,
            session,
            replied,
            replies,
            started,
        }
    }

    async fn written(
        &mut self,
        bot: &Bot,
        incoming: &Incoming,
        written: &Written,
        command: Command,
    ) -> Result<()> {
        let store = &self.engine.store;
        if let Some(quoted) = written
            .reply_to
            .as_ref()
            .filter(|quoted| quoted.by_this_bot)
        {
            self.replied = store
                .target(&bot.name, &incoming.place.chat, &quoted.message)
                .await?;
        }
        // A reply that happens to name a team is still a reply.
        let said = match &command {
            Command::Talk { text, .. } => Some(text),
            Command::Team { .. } if !written.text.trim_start().starts_with(SLASH) => {
                Some(&written.text)
            }
            _ => None,
        };
        if let Some(said) = said
            && self.reply_to_live_run(said.clone()).await?
        {
            return Ok(());
        }
        if Utc::now() - incoming.sent_at > STALE_AFTER && !is_stop(incoming, Some(&command)) {
            if store
                .run_for_request(&self.key().unwrap_or_default())
                .await?
                .is_none()
            {
                tracing::info!(
                    sender = incoming.sender.id,
                    "ignored: it is over an hour old"
                );
                self.say(self.language.too_old());
            }
            return Ok(());
        }
        self.obey(command).await
    }

    /// Answers the question or steers the run that the message replies to. Whether it was such a reply.
    async fn reply_to_live_run(&mut self, said: String) -> Result<bool> {
        let (id, question) = match self.replied {
            Some(Target::Question(id, question)) => (id, Some(question)),
            Some(Target::Card(id))
                if self
                    .engine
                    .store
                    .summary(id)
                    .await?
                    .is_some_and(|run| !run.status.has_ended()) =>
            {
                (id, None)
            }
            _ => return Ok(false),
        };
        let text = self.goal(said, false).await;
        if !text.is_empty() {
            let order = match question {
                Some(_) => Order::Answer {
                    question,
                    response: Response::Text(text),
                },
                None => Order::Steer { note: text },
            };
            self.order(id, order).await?;
        }
        Ok(true)
    }

    async fn obey(&mut self, command: Command) -> Result<()> {
        match command {
            Command::ListTeams => self.list_teams().await?,
            Command::Team { id, task } => self.run_team(&id, task).await?,
            Command::NoSuchTeam { typed, nearest } => {
                self.say(texts::no_such_team(&typed, &nearest, self.language))
            }
            Command::Unknown { word, .. } => {
                self.say(self.language.unknown_command(escape(&excerpt(&word, 40))))
            }
            Command::ForAnotherBot => {}
            Command::Talk { text, .. } => self.talk(text).await?,
            Command::Word { verb, words } => self.word(verb, &words).await?,
        }
        Ok(())
    }

    async fn word(&mut self, verb: Verb, words: &str) -> Result<()> {
        let text = match verb {
            Verb::Stop | Verb::Retry | Verb::Continue | Verb::Approve | Verb::Deny => {
                return self.control(verb, words).await;
            }
            Verb::Details => return self.details(words).await,
            Verb::Status => self.status().await?,
            Verb::Usage => self.usage().await?,
            Verb::New => self.new_session(words).await?,
            Verb::List => self.list_sessions().await?,
            Verb::Switch => self.switch_session(words).await?,
            Verb::Clear => self.clear_session().await?,
            Verb::Model => self.model(words).await?,
            Verb::Persona => self.persona(words).await?,
            Verb::Help => texts::help(self.language),
            Verb::Id => self.ids(),
            Verb::Pair => self.pair(words).await?,
            Verb::Allow | Verb::Revoke => self.change_admission(verb, words).await?,
        };
        self.say(text);
        Ok(())
    }

    /// Goes to the member whose result it replies to, or else to the assistant.
    async fn talk(&mut self, text: String) -> Result<()> {
        let about = match self.replied {
            Some(Target::Result(id, result)) => self
                .engine
                .watch(id)
                .await?
                .map(|watch| (watch.run(), result)),
            _ => None,
        };
        // A reply to a draft has no result to ask about.
        let about = about.filter(|(run, result)| {
            run.spec.kind != Kind::Assistant && run.agents[result.agent].said.len() > result.reply
        });
        let text = self.goal(text, about.is_none()).await;
        if text.is_empty() {
            if self.replies.is_empty() {
                self.say(texts::help(self.language));
            }
            return Ok(());
        }
        let request = self.request().await?;
        self.started = Some(match about {
            Some((run, result)) => {
                self.engine
                    .start_follow_up(&run, result, text, request)
                    .await
            }
            None => self.engine.start_assistant(text, request).await,
        });
        Ok(())
    }

    /// `task` with what came with the message. The sender is told of files that were not read.
    async fn goal(&mut self, task: String, quote: bool) -> String {
        let Some((
            bot,
            Incoming {
                body: Body::Written(written),
                ..
            },
        )) = self.via
        else {
            return task;
        };
        let Goal { text, unread } =
            goal::compose(&*bot.channel, task, written, quote, self.language).await;
        self.replies.extend(unread.map(Reply::from));
        text
    }

    async fn request(&self) -> Result<Request> {
        Ok(Request {
            origin: self.origin.clone(),
            session: self.session().await?,
            key: self.key(),
        })
    }

    fn key(&self) -> Option<String> {
        self.via
            .map(|(bot, incoming)| format!("chat/{}/{}", bot.name, incoming.id))
    }

    fn say(&mut self, text: String) {
        self.replies.push(text.into());
    }
}
