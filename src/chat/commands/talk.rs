//! Who gets a message that is no command and names no team.

use std::sync::Arc;

use super::context::CommandContext;
use crate::{
    assistant,
    chat::texts,
    run::{Kind, Run, Source},
    service::{Material, Recipient, Work},
    store::{Result, Session, Target},
    team::Team,
};

/// What a reply to one of a run's messages asks of that run.
enum Sequel {
    /// Its team goes on from it.
    SameTeam(Arc<Run>),
    /// One member answers a question about its result.
    FollowUp(Arc<Run>, Source),
}

impl CommandContext<'_> {
    /// Goes to the team or member whose message it replies to, or else to whom the chat's rules say.
    pub(super) async fn talk(&mut self, text: String) -> Result<()> {
        let replied = self.replied_run().await?;
        let sequel = replied.clone().and_then(|run| self.sequel_to(run));
        let goal = self.goal(text, sequel.is_none() || self.quotes_a_selection());
        if goal.is_empty() {
            if self.replies.is_empty() {
                self.say(texts::help(self.language));
            }
            return Ok(());
        }
        let mut material = Material {
            attachments: goal.attachments,
            continues: replied,
            ..Material::default()
        };
        let session = self.session().await?;
        let assistant = self.assistant(session.as_ref());
        let recipient = self.services.rules.recipient(&self.origin).await?;
        let work = match (&sequel, &recipient) {
            (Some(Sequel::SameTeam(earlier)), _) => Work::SameTeam {
                earlier,
                goal: goal.text,
            },
            (Some(Sequel::FollowUp(about, result)), _) => {
                material.continues = None;
                Work::FollowUp {
                    about,
                    result: *result,
                    question: goal.text,
                }
            }
            (None, Recipient::Team(stored)) => Work::Team {
                stored,
                goal: goal.text,
            },
            (None, Recipient::Assistant) => Work::Turn {
                assistant: &assistant,
                message: goal.text,
            },
            (None, Recipient::Nobody) => return self.list_teams().await,
        };
        self.start(work, session, material).await;
        Ok(())
    }

    /// The run of the bot's message that this one replies to, if this chat may see it.
    pub(super) async fn replied_run(&self) -> Result<Option<Arc<Run>>> {
        let runs = &self.services.runs;
        let Some(id) = self.replied.map(Target::run) else {
            return Ok(None);
        };
        if runs.visible_to(&self.origin, id).await?.is_none() {
            return Ok(None);
        }
        Ok(runs.watch(id).await?.map(|watch| watch.run()))
    }

    /// Whether the sender has selected a part of the message that they reply to.
    pub(super) fn quotes_a_selection(&self) -> bool {
        let quoted = self.message().and_then(|it| it.reply_to.as_ref());
        quoted.is_some_and(|quoted| quoted.is_selection)
    }

    fn sequel_to(&self, run: Arc<Run>) -> Option<Sequel> {
        match self.replied? {
            _ if run.spec.kind == Kind::Assistant => None,
            Target::Card(_) => Some(Sequel::SameTeam(run)),
            Target::Result(_, result) => {
                let is_still_a_draft = run.agents[result.agent].said.len() <= result.reply;
                if is_still_a_draft {
                    None
                } else if run.is_by_a_lead(result) {
                    Some(Sequel::SameTeam(run))
                } else {
                    Some(Sequel::FollowUp(run, result))
                }
            }
            _ => None,
        }
    }

    /// In a chat, it is also told its name there and the commands.
    fn assistant(&self, session: Option<&Session>) -> Team {
        let mut team = assistant::team(session);
        if let Some(written) = self.message() {
            for member in &mut team.agents {
                let prompt = member.system_prompt.get_or_insert_default();
                *prompt += &format!("\n\n{}", texts::briefing(&written.bot_name));
            }
        }
        team
    }
}
