//! The two things that a run does outside itself. Each ends in the event that records its outcome.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::mpsc;

use super::{Engine, Watch, assistant, dry_run, layers};
use crate::{
    model::{Delta, Outcome, Patience},
    run::{
        Agent, AgentId, Delay, Event, Kind, Prompt, Purpose, Question, Run, Seat, Surroundings,
        ToolRef, ToolSpec, ToolState, prompt_with_tools, unknown_tool,
    },
    tools::{Attempt, Grant, ToolOutcome},
};

/// What became of a tool call.
pub enum Used {
    Returned(String),
    /// A person must first see what `name` would do.
    Asks {
        name: String,
        preview: String,
    },
}

/// A person is looking at an empty chat meanwhile.
const ASSISTANT_PATIENCE: Duration = Duration::from_secs(60);

/// Makes the agent's call. `delays` hears whenever the call begins or ceases to wait.
pub async fn call_model(
    engine: Arc<Engine>,
    watch: Watch,
    delays: mpsc::UnboundedSender<(AgentId, Option<Delay>)>,
    run: Arc<Run>,
    id: AgentId,
) -> Event {
    let agent = &run.agents[id];
    let prompt = whole_prompt(&engine, &run, agent).await;
    let mut began = Some(Instant::now());
    let mut on_delta = |delta: Delta<'_>| match delta {
        Delta::Text(text) => {
            if let Some(began) = began.take() {
                engine.meters.first_text(began.elapsed());
            }
            watch.update(|progress| {
                if let Some(draft) = progress.drafts.get_mut(&id) {
                    draft.text.push_str(text);
                }
            });
        }
        Delta::Restart => watch.update(|progress| {
            if let Some(draft) = progress.drafts.get_mut(&id) {
                draft.attempt.1 += 1;
                draft.text.clear();
            }
        }),
        Delta::Began => {}
        // The driver outlives its calls.
        Delta::Delayed(delay) => drop(delays.send((id, delay.cloned()))),
    };
    let Outcome { result, usage } = if engine.is_dry_run(&run, agent.seat) {
        dry_run::play(&run, agent, &prompt, &mut on_delta).await
    } else {
        let patience = Patience {
            at_most: (run.spec.kind == Kind::Assistant).then_some(ASSISTANT_PATIENCE),
            answered_by: Some(&run.providers_heard),
        };
        engine
            .models
            .call(layers(&run, agent.seat), &prompt, patience, &mut on_delta)
            .await
    };
    match result {
        Ok(reply) => Event::Replied {
            agent: id,
            reply: Arc::new(reply),
            usage,
        },
        Err(failure) => Event::Failed {
            agent: id,
            failure,
            usage,
        },
    }
}

/// The run's prompt with the tools that live outside it, and room for them.
async fn whole_prompt(engine: &Arc<Engine>, run: &Run, agent: &Agent) -> Prompt {
    let model = engine.model(run, agent.seat);
    let is_turn = agent.call.is_some_and(|call| call.purpose == Purpose::Turn);
    let tools = if is_turn && run.may_use_tools(agent) {
        outside_tools(engine, run, agent).await
    } else {
        Vec::new()
    };
    prompt_with_tools(run, agent, &model, tools)
}

pub async fn use_tool(engine: Arc<Engine>, run: Arc<Run>, tool: ToolRef) -> Event {
    let (agent, call) = (&run.agents[tool.agent], run.tool_call(tool));
    let attempt = match *run.tool_state(tool) {
        ToolState::Running {
            approved,
            interrupted,
        } => Attempt {
            approved,
            interrupted,
        },
        _ => Attempt::default(),
    };
    let used = match run.spec.kind {
        Kind::Assistant => assistant::use_tool(&engine, &run, tool, attempt).await,
        Kind::Team | Kind::FollowUp => {
            match engine.toolbox.call(grant(&run, agent), call, attempt).await {
                ToolOutcome::Done(result) => Some(Used::Returned(result)),
                ToolOutcome::NeedsApproval { tool } => Some(Used::Asks {
                    name: tool,
                    preview: call.arguments.clone(),
                }),
                ToolOutcome::Unknown => None,
            }
        }
    };
    let result = match used {
        Some(Used::Asks { name, preview }) => {
            return Event::Asked(Question::on_tool(tool, name, preview));
        }
        Some(Used::Returned(result)) => result,
        None => unknown_tool(&run, tool, outside_tools(&engine, &run, agent).await),
    };
    Event::ToolReturned {
        tool,
        result: result.into(),
    }
}

async fn outside_tools(engine: &Arc<Engine>, run: &Run, agent: &Agent) -> Vec<ToolSpec> {
    match run.spec.kind {
        Kind::Assistant => assistant::tools(engine, run).await,
        Kind::Team | Kind::FollowUp => engine.toolbox.offer(grant(run, agent)).await,
    }
}

fn grant<'a>(run: &'a Run, agent: &Agent) -> Grant<'a> {
    let tools = run
        .member(agent.seat)
        .map_or(&[][..], |member| &member.tools);
    Grant {
        tools,
        skills: run.team().enable_skills && agent.seat != Seat::Synthesis,
    }
}
