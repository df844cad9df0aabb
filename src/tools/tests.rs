//! The rules that every tool shares, and the helpers of the other tests here.

use std::path::Path;

use serde_json::json;

use super::*;
use crate::config::McpServer;

pub fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| item.to_string()).collect()
}

pub fn toolbox(skills_dir: &Path, approve: &[&str], servers: &[(&str, McpServer)]) -> Toolbox {
    Toolbox {
        rules: config::Tools {
            approve: strings(approve),
            ..Default::default()
        },
        skills: skills::Skills::new(skills_dir.into()),
        web: web::Web::new(&[]).unwrap(),
        servers: servers
            .iter()
            .map(|(name, settings)| mcp::Server::new(name, settings))
            .collect(),
    }
}

pub async fn offered(toolbox: &Toolbox, tools: &[&str]) -> Vec<String> {
    let specs = toolbox
        .offer(Grant {
            tools: &strings(tools),
            skills: true,
        })
        .await;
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
    let call = ToolCall {
        name: name.into(),
        arguments: arguments.into(),
        ..Default::default()
    };
    match toolbox
        .call(
            Grant {
                tools: &strings(tools),
                skills: true,
            },
            &call,
            how,
        )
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
fn arguments_are_held_against_the_schema() {
    let schema = json!({"properties": {"a": {"type": "string"}, "n": {"type": "integer"}}, "required": ["a"]});
    for (text, problem) in [
        (r#"{"a": "x", "n": 1, "other": []}"#, None),
        (r#"{"a": "x", "n": null}"#, None),
        ("", Some("`a` is missing")),
        (r#"{"a": null}"#, Some("`a` must be of type string")),
        (
            r#"{"a": "x", "n": "1"}"#,
            Some("`n` must be of type integer"),
        ),
        (r#"{"a": "#, Some("malformed")),
        ("[]", Some("malformed")),
    ] {
        match (parse_arguments(text, &schema), problem) {
            (Err(error), Some(problem)) => {
                assert_has(&error, problem);
                assert_has(&error, &schema.to_string());
            }
            (parsed, _) => assert!(parsed.is_ok() && problem.is_none(), "{text}: {parsed:?}"),
        }
    }
    assert_eq!(
        parse_arguments(" null ", &json!({})),
        Ok(Default::default())
    );
}

#[test]
fn a_grant_reaches_only_the_servers_that_it_could_name() {
    for (pattern, expected) in [
        ("git.*", true),
        (" git.log ", true),
        ("*", true),
        ("gi*", true),
        ("*.log", true),
        ("github.*", false),
        ("git", false),
        ("read_file", false),
    ] {
        assert_eq!(
            Grant {
                tools: &strings(&[pattern]),
                skills: false
            }
            .reaches("git"),
            expected,
            "{pattern}"
        );
    }
}

#[test]
fn a_long_result_is_cut_between_characters_and_says_so() {
    let ToolOutcome::Done(text) = done(Ok("长".repeat(MAX_RESULT_BYTES))) else {
        panic!("not done")
    };
    assert!(text.len() < MAX_RESULT_BYTES + 50);
    assert!(text.ends_with("长\n\n[The result was cut here, at 64 KiB.]"));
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
        ("web_fetch", false, r#"NeedsApproval { tool: "web_fetch" }"#),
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

fn parse_arguments(
    text: &str,
    schema: &serde_json::Value,
) -> Result<serde_json::Map<String, serde_json::Value>, String> {
    arguments::parse(
        &ToolCall {
            arguments: text.into(),
            ..ToolCall::default()
        },
        schema,
    )
}
