//! What follows when a model refuses a prompt as too long, or for its pictures: the call is planned
//! again for a smaller context, or with descriptions.

use super::{Agent, Cause, CurrentSettings, Event, Kind, ModelFacts, Purpose, Run, Sight, prompt};

/// A model that refuses this many ever shorter prompts has another reason.
const MAX_REFITS: u32 = 4;

/// The event that lets an agent go on after `outcome`, where a prompt can be made that suits its model better.
///
/// `run` has not folded `outcome` yet. Both are stored together, so no plan takes the agent for failed.
pub fn refit(run: &Run, outcome: &Event, settings: &dyn CurrentSettings) -> Option<Event> {
    let Event::Failed { agent, failure, .. } = outcome else {
        return None;
    };
    let agent = &run.agents[*agent];
    if failure.cause == Cause::CannotSee && !agent.is_blind {
        return Some(Event::Blinded { agent: agent.id });
    }
    if failure.cause != Cause::ContextOverflow || agent.refits >= MAX_REFITS {
        return None;
    }
    let refused_tokens = agent.call?.reserved.input_tokens;
    let known = agent.within_its_limits(settings.model(run, agent.seat));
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
    // A picture cannot be shortened, but its description can.
    let shows_pictures = run.attachments.iter().any(|file| known.sight.takes(file));
    if !can_fit && shows_pictures {
        return Some(Event::Blinded { agent: agent.id });
    }
    can_fit.then_some(Event::Refitted {
        agent: agent.id,
        context_tokens,
    })
}

impl Agent {
    /// The model, with no more context and sight than this agent has found it to have.
    pub fn within_its_limits(&self, model: ModelFacts) -> ModelFacts {
        let found = self.context_tokens.unwrap_or(u64::MAX);
        ModelFacts {
            context_tokens: model.context_tokens.min(found),
            sight: if self.is_blind {
                Sight::NONE
            } else {
                model.sight
            },
            ..model
        }
    }
}
