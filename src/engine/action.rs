//! The two things that a run does outside itself. Each ends in the event that records its outcome.

use std::{sync::Arc, time::Instant};

use super::{Engine, Watch, assistant, dry_run, layers};
use crate::{
    model::{Delta, Outcome},
    run::{
        Agent, AgentId, Event, Kind, Purpose, Question, Run, Seat, Surroundings, ToolRef, ToolSpec,
        ToolState, prompt, unknown_tool,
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

pub async fn call_model(engine: Arc<Engine>, watch: Watch, run: Arc<Run>, id: AgentId) -> Event {
    let agent = &run.agents[id];
    let mut prompt = prompt(&run, agent, &engine.model(&run, agent.seat));
    if agent.call.is_some_and(|call| call.purpose == Purpose::Turn) && run.may_use_tools(agent) {
        prompt
            .tools
            .extend(outside_tools(&engine, &run, agent).await);
    }
    let mut began = Some(Instant::now());
    let mut on_delta = |delta: Delta<'_>| {
        if let Delta::Text(_) = delta
            && let Some(began) = began.take()
        {
            engine.meters.first_text(began.elapsed());
        }
        watch.update(|progress| match (progress.drafts.get_mut(&id), delta) {
            (Some(draft), Delta::Text(text)) => draft.text.push_str(text),
            (Some(draft), Delta::Restart) => {
                (draft.attempt.1, draft.text) = (draft.attempt.1 + 1, String::new())
            }
            (None, _) => {}
        });
    };
    let Outcome { result, usage } = match engine.is_dry_run(&run, agent.seat) {
        true => dry_run::play(&run, agent, &prompt, &mut on_delta).await,
        false => {
            engine
                .models
                .call(layers(&run, agent.seat), &prompt, &mut on_delta)
                .await
        }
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

async fn outside_tools(engine: &Engine, run: &Run, agent: &Agent) -> Vec<ToolSpec> {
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
