//! What a member can call outside its run: skills, the web and MCP servers.

mod arguments;
mod mcp;
mod skills;
#[cfg(test)]
mod tests;
mod web;

use std::sync::Arc;

use futures_util::future::join_all;
use teamgate_adapters::Finding;

use crate::{
    config::{self, Config},
    run::{ToolCall, ToolSpec},
    team::wildcard_matches,
};

/// The most of one result that a model is shown.
const MAX_RESULT_BYTES: usize = 64 << 10;

const OUTCOME_UNKNOWN: &str = "The gateway restarted while this call was running, so its outcome is unknown. \
    It was not repeated. Check whether it took effect before you call it again.";

pub struct Toolbox {
    rules: config::Tools,
    skills: skills::Skills,
    web: web::Web,
    servers: Vec<mcp::Server>,
}

/// What one member may use.
#[derive(Debug, Clone, Copy)]
pub struct Grant<'a> {
    /// The member's `tools`.
    pub tools: &'a [String],
    /// The team's `enable_skills`.
    pub skills: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Attempt {
    pub approved: bool,
    /// The same call had been started at a crash, with no result.
    pub interrupted: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolOutcome {
    /// The tool's result, or an error worded for the model.
    Done(String),
    /// `tool` is the dotted name.
    NeedsApproval { tool: String },
    /// Not a tool of this grant.
    Unknown,
}

/// A granted tool that a call has named.
enum Target<'a> {
    Web,
    Skill(Arc<skills::Catalogue>),
    Mcp(&'a mcp::Server, Arc<mcp::Tool>),
}

impl Grant<'_> {
    fn covers(&self, dotted_name: &str) -> bool {
        self.tools
            .iter()
            .any(|pattern| wildcard_matches(pattern, dotted_name))
    }

    /// Whether it could cover a tool of `server`, which is known without asking the server.
    fn reaches(&self, server: &str) -> bool {
        let prefix = format!("{server}.");
        self.tools
            .iter()
            .map(|pattern| pattern.trim())
            .any(|pattern| {
                pattern.starts_with(&prefix)
                    || pattern
                        .split_once('*')
                        .is_some_and(|(head, _)| prefix.starts_with(head))
            })
    }
}

impl Toolbox {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        Ok(Self {
            rules: config.tools.clone(),
            skills: skills::Skills::new(config.skills_dir.clone()),
            web: web::Web::new(&config.tools.allow_hosts)?,
            servers: config
                .mcp
                .iter()
                .map(|(name, settings)| mcp::Server::new(name, settings))
                .collect(),
        })
    }

    /// Connects the servers and reports broken skills, in the background. Without it, both happen at first use.
    pub fn start(&self) {
        self.skills.start();
        self.servers.iter().for_each(mcp::Server::start);
    }

    /// The tools to show to a model. A server that has never answered is left out after a short wait.
    pub async fn offer(&self, grant: Grant<'_>) -> Vec<ToolSpec> {
        let mut specs = Vec::from_iter(grant.covers(web::NAME).then(web::spec));
        if grant.skills {
            specs.extend(self.skills.catalogue().await.spec());
        }
        let lists = join_all(self.servers_of(grant).map(mcp::Server::tools_to_offer)).await;
        let granted = lists
            .iter()
            .flat_map(|tools| tools.iter())
            .filter(|tool| grant.covers(&tool.dotted_name));
        specs.extend(granted.map(|tool| tool.spec.clone()));
        specs
    }

    /// Dropping the future cancels the call.
    pub async fn call(&self, grant: Grant<'_>, call: &ToolCall, attempt: Attempt) -> ToolOutcome {
        let target = match self.find(grant, call.name.trim()).await {
            Ok(Some(target)) => target,
            Ok(None) => return ToolOutcome::Unknown,
            // A server that is down cannot say that the tool is read-only.
            Err(_) if attempt.interrupted => return ToolOutcome::Done(OUTCOME_UNKNOWN.into()),
            Err(error) => return done(Err(error)),
        };
        let (name, schema, read_only) = match &target {
            Target::Web => (web::NAME, &web::spec().parameters, true),
            Target::Skill(catalogue) => (skills::NAME, &catalogue.parameters(), true),
            Target::Mcp(_, tool) => (&*tool.dotted_name, &tool.spec.parameters, tool.read_only),
        };
        let arguments = match arguments::parse(call, schema) {
            Ok(arguments) => arguments,
            Err(error) => return done(Err(error)),
        };
        if self.rules.needs_approval(name) && !attempt.approved {
            return ToolOutcome::NeedsApproval { tool: name.into() };
        }
        if attempt.interrupted && !read_only {
            return ToolOutcome::Done(OUTCOME_UNKNOWN.into());
        }
        let text = |key| {
            arguments
                .get(key)
                .and_then(|value| value.as_str())
                .unwrap_or_default()
                .trim()
        };
        done(match target {
            Target::Web => self.web.fetch(text("url")).await,
            Target::Skill(catalogue) => catalogue.load(text("name"), text("file")).await,
            Target::Mcp(server, tool) => server.call(&tool, arguments).await,
        })
    }

    /// For `doctor`: each subject, and how it is.
    pub async fn check(&self) -> Vec<(String, Result<String, Finding>)> {
        let servers = self
            .servers
            .iter()
            .map(|server| async { (format!("mcp.{}", server.name()), server.check().await) });
        let mut results = join_all(servers).await;
        results.push(("skills".into(), self.skills.catalogue().await.check()));
        results
    }

    /// Takes under two seconds. No server is started afterwards.
    pub async fn shutdown(&self) {
        join_all(self.servers.iter().map(mcp::Server::shutdown)).await;
    }

    fn servers_of(&self, grant: Grant<'_>) -> impl Iterator<Item = &mcp::Server> {
        self.servers
            .iter()
            .filter(move |server| grant.reaches(server.name()))
    }

    async fn find(&self, grant: Grant<'_>, name: &str) -> Result<Option<Target<'_>>, String> {
        if name.eq_ignore_ascii_case(web::NAME) {
            return Ok(grant.covers(web::NAME).then_some(Target::Web));
        }
        if name.eq_ignore_ascii_case(skills::NAME) && grant.skills {
            let catalogue = self.skills.catalogue().await;
            return Ok((!catalogue.is_empty()).then_some(Target::Skill(catalogue)));
        }
        let Some(server) = self.servers_of(grant).find(|server| server.owns(name)) else {
            return Ok(None);
        };
        let tool = server
            .tool(name)
            .await?
            .filter(|tool| grant.covers(&tool.dotted_name));
        Ok(tool.map(|tool| Target::Mcp(server, tool)))
    }
}

fn done(result: Result<String, String>) -> ToolOutcome {
    let mut text = result.unwrap_or_else(|error| format!("Error: {error}"));
    if text.trim().is_empty() {
        text = "(The result is empty.)".into();
    } else if text.len() > MAX_RESULT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_RESULT_BYTES));
        text += &format!(
            "\n\n[The result was cut here, at {} KiB.]",
            MAX_RESULT_BYTES >> 10
        );
    }
    ToolOutcome::Done(text)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
