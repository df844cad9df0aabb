//! The tools that one snapshot of the settings makes.

use std::sync::Arc;

use super::{
    grant::Grant,
    mcp::Server,
    search::WebSearch,
    skills::Skills,
    tool::{Context, Tool},
    web::WebFetch,
};
use crate::config::{self, Config};

/// A call keeps the set that it began with.
pub struct ToolSet {
    pub rules: config::Tools,
    /// The tools that a member gets by naming them in its `tools`.
    pub built_in: Vec<Arc<dyn Tool>>,
    pub skills: Arc<Skills>,
    pub servers: Vec<Arc<Server>>,
}

impl ToolSet {
    /// Takes over from `before` whatever has the same settings. It connects to nothing.
    pub fn new(config: &Config, before: Option<&Self>) -> anyhow::Result<Self> {
        let mut servers = Vec::new();
        for (name, settings) in &config.mcp {
            let mut running = before.iter().flat_map(|before| &before.servers);
            servers.push(
                match running.find(|server| server.is_set_up_as(name, settings)) {
                    Some(unchanged) => unchanged.clone(),
                    None => Arc::new(Server::new(name, settings)),
                },
            );
        }
        let skills = match before {
            Some(before) if before.skills.root() == config.skills_dir => before.skills.clone(),
            _ => Arc::new(Skills::new(config.skills_dir.clone())),
        };
        let fetch = WebFetch::new(&config.tools.allow_hosts)?.through(config.tools.proxy.clone());
        let mut built_in: Vec<Arc<dyn Tool>> = vec![Arc::new(fetch)];
        if let Some(search) = config.search.clone() {
            built_in.push(Arc::new(WebSearch::new(search)));
        }
        Ok(Self {
            rules: config.tools.clone(),
            built_in,
            skills,
            servers,
        })
    }

    /// Those of which the grant covers any tool.
    pub fn servers_of(&self, grant: Grant<'_>) -> impl Iterator<Item = &Arc<Server>> {
        self.servers
            .iter()
            .filter(move |server| grant.reaches(server.name()))
    }

    /// The server whose tool a call names, if its agent may reach it.
    pub fn server_for(&self, context: Context<'_>) -> Option<&Arc<Server>> {
        let name = context.written().name.trim();
        let grant = Grant::of(context.run, context.tool.agent);
        self.servers_of(grant).find(|server| server.owns(name))
    }

    /// Whether it has this very server, and not just one of its name.
    pub fn has(&self, server: &Arc<Server>) -> bool {
        self.servers.iter().any(|own| Arc::ptr_eq(own, server))
    }
}
