//! The rules that every tool shares, and the helpers of the other tests here.

use std::{path::Path, sync::Arc};

use serde_json::json;

use super::*;
use crate::{
    config::{Config, McpServer},
    run::{
        ToolCall, ToolRef, ToolState,
        tests::{Sim, World, spec, team},
    },
    team::Mode,
};

/// What has happened to a call before.
#[derive(Clone, Copy, Default)]
pub struct Attempt {
    pub approved: bool,
    pub interrupted: bool,
}

pub fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| item.to_string()).collect()
}

pub fn toolbox(skills_dir: &Path, approve: &[&str], servers: &[(&str, McpServer)]) -> Toolbox {
    let mut config = Config::parse("", skills_dir, &|_| None).unwrap();
    config.skills_dir = skills_dir.into();
    config.tools.approve = strings(approve);
    for (name, settings) in servers {
        config.mcp.insert(name.to_string(), settings.clone());
    }
    Toolbox::new(&config).unwrap()
}

/// A run whose only member, `a`, has begun its first call.
pub fn run_of_member(tools: &[&str], enable_skills: bool) -> Sim {
    let members = json!([{"id": "a", "tools": tools}]);
    let team = team(
        Mode::Pipeline,
        members,
        json!({"enable_skills": enable_skills}),
    );
    Sim::start(spec(team), World::default())
}

pub async fn offered(toolbox: &Toolbox, tools: &[&str]) -> Vec<String> {
    let specs = toolbox.offer(&run_of_member(tools, true).run, 0).await;
    specs.into_iter().map(|spec| spec.name).collect()
}

/// The outcome as one text.
pub async fn attempt(
    toolbox: &Toolbox,
    tools: &[&str],
    name: &str,
    arguments: &str,
    how: Attempt,
) -> String {
    let mut sim = run_of_member(tools, true);
    sim.say("a", "replaced below");
    let said = &mut sim.run.agents[0].said[0];
    let call = ToolCall {
        name: name.into(),
        arguments: arguments.into(),
        ..ToolCall::default()
    };
    Arc::make_mut(&mut said.reply).calls = vec![call];
    said.tools = vec![ToolState::Running {
        approved: how.approved,
        interrupted: how.interrupted,
    }];
    let tool = ToolRef {
        agent: 0,
        reply: 0,
        call: 0,
    };
    match toolbox
        .call(Context {
            run: &sim.run,
            tool,
        })
        .await
    {
        ToolOutcome::Done(text) => text,
        other => format!("{other:?}"),
    }
}

pub async fn call(toolbox: &Toolbox, name: &str, arguments: &str) -> String {
    attempt(toolbox, &["*"], name, arguments, Attempt::default()).await
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}

/// Serves on loopback until the test's runtime ends, and gives the origin.
pub async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    origin
}

#[test]
fn a_derived_schema_is_plain() {
    #[derive(schemars::JsonSchema)]
    #[expect(dead_code)]
    enum Colour {
        Red,
    }
    /// For programmers.
    #[derive(schemars::JsonSchema)]
    #[expect(dead_code)]
    struct Parameters {
        /// Two
        /// lines
        title: String,
        limit: Option<i32>,
        colour: Option<Colour>,
    }
    let properties = json!({
        "title": {"type": "string", "description": "Two lines"},
        "limit": {"type": "integer"},
        "colour": {"type": "string", "enum": ["Red"]},
    });
    let expected = json!({"type": "object", "properties": properties, "required": ["title"]});
    assert_eq!(schema_of::<Parameters>(), expected);
}

#[tokio::test]
async fn a_person_approves_what_the_tool_will_get_and_no_call_that_cannot_work() {
    let folder = tempfile::tempdir().unwrap();
    let toolbox = toolbox(folder.path(), &["web_fetch"], &[]);
    let asked = call(&toolbox, "web_fetch", "```json\n{\"URL\": 5}\n```").await;
    assert_has(&asked, r#"preview: "{\"url\":\"5\"}""#);
    let refused = call(&toolbox, "web_fetch", "{}").await;
    assert_has(&refused, "`url` is missing");
    assert_has(&refused, r#""required":["url"]"#);
}

#[tokio::test]
async fn web_fetch_needs_a_grant_and_can_need_approval() {
    let folder = tempfile::tempdir().unwrap();
    let toolbox = toolbox(folder.path(), &["web_fetch"], &[]);
    assert_eq!(
        offered(&toolbox, &["read_file", "web_fetch", "nobody.*"]).await,
        ["web_fetch"]
    );
    assert!(offered(&toolbox, &[]).await.is_empty());
    let arguments = json!({"url": serve(axum::Router::new()).await}).to_string();
    for (tools, approved, expected) in [
        ("read_file", true, "Unknown"),
        ("web_fetch", false, r#"NeedsApproval { tool: "web_fetch""#),
        ("web_fetch", true, "not a public address"),
    ] {
        let how = Attempt {
            approved,
            interrupted: true,
        };
        assert_has(
            &attempt(&toolbox, &[tools], "web_fetch", &arguments, how).await,
            expected,
        );
    }
}
