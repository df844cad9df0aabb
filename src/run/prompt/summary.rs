//! Which older turns are condensed, and the prompt that condenses them.

use super::{
    room,
    system::with_date,
    writer::{narrate, summary_text},
};
use crate::run::{Agent, Message, ModelFacts, Prompt, Run, Turn, estimate_tokens, fit};

const SUMMARY_INSTRUCTIONS: &str = "You condense the older part of a conversation so that work can go on without it. \
    Keep every decision, fact, name, number, file name, preference and open question, and who said what. \
    Write only the summary, in the conversation's language, in at most 500 words.";

/// How many turns to summarise, and their size. `None` where that would free too little to be worth a call.
pub(super) fn older_turns(
    run: &Run,
    agent: &Agent,
    comfortable: u64,
    room: u64,
) -> Option<(usize, u64)> {
    let size = |turn: &Turn| {
        if turn.is_pinned() {
            0
        } else {
            estimate_tokens(&narrate(run, agent, std::slice::from_ref(turn), true))
        }
    };
    let sizes: Vec<u64> = agent.transcript.iter().map(size).collect();
    // The last reply stays: its tool results have not been read yet.
    let last_reply = agent
        .transcript
        .iter()
        .rposition(|turn| matches!(turn, Turn::Reply(_)));
    let mut turns = last_reply.or(agent.transcript.iter().position(Turn::is_pinned))?;
    let mut kept: u64 = sizes[turns..].iter().sum();
    while turns > 0 && kept + sizes[turns - 1] <= comfortable / 4 {
        turns -= 1;
        kept += sizes[turns];
    }
    let mut freed: u64 = sizes[..turns].iter().sum();
    let least = comfortable / 8;
    // What one call cannot read whole is left for the next, so that nothing is dropped unread.
    let summary_so_far = agent.summary.as_deref().map_or(0, estimate_tokens);
    let readable = room.saturating_sub(estimate_tokens(&summary_system(agent)) + summary_so_far);
    while freed > readable && freed - sizes[turns - 1] > least {
        turns -= 1;
        freed -= sizes[turns];
    }
    (freed > least).then_some((turns, freed))
}

pub(super) fn summary_prompt(run: &Run, agent: &Agent, turns: usize, model: &ModelFacts) -> Prompt {
    let older: Vec<Turn> = agent.transcript[..turns]
        .iter()
        .filter(|turn| !turn.is_pinned())
        .cloned()
        .collect();
    let story = narrate(run, agent, &older, true);
    let text = agent
        .summary
        .iter()
        .map(|summary| summary_text(summary) + "\n\n")
        .collect::<String>()
        + &story;
    let system = summary_system(agent);
    let text = fit::shorten(&text, room(model).saturating_sub(estimate_tokens(&system)));
    Prompt {
        system,
        messages: vec![Message::User(text.into())],
        ..Prompt::default()
    }
}

fn summary_system(agent: &Agent) -> String {
    with_date(SUMMARY_INSTRUCTIONS.into(), agent.date())
}
