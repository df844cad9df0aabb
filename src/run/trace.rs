//! Events as a reader sees them: names in place of ids, and neither keys nor reasoning.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{About, AgentId, Brief, Event, Party, Purpose, Reading, Record, Run, ToolRef, Usage};

/// One line of a run's trace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    pub at: DateTime<Utc>,
    pub kind: EntryKind,
    /// The agent or person who acted.
    pub from: Option<String>,
    /// The agent that was acted on.
    pub to: Option<String>,
    /// A tool, a file, a model, a limit or the kind of a mail.
    pub about: Option<String>,
    pub text: String,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost: Option<f64>,
}

/// What happened, as the API names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Created,
    Queued,
    Started,
    FileRead,
    FileUnread,
    Spawned,
    Briefed,
    Skipped,
    Blocked,
    Called,
    Summarising,
    Replied,
    AgentFailed,
    Finished,
    ToolStarted,
    ToolReturned,
    FileWritten,
    RosterOpened,
    RosterClosed,
    Mailed,
    Dismissed,
    Closed,
    Asked,
    Answered,
    Approved,
    Denied,
    Steered,
    Paused,
    Continued,
    Interrupted,
    Retried,
    Stopped,
    Done,
    Failed,
}

impl Run {
    /// The entry for one of the records that this run has folded. Mere bookkeeping has none.
    ///
    /// With `private`, a failure quotes its provider, so the entry must not reach a chat.
    pub fn entry(&self, record: &Record, private: bool) -> Option<Entry> {
        use EntryKind as K;
        let name = |id: &AgentId| self.agents[*id].name.clone();
        let new = |kind| Entry::new(record.at, kind);
        let on_tool = |kind, tool: &ToolRef| {
            new(kind)
                .from(name(&tool.agent))
                .about(&self.tool_call(*tool).name)
        };
        let passed_over = |kind, member: &usize| new(kind).to(&self.team().agents[*member].id);
        Some(match &record.event {
            Event::HistoryRead { .. }
            | Event::Recalled { .. }
            | Event::Withheld { .. }
            | Event::TalkWithheld { .. }
            | Event::Attached(_)
            | Event::ReadingStarted { .. }
            | Event::Blinded { .. }
            | Event::ToolWaits { .. }
            | Event::Delayed { .. }
            | Event::ModelsChanged(_)
            | Event::Refitted { .. } => return None,
            Event::Created(spec) => new(K::Created)
                .from(&spec.origin.name)
                .about(&spec.team.name)
                .text(&*spec.goal),
            Event::Queued => new(K::Queued),
            Event::Started => new(K::Started),
            Event::Read {
                file,
                reading,
                usage,
            } => {
                let entry = match reading {
                    Reading::Opened { .. } => new(K::FileRead),
                    Reading::Words { text, .. } => new(K::FileRead).text(&**text).costing(usage),
                    Reading::Unread(why) => new(K::FileUnread).text(why.to_string()).costing(usage),
                };
                entry.about(&self.attachments[*file].name)
            }
            Event::Amended { words, usage } => new(K::Steered)
                .from(&self.spec.origin.name)
                .text(&**words)
                .costing(usage),
            Event::Spawned {
                name: started,
                seat,
                by,
                brief,
            } => {
                let entry = new(K::Spawned)
                    .to(started)
                    .about(self.seat_name(*seat))
                    .text(self.describe(brief));
                Entry {
                    from: by.as_ref().map(name),
                    ..entry
                }
            }
            Event::Briefed { agent, brief } => {
                new(K::Briefed).to(name(agent)).text(self.describe(brief))
            }
            Event::Skipped { member } => passed_over(K::Skipped, member),
            Event::Blocked { member } => passed_over(K::Blocked, member),
            Event::Called {
                agent,
                purpose: Purpose::Turn,
                ..
            } => new(K::Called).from(name(agent)),
            Event::Called { agent, .. } => new(K::Summarising).from(name(agent)),
            Event::Replied {
                agent,
                reply,
                usage,
            } => {
                let calls = reply
                    .calls
                    .iter()
                    .map(|call| format!("\n→ {}({})", call.name, call.arguments));
                let text = reply.text.to_string() + &calls.collect::<String>();
                new(K::Replied)
                    .from(name(agent))
                    .about(&reply.model)
                    .text(text.trim_start())
                    .costing(usage)
            }
            Event::Failed {
                agent,
                failure,
                usage,
            } => {
                let detail = if private { failure.detail.as_str() } else { "" };
                new(K::AgentFailed)
                    .from(name(agent))
                    .about(failure.cause.to_string())
                    .text(detail)
                    .costing(usage)
            }
            Event::Finished { agent, .. } => new(K::Finished).from(name(agent)),
            Event::ToolStarted(tool) => on_tool(K::ToolStarted, tool),
            Event::ToolReturned { tool, result } => on_tool(K::ToolReturned, tool).text(&**result),
            Event::FileWritten { agent, path, .. } => {
                new(K::FileWritten).from(name(agent)).about(path)
            }
            Event::RosterOpened { name } => new(K::RosterOpened).about(name),
            Event::RosterClosed => new(K::RosterClosed),
            Event::Mailed(mail) => {
                let from = match &mail.from {
                    Party::Agent(id) => name(id),
                    Party::User => self.spec.origin.name.clone(),
                    Party::Gateway => "teamgate".into(),
                };
                let topic = mail
                    .topic
                    .iter()
                    .map(|topic| format!(" #{topic}"))
                    .collect::<String>();
                new(K::Mailed)
                    .from(from)
                    .to(name(&mail.to))
                    .about(mail.kind.to_string() + &topic)
                    .text(&*mail.text)
            }
            Event::Dismissed { agent } => new(K::Dismissed).to(name(agent)),
            Event::Closed { agent } => new(K::Closed).from(name(agent)),
            Event::Asked(question) => {
                let options = question
                    .options
                    .iter()
                    .map(|option| format!("\n- {option}"))
                    .collect::<String>();
                let entry = new(K::Asked)
                    .from(name(&question.agent))
                    .text(question.text.to_string() + &options);
                match &question.about {
                    About::Tool { name, .. } => entry.about(name),
                    About::Result | About::Choice(_) => entry,
                }
            }
            Event::Answered {
                question,
                by,
                answer,
            } => {
                let (question, _) = &self.questions[*question];
                let kind = match (question.is_approval(), answer.approved) {
                    (false, _) => K::Answered,
                    (true, true) => K::Approved,
                    (true, false) => K::Denied,
                };
                new(kind)
                    .from(by)
                    .to(name(&question.agent))
                    .text(&*answer.text)
            }
            Event::Steered { by, note } => new(K::Steered).from(by).text(&**note),
            Event::Paused(limit) => new(K::Paused).about(self.describe_limit(*limit)),
            Event::Continued { by } => new(K::Continued).from(by),
            Event::Interrupted { .. } => new(K::Interrupted),
            Event::Retried {
                by,
                revived,
                replaced,
            } => new(K::Retried).from(by).text(
                revived
                    .iter()
                    .chain(replaced)
                    .map(name)
                    .collect::<Vec<_>>()
                    .join(", "),
            ),
            Event::Stopped { by, usage } => new(K::Stopped).from(by).costing(usage),
            Event::Ended { failed: false, .. } => new(K::Done),
            Event::Ended { failure, .. } => {
                new(K::Failed).text(failure.as_ref().map_or("", |own| &own.detail))
            }
        })
    }

    fn describe(&self, brief: &Brief) -> String {
        let inputs: Vec<_> = brief
            .inputs
            .iter()
            .map(|source| self.agents[source.agent].name.as_str())
            .collect();
        if inputs.is_empty() {
            brief.task.clone()
        } else {
            format!("{}\n← {}", brief.task, inputs.join(", "))
                .trim_start()
                .into()
        }
    }
}

impl Entry {
    fn new(at: DateTime<Utc>, kind: EntryKind) -> Self {
        Self {
            at,
            kind,
            from: None,
            to: None,
            about: None,
            text: String::new(),
            input_tokens: None,
            output_tokens: None,
            cost: None,
        }
    }

    fn from(self, name: impl Into<String>) -> Self {
        Self {
            from: Some(name.into()),
            ..self
        }
    }

    fn to(self, name: impl Into<String>) -> Self {
        Self {
            to: Some(name.into()),
            ..self
        }
    }

    fn about(self, what: impl Into<String>) -> Self {
        Self {
            about: Some(what.into()),
            ..self
        }
    }

    fn text(self, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..self
        }
    }

    fn costing(self, usage: &Usage) -> Self {
        Self {
            input_tokens: Some(usage.input_tokens),
            output_tokens: Some(usage.output_tokens),
            cost: usage.cost,
            ..self
        }
    }
}
