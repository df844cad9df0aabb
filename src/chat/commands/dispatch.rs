//! Which command, run or member a written message is meant for.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use teamgate_adapters::{Incoming, Written, markdown::escape};

use super::context::CommandContext;
use crate::{
    assistant,
    chat::{input::is_stop, texts},
    command::{Command, SLASH, Verb, is_bare_thanks},
    run::{Kind, Order, Response, Run, RunId, Source, excerpt},
    service::{Recipient, Work},
    store::{Result, Target},
};

const STALE_AFTER: TimeDelta = TimeDelta::hours(1);

impl CommandContext<'_> {
    /// A reply to a live run goes to that run. Anything else is obeyed, unless it is stale.
    pub(super) async fn written(
        &mut self,
        incoming: &Incoming,
        written: &Written,
        command: Command,
    ) -> Result<()> {
        if let Some(key) = self.key()
            && self.services.runs.started_by(&key).await?.is_some()
        {
            // A replay, which gets the run that it started, whatever has happened since.
            return self.obey(command).await;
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
        let is_stale = Utc::now() - incoming.sent_at > STALE_AFTER;
        if is_stale && self.ordered.is_none() && !is_stop(incoming, Some(&command)) {
            tracing::info!(
                sender = incoming.sender.id,
                "ignored: it is over an hour old"
            );
            self.say(self.language.too_old());
            return Ok(());
        }
        self.obey(command).await
    }

    /// Answers the question or steers the run that the message replies to. Whether it was such a reply.
    async fn reply_to_live_run(&mut self, said: String) -> Result<bool> {
        let (id, question) = match self.replied {
            Some(Target::Question(id, question)) => (id, Some(question)),
            Some(Target::Card(id)) if self.ordered.is_some() || self.is_live(id).await? => {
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

    async fn is_live(&self, id: RunId) -> Result<bool> {
        let run = self.services.runs.visible_to(&self.origin, id).await?;
        Ok(run.is_some_and(|run| !run.status.has_ended()))
    }

    /// Carries out the command, leaving its replies and its run in the context.
    pub(super) async fn obey(&mut self, command: Command) -> Result<()> {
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
        let shapes_the_chat = match verb {
            Verb::New | Verb::Switch | Verb::Clear => true,
            Verb::Persona => !words.is_empty(),
            _ => false,
        };
        if shapes_the_chat && !self.services.rules.may_shape_chat(&self.origin) {
            self.refuse(self.whom_to_ask().await?);
            return Ok(());
        }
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
            Verb::Model => return self.model(words).await,
            Verb::Rules => return self.rules(words).await,
            Verb::Remember => return self.remember(words).await,
            Verb::Forget => return self.forget(words).await,
            Verb::Memory => self.list_memory().await?,
            Verb::Schedules => self.schedules(words).await?,
            Verb::Persona => self.persona(words).await?,
            Verb::Help => texts::help(self.language),
            Verb::Id => self.ids(),
            Verb::Pair => self.pair(words).await?,
            Verb::Allow | Verb::Revoke => self.change_admission(verb, words).await?,
        };
        self.say(text);
        Ok(())
    }

    /// Goes to the member whose result it replies to, or else to whom the chat's rules say.
    async fn talk(&mut self, text: String) -> Result<()> {
        if self.replied.is_some() && is_bare_thanks(&text) {
            return Ok(());
        }
        let replied = self.replied_result().await?;
        let text = self.goal(text, replied.is_none()).await;
        if text.is_empty() {
            if self.replies.is_empty() {
                self.say(texts::help(self.language));
            }
            return Ok(());
        }
        let session = self.session().await?;
        let assistant = assistant::team(session.as_ref());
        let recipient = self.services.rules.recipient(&self.origin).await?;
        let work = match (&replied, &recipient) {
            (Some((run, result)), _) => Work::FollowUp {
                about: run,
                result: *result,
                question: text,
            },
            (None, Recipient::Team(stored)) => Work::Team { stored, goal: text },
            (None, Recipient::Assistant) => Work::Turn {
                assistant: &assistant,
                message: text,
            },
            (None, Recipient::Nobody) => return self.list_teams().await,
        };
        self.start(work, session).await;
        Ok(())
    }

    /// The member's finished result that the message replies to.
    async fn replied_result(&self) -> Result<Option<(Arc<Run>, Source)>> {
        let Some(Target::Result(id, result)) = self.replied else {
            return Ok(None);
        };
        let Some(watch) = self.services.runs.watch(id).await? else {
            return Ok(None);
        };
        let run = watch.run();
        let is_still_a_draft = run.agents[result.agent].said.len() <= result.reply;
        if run.spec.kind == Kind::Assistant || is_still_a_draft {
            return Ok(None);
        }
        Ok(Some((run, result)))
    }
}
