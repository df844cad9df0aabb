//! What an assistant's turn knows of its session, and what it leaves out when a filter objects.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Agent, AgentId, Cause, Earlier, Event, Kind, Run, State, Turn};

/// A session's summary, and the messages that came after it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct History {
    pub summary: Option<Arc<str>>,
    pub messages: Vec<Earlier>,
}

/// Which of its session's messages a turn has read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct HistoryExtent {
    /// Their ids are above this one.
    pub after: u64,
    /// The id of the last.
    pub through: u64,
    pub count: usize,
}

/// How much of the history is left out. Each takes in the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withholding {
    /// Those after the last question, which no model has been sent before.
    LatestAnswers,
    AllAnswers,
    Everything,
}

/// What a turn has left out of its history.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Withheld {
    /// Their ids.
    pub messages: Vec<u64>,
    pub summary: bool,
}

/// A summary that a turn has made of its history.
#[derive(Debug, Clone, PartialEq)]
pub struct NewSummary {
    pub text: Arc<str>,
    /// The id of the last message that it stands for.
    pub through: u64,
    /// How many messages it adds to the summary before it.
    pub messages: usize,
}

impl History {
    /// With an empty message first for each one of `extent` that is missing, so that events which
    /// count the transcript's entries still fit after messages were deleted.
    pub(super) fn padded_to(&self, extent: HistoryExtent) -> Self {
        let gap = Earlier {
            id: extent.after,
            by_user: true,
            text: "".into(),
        };
        let mut messages = vec![gap; extent.count.saturating_sub(self.messages.len())];
        messages.extend(self.messages.iter().cloned());
        Self {
            summary: self.summary.clone(),
            messages,
        }
    }
}

/// The event that lets a run go on after `outcome`, where a filter may have objected to the chat's
/// recent messages or to a turn's history.
///
/// A filter does not say what it objects to, so each refusal leaves out more. If it refuses the new
/// message alone, the turn fails. `run` has not folded `outcome` yet.
pub fn withhold(run: &Run, outcome: &Event) -> Option<Event> {
    let Event::Failed {
        agent,
        failure,
        usage,
    } = outcome
    else {
        return None;
    };
    let agent = &run.agents[*agent];
    let history_was_accepted = usage.output_tokens > 0 || !agent.said.is_empty();
    if failure.cause != Cause::Filtered || history_was_accepted {
        return None;
    }
    // Calls that began together all had the talk, and each is refused in its turn.
    if !run.spec.talk.is_empty() && !agent.has_lost_the_talk {
        return Some(Event::TalkWithheld { agent: agent.id });
    }
    if run.spec.kind != Kind::Assistant {
        return None;
    }
    let steps = [
        Withholding::LatestAnswers,
        Withholding::AllAnswers,
        Withholding::Everything,
    ];
    let scope = steps
        .into_iter()
        .find(|scope| scope.within(agent) != Withheld::default())?;
    Some(Event::Withheld {
        agent: agent.id,
        scope,
    })
}

impl Withholding {
    /// What it would leave out that the agent is still told.
    fn within(self, agent: &Agent) -> Withheld {
        let newest_first = agent.transcript.iter().rev().filter_map(|turn| match turn {
            Turn::Earlier(message) => Some(message),
            _ => None,
        });
        let mut messages: Vec<&Earlier> = match self {
            Self::LatestAnswers => newest_first
                .take_while(|message| !message.by_user)
                .collect(),
            Self::AllAnswers => newest_first.filter(|message| !message.by_user).collect(),
            Self::Everything => newest_first.collect(),
        };
        messages.retain(|message| !message.text.is_empty());
        Withheld {
            messages: messages.iter().map(|message| message.id).collect(),
            summary: self == Self::Everything && agent.summary.is_some(),
        }
    }
}

impl Run {
    /// An assistant's turn that has yet to be given its session's history.
    pub fn needs_history(&self) -> bool {
        self.spec.kind == Kind::Assistant && self.history.is_none() && self.agents.is_empty()
    }

    /// A filter has refused an agent's prompt, whatever was left out of it.
    pub fn was_filtered(&self) -> bool {
        let mut failures = self.agents.iter().filter_map(Agent::failure);
        failures.any(|failure| failure.cause == Cause::Filtered)
    }

    /// What the session should go on with, if this turn has summarised some of its history.
    pub fn new_summary(&self) -> Option<NewSummary> {
        let through = self.summarised_through?;
        let read = &self.history.as_ref()?.messages;
        if self.withheld != self.withheld_for_good() {
            return None;
        }
        Some(NewSummary {
            text: self.agents.first()?.summary.clone()?,
            through,
            messages: read.iter().filter(|message| message.id <= through).count(),
        })
    }

    /// What later turns should leave out too: nothing, unless leaving it out has led to a reply.
    pub fn withheld_for_good(&self) -> Withheld {
        if self.agents.iter().any(|agent| !agent.said.is_empty()) {
            self.withheld.clone()
        } else {
            Withheld::default()
        }
    }

    /// Folds [`Event::Withheld`].
    pub(super) fn leave_out(&mut self, agent: AgentId, scope: Withholding) -> Option<()> {
        let agent = self.agents.get_mut(agent)?;
        let more = scope.within(agent);
        for message in earlier_messages(agent) {
            if more.messages.contains(&message.id) {
                message.text = "".into();
            }
        }
        if more.summary {
            agent.summary = None;
        }
        agent.state = State::Working;
        self.withheld.messages.extend(more.messages);
        self.withheld.summary |= more.summary;
        Some(())
    }

    /// Gives a retried agent back what was left out in vain.
    pub(super) fn restore_history(&mut self, agent: AgentId) {
        let (Some(history), Some(agent)) = (&self.history, self.agents.get_mut(agent)) else {
            return;
        };
        if !agent.said.is_empty() || self.withheld == Withheld::default() {
            return;
        }
        agent
            .transcript
            .retain(|turn| !matches!(turn, Turn::Earlier(_)));
        agent.begin_with(history.clone());
        self.summarised_through = None;
        self.withheld = Withheld::default();
    }
}

impl Agent {
    /// Puts the history before all else in its transcript.
    pub(super) fn begin_with(&mut self, history: History) {
        self.summary = history.summary;
        self.transcript
            .splice(0..0, history.messages.into_iter().map(Turn::Earlier));
    }
}

fn earlier_messages(agent: &mut Agent) -> impl Iterator<Item = &mut Earlier> {
    agent.transcript.iter_mut().filter_map(|turn| match turn {
        Turn::Earlier(message) => Some(message),
        _ => None,
    })
}
