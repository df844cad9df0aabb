//! The posts that should exist in a chat, each under a key that never changes. All of it is pure.

mod card;
mod halt;
mod post;
mod press;
mod question;
mod reading;
mod result;
mod scheduled;
#[cfg(test)]
mod tests;
mod text;

use std::{collections::BTreeMap, sync::Arc};

pub use card::{CLOCK_STEP, receipt};
use chrono::{DateTime, Utc};
pub use post::{CARD, Post, Urgency};
pub use press::Press;
pub use question::for_owner as view_approvals;
use teamgate_adapters::File;
pub use text::{fenced, label};

use crate::{
    run::{AgentId, Kind, Run, Source},
    store::{Notice, Target},
};

/// The run's posts, in the order in which they should first appear. `drafts` holds the text that
/// each agent has streamed so far.
pub fn view(run: &Run, drafts: &BTreeMap<AgentId, Arc<str>>, now: DateTime<Utc>) -> Vec<Post> {
    if run.schedule().is_some() {
        return history(run).collect();
    }
    let mut posts = Vec::new();
    if run.spec.kind == Kind::Team {
        posts.push(card::card(run, now));
    }
    posts.extend(reading::heard(run));
    posts.extend(history(run));
    for agent in run.current() {
        let is_streamed = run.shows(agent) || run.is_reviewed(agent);
        if is_streamed && agent.is_thinking() && !run.has_ended() {
            posts.push(result::draft(run, agent, drafts.get(&agent.id)));
        }
    }
    posts
}

/// The post of a reply to a command.
pub fn view_notice(notice: &Notice) -> Post {
    let post = Post {
        key: "notice".into(),
        file_stem: "reply".into(),
        is_reply: true,
        target: notice.about.map(Target::Other),
        ..Post::default()
    };
    match notice.file.clone() {
        Some((name, content)) => Post {
            heading: notice.text.to_string(),
            file: Some(File { name, content }),
            must_arrive_once: true,
            ..post
        },
        None => Post {
            body: notice.text.clone(),
            ..post
        },
    }
}

/// Results, questions and halts, in the order of the events that they follow from.
fn history(run: &Run) -> impl Iterator<Item = Post> {
    let is_scheduled = run.schedule().is_some();
    let mut by_event = Vec::new();
    for agent in &run.agents {
        for (reply, said) in agent.said.iter().enumerate() {
            let is_posted = if is_scheduled {
                scheduled::posts_reply(
                    run,
                    Source {
                        agent: agent.id,
                        reply,
                    },
                )
            } else {
                said.shown
            };
            if is_posted && !said.reply.text.trim().is_empty() {
                let text = said.reply.text.clone();
                by_event.push((said.event, result::result(run, agent, reply, text)));
            }
            for &id in &said.questions {
                by_event.push((said.event, question::question(run, id)));
            }
        }
    }
    for (index, halt) in run.halts.iter().enumerate() {
        if is_scheduled && !scheduled::posts_halt(run, halt) {
            continue;
        }
        for post in halt::posts(run, index, halt) {
            by_event.push((halt.event, post));
        }
    }
    by_event.sort_by_key(|(event, _)| *event);
    by_event.into_iter().map(|(_, post)| post)
}
