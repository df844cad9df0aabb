//! What follows when a model refuses a prompt as too long: the call is planned again for a smaller context.

use super::{Agent, Cause, Event, Kind, ModelFacts, Purpose, Run, Surroundings, prompt};

/// A model that refuses this many ever shorter prompts has another reason.
const MAX_REFITS: u32 = 4;

/// The event that lets an agent go on after `outcome`, where that is an overflow and a shorter prompt can be made.
///
/// `run` has not folded `outcome` yet. Both are stored together, so no plan takes the agent for failed.
pub fn refit(run: &Run, outcome: &Event, around: &dyn Surroundings) -> Option<Event> {
    let Event::Failed { agent, failure, .. } = outcome else {
        return None;
    };
    let agent = &run.agents[*agent];
    if failure.cause != Cause::ContextOverflow || agent.refits >= MAX_REFITS {
        return None;
    }
    let refused_tokens = agent.call?.reserved.input_tokens;
    let known = agent.within_its_context(around.model(run, agent.seat));
    // The refusal has taught the true context, or else the model counts more tokens than we do.
    // An assistant's tools are not in `refused_tokens`, and may alone be what is too long.
    let is_explained = prompt::room(&known) < refused_tokens
        || run.spec.kind == Kind::Assistant && agent.refits == 0;
    let context_tokens = if is_explained {
        known.context_tokens
    } else {
        refused_tokens * 3 / 4
    };

    let smaller = ModelFacts {
        context_tokens,
        ..known
    };
    let (purpose, _) = prompt::plan_call(run, agent, &smaller);
    let can_fit = purpose != Purpose::Turn
        || prompt::fitted_turn(run, agent, &smaller).estimate_tokens() <= context_tokens;
    can_fit.then_some(Event::Refitted {
        agent: agent.id,
        context_tokens,
    })
}

impl Agent {
    /// The model, with no more context than this agent has found it to have.
    pub fn within_its_context(&self, model: ModelFacts) -> ModelFacts {
        let found = self.context_tokens.unwrap_or(u64::MAX);
        ModelFacts {
            context_tokens: model.context_tokens.min(found),
            ..model
        }
    }
}
