//! The assistant: a team of one that remembers its session and can run other teams.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Engine, action::Used, manage_team};
use crate::{
    run::{
        Cause, Earlier, Event, Kind, Phase, Run, Status, ToolRef, ToolSpec, arguments, excerpt,
        shorten, tool,
    },
    service::{Request, Services, Teams, Work, Workflow},
    store::{Exchange, Session},
    team::{Member, Mode, Team},
    tools::Attempt,
};

pub const WORKFLOW_RUN: &str = "workflow_run";
const LISTED_TEAMS: usize = 40;
const RECALLED_MESSAGES: usize = 200;
const RECALLED_MESSAGE_TOKENS: u64 = 16_000;

const IDENTITY: &str = "You are a helpful assistant in a chat. Answer in the language of the user's message, \
    briefly, in Markdown. Answer by yourself where you can. Run a team with `workflow_run` when the user asks for \
    one, or when the work clearly gains from several specialists: a team takes longer and costs more.";

/// The persona's keys that shape the assistant, and how each is put to it.
const PERSONA: [(&str, &str); 7] = [
    ("ai_name", "Your name"),
    ("user_name", "The user's name"),
    ("user_address", "The user's address"),
    ("output_language", "The language to answer in"),
    ("personality", "Your personality"),
    ("custom_personality", "Your personality"),
    ("tone", "Your tone"),
];

pub fn team(session: Option<&Session>) -> Team {
    let persona = session.and_then(|session| session.persona.as_ref());
    let traits = PERSONA.iter().filter_map(|(key, label)| {
        let value = persona?
            .get(*key)?
            .as_str()
            .filter(|value| !value.trim().is_empty())?;
        Some(format!("\n{label}: {value}"))
    });
    let system_prompt = Some(IDENTITY.to_owned() + &traits.collect::<String>());
    Team::new(
        "assistant",
        Mode::Pipeline,
        vec![Member {
            id: "assistant".into(),
            system_prompt,
            ..Member::default()
        }],
    )
}

/// The session as it stands when the turn starts, so with the answers to all earlier messages.
pub async fn recall(engine: &Engine, run: &Run) -> Event {
    let id = run.spec.session.as_deref().unwrap_or_default();
    let stored = tokio::try_join!(
        engine.store.session(id),
        engine.store.messages(id, 0, RECALLED_MESSAGES)
    );
    let (session, messages) = stored
        .inspect_err(|error| tracing::error!("answers without its history: {error}"))
        .unwrap_or_default();
    let Session {
        summary,
        summarised_through,
        ..
    } = session.unwrap_or_default();
    // Without a summary before it, a prompt has to start with the user's words.
    let unsummarised = messages
        .into_iter()
        .filter(|message| message.id > summarised_through)
        .skip_while(|message| summary.is_none() && !message.by_user);
    let messages = unsummarised.map(|message| Earlier {
        id: message.id,
        by_user: message.by_user,
        text: shorten(&message.text, RECALLED_MESSAGE_TOKENS).into(),
    });
    Event::Recalled {
        messages: messages.collect(),
        summary,
    }
}

/// What an ended run adds to its session. A message that a filter refused would spoil every later turn.
pub fn exchange(run: &Run) -> Option<Exchange> {
    let filtered = run
        .agents
        .iter()
        .filter_map(|agent| agent.failure())
        .any(|failure| failure.cause == Cause::Filtered);
    let is_turn = run.spec.kind == Kind::Assistant;
    let kept = run.phase == Phase::Done || is_turn && run.has_ended() && !filtered;
    let summary = run.agents.first().and_then(|agent| agent.summary.clone());
    Some(Exchange {
        session: run.spec.session.clone().filter(|_| kept)?,
        run: run.id,
        asked: if is_turn {
            run.spec.goal.clone()
        } else {
            format!("@{} {}", run.team().name, run.spec.goal).into()
        },
        answer: run.answer_text().map(Arc::from),
        summary: summary.zip(run.summarised_through).filter(|_| is_turn),
    })
}

pub async fn tools(engine: &Arc<Engine>, run: &Run) -> Vec<ToolSpec> {
    std::iter::once(workflow_tool(&services(engine).teams).await)
        .chain(run.spec.origin.owner.then(manage_team::spec))
        .collect()
}

fn services(engine: &Arc<Engine>) -> Services {
    Services::new(
        engine.config.clone(),
        engine.store.clone(),
        engine.models.clone(),
        engine.clone(),
    )
}

/// `workflow_run`, as a model is offered it.
pub async fn workflow_tool(teams: &Teams) -> ToolSpec {
    let teams = teams.active(LISTED_TEAMS).await.unwrap_or_default();
    let line = |team: &Team| {
        let names: Vec<_> = team.names().collect();
        let description = excerpt(team.description.as_deref().unwrap_or_default(), 160);
        format!(
            "\n- {} ({}): {description}",
            names.join(" / "),
            team.mode.name()
        )
    };
    let description = format!(
        "Runs a team on a goal and returns its answer. Give `team_name` for a stored team, or `agents` and `mode` \
         for one that you make up. Stored teams:{}",
        teams.iter().map(line).collect::<String>()
    );
    let parameters = json!({
        "goal": {"type": "string", "description": "The whole task: the team does not see this conversation"},
        "team_name": {"type": "string"},
        "mode": mode_schema(),
        "agents": agents_schema(),
        "cross_review": {"type": "boolean", "description": "In a council, members read each other and answer again"},
    });
    tool(WORKFLOW_RUN, description, &["goal"], parameters)
}

pub fn mode_schema() -> Value {
    json!({
        "type": "string",
        "enum": Mode::ALL,
        "description": "pipeline: in order. graph: by depends_on. council: in parallel, then a synthesis. \
            supervisor: a lead starts workers. swarm: members hand the task on. mesh: members write to each other.",
    })
}

pub fn agents_schema() -> Value {
    let text = json!({"type": "string"});
    let properties = json!({
        "id": text, "role": text, "system_prompt": text, "task": text, "perspective": text,
        "depends_on": {"type": "array", "items": text},
        "condition": {"type": "object", "properties": {
            "type": {"type": "string", "enum": ["verdict", "output_contains", "output_not_contains", "output_matches"]},
            "node": text, "text": text,
        }},
    });
    json!({"type": "array", "items": {"type": "object", "properties": properties, "required": ["id"]}})
}

/// `None` for a tool that the assistant does not have.
pub async fn use_tool(
    engine: &Arc<Engine>,
    run: &Run,
    tool: ToolRef,
    attempt: Attempt,
) -> Option<Used> {
    let call = run.tool_call(tool);
    let used = match call.name.as_str() {
        WORKFLOW_RUN if engine.config.tools.needs_approval(WORKFLOW_RUN) && !attempt.approved => {
            Ok(Used::Asks {
                name: WORKFLOW_RUN.into(),
                preview: call.arguments.clone(),
            })
        }
        WORKFLOW_RUN => run_workflow(engine, run, tool).await.map(Used::Returned),
        manage_team::NAME if run.spec.origin.owner => {
            manage_team::carry_out(&services(engine), call, attempt).await
        }
        _ => return None,
    };
    Some(used.unwrap_or_else(|mistake| Used::Returned(format!("Error: {mistake}"))))
}

async fn run_workflow(engine: &Arc<Engine>, turn: &Run, tool: ToolRef) -> Result<String, String> {
    let workflow: Workflow = arguments(turn.tool_call(tool))?;
    let request = Request {
        origin: turn.spec.origin.clone(),
        session: None,
        // With this key, a call that is repeated after a crash waits for the same run.
        key: Some(format!("turn/{}/{}/{}", turn.id, tool.reply, tool.call)),
    };
    let run = services(engine)
        .runs
        .start(Work::Delegated { workflow, turn }, request)
        .await
        .map_err(|error| error.to_string())?
        .at_rest()
        .await;

    let id = run.id;
    Ok(match (run.status(), run.answer_text()) {
        (Status::Done, Some(answer)) if turn.spec.origin.address.is_some() => {
            format!(
                "Run {id} is done. The user can already read this answer in the chat, so do not repeat it:\n\n{answer}"
            )
        }
        (Status::Done, Some(answer)) => format!("Run {id} is done. Its answer:\n\n{answer}"),
        (Status::Stopped, _) => format!("The user stopped run {id}. Do not start it again."),
        (Status::Failed, partial) => {
            format!(
                "Run {id} failed. `/retry {id}` goes on with it.\n\n{}",
                partial.unwrap_or_default()
            )
        }
        _ => format!(
            "Run {id} needs the user's answer or permission, and goes on by itself after that. Do not start it again."
        ),
    })
}
