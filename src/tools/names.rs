//! The names of the tools that exist, by which a pattern that matches none is found.

use crate::{run::own_tool_names, team::wildcard_matches};

use super::{grant::reaches_server, search, skills, web};

/// The assistant's own tools. They are given from above, and a command without a gateway lacks them.
pub const ASSISTANT_TOOLS: [&str; 5] = [
    "workflow_run",
    "manage_team",
    "schedule",
    "remember",
    "forget",
];

/// What is known of the tools that some patterns could match.
pub struct ToolNames {
    /// As people write them, such as `git.log`.
    pub(super) written: Vec<String>,
    /// Those of MCP servers as a model sees them, such as `git__log`.
    pub(super) seen_by_models: Vec<String>,
    /// The servers that have not listed their tools, so that nothing is known of them.
    pub(super) silent_servers: Vec<String>,
}

impl ToolNames {
    /// The gateway's own, including those that need a setting to be offered.
    pub(super) fn built_in() -> Self {
        let names = [web::NAME, search::NAME, skills::NAME].into_iter();
        let names = names.chain(own_tool_names()).chain(ASSISTANT_TOOLS);
        Self {
            written: names.map(String::from).collect(),
            seen_by_models: Vec::new(),
            silent_servers: Vec::new(),
        }
    }

    /// As people write them.
    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.written.iter().map(String::as_str)
    }

    /// Whether the pattern, in a member's `tools`, could give it a tool.
    pub fn may_grant(&self, pattern: &str) -> bool {
        self.all().any(|name| wildcard_matches(pattern, name))
            || self
                .silent_servers
                .iter()
                .any(|server| reaches_server(pattern, server))
    }

    /// Whether the pattern, in `[tools] approve`, could make a call wait.
    pub fn may_need_approval(&self, pattern: &str) -> bool {
        let dotted = pattern.replacen("__", ".", 1);
        self.may_grant(pattern)
            || self
                .seen_by_models
                .iter()
                .any(|name| wildcard_matches(pattern, name))
            || self
                .silent_servers
                .iter()
                .any(|server| reaches_server(&dotted, server))
    }
}
