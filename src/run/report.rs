//! A run as people and programs read it: its steps, its answer and its line in a list.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Agent, Kind, Phase, Run, RunId, Seat, Source, State, Status, Usage, excerpt};
use crate::{
    identity::{ChatId, PersonId},
    team::Mode,
};

const LISTED_GOAL_CHARS: usize = 500;
/// A turn or a follow-up is only ever named in one line of `/status`.
const UNLISTED_GOAL_CHARS: usize = 60;

/// One line of a run's card.
#[derive(Debug, Clone, Copy)]
pub struct Step<'a> {
    pub seat: Seat,
    /// `None` until it starts.
    pub agent: Option<&'a Agent>,
    pub status: StepStatus,
}

/// How far a step has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    Running,
    Done,
    Skipped,
    Failed,
    Blocked,
    Stopped,
}

/// What a list needs, stored beside the events so that listing folds nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: RunId,
    pub kind: Kind,
    pub team_name: String,
    pub mode: Mode,
    /// The goal's opening.
    pub goal: String,
    pub status: Status,
    pub error: Option<String>,
    /// Name, member and status.
    pub steps: Vec<(String, String, StepStatus)>,
    pub calls: u64,
    pub usage: Usage,
    pub person: PersonId,
    pub person_name: String,
    pub room: Option<ChatId>,
    /// Within `room`. Version 0.1 did not store it.
    #[serde(default)]
    pub topic: Option<String>,
    /// The stored team that it was started from. Version 0.1 did not store it.
    #[serde(default)]
    pub team_id: Option<String>,
    /// An eval has started it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_trial: bool,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

impl Summary {
    /// Whether it stands in the list of runs.
    pub fn is_listed(&self) -> bool {
        self.kind == Kind::Team && !self.is_trial
    }

    /// Whether it was asked for in this topic of its chat.
    pub fn is_in_topic(&self, topic: &str) -> bool {
        self.topic.as_deref() == Some(topic)
    }
}

impl Run {
    /// One step for each agent, and for each member that is sure to get one.
    pub fn steps(&self) -> Vec<Step<'_>> {
        let step = |seat, agent| Step {
            seat,
            agent,
            status: self.step_status(agent),
        };
        match self.plan().lineup(self) {
            Some(seats) => seats
                .into_iter()
                .map(|seat| step(seat, self.current().find(|a| a.seat == seat)))
                .collect(),
            None => self
                .current()
                .map(|agent| step(agent.seat, Some(agent)))
                .collect(),
        }
    }

    /// The agent's name, or its seat's until it starts.
    pub fn step_name<'a>(&'a self, step: &Step<'a>) -> &'a str {
        step.agent
            .map_or_else(|| self.seat_name(step.seat), |agent| &agent.name)
    }

    fn step_status(&self, agent: Option<&Agent>) -> StepStatus {
        let Some(agent) = agent else {
            return if self.phase == Phase::Failed {
                StepStatus::Blocked
            } else {
                StepStatus::Pending
            };
        };
        match agent.state {
            State::Failed(_) => StepStatus::Failed,
            State::Skipped => StepStatus::Skipped,
            State::Blocked => StepStatus::Blocked,
            _ if !agent.is_busy() && agent.said.is_empty() => StepStatus::Stopped,
            _ if !agent.is_busy() => StepStatus::Done,
            _ if self.has_ended() => StepStatus::Stopped,
            _ if agent.is_thinking() && agent.call.is_none() => StepStatus::Pending,
            _ => StepStatus::Running,
        }
    }

    /// `None` while it has no answer.
    pub fn answer_text(&self) -> Option<String> {
        self.text_of(&self.answer)
    }

    /// The replies as one text, in which several stand under their authors' names. `None` if there
    /// are none, or the run lacks one.
    pub fn text_of(&self, sources: &[Source]) -> Option<String> {
        let mut sections = Vec::new();
        for source in sources {
            let agent = self.agents.get(source.agent)?;
            let text = &agent.said.get(source.reply)?.reply.text;
            if sources.len() == 1 {
                return Some(text.to_string());
            }
            sections.push(format!("## {}\n\n{text}", self.label(agent)));
        }
        (!sections.is_empty()).then(|| sections.join("\n\n"))
    }

    /// Why it failed, for the operator. It may quote a provider, so it never goes to a chat.
    pub fn error(&self) -> Option<String> {
        let halt = self.halts.last().filter(|_| self.phase == Phase::Failed)?;
        let causes = halt.failed.iter().map(|(agent, failure)| match agent {
            Some(id) => format!("{}: {}", self.agents[*id].name, failure.detail),
            None => failure.detail.clone(),
        });
        Some(causes.collect::<Vec<_>>().join("; "))
    }

    /// Its line in a list, as of its last event.
    pub fn summary(&self) -> Summary {
        let line = |step: &Step| {
            (
                self.step_name(step).into(),
                self.seat_name(step.seat).into(),
                step.status,
            )
        };
        let origin = &self.spec.origin;
        let goal_chars = match self.spec.kind {
            Kind::Team => LISTED_GOAL_CHARS,
            Kind::Assistant | Kind::FollowUp => UNLISTED_GOAL_CHARS,
        };
        let mut goal = self.own_words();
        if goal.is_empty() {
            let names = self.attachments.iter().map(|file| &*file.name);
            goal = names.collect::<Vec<_>>().join(", ");
        }
        Summary {
            id: self.id,
            kind: self.spec.kind,
            team_name: self.team().name.clone(),
            mode: self.team().mode,
            goal: if goal.len() <= goal_chars {
                goal
            } else {
                excerpt(&goal, goal_chars)
            },
            status: self.status(),
            error: self.error(),
            steps: self.steps().iter().map(line).collect(),
            calls: self.spent.calls,
            usage: self.spent.usage,
            person: origin.person.clone(),
            person_name: origin.name.clone(),
            room: origin.room().cloned(),
            topic: origin
                .address
                .as_ref()
                .and_then(|address| address.place.topic.clone()),
            team_id: self
                .spec
                .model_source
                .as_ref()
                .and_then(|source| source.team.clone()),
            is_trial: self.spec.is_trial,
            created_at: self.created_at,
            updated_at: self.updated_at,
        }
    }
}
