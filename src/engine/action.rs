//! The two things that an agent does outside its run. Each ends in the event that records its outcome.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::mpsc;

use super::{Engine, Watch, dry_run, layers};
use crate::{
    model::{Delta, Outcome, Patience},
    run::{
        Agent, AgentId, CurrentSettings, Delay, Event, Kind, Prompt, Purpose, Question, Run,
        ToolRef, ToolState, prompt_with_tools, unknown_tool,
    },
    tools::{Context, ToolOutcome},
};

/// A person is looking at an empty chat meanwhile.
const ASSISTANT_PATIENCE: Duration = Duration::from_secs(60);

/// The run's own bound on waiting for a provider, beside `[model] patience`.
pub fn longest_wait(run: &Run) -> Option<Duration> {
    (run.spec.kind == Kind::Assistant).then_some(ASSISTANT_PATIENCE)
}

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
            watch.update(|progress| {
                if let Some(draft) = progress.drafts.get_mut(&id) {
                    draft.text.push_str(text);
                }
            });
            if let Some(began) = began.take() {
                engine.meters.first_text(began.elapsed());
                watch.mark_milestone();
            }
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
        // After a freeze or a cut, another node may already have made this call.
        let may_have_lost_the_run = || {
            engine
                .store
                .cluster()
                .is_some_and(|cluster| cluster.may_be_taken_for_gone())
        };
        let patience = Patience {
            is_on_hold: Some(&may_have_lost_the_run),
            at_most: longest_wait(&run),
            answered_by: Some(&run.providers_heard),
        };
        engine
            .models
            .now()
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

impl Engine {
    /// What the agent's call in flight is sent.
    pub async fn prompt(&self, run: &Run, agent: AgentId) -> Prompt {
        whole_prompt(self, run, &run.agents[agent]).await
    }
}

/// The run's prompt with the tools that live outside it, and room for them.
async fn whole_prompt(engine: &Engine, run: &Run, agent: &Agent) -> Prompt {
    let model = engine.model(run, agent.seat);
    let is_turn = agent.call.is_some_and(|call| call.purpose == Purpose::Turn);
    let tools = if is_turn && run.may_use_tools(agent) {
        engine.toolbox.offer(run, agent.id).await
    } else {
        Vec::new()
    };
    let mut prompt = prompt_with_tools(run, agent, &model, tools);
    engine.load_pictures(&mut prompt).await;
    prompt.may_be_silent = is_turn && engine.toolbox.has_answered(run, agent.id);
    prompt
}

/// Makes a tool call that the run has started, or asks for its approval.
pub async fn use_tool(engine: Arc<Engine>, run: Arc<Run>, tool: ToolRef) -> Event {
    let result = match engine.toolbox.call(Context { run: &run, tool }).await {
        ToolOutcome::NeedsApproval {
            tool: name,
            preview,
            for_requester,
        } => {
            return Event::Asked(Question::on_tool(tool, name, preview, for_requester));
        }
        ToolOutcome::Done(result) => result,
        ToolOutcome::Unknown => {
            unknown_tool(&run, tool, engine.toolbox.offer(&run, tool.agent).await)
        }
    };
    Event::ToolReturned {
        tool,
        result: result.into(),
    }
}

/// Ends the work of the tool calls that the run's end has cut off.
pub async fn stop_tools(engine: &Engine, run: &Run) {
    let open: Vec<_> = run.current().flat_map(Agent::open_tools).collect();
    for (tool, state) in open {
        if let ToolState::Due {
            interrupted: true, ..
        } = state
        {
            engine.toolbox.stop(Context { run, tool }).await;
        }
    }
}
