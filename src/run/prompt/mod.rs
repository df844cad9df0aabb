//! What an agent is told.

mod follow_up;
mod request;
mod summary;
mod system;
mod writer;

pub use follow_up::follow_up;
pub(super) use writer::narrate;

use self::{
    summary::{older_turns, summary_prompt},
    system::{system, with_date},
    writer::{Fitting, Writer, summary_text},
};
use super::{
    Agent, Kind, Message, ModelFacts, Prompt, Purpose, Run, ToolSpec, estimate_tokens, fit, tools,
};

/// A session is sent anew with every message, so it is summarised long before a large context is full.
const ASSISTANT_HISTORY_TOKENS: u64 = 32_000;

/// The prompt of the agent's call in flight, without the tools that live outside the run.
pub fn prompt(run: &Run, agent: &Agent, model: &ModelFacts) -> Prompt {
    let model = agent.within_its_limits(*model);
    match agent.call.map(|call| call.purpose) {
        Some(Purpose::Summary(turns)) => summary_prompt(run, agent, turns, &model),
        _ => fitted_turn(run, agent, &model),
    }
}

/// The same with the `outside` tools, which take their room from the inputs.
/// Optional tools that a small context cannot hold beside the prompt are left out.
pub fn prompt_with_tools(
    run: &Run,
    agent: &Agent,
    model: &ModelFacts,
    outside: Vec<ToolSpec>,
) -> Prompt {
    let model = agent.within_its_limits(*model);
    let tool_tokens: u64 = outside.iter().map(ToolSpec::estimate_tokens).sum();
    let mut whole = prompt(run, agent, &model);
    if tool_tokens > 0 && whole.estimate_tokens() + tool_tokens > room(&model) {
        let beside_tools = ModelFacts {
            context_tokens: model.context_tokens.saturating_sub(tool_tokens),
            ..model
        };
        let shorter = prompt(run, agent, &beside_tools);
        if whole.tools_are_optional && shorter.estimate_tokens() > room(&beside_tools) {
            return whole;
        }
        whole = shorter;
    }
    whole.tools.extend(outside);
    whole
}

/// The prompt of a turn. The chat's talk gets the room that is left, and is gone before the longest
/// inputs are shortened.
pub(super) fn fitted_turn(run: &Run, agent: &Agent, model: &ModelFacts) -> Prompt {
    let (whole, sizes) = turn_prompt(run, agent, Fitting::whole(model.sight));
    let tokens = whole.estimate_tokens();
    let fixed = tokens.saturating_sub(sizes.iter().sum());
    let fitting = Fitting {
        cap: fit::fair_share(sizes, room(model).saturating_sub(fixed)),
        talk_tokens: room(model).saturating_sub(tokens),
        sight: model.sight,
    };
    if fitting.cap == u64::MAX && run.talk().is_empty() {
        return whole;
    }
    turn_prompt(run, agent, fitting).0
}

/// What the agent's next call is for, and about how many tokens it will send.
pub(super) fn plan_call(run: &Run, agent: &Agent, model: &ModelFacts) -> (Purpose, u64) {
    let (whole, _) = turn_prompt(run, agent, Fitting::whole(model.sight));
    let tokens = whole.estimate_tokens();
    let comfortable = match run.spec.kind {
        Kind::Assistant => (room(model) * 3 / 4).min(ASSISTANT_HISTORY_TOKENS),
        _ => room(model) * 3 / 4,
    };
    if tokens > comfortable
        && let Some((turns, size)) = older_turns(run, agent, comfortable, room(model))
    {
        return (Purpose::Summary(turns), size.min(room(model)));
    }
    let talk_tokens: u64 = run.talk().iter().map(|it| estimate_tokens(it)).sum();
    (Purpose::Turn, (tokens + talk_tokens).min(room(model)))
}

/// The tokens that a prompt may take and still leave space for the reply.
pub(super) fn room(model: &ModelFacts) -> u64 {
    model.context_tokens - u64::from(model.max_tokens.unwrap_or(8192)).min(model.context_tokens / 4)
}

/// The prompt, and its inputs' full sizes.
fn turn_prompt(run: &Run, agent: &Agent, fitting: Fitting) -> (Prompt, Vec<u64>) {
    let mut writer = Writer::new(run, agent, fitting);
    if let Some(summary) = &agent.summary {
        writer.user(summary_text(summary));
    }
    for turn in &agent.transcript {
        writer.turn(turn);
    }
    if let Some(Message::Assistant(_)) = writer.messages.first() {
        // Providers want the user to speak first.
        writer.messages.insert(
            0,
            Message::User("(The conversation so far follows.)".into()),
        );
    }
    if agent.call.is_none() {
        for mail in &agent.unread {
            writer.mail(mail);
        }
    }
    if run.turns_left(agent) == 1 && !agent.said.is_empty() {
        writer.user(
            "This is your last turn. Give your final reply now, without calling a tool.".into(),
        );
    }
    let tools = if run.may_use_tools(agent) {
        tools::offered(run, agent)
    } else {
        Vec::new()
    };
    // A team's member that was given tools cannot do its part without them.
    let was_given_tools = run
        .member(agent.seat)
        .is_some_and(|member| !member.tools.is_empty());
    let prompt = Prompt {
        system: with_date(system(run, agent), agent.first_date.as_deref()),
        messages: writer.messages,
        tools_are_optional: run.spec.kind != Kind::Team || tools.is_empty() && !was_given_tools,
        tools,
        may_be_silent: false,
    };
    (prompt, writer.sizes)
}
