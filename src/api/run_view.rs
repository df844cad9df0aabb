//! A run as the API shows it. Its spec and its events hold keys and reasoning, so they are never served.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    chat,
    config::Language,
    run::{About, Limit, Phase, Question, Run, RunId, Status, StepStatus, Summary},
    service::Runs,
    team::Mode,
};

#[derive(Serialize, ToSchema)]
pub struct RunHead {
    #[schema(value_type = String, example = "r42")]
    id: RunId,
    team_name: String,
    mode: Mode,
    /// In a list, only its opening.
    goal: String,
    status: Status,
    error: Option<String>,
    usage: RunUsage,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
struct RunUsage {
    calls: u64,
    input_tokens: u64,
    /// The part of `input_tokens` that providers read from their caches.
    cached_tokens: u64,
    output_tokens: u64,
    /// Null where no call had a price.
    cost: Option<f64>,
    /// The calls that `cost` leaves out, as their model has no known price.
    unpriced_calls: u64,
    /// A provider did not report all of it.
    estimated: bool,
}

#[derive(Serialize, PartialEq, ToSchema)]
pub struct StepHead {
    /// The agent's name, which is the member's id unless one member has several agents.
    pub id: String,
    pub member: String,
    pub status: StepStatus,
    /// What its model call waits for, in words, while it does. A list of runs leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ListedRun {
    #[serde(flatten)]
    head: RunHead,
    steps: Vec<StepHead>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Run)]
pub struct RunView {
    #[serde(flatten)]
    head: RunHead,
    answer: Option<String>,
    /// From the last `VERDICT:` line of its members, in lower case.
    verdict: Option<String>,
    steps: Vec<Step>,
    /// Those that are open.
    questions: Vec<OpenQuestion>,
    #[schema(value_type = Option<String>, example = "calls")]
    paused_at_limit: Option<Limit>,
    attachments: Vec<AttachedFile>,
    /// The run that it goes on from.
    #[schema(value_type = Option<String>, example = "r41")]
    continues: Option<RunId>,
    /// The paths that its members have written.
    files: Vec<String>,
    /// No model is configured, so none is called.
    dry_run: bool,
}

#[derive(Serialize, ToSchema)]
struct AttachedFile {
    name: String,
    /// Why it does not reach the team. Null for one that does, or has yet to be read.
    unread: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Step {
    #[serde(flatten)]
    head: StepHead,
    output: Option<String>,
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct OpenQuestion {
    id: usize,
    member: String,
    /// The question, or the result or tool call that waits for approval.
    text: String,
    options: Vec<String>,
    approval: bool,
}

impl From<Summary> for ListedRun {
    fn from(summary: Summary) -> Self {
        let Summary {
            id,
            team_name,
            mode,
            goal,
            status,
            error,
            calls,
            usage,
            created_at,
            updated_at,
            ..
        } = summary;
        let usage = RunUsage {
            calls,
            input_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            output_tokens: usage.output_tokens,
            cost: usage.cost,
            unpriced_calls: usage.unpriced_calls,
            estimated: usage.estimated,
        };
        Self {
            head: RunHead {
                id,
                team_name,
                mode,
                goal,
                status,
                error,
                usage,
                created_at,
                updated_at,
            },
            steps: summary
                .steps
                .into_iter()
                .map(|(id, member, status)| StepHead {
                    id,
                    member,
                    status,
                    waits_for: None,
                })
                .collect(),
        }
    }
}

/// The run's steps as they stand, without their outputs.
pub fn step_heads(run: &Run) -> Vec<StepHead> {
    let mut heads = Vec::new();
    for step in run.steps() {
        let delay = step.agent.and_then(|agent| agent.delay.as_ref());
        heads.push(StepHead {
            id: run.step_name(&step).into(),
            member: run.seat_name(step.seat).into(),
            status: step.status,
            waits_for: delay.map(|delay| chat::delay(delay, Language::En)),
        });
    }
    heads
}

impl RunView {
    /// All that the API tells of one run.
    pub fn of(run: &Run, runs: &Runs) -> Self {
        let head = ListedRun::from(run.summary()).head;
        let steps = run.steps();
        let detailed = step_heads(run)
            .into_iter()
            .zip(&steps)
            .map(|(head, step)| Step {
                head,
                output: step
                    .agent
                    .and_then(|agent| agent.result())
                    .map(|result| run.reply(result).text.to_string()),
                error: step
                    .agent
                    .and_then(|agent| agent.failure())
                    .map(|failure| failure.detail.clone()),
            });
        let questions = run.open_questions().map(|(id, question)| OpenQuestion {
            id,
            member: run.agents[question.agent].name.clone(),
            text: question_text(run, question),
            options: question.options.clone(),
            approval: question.is_approval(),
        });
        let attachments = run.attachments.iter().map(|file| AttachedFile {
            name: file.name.clone(),
            unread: file.unread.as_ref().map(ToString::to_string),
        });
        Self {
            attachments: attachments.collect(),
            continues: run.spec.continues.last().map(|earlier| earlier.id),
            head: RunHead {
                goal: run.own_words(),
                ..head
            },
            answer: run.answer_text(),
            verdict: run.verdict(),
            steps: detailed.collect(),
            questions: questions.collect(),
            paused_at_limit: if let Phase::Paused(limit) = run.phase {
                Some(limit)
            } else {
                None
            },
            files: run.files.keys().cloned().collect(),
            dry_run: steps.iter().any(|step| runs.is_dry_run(run, step.seat)),
        }
    }
}

pub fn question_text(run: &Run, question: &Question) -> String {
    match (&question.about, run.agents[question.agent].said.last()) {
        (About::Result, Some(said)) => said.reply.text.to_string(),
        (About::Tool { name, .. }, _) => format!("{name}\n{}", question.text),
        _ => question.text.to_string(),
    }
}
