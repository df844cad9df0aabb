//! What plays the model when none is configured. It calls nothing: each agent says what it was asked.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    config::{DRY_RUN, Language},
    model::{Delta, Outcome},
    run::{Agent, Kind, Party, Prompt, Reply, Run, ToolCall, Turn, Usage, excerpt},
};

/// Slow enough to be seen streaming.
const PACE: Duration = Duration::from_millis(60);

pub async fn play(
    run: &Run,
    agent: &Agent,
    prompt: &Prompt,
    on_delta: &mut (dyn FnMut(Delta<'_>) + Send),
) -> Outcome {
    let text = account(run, agent);
    for line in text.split_inclusive('\n') {
        on_delta(Delta::Text(line));
        if !line.trim().is_empty() {
            tokio::time::sleep(PACE).await;
        }
    }
    let calls = if agent.said.is_empty() {
        delegate(run, prompt)
    } else {
        Vec::new()
    };
    let reply = Reply {
        text: text.into(),
        calls,
        model: DRY_RUN.into(),
        ..Reply::default()
    };
    Outcome {
        result: Ok(reply),
        usage: Usage::default(),
    }
}

fn account(run: &Run, agent: &Agent) -> String {
    let [notice, asked, task, inputs, none, advice] = match run.spec.origin.language {
        Language::En => [
            "**Dry run**: no model is set up, so none was called.",
            "Asked: ",
            "My task: ",
            "Inputs from: ",
            "nobody",
            "To add a model, open Settings in the console. Or set a key such as `OPENAI_API_KEY`, or `TEAMGATE_MODEL=ollama/qwen3`, and start again.",
        ],
        Language::Zh => [
            "**演练（dry run）**：尚未配置模型，因此没有调用模型。",
            "收到的请求：",
            "我的任务：",
            "输入来自：",
            "无",
            "要接入模型，请打开控制台的“设置”。也可以设置 `DEEPSEEK_API_KEY` 等密钥，或 `TEAMGATE_MODEL=ollama/qwen3`，然后重新启动。",
        ],
    };
    let mut facts = vec![format!("- {asked}{}", excerpt(&run.spec.goal, 200))];
    if run.spec.kind == Kind::Team {
        if !agent.brief.task.trim().is_empty() {
            facts.push(format!("- {task}{}", excerpt(&agent.brief.task, 200)));
        }
        let authors = authors(run, agent);
        facts.push(format!(
            "- {inputs}{}",
            if authors.is_empty() {
                none.into()
            } else {
                authors.join(", ")
            }
        ));
    }
    let verdict = run
        .verdicts(agent)
        .first()
        .map(|value| format!("\n\nVERDICT: {value}"))
        .unwrap_or_default();
    format!("{notice}\n\n{}\n\n{advice}{verdict}", facts.join("\n"))
}

/// Those whose words have reached the agent.
fn authors<'a>(run: &'a Run, agent: &Agent) -> Vec<&'a str> {
    let heard = agent.transcript.iter().flat_map(|turn| match turn {
        Turn::Brief(brief) => brief.inputs.iter().map(|source| source.agent).collect(),
        Turn::Mail(mail) if let Party::Agent(from) = mail.from => vec![from],
        _ => Vec::new(),
    });
    let reported = run
        .current()
        .filter(|other| other.by == Some(agent.id) && other.result().is_some());
    let mut ids: Vec<_> = agent
        .by
        .into_iter()
        .chain(heard)
        .chain(reported.map(|other| other.id))
        .collect();
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter()
        .map(|id| run.agents[id].name.as_str())
        .collect()
}

/// Uses whichever team tool is on offer to give each member that has not worked yet its own task.
fn delegate(run: &Run, prompt: &Prompt) -> Vec<ToolCall> {
    let mut calls = Vec::new();
    for tool in &prompt.tools {
        let (target, most) = match tool.name.as_str() {
            "spawn_agent" => ("blueprint_id", usize::MAX),
            "task" => ("subagent_name", usize::MAX),
            "handoff_to_agent" => ("target_blueprint_id", 1),
            _ => continue,
        };
        let offered = tool.parameters["properties"][target]["enum"]
            .as_array()
            .into_iter()
            .flatten();
        let members = offered
            .filter_map(Value::as_str)
            .filter(|id| run.agent_of(id).is_none());
        for member in members
            .filter_map(|id| run.team().position(id))
            .take(most)
            .map(|index| &run.team().agents[index])
        {
            let task = if member.task.trim().is_empty() {
                "Do your part."
            } else {
                &member.task
            };
            let arguments = match tool.name.as_str() {
                "task" => {
                    json!({target: member.id, "prompt": task, "name": member.id, "team_name": run.team().name})
                }
                _ => json!({target: member.id, "task": task}),
            };
            calls.push(ToolCall {
                id: format!("call_{}", calls.len()),
                name: tool.name.clone(),
                arguments: arguments.to_string(),
            });
        }
    }
    calls
}
