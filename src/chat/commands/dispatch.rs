//! Which command, run or member a written message is meant for.

use chrono::{TimeDelta, Utc};
use teamgate_adapters::{Body, Incoming, Written, markdown::escape};

use super::context::CommandContext;
use crate::{
    chat::{input::is_stop, texts},
    command::{Command, Verb},
    run::excerpt,
    store::Result,
};

const STALE_AFTER: TimeDelta = TimeDelta::hours(1);

impl CommandContext<'_> {
    /// A message that belongs to a run goes to that run. Anything else is obeyed, unless it is stale.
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
        if self.pass_to_its_run(written, &command).await? {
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

    /// Empty unless the platform keeps messages that start with a slash for itself.
    fn note_on_slashes(&self) -> String {
        if let Some(via) = self.via
            && let Body::Written(written) = &via.incoming.body
            && via.bot.channel.limits(&via.incoming.place).reserves_slash
        {
            return self.language.without_slashes(escape(&written.bot_name));
        }
        String::new()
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
            Verb::Help => texts::help(self.language) + &self.note_on_slashes(),
            Verb::Id => self.ids(),
            Verb::Pair => self.pair(words).await?,
            Verb::Allow | Verb::Revoke => self.change_admission(verb, words).await?,
        };
        self.say(text);
        Ok(())
    }
}
