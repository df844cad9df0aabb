//! The one machine behind every mode: which events are due.

use super::{
    About, Agent, Caller, Cause, Event, Failure, ModelFacts, Phase, Question, ReadingStep, Run,
    Seat, State, Usage, attachment, budget, plan, prompt, tools,
};

/// A run that goes down this often without finishing a call may well be what brings the gateway down.
const MAX_CRASHES: u32 = 10;

/// What the configuration says today. It may change while a run is stored.
pub trait CurrentSettings {
    fn model(&self, run: &Run, seat: Seat) -> ModelFacts;
    /// The model that transcribes or describes. `None` if none is set up for this step.
    fn reader(&self, step: ReadingStep) -> Option<ModelFacts>;
    fn needs_approval(&self, tool: &str) -> bool;
    /// The date in words, with its time zone.
    fn today(&self) -> String;

    /// `None` for a reader that is no longer set up.
    fn model_of(&self, run: &Run, caller: Caller) -> Option<ModelFacts> {
        match caller {
            Caller::Agent(id) => Some(self.model(run, run.agents[id].seat)),
            Caller::Reader { step, .. } => self.reader(step),
        }
    }
}

/// One decision, whose events are stored together. None means that the run waits for a call, a tool or a person.
///
/// Calls are decided last, so that each reads all the mail that could be sent before it.
pub fn next(run: &Run, settings: &dyn CurrentSettings) -> Vec<Event> {
    if run.has_ended() || run.phase == Phase::Queued {
        return Vec::new();
    }
    if run.crashes >= MAX_CRASHES {
        let detail = format!(
            "the gateway went down {MAX_CRASHES} times before this run could finish a call"
        );
        let failure = Some(Failure::new(Cause::Recovery, detail));
        return vec![Event::Ended {
            answer: Vec::new(),
            failed: true,
            failure,
        }];
    }
    attachment::due(run, settings)
        .or_else(|| run.current().find_map(|agent| settle(run, agent, settings)))
        .or_else(|| plan::advance(run))
        .or_else(|| call(run, settings).map(|event| vec![event]))
        .unwrap_or_default()
}

/// What follows from an agent's last reply without another model call.
fn settle(run: &Run, agent: &Agent, settings: &dyn CurrentSettings) -> Option<Vec<Event>> {
    if let Some(events) = agent
        .open_tools()
        .find_map(|(tool, state)| tools::advance(run, tool, state, settings))
    {
        return Some(events);
    }
    if agent.closed || agent.call.is_some() || agent.open_tools().next().is_some() {
        return None;
    }
    match agent.state {
        State::Replied { approved } => Some(conclude(run, agent, approved)),
        State::Working | State::Idle
            if agent
                .last_reply
                .is_some_and(|last| agent.said.len() >= last) =>
        {
            Some(vec![Event::Closed { agent: agent.id }])
        }
        _ if agent.is_thinking() && run.turns_left(agent) == 0 => {
            let failure = Failure::new(
                Cause::TurnLimit,
                format!("no result within max_turns = {}", agent.turns),
            );
            Some(vec![Event::Failed {
                agent: agent.id,
                failure,
                usage: Usage::default(),
            }])
        }
        _ => None,
    }
}

fn conclude(run: &Run, agent: &Agent, approved: bool) -> Vec<Event> {
    let plan = run.plan();
    if run.is_reviewed(agent) && !approved && plan.passes_on(run, agent) {
        let question = Question {
            agent: agent.id,
            about: About::Result,
            text: "".into(),
            options: Vec::new(),
        };
        return vec![Event::Asked(question)];
    }
    let finished = Event::Finished {
        agent: agent.id,
        shown: run.shows(agent),
    };
    std::iter::once(finished)
        .chain(plan.deliver(run, agent))
        .collect()
}

fn call(run: &Run, settings: &dyn CurrentSettings) -> Option<Event> {
    let agent = run
        .current()
        .find(|agent| agent.is_thinking() && agent.call.is_none())?;
    match run.limit_met() {
        _ if run.phase != Phase::Running => None,
        // A call in flight may use less than was reserved for it.
        Some(_) if run.in_flight() => None,
        Some(limit) => Some(Event::Paused(limit)),
        None => {
            let model = agent.within_its_limits(settings.model(run, agent.seat));
            let today = settings.today();
            let (purpose, input_tokens) = prompt::plan_call(run, agent, &model);
            Some(Event::Called {
                agent: agent.id,
                purpose,
                reserved: budget::reserve(input_tokens, &model),
                date: (agent.date() != Some(&today)).then(|| today.into()),
            })
        }
    }
}
