//! What a reply is about, on a platform that gives the quoted text and not which message it is.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use teamgate_adapters::{Body, markdown::escape};

use super::context::{CommandContext, Via};
use crate::{
    chat::view::label,
    run::{Kind, Run, RunId, Source, Status, Summary},
    store::{Result, Target},
};

/// As headings and cards show it. Chinese text may touch it.
static RUN_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u:\b)r[0-9]{1,18}(?-u:\b)").expect("the pattern is fixed"));
/// Opens the heading of a question.
const QUESTION_MARK: char = '❓';

impl CommandContext<'_> {
    /// The run's id in the quoted text decides, else the sender's latest run if it is under way.
    pub(super) async fn run_in_quote(&self) -> Result<Option<Target>> {
        let Some(Via { bot, incoming }) = self.via else {
            return Ok(None);
        };
        let Body::Written(written) = &incoming.body else {
            return Ok(None);
        };
        let Some(quoted) = &written.reply_to else {
            return Ok(None);
        };
        let is_unnamed = quoted.message.is_empty() && quoted.author.is_empty();
        // Without edits, a message whose send was never confirmed holds a result under an unknown id.
        let is_unrecorded = quoted.by_this_bot && !bot.channel.limits(&incoming.place).edits;
        if !is_unnamed && !is_unrecorded {
            return Ok(None);
        }
        for line in quoted.text.lines().take(3) {
            if let Some(id) = RUN_ID.find(line).and_then(|id| id.as_str().parse().ok())
                && let Some(run) = self.run_of_this_chat(id).await?
            {
                return Ok(Some(target_under(line, &quoted.text, &run)));
            }
        }
        // Quoting a file is how some platforms hand one to a bot in a group.
        if is_unnamed && quoted.attachments.is_empty() {
            self.latest_under_way().await
        } else {
            Ok(None)
        }
    }

    async fn latest_under_way(&self) -> Result<Option<Target>> {
        let recent = self.services.runs.recent(self.origin.room()).await?;
        let takes_a_reply = |run: &&Summary| {
            run.person == self.origin.person
                && (run.kind == Kind::Team || run.status == Status::Waiting)
        };
        let latest = recent.iter().filter(takes_a_reply).max_by_key(|run| run.id);
        let Some(latest) = latest.filter(|run| !run.status.has_ended()) else {
            return Ok(None);
        };
        let Some(run) = self.run_of_this_chat(latest.id).await? else {
            return Ok(None);
        };
        // Words about an unknown message never decide an approval.
        let question = run.open_questions().find(|(_, asked)| !asked.is_approval());
        Ok(Some(match question {
            Some((question, _)) => Target::Question(run.id, question),
            None => Target::Card(run.id),
        }))
    }

    async fn run_of_this_chat(&self, id: RunId) -> Result<Option<Arc<Run>>> {
        let runs = &self.services.runs;
        if runs.visible_to(&self.origin, id).await?.is_none() {
            return Ok(None);
        }
        Ok(runs.watch(id).await?.map(|watch| watch.run()))
    }
}

/// The post of `run` that has this heading and this text.
fn target_under(heading: &str, text: &str, run: &Run) -> Target {
    if heading.contains(QUESTION_MARK) {
        let asked = run.questions.iter().enumerate().rev();
        let is_quoted = |words: &str| !words.is_empty() && text.contains(words);
        let quoted = asked.filter(|(_, (question, _))| is_quoted(&question.text));
        let quoted = quoted.map(|(number, _)| number).next();
        let first_open = || run.open_questions().next().map(|(number, _)| number);
        return match quoted.or_else(first_open) {
            Some(number) => Target::Question(run.id, number),
            None => Target::Other(run.id),
        };
    }
    let author = heading.split('·').next().unwrap_or_default();
    let author = author.trim_matches(['*', ' ']);
    let mut agents = run.agents.iter().rev();
    // Some platforms quote the Markdown, and some the text that it shows.
    let spellings = [author.to_owned(), escape(author)];
    match agents.find(|agent| !agent.said.is_empty() && spellings.contains(&label(run, agent))) {
        Some(agent) => {
            let source = Source {
                agent: agent.id,
                reply: agent.said.len() - 1,
            };
            Target::Result(run.id, source)
        }
        None => Target::Card(run.id),
    }
}
