//! The assistant: a team of one that answers in a session, and its tools, which call the services.

mod manage_team;
mod memory;
mod prompt;
mod schedule;
mod schema;
#[cfg(test)]
mod tests;
mod workflow;

use std::sync::Arc;

use async_trait::async_trait;
pub use prompt::team;
pub use workflow::{WORKFLOW_RUN, workflow_spec};

use self::{
    manage_team::ManageTeam,
    memory::{Forget, Remember},
    schedule::ScheduleTool,
    workflow::Delegation,
};
use crate::{
    run::{AgentId, Kind, Run},
    service::Services,
    tools::{Context, Tool, ToolSource, Toolbox},
};

/// Gives every turn of the assistant its tools.
pub struct AssistantTools {
    services: Services,
    delegation: Delegation,
}

impl AssistantTools {
    /// The toolbox offers them until the result is dropped.
    #[must_use]
    pub fn add_to(toolbox: &Toolbox, services: Services) -> Arc<Self> {
        let delegation = Delegation::new(services.runs.clone());
        let tools = Arc::new(Self {
            services,
            delegation,
        });
        toolbox.add_source(Arc::<Self>::downgrade(&tools));
        tools
    }
}

#[async_trait]
impl ToolSource for AssistantTools {
    async fn tools(&self, run: &Run, _agent: AgentId) -> Vec<Arc<dyn Tool>> {
        if run.spec.kind != Kind::Assistant {
            return Vec::new();
        }
        let origin = &run.spec.origin;
        let spec = workflow_spec(&self.services.rules, origin).await;
        let mut tools = vec![self.delegation.tool(spec)];
        // Nobody is there to have asked for a lasting change, so none is made.
        if origin.trigger.is_some() {
            return tools;
        }
        if origin.address.is_some() {
            tools.push(Arc::new(ScheduleTool::new(self.services.clone())));
            tools.push(Arc::new(Remember(self.services.memories.clone())));
            tools.push(Arc::new(Forget(self.services.memories.clone())));
        }
        if origin.owner {
            tools.push(Arc::new(ManageTeam::new(self.services.clone())));
        }
        tools
    }

    fn has_answered(&self, run: &Run, agent: AgentId) -> bool {
        run.spec.kind == Kind::Assistant && workflow::has_run_a_team(&run.agents[agent])
    }

    async fn stop(&self, context: Context<'_>) {
        if context.run.spec.kind == Kind::Assistant && workflow::is_call(context.written()) {
            self.delegation.stop(context).await;
        }
    }
}
