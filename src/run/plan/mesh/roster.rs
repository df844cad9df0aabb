//! main's tools: opening the roster, starting agents and shutting them down.

use serde::Deserialize;
use serde_json::json;

use super::{teammates, workers};
use crate::{
    run::{
        Agent, Brief, Event, Run, Seat, ToolSpec, Wait, excerpt,
        plan::crew::{self, LEAD},
        tool,
        tools::{Outcome, Use},
    },
    team::{MAIN, comparable},
};

pub const CREATE: &str = "team_create";
pub const START: &str = "task";
pub const DELETE: &str = "team_delete";

pub fn specs(run: &Run, main: &Agent) -> Vec<ToolSpec> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let create =
        json!({"team_name": text("Any short name"), "description": text("What the team is for")});
    let task = json!({
        "subagent_name": {"type": "string", "enum": startable(run, main), "description": "The member; `general` takes its role from the prompt"},
        "prompt": text("The task, with everything needed to do it, and whom to send the result to"),
        "description": text("The task in a few words"),
        "name": text("The name that others write to"),
        "team_name": text("The team's name"),
        "mode": text("`plan` has it send you a plan and wait for your approval"),
        "max_turns": {"type": "integer"},
        "inputs": crew::inputs_schema(),
    });
    vec![
        tool(
            CREATE,
            "Opens this run's roster. `task` opens it too.",
            &["team_name"],
            create,
        ),
        tool(
            START,
            "Starts an agent. With `name` and `team_name` it works in the background and you hear from it by mail. \
             Without them this call waits and returns its result.",
            &["subagent_name", "prompt"],
            task,
        ),
        tool(
            DELETE,
            "Shuts down whoever is left. Call it once the work is done.",
            &[],
            json!({}),
        ),
    ]
}

pub fn use_tool(using: Use) -> Option<Outcome> {
    match using.call.name.as_str() {
        CREATE => Some(create(using)),
        START => Some(start(using)),
        DELETE => Some(Ok(delete(using))),
        _ => None,
    }
}

fn startable<'a>(run: &'a Run, main: &Agent) -> Vec<&'a str> {
    let mut ids = teammates(run, main).ids();
    if crew::may_reach(run, main, Seat::General) && !ids.contains(&"general") {
        ids.push("general");
    }
    ids
}

fn create(using: Use) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        team_name: String,
    }
    let name = excerpt(&using.arguments::<Arguments>()?.team_name, 60);
    Ok(match &using.run.roster {
        Some(open) => vec![using.returns(format!("The team {open} is already open."))],
        None => vec![
            Event::RosterOpened { name: name.clone() },
            using.returns(format!("The team {name} is open.")),
        ],
    })
}

fn start(using: Use) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        subagent_name: String,
        prompt: String,
        name: Option<String>,
        team_name: Option<String>,
        mode: Option<String>,
        max_turns: Option<u32>,
        #[serde(default)]
        inputs: Vec<String>,
    }
    let Use {
        run,
        agent: main,
        tool,
        ..
    } = using;
    let Arguments {
        subagent_name,
        prompt,
        name,
        team_name,
        mode,
        max_turns,
        inputs,
    } = using.arguments()?;
    let general = Some(Seat::General).filter(|&seat| {
        comparable(&subagent_name) == "general" && crew::may_reach(run, main, seat)
    });
    let seat = teammates(run, main)
        .find(&subagent_name)
        .map(Seat::Member)
        .or(general);
    let seat = seat.ok_or_else(|| crew::not_among(&subagent_name, &startable(run, main)))?;
    crew::check_room(run, 1)?;
    if main.waits_for(Wait::Shutdown) {
        return Ok(Vec::new());
    }

    let Some(inputs) = crew::inputs(using, &inputs)? else {
        return Ok(Vec::new());
    };

    let plan_first = mode.is_some_and(|mode| comparable(&mode) == "plan");
    // main could not approve a plan while it waits in this call.
    let in_background = plan_first || name.is_some() && team_name.is_some();
    let asked_name = name
        .map(|name| excerpt(&name, 60))
        .filter(|name| !name.is_empty());
    if let Some(name) = &asked_name
        && (comparable(name) == MAIN
            || workers(run)
                .any(|agent| agent.is_reachable() && comparable(&agent.name) == comparable(name)))
    {
        return Err(format!(
            "{name} is already in the team. Write to it with send_message, or choose another name."
        ));
    }
    let name = crew::free_name(run, asked_name.as_deref().unwrap_or(run.seat_name(seat)));

    let opened = run.roster.is_none().then(|| Event::RosterOpened {
        name: excerpt(team_name.as_deref().unwrap_or(&run.team().name), 60),
    });
    let outcome = if in_background {
        using.returns(format!(
            "{name} has started. You will hear from it by mail."
        ))
    } else {
        Event::ToolWaits {
            tool,
            on: Wait::Result(run.agents.len()),
        }
    };
    let brief = Brief {
        task: prompt,
        inputs,
        plan_first,
        max_turns: max_turns.filter(|&turns| turns > 0),
        ..Brief::default()
    };
    let spawned = Event::Spawned {
        name,
        seat,
        by: Some(LEAD),
        brief: brief.into(),
    };
    Ok(opened.into_iter().chain([spawned, outcome]).collect())
}

fn delete(using: Use) -> Vec<Event> {
    let dismissed = workers(using.run)
        .filter(|agent| !agent.closed)
        .map(|agent| Event::Dismissed { agent: agent.id });
    dismissed
        .chain([
            Event::RosterClosed,
            Event::ToolWaits {
                tool: using.tool,
                on: Wait::Shutdown,
            },
        ])
        .collect()
}
