//! `workflow_run`: a turn starts a team, waits for it, and takes it along when it is stopped.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::RwLock;

use super::schema;
use crate::{
    engine::Watch,
    identity::RequestId,
    run::{
        Agent, Arguments, NOTHING_TO_REPORT, Order, Origin, Refusal, Run, Status, ToolCall,
        ToolSpec, ToolState, excerpt, typed_arguments,
    },
    service::{OrderError, Request, Rules, Runs, Work, Workflow},
    team::Team,
    tools::{Context, Tool, ToolResult, schema_of},
};

/// The tool's name, for the assistant and on `/mcp`.
pub const WORKFLOW_RUN: &str = "workflow_run";

const LISTED_TEAMS: usize = 40;
const LISTED_DESCRIPTION_CHARS: usize = 160;

/// Every result that speaks of a started team begins so, and no error or denial does.
const REPORT_OPENING: &str = "Run ";

/// `workflow_run` as a model is shown it, with the teams that this person may run where they ask.
pub async fn workflow_spec(rules: &Rules, by: &Origin) -> ToolSpec {
    let list = match rules.teams(by, LISTED_TEAMS).await {
        Ok(teams) => teams.iter().map(line_in_list).collect(),
        Err(error) => {
            tracing::error!("the teams cannot be listed: {error}");
            " their list cannot be read just now.".to_owned()
        }
    };
    if !rules.allows_made_up_teams(by) {
        return ToolSpec {
            name: WORKFLOW_RUN.into(),
            description: format!("Runs one of these teams on a goal and returns its answer:{list}"),
            parameters: schema_of::<schema::StoredTeamRun>(),
        };
    }
    ToolSpec {
        name: WORKFLOW_RUN.into(),
        description: format!(
            "Runs a team on a goal and returns its answer. Give `team_name` for a stored team, or `agents` and \
             `mode` for one that you make up. Stored teams:{list}"
        ),
        parameters: schema_of::<schema::WorkflowRun>(),
    }
}

fn line_in_list(team: &Team) -> String {
    let names = team.names().collect::<Vec<_>>().join(" / ");
    let description = team.description.as_deref().unwrap_or_default();
    let description = excerpt(description, LISTED_DESCRIPTION_CHARS);
    format!("\n- {names} ({}): {description}", team.mode.name())
}

pub fn is_call(call: &ToolCall) -> bool {
    call.name.trim().eq_ignore_ascii_case(WORKFLOW_RUN)
}

/// Whether one of the agent's calls has started a team and come back.
pub fn has_run_a_team(agent: &Agent) -> bool {
    let mut calls = agent
        .said
        .iter()
        .flat_map(|said| said.reply.calls.iter().zip(&said.tools));
    calls.any(|(call, state)| {
        is_call(call)
            && matches!(state, ToolState::Done(result) if result.starts_with(REPORT_OPENING))
    })
}

/// Starts and stops the teams of turns.
#[derive(Clone)]
pub struct Delegation {
    runs: Runs,
    /// Held for reading by each start under way, so that a stop can wait until its team is stored.
    starts: Arc<RwLock<()>>,
}

impl Delegation {
    pub fn new(runs: Runs) -> Self {
        Self {
            runs,
            starts: Arc::default(),
        }
    }

    pub fn tool(&self, spec: ToolSpec) -> Arc<dyn Tool> {
        Arc::new(WorkflowRun {
            delegation: self.clone(),
            spec,
        })
    }

    /// Stops the team that this call has started, if it has.
    pub async fn stop(&self, context: Context<'_>) {
        drop(self.starts.write().await);
        match self.order_stop(context).await {
            Ok(()) | Err(OrderError::Refused(Refusal::Ended)) => {}
            Err(error) => tracing::error!("the turn's team may not have stopped: {error}"),
        }
    }

    async fn order_stop(&self, context: Context<'_>) -> Result<(), OrderError> {
        if let Some(team) = self.runs.started_by(&context.request()).await? {
            let key = Some(stop_key(context));
            self.runs
                .order(team, context.origin(), Order::Stop, key)
                .await?;
        }
        Ok(())
    }

    /// A call that is made again gets the team of the first.
    async fn start(&self, context: Context<'_>, workflow: Workflow) -> Result<Watch, String> {
        let request = Request {
            origin: context.origin().clone(),
            session: None,
            key: Some(context.request()),
        };
        let runs = self.runs.clone();
        let turn = context.run.clone();
        let under_way = self.starts.clone().read_owned().await;
        // A task of its own, as a stop drops this future but cannot undo half a start.
        let starting = tokio::spawn(async move {
            let _under_way = under_way;
            runs.start(
                Work::Delegated {
                    workflow,
                    turn: &turn,
                },
                request,
            )
            .await
        });
        let started = starting.await.map_err(|error| error.to_string())?;
        started.map_err(|error| error.to_string())
    }

    /// A team that was stopped with its turn goes on when that turn is retried.
    async fn resume(&self, context: Context<'_>, team: &Run) -> Result<(), String> {
        let stop_key = stop_key(context);
        if team.status() == Status::Stopped && team.has_obeyed(&stop_key) {
            let retry = Order::Retry { member: None };
            let key = Some(stop_key.step("retry"));
            let retried = self.runs.order(team.id, context.origin(), retry, key).await;
            retried.map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

/// Names the turn's latest stop.
fn stop_key(context: Context<'_>) -> RequestId {
    context
        .request()
        .step(&format!("stop/{}", context.run.halts.len()))
}

struct WorkflowRun {
    delegation: Delegation,
    spec: ToolSpec,
}

#[async_trait]
impl Tool for WorkflowRun {
    fn name(&self) -> &str {
        WORKFLOW_RUN
    }

    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, context: Context<'_>, arguments: Arguments) -> ToolResult {
        let mut watch = self
            .delegation
            .start(context, typed_arguments(arguments)?)
            .await?;
        self.delegation.resume(context, &watch.run()).await?;
        let team = watch.at_rest().await;
        Ok(format!("{REPORT_OPENING}{} {}", team.id, outcome(&team)))
    }
}

fn outcome(team: &Run) -> String {
    let answer = team.answer_text().unwrap_or_default();
    match team.status() {
        Status::Done if team.schedule().is_some() && team.has_nothing_to_report() => format!(
            "is done, and has no news. Unless you have any, answer exactly {NOTHING_TO_REPORT}."
        ),
        Status::Done if team.spec.origin.address.is_some() => format!(
            "is done. The user can already read this answer in the chat, so do not repeat it:\n\n{answer}"
        ),
        Status::Done => format!("is done. Its answer:\n\n{answer}"),
        Status::Stopped => "was stopped by the user. Do not start it again.".into(),
        Status::Failed => format!("failed. `/retry {}` goes on with it.\n\n{answer}", team.id),
        _ if team.is_paused_at_a_cap() => "waits at a spending cap, and goes on by itself later. Do not start it again.".into(),
        _ => "needs the user's answer or permission, and goes on by itself after that. Do not start it again.".into(),
    }
}
