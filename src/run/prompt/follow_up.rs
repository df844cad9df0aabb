//! What a member remembers when it is asked about its result.

use std::sync::Arc;

use super::{
    system::identity,
    writer::{exchange, summary_text},
};
use crate::{
    run::{Earlier, Kind, Origin, Run, Source, Spec, Turn},
    team::{Member, Mode, Team},
};

/// The run of a team of one that answers a question about a result, remembering its work up to that result.
pub fn follow_up(run: &Run, until: Source, question: Arc<str>, origin: Origin) -> Spec {
    let agent = &run.agents[until.agent];
    let original = run.member(agent.seat).cloned().unwrap_or_default();
    let files = if original.tools.is_empty() {
        Default::default()
    } else {
        run.files.clone()
    };
    let mut tools = original.tools;
    if run.plan().leads(run, agent) {
        tools.push("ask_user".into());
    }
    // The texts of the other files are in its history.
    let mut attachments = run.attachments_to_pass_on();
    attachments.retain(|file| file.picture().is_some());
    let member = Member {
        id: agent.name.clone(),
        role: original.role,
        system_prompt: Some(identity(run, agent)),
        model: original.model,
        tools,
        ..Member::default()
    };
    let team = Team::new(&run.team().name, Mode::Pipeline, vec![member]);
    let team = Team {
        enable_skills: run.team().enable_skills,
        restricted: run.team().restricted,
        ..team
    };

    let end = agent
        .transcript
        .iter()
        .position(|turn| *turn == Turn::Reply(until.reply));
    let turns = &agent.transcript[..end.map_or(agent.transcript.len(), |end| end + 1)];
    let summary = agent
        .summary
        .iter()
        .map(|summary| (true, summary_text(summary)));
    let messages = summary.chain(exchange(run, agent, turns, true)).zip(0..);
    let history = messages
        .map(|((by_user, text), id)| Earlier {
            id,
            by_user,
            text: text.into(),
        })
        .collect();
    let model = run.spec.model.clone();
    let limits = run.spec.limits;
    Spec {
        kind: Kind::FollowUp,
        team,
        goal: question,
        attachments,
        talk: Vec::new(),
        continues: Vec::new(),
        history,
        files,
        model,
        model_source: run.spec.model_source.clone(),
        limits,
        origin,
        session: None,
        parent: None,
        is_trial: false,
        terms: Default::default(),
    }
}
