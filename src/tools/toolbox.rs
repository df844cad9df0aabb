//! All the tools that a gateway has, and which of them one agent gets.

use std::sync::{Arc, Weak};

use futures_util::future::join_all;
use parking_lot::RwLock;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    gate::{self, ToolOutcome},
    grant::{Grant, reaches_server},
    mcp::RemoteTool,
    names::ToolNames,
    set::ToolSet,
    tool::{Context, Tool, ToolSource},
};
use crate::{
    config::Config,
    finding::Finding,
    run::{AgentId, Run, ToolSpec, grantable_tool_names},
};

/// Offers tools to agents, and makes their calls.
pub struct Toolbox {
    set: RwLock<Arc<ToolSet>>,
    sources: RwLock<Vec<Weak<dyn ToolSource>>>,
    /// One task for each server that the settings no longer have, until it has ended.
    retiring: TaskTracker,
    closing: CancellationToken,
}

impl Toolbox {
    /// Fails on a mistake in `[tools]`. It connects to nothing yet.
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        Ok(Self {
            set: RwLock::new(Arc::new(ToolSet::new(config, None)?)),
            sources: RwLock::default(),
            retiring: TaskTracker::new(),
            closing: CancellationToken::new(),
        })
    }

    /// Fails where [`Self::set_up`] would.
    pub fn check_settings(config: &Config) -> anyhow::Result<()> {
        ToolSet::new(config, None).map(drop)
    }

    /// Takes other settings. A server whose table has changed or gone ends once its calls have.
    pub fn set_up(&self, config: &Config) -> anyhow::Result<()> {
        let mut set = self.set.write();
        let next = ToolSet::new(config, Some(&set))?;
        for server in set.servers.iter().filter(|server| !next.has(server)) {
            let server = server.clone();
            let closing = self.closing.clone();
            self.retiring.spawn(async move {
                closing.run_until_cancelled(server.idle()).await;
                server.shutdown().await;
            });
        }
        *set = Arc::new(next);
        Ok(())
    }

    /// Offers the tools of `source` for as long as it lives. It is not kept alive, since it may
    /// hold the engine that holds this toolbox.
    pub fn add_source(&self, source: Weak<dyn ToolSource>) {
        self.sources.write().push(source);
    }

    /// Connects the servers and reports broken skills, in the background. Without it, both happen
    /// at first use.
    pub fn start(&self) {
        let set = self.now();
        set.skills.start();
        for server in &set.servers {
            server.start();
        }
    }

    /// The tools to show to an agent's model, always in the same order. A server that has never
    /// answered is left out after a short wait.
    pub async fn offer(&self, run: &Run, agent: AgentId) -> Vec<ToolSpec> {
        let set = self.now();
        let local = self.local_tools(&set, run, agent).await;
        let mut specs: Vec<_> = local.iter().map(|tool| tool.spec()).collect();
        let grant = Grant::of(run, agent);
        let lists = join_all(set.servers_of(grant).map(|server| server.tools_to_offer())).await;
        for listed in lists.iter().flatten() {
            if grant.covers(&listed.dotted_name) {
                specs.push(listed.spec.clone());
            }
        }
        specs
    }

    /// Makes a call that its run has started. Dropping the future cancels it.
    pub async fn call(&self, context: Context<'_>) -> ToolOutcome {
        // Counted before the lock is let go, so that its server cannot end in between.
        let (set, _in_flight) = {
            let set = self.set.read();
            (
                set.clone(),
                set.server_for(context).map(|server| server.begin_call()),
            )
        };
        match self.find(&set, context).await {
            Ok(Some(tool)) => gate::pass(&*tool, context, &set.rules).await,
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

    /// The built-in tools, and those of the servers that any of the patterns could mean.
    /// Such a server is started, and waited for a short while.
    pub async fn names_near(&self, patterns: &[String]) -> ToolNames {
        let set = self.now();
        let mut servers = set.servers.clone();
        servers.retain(|server| {
            patterns.iter().any(|pattern| {
                let before_wildcard = pattern.trim().split('*').next().unwrap_or_default();
                before_wildcard.trim_end_matches('_') == server.name()
                    || server.owns(before_wildcard)
                    || reaches_server(pattern, server.name())
            })
        });
        let lists = join_all(servers.iter().map(|server| server.tools_to_offer())).await;
        let mut names = ToolNames::built_in();
        for (server, listed) in servers.iter().zip(lists) {
            if listed.is_empty() {
                names.silent_servers.push(server.name().into());
            }
            for tool in listed {
                names.written.push(tool.dotted_name.clone());
                names.seen_by_models.push(tool.spec.name.clone());
            }
        }
        names
    }

    /// What a member's `tools` can name: the built-in ones that are set up, and those that servers have listed.
    pub fn names_at_hand(&self) -> Vec<String> {
        let set = self.now();
        let mut names: Vec<String> = grantable_tool_names().map(String::from).collect();
        names.extend(set.built_in.iter().map(|tool| tool.name().into()));
        let listed = set.servers.iter().flat_map(|server| server.tools());
        names.extend(listed.map(|tool| tool.dotted_name.clone()));
        names
    }

    /// For `doctor`: each subject, and how it is.
    pub async fn check(&self) -> Vec<(String, Result<String, Finding>)> {
        let set = self.now();
        let servers = set.servers.iter();
        let checks = servers
            .map(|server| async { (format!("mcp.{}", server.name()), server.check().await) });
        let mut results = join_all(checks).await;
        results.push(("skills".into(), set.skills.catalogue().await.check()));
        results
    }

    /// Takes under two seconds. No server is started afterwards.
    pub async fn shutdown(&self) {
        self.closing.cancel();
        self.retiring.close();
        let set = self.now();
        let servers = join_all(set.servers.iter().map(|server| server.shutdown()));
        tokio::join!(servers, self.retiring.wait());
    }

    fn sources(&self) -> Vec<Arc<dyn ToolSource>> {
        self.sources
            .read()
            .iter()
            .filter_map(Weak::upgrade)
            .collect()
    }

    fn now(&self) -> Arc<ToolSet> {
        self.set.read().clone()
    }

    /// The agent's tools that are known without asking a server.
    async fn local_tools(&self, set: &ToolSet, run: &Run, agent: AgentId) -> Vec<Arc<dyn Tool>> {
        let grant = Grant::of(run, agent);
        let mut tools = set.built_in.clone();
        tools.retain(|tool| grant.covers(tool.name()));
        if grant.skills {
            let catalogue = set.skills.catalogue().await;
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
    async fn find(
        &self,
        set: &ToolSet,
        context: Context<'_>,
    ) -> Result<Option<Arc<dyn Tool>>, String> {
        let name = context.written().name.trim();
        let grant = Grant::of(context.run, context.tool.agent);
        let Some(server) = set.server_for(context) else {
            let local = self.local_tools(set, context.run, context.tool.agent).await;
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
