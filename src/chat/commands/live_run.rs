//! Messages that belong to a run which exists: an answer, a note, or a forward after its comment.

use teamgate_adapters::Written;

use super::context::CommandContext;
use crate::{
    chat::goal::Goal,
    command::{AT, Command, SLASH, is_bare_thanks},
    identity::RequestId,
    run::{Order, Response, RunId},
    store::{Result, Target},
};

impl CommandContext<'_> {
    /// Hands the message to the run that it is meant for. Whether that leaves nothing to do with it.
    pub(super) async fn pass_to_its_run(
        &mut self,
        written: &Written,
        command: &Command,
    ) -> Result<bool> {
        if self.join_its_comment(written).await? {
            return Ok(true);
        }
        let text = written.text.trim_start();
        // A reply that happens to name a team is still a reply.
        let said = match command {
            Command::Talk { text, .. } => text,
            Command::Team { .. } if !text.starts_with(SLASH) => &written.text,
            _ => return Ok(false),
        };
        let calls_a_team = matches!(command, Command::Team { task, .. } if text.starts_with(AT) && !task.is_empty());
        let has_only_words = written.attachments.is_empty() && written.forwards.is_empty();
        let is_thanks = || has_only_words && is_bare_thanks(said);
        let quotes_the_bot = written.reply_to.as_ref().is_some_and(|it| it.by_this_bot);
        let (id, question) = match self.replied {
            Some(Target::Question(id, question)) if self.is_open(id, question).await? => {
                (id, Some(question))
            }
            _ if (quotes_the_bot || self.replied.is_some()) && is_thanks() => {
                return Ok(true);
            }
            // A replay, which the run has obeyed.
            _ if self.ordered.is_some() && !matches!(self.replied, Some(Target::Card(_))) => {
                return Ok(true);
            }
            _ if calls_a_team => return Ok(false),
            Some(Target::Question(id, question)) => (id, Some(question)),
            Some(Target::Card(id)) if self.ordered.is_some() || self.is_live(id).await? => {
                (id, None)
            }
            None if matches!(command, Command::Talk { .. }) => match self.only_question().await? {
                Some((id, question)) => (id, Some(question)),
                None => return Ok(false),
            },
            _ => return Ok(false),
        };
        let quote = self.replied.is_none();
        let goal = self.goal(said.clone(), quote);
        if !goal.is_empty() {
            let text = goal.text_or_pointer();
            let order = match question {
                Some(_) => Order::Answer {
                    question,
                    response: Response::Text(text),
                },
                None => Order::Steer { note: text },
            };
            self.order_with(id, order, goal.attachments).await?;
        }
        Ok(true)
    }

    /// Adds forwards to the run that their comment has started or spoken to. Whether there is one.
    async fn join_its_comment(&mut self, written: &Written) -> Result<bool> {
        let Some(via) = self.via else {
            return Ok(false);
        };
        let runs = &self.services.runs;
        for input in &written.follows {
            let key = RequestId::of_input(&via.bot.name, input);
            let goal = Goal::of_forwards(&via.bot.name, written);
            let (id, order) = if let Some(id) = runs.started_by(&key).await? {
                self.amended = Some(id);
                (id, Order::Amend { words: goal.text })
            } else if let Some(id) = runs.ordered_by(&key).await? {
                let note = goal.text_or_pointer();
                (id, Order::Steer { note })
            } else {
                continue;
            };
            self.order_with(id, order, goal.attachments).await?;
            return Ok(true);
        }
        Ok(false)
    }

    /// In a private chat, the one question of its sessions that waits for an answer in words.
    async fn only_question(&self) -> Result<Option<(RunId, usize)>> {
        let Some(here) = self.origin.address.as_ref().filter(|it| it.place.private) else {
            return Ok(None);
        };
        let runs = &self.services.runs;
        let mut open = Vec::new();
        for summary in runs.recent(Some(&here.room)).await? {
            if !summary.status.has_ended()
                && let Some(watch) = runs.watch(summary.id).await?
            {
                let run = watch.run();
                let asked_at = run.spec.origin.address.as_ref();
                if asked_at.is_some_and(|it| it.place.topic == here.place.topic) {
                    let questions = run.open_questions().filter(|(_, it)| !it.is_approval());
                    open.extend(questions.map(|(question, _)| (run.id, question)));
                }
            }
        }
        Ok(open.pop().filter(|_| open.is_empty()))
    }

    async fn is_open(&self, id: RunId, question: usize) -> Result<bool> {
        let run = self.services.runs.watch(id).await?.map(|watch| watch.run());
        Ok(run.is_some_and(|run| run.open_questions().any(|(open, _)| open == question)))
    }

    async fn is_live(&self, id: RunId) -> Result<bool> {
        let run = self.services.runs.visible_to(&self.origin, id).await?;
        Ok(run.is_some_and(|run| !run.status.has_ended()))
    }
}
