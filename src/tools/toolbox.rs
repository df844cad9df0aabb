//! All the tools that a gateway has, and which of them one agent gets.

use std::sync::{Arc, Weak};

use futures_util::future::join_all;
use parking_lot::RwLock;

use super::{
    gate::{self, ToolOutcome},
    grant::Grant,
    mcp::{RemoteTool, Server},
    skills::Skills,
    tool::{Context, Tool, ToolSource},
    web::WebFetch,
};
use crate::{
    config::{self, Config},
    finding::Finding,
    run::{AgentId, Run, ToolSpec},
};

/// Offers tools to agents, and makes their calls.
pub struct Toolbox {
    rules: config::Tools,
    /// The tools that a member gets by naming them in its `tools`.
    built_in: Vec<Arc<dyn Tool>>,
    skills: Skills,
    servers: Vec<Arc<Server>>,
    sources: RwLock<Vec<Weak<dyn ToolSource>>>,
}

impl Toolbox {
    /// Fails on a mistake in `[tools]`. It connects to nothing yet.
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let servers = config
            .mcp
            .iter()
            .map(|(name, settings)| Arc::new(Server::new(name, settings)));
        Ok(Self {
            rules: config.tools.clone(),
            built_in: vec![Arc::new(WebFetch::new(&config.tools.allow_hosts)?)],
            skills: Skills::new(config.skills_dir.clone()),
            servers: servers.collect(),
            sources: RwLock::default(),
        })
    }

    /// Offers the tools of `source` for as long as it lives. It is not kept alive, since it may
    /// hold the engine that holds this toolbox.
    pub fn add_source(&self, source: Weak<dyn ToolSource>) {
        self.sources.write().push(source);
    }

    /// Connects the servers and reports broken skills, in the background. Without it, both happen
    /// at first use.
    pub fn start(&self) {
        self.skills.start();
        for server in &self.servers {
            server.start();
        }
    }

    /// The tools to show to an agent's model, always in the same order. A server that has never
    /// answered is left out after a short wait.
    pub async fn offer(&self, run: &Run, agent: AgentId) -> Vec<ToolSpec> {
        let local = self.local_tools(run, agent).await;
        let mut specs: Vec<_> = local.iter().map(|tool| tool.spec()).collect();
        let grant = Grant::of(run, agent);
        let lists = join_all(self.servers_of(grant).map(|server| server.tools_to_offer())).await;
        for listed in lists.iter().flatten() {
            if grant.covers(&listed.dotted_name) {
                specs.push(listed.spec.clone());
            }
        }
        specs
    }

    /// Makes a call that its run has started. Dropping the future cancels it.
    pub async fn call(&self, context: Context<'_>) -> ToolOutcome {
        match self.find(context).await {
            Ok(Some(tool)) => gate::pass(&*tool, context, &self.rules).await,
            Ok(None) => ToolOutcome::Unknown,
            // A server that is down cannot say that the tool is read-only.
            Err(_) if context.was_interrupted() => ToolOutcome::not_repeated(),
            Err(error) => ToolOutcome::of(Err(error)),
        }
    }

    /// See [`ToolSource::has_answered`].
    pub fn has_answered(&self, run: &Run, agent: AgentId) -> bool {
        self.sources()
            .iter()
            .any(|source| source.has_answered(run, agent))
    }

    /// Ends the work that a call has left going, after a stop has cut the call off.
    pub async fn stop(&self, context: Context<'_>) {
        for source in self.sources() {
            source.stop(context).await;
        }
    }

    /// For `doctor`: each subject, and how it is.
    pub async fn check(&self) -> Vec<(String, Result<String, Finding>)> {
        let servers = self.servers.iter();
        let checks = servers
            .map(|server| async { (format!("mcp.{}", server.name()), server.check().await) });
        let mut results = join_all(checks).await;
        results.push(("skills".into(), self.skills.catalogue().await.check()));
        results
    }

    /// Takes under two seconds. No server is started afterwards.
    pub async fn shutdown(&self) {
        join_all(self.servers.iter().map(|server| server.shutdown())).await;
    }

    fn sources(&self) -> Vec<Arc<dyn ToolSource>> {
        self.sources
            .read()
            .iter()
            .filter_map(Weak::upgrade)
            .collect()
    }

    fn servers_of(&self, grant: Grant<'_>) -> impl Iterator<Item = &Arc<Server>> {
        self.servers
            .iter()
            .filter(move |server| grant.reaches(server.name()))
    }

    /// The agent's tools that are known without asking a server.
    async fn local_tools(&self, run: &Run, agent: AgentId) -> Vec<Arc<dyn Tool>> {
        let grant = Grant::of(run, agent);
        let mut tools = self.built_in.clone();
        tools.retain(|tool| grant.covers(tool.name()));
        if grant.skills {
            let catalogue = self.skills.catalogue().await;
            if !catalogue.is_empty() {
                tools.push(catalogue);
            }
        }
        for source in self.sources() {
            tools.extend(source.tools(run, agent).await);
        }
        tools
    }

    /// The tool that a call names, if its agent has it. Fails if the tool's server is unavailable.
    async fn find(&self, context: Context<'_>) -> Result<Option<Arc<dyn Tool>>, String> {
        let name = context.written().name.trim();
        let grant = Grant::of(context.run, context.tool.agent);
        let Some(server) = self.servers_of(grant).find(|server| server.owns(name)) else {
            let local = self.local_tools(context.run, context.tool.agent).await;
            return Ok(local
                .into_iter()
                .find(|tool| tool.name().eq_ignore_ascii_case(name)));
        };
        match server.tool(name).await? {
            Some(listed) if grant.covers(&listed.dotted_name) => Ok(Some(Arc::new(RemoteTool {
                server: server.clone(),
                listed,
            }))),
            _ => Ok(None),
        }
    }
}
