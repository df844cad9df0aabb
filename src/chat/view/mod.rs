//! The posts that should exist in a chat, each under a key that never changes. All of it is pure.

mod card;
mod press;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

pub use card::{CLOCK_STEP, receipt};
use chrono::{DateTime, Utc};
pub use press::Press;
use teamgate_adapters::{Button, File, markdown::escape};

use super::texts;
use crate::{
    config::Language,
    run::{About, Agent, AgentId, Halt, Kind, Order, Phase, Response, Run, Source, excerpt},
    store::{Notice, Subject, Target},
};

pub const CARD: &str = "card";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Post {
    pub key: String,
    /// Names the file that a body too long for messages becomes.
    pub name: String,
    /// One line of Markdown above each part.
    pub heading: String,
    pub body: Arc<str>,
    /// A post with a file has no body.
    pub file: Option<File>,
    pub buttons: Vec<Button>,
    pub urgency: Urgency,
    /// A crash must not double it, so its heading goes first and the rest is edited in.
    pub once: bool,
    /// It is not worth a new message, though it replaces what an old one shows.
    pub idle: bool,
    pub is_reply: bool,
    /// It goes into a thread, where there are threads.
    pub aside: bool,
    pub target: Option<Target>,
    /// It is a draft that came to nothing, and its messages go.
    pub is_withdrawn: bool,
}

impl Post {
    pub fn withdrawn(key: &str) -> Self {
        Self {
            key: key.into(),
            urgency: Urgency::Receipt,
            is_withdrawn: true,
            ..Self::default()
        }
    }

    pub fn unreadable(subject: Subject, language: Language) -> Option<Self> {
        let Subject::Run(id) = subject else {
            return None;
        };
        Some(Self {
            key: "unreadable".into(),
            body: language.unreadable_run(id).into(),
            is_reply: true,
            ..Self::default()
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// Results, questions and notices.
    #[default]
    Content,
    /// The last word on something that has been read already.
    Receipt,
    /// Soon outdated, so it only uses what the budget has to spare.
    Progress,
}

/// In the order in which they should first appear.
pub fn view(run: &Run, drafts: &BTreeMap<AgentId, Arc<str>>, now: DateTime<Utc>) -> Vec<Post> {
    let mut dated = Vec::new();
    for agent in &run.agents {
        for (reply, said) in agent.said.iter().enumerate() {
            if said.shown && !said.reply.text.trim().is_empty() {
                dated.push((
                    said.event,
                    result(run, agent, reply, said.reply.text.clone()),
                ));
            }
            dated.extend(
                said.questions
                    .iter()
                    .map(|&id| (said.event, question(run, id))),
            );
        }
    }
    for (index, halt) in run.halts.iter().enumerate() {
        dated.extend(
            at_halt(run, index, halt)
                .into_iter()
                .map(|post| (halt.event, post)),
        );
    }
    dated.sort_by_key(|(event, _)| *event);

    let writing = run
        .current()
        .filter(|agent| !run.has_ended() && agent.is_thinking() && is_streamed(run, agent));
    let drafts = writing.map(|agent| draft(run, agent, drafts.get(&agent.id)));
    let card = (run.spec.kind == Kind::Team).then(|| card::card(run, now));
    card.into_iter()
        .chain(dated.into_iter().map(|(_, post)| post))
        .chain(drafts)
        .collect()
}

pub fn view_notice(notice: &Notice) -> Post {
    let post = Post {
        key: "notice".into(),
        name: "reply".into(),
        is_reply: true,
        target: notice.about.map(Target::Other),
        ..Post::default()
    };
    match notice.file.clone() {
        Some((name, content)) => Post {
            heading: notice.text.to_string(),
            file: Some(File { name, content }),
            once: true,
            ..post
        },
        None => Post {
            body: notice.text.clone(),
            ..post
        },
    }
}

/// A code block that `text` cannot close.
pub fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

fn is_streamed(run: &Run, agent: &Agent) -> bool {
    run.shows(agent) || run.is_reviewed(agent)
}

fn label(run: &Run, agent: &Agent) -> String {
    escape(&excerpt(&run.label(agent), 60))
}

fn result(run: &Run, agent: &Agent, reply: usize, body: Arc<str>) -> Post {
    let (kind, source) = (
        run.spec.kind,
        Source {
            agent: agent.id,
            reply,
        },
    );
    let said = agent.said.get(reply);
    let author = match kind {
        Kind::Team => Some(format!("**{}** · {}", label(run, agent), run.id)),
        Kind::FollowUp => Some(format!("**{}**", label(run, agent))),
        Kind::Assistant => None,
    };
    let shortened = said
        .is_some_and(|said| said.reply.shortened)
        .then(|| run.spec.origin.language.shortened());
    let leads_to_question = said.is_some_and(|said| !said.questions.is_empty());
    Post {
        key: format!("said/{}/{reply}", agent.id),
        name: format!(
            "{}-{}",
            run.id,
            excerpt(&agent.name, 40).replace(|c: char| !c.is_alphanumeric(), "-")
        ),
        heading: author
            .into_iter()
            .chain(shortened)
            .collect::<Vec<_>>()
            .join(" · "),
        body,
        once: true,
        is_reply: kind != Kind::Team
            && !run
                .spec
                .origin
                .address
                .as_ref()
                .is_some_and(|address| address.place.private),
        aside: !(run.answer.contains(&source)
            || run.answers(agent)
            || run.is_reviewed(agent)
            || leads_to_question),
        target: Some(Target::Result(run.id, source)),
        ..Post::default()
    }
}

/// It has the key of the result that it will become.
fn draft(run: &Run, agent: &Agent, text: Option<&Arc<str>>) -> Post {
    let text = match &agent.delay {
        // A team's card says it.
        Some(delay) if run.spec.kind != Kind::Team => format!(
            "⏳ {}",
            escape(&texts::delay(delay, run.spec.origin.language))
        )
        .into(),
        _ => text.cloned().unwrap_or_default(),
    };
    // Without a card, an empty message is the only sign that work has begun.
    let idle = text.trim().is_empty() && (run.spec.kind == Kind::Team || agent.call.is_none());
    Post {
        urgency: Urgency::Progress,
        idle,
        ..result(run, agent, agent.said.len(), text)
    }
}

fn question(run: &Run, id: usize) -> Post {
    let ((question, answer), language) = (&run.questions[id], run.spec.origin.language);
    let name = label(run, &run.agents[question.agent]);
    let press = |response| Press {
        run: run.id,
        order: Order::Answer {
            question: Some(id),
            response,
        },
    };
    let (heading, text) = match &question.about {
        About::Result => (language.asks_approval(name), language.how_to_rule()),
        About::Tool { name: tool, .. } => (
            language.wants_tool(name, escape(tool)),
            format!("{}\n\n{}", fenced(&question.text), language.how_to_rule()),
        ),
        About::Choice(_) => (language.asks(name), question.text.to_string()),
    };
    let options = question.options.iter().enumerate();
    // A button's label is short, so the text repeats an option that it would cut.
    let spelled_out = question
        .options
        .iter()
        .any(|option| press::label(option) != *option);
    let list = options
        .clone()
        .filter(|_| spelled_out)
        .map(|(index, option)| format!("\n{}. {}", index + 1, escape(option)));
    let buttons = match question.is_approval() {
        true => vec![
            press(Response::Approve).button(&language.approve()),
            press(Response::Deny {
                comment: String::new(),
            })
            .button(&language.deny()),
        ],
        false => options
            .map(|(index, option)| press(Response::Choose(index)).button(option))
            .collect(),
    };
    let is_open = run.open_questions().any(|(open, _)| open == id);
    let outcome = answer
        .as_ref()
        .map(|answer| match (question.is_approval(), answer.approved) {
            (true, true) => language.was_approved(),
            (true, false) => language.was_denied(),
            (false, _) => format!("✅ {}", escape(&excerpt(&answer.text, 60))),
        });
    Post {
        key: format!("question/{id}"),
        name: format!("{}-question", run.id),
        heading: format!(
            "{heading} · {}{}",
            run.id,
            outcome.map(|text| format!(" · {text}")).unwrap_or_default()
        ),
        body: format!("{text}\n{}", list.collect::<String>()).into(),
        buttons: if is_open { buttons } else { Vec::new() },
        urgency: if is_open {
            Urgency::Content
        } else {
            Urgency::Receipt
        },
        once: true,
        is_reply: true,
        target: Some(Target::Question(run.id, id)),
        ..Post::default()
    }
}

/// The files that are handed over at a pause or an end, then the notice that says why it came.
fn at_halt(run: &Run, index: usize, halt: &Halt) -> Vec<Post> {
    let (language, target) = (run.spec.origin.language, Some(Target::Other(run.id)));
    let files = halt.files.iter().map(|(path, content)| Post {
        key: format!("file/{index}/{path}"),
        heading: format!("📎 {} · {}", escape(path), run.id),
        file: Some(File {
            name: path.replace('/', "_"),
            content: content.clone(),
        }),
        once: true,
        target,
        ..Post::default()
    });
    let causes = halt.failed.iter().take(10).map(|(agent, failure)| {
        let name = agent
            .filter(|_| run.spec.kind != Kind::Assistant)
            .map(|id| format!("{}: ", label(run, &run.agents[id])));
        name.unwrap_or_default() + &texts::failure(failure, language)
    });
    let causes = causes.collect::<Vec<_>>().join("; ");
    let text = match halt.phase {
        Phase::Failed => Some(language.run_failed(run.id, causes)),
        Phase::Done if !causes.is_empty() => Some(language.left_out(run.id, causes)),
        Phase::Paused(limit) => {
            Some(language.run_paused(run.id, escape(&run.describe_limit(limit))))
        }
        _ => None,
    };
    let still_paused = index + 1 == run.halts.len() && matches!(run.phase, Phase::Paused(_));
    let notice = text.map(|text| Post {
        key: format!("halt/{index}"),
        body: text.into(),
        buttons: Vec::from_iter(still_paused.then(|| {
            Press {
                run: run.id,
                order: Order::Continue,
            }
            .button(&language.resume())
        })),
        once: true,
        is_reply: true,
        target,
        ..Post::default()
    });
    files.chain(notice).collect()
}
