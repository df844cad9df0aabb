//! One `[mcp.NAME]` server: connected when first needed, and again whenever it has died.

mod child;
mod http;
mod mask;
mod session;
#[cfg(test)]
mod tests;
mod tool;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::watch,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker, task_tracker::TaskTrackerToken},
};

use self::{mask::Mask, session::Session, tool::ListedTool};
use super::{
    count,
    tool::{Context as CallContext, Tool, ToolResult},
};
use crate::{
    config::McpServer,
    finding::Finding,
    run::{Arguments, ToolSpec},
};

/// How long a server's first start may hold up a model call, and how long each later try may.
const FIRST_WAIT: Duration = Duration::from_secs(10);
const LATER_WAIT: Duration = Duration::from_secs(2);
const SHUTDOWN_WAIT: Duration = Duration::from_millis(1800);

/// One tool of one server.
pub struct RemoteTool {
    pub server: Arc<Server>,
    pub listed: Arc<ListedTool>,
}

#[async_trait]
impl Tool for RemoteTool {
    fn name(&self) -> &str {
        &self.listed.dotted_name
    }

    fn spec(&self) -> ToolSpec {
        self.listed.spec.clone()
    }

    fn is_repeatable(&self) -> bool {
        self.listed.read_only
    }

    async fn call(&self, _: CallContext<'_>, arguments: Arguments) -> ToolResult {
        let session = self
            .server
            .session()
            .await
            .map_err(|_| self.server.unavailable())?;
        session.call(&self.listed, arguments).await
    }
}

pub struct Server {
    context: Arc<Context>,
    connection: Mutex<Option<Connection>>,
    /// Those that are in flight.
    calls: TaskTracker,
}

/// What outlives each session with a server.
struct Context {
    name: String,
    settings: McpServer,
    mask: Mask,
    /// As last listed. They stay on offer while the server is down, since a call brings it back.
    tools: watch::Sender<Option<Vec<Arc<ListedTool>>>>,
    closing: CancellationToken,
    children: TaskTracker,
}

/// One try at connecting. It runs as a task, so that a caller who gives up does not undo a slow start.
#[derive(Clone)]
struct Connection {
    outcome: Shared<BoxFuture<'static, Result<Arc<Session>, Finding>>>,
    offers_wait_until: Instant,
}

impl Server {
    pub fn new(name: &str, settings: &McpServer) -> Self {
        let context = Context {
            name: name.into(),
            settings: settings.clone(),
            mask: Mask::of(&settings.transport),
            tools: watch::Sender::new(None),
            closing: CancellationToken::new(),
            children: TaskTracker::new(),
        };
        Self {
            context: Arc::new(context),
            connection: Mutex::default(),
            calls: TaskTracker::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.context.name
    }

    /// Whether a model means a tool of this server by `wire_name`.
    pub fn owns(&self, wire_name: &str) -> bool {
        wire_name
            .split_once("__")
            .is_some_and(|(prefix, _)| prefix == tool::prefix(self.name()))
    }

    /// Whether it is the server that this table describes.
    pub fn is_set_up_as(&self, name: &str, settings: &McpServer) -> bool {
        self.name() == name && self.context.settings == *settings
    }

    /// Connects in the background, unless it has tried to before.
    pub fn start(&self) {
        let is_untried = self.slot().is_none();
        if is_untried {
            self.connect();
        }
    }

    /// Counts a call as in flight, until the token is dropped.
    pub fn begin_call(&self) -> TaskTrackerToken {
        self.calls.token()
    }

    /// Returns once no call is in flight.
    pub async fn idle(&self) {
        self.calls.close();
        self.calls.wait().await;
    }

    /// Its tools, or none if it has never listed them and does not do so soon.
    pub async fn tools_to_offer(&self) -> Vec<Arc<ListedTool>> {
        if self.context.tools.borrow().is_none() {
            let connection = self.connect();
            // A failure is logged where it happens.
            let _ = timeout_at(connection.offers_wait_until, connection.outcome).await;
        }
        self.tools()
    }

    /// Fails if the server has never listed its tools and cannot be reached.
    pub async fn tool(&self, wire_name: &str) -> Result<Option<Arc<ListedTool>>, String> {
        if self.context.tools.borrow().is_none() {
            self.session().await.map_err(|_| self.unavailable())?;
        }
        Ok(self
            .tools()
            .into_iter()
            .find(|tool| tool.spec.name == wire_name))
    }

    /// For `doctor`: connects, and counts the tools.
    pub async fn check(&self) -> Result<String, Finding> {
        self.session().await?;
        Ok(count(self.tools().len(), "tool"))
    }

    pub async fn shutdown(&self) {
        self.context.closing.cancel();
        let session = self
            .slot()
            .take()
            .and_then(|connection| connection.outcome.now_or_never()?.ok());
        self.context.children.close();
        let ended = async {
            if let Some(session) = session.and_then(Arc::into_inner) {
                session.close().await;
            }
            self.context.children.wait().await;
        };
        if timeout(SHUTDOWN_WAIT, ended).await.is_err() {
            tracing::warn!("mcp.{}: it did not close in time", self.name());
        }
    }

    /// Those that it has last listed. It is not asked.
    pub fn tools(&self) -> Vec<Arc<ListedTool>> {
        self.context.tools.borrow().clone().unwrap_or_default()
    }

    /// The cause may quote the server's log, so it is for the operator only.
    fn unavailable(&self) -> String {
        format!(
            "the MCP server `{}` is unavailable, so the call was not made",
            self.name()
        )
    }

    async fn session(&self) -> Result<Arc<Session>, Finding> {
        let session = self.connect().outcome.await?;
        if session.responds().await {
            Ok(session)
        } else {
            self.connect().outcome.await
        }
    }

    fn slot(&self) -> MutexGuard<'_, Option<Connection>> {
        self.connection.lock()
    }

    /// The connection that is open or being opened, else a new one.
    fn connect(&self) -> Connection {
        let mut slot = self.slot();
        let (wait, last_failure) = match &*slot {
            None => (FIRST_WAIT, None),
            Some(connection) => match connection.outcome.clone().now_or_never() {
                Some(Err(failure)) => (LATER_WAIT, Some(failure.problem)),
                Some(Ok(session)) if !session.is_open() => (LATER_WAIT, None),
                _ => return connection.clone(),
            },
        };
        let task = AbortOnDropHandle::new(tokio::spawn(open(self.context.clone(), last_failure)));
        let outcome = task
            .map(|ended| ended.unwrap_or_else(|_| Err(shutting_down())))
            .boxed()
            .shared();
        slot.insert(Connection {
            outcome,
            offers_wait_until: Instant::now() + wait,
        })
        .clone()
    }
}

async fn open(
    context: Arc<Context>,
    last_failure: Option<String>,
) -> Result<Arc<Session>, Finding> {
    let outcome = context
        .closing
        .run_until_cancelled(Session::open(&context))
        .await
        .ok_or_else(shutting_down)?;
    match &outcome {
        Ok(_) => tracing::info!("mcp.{}: connected", context.name),
        Err(Finding { problem, fix }) if last_failure.as_ref() != Some(problem) => {
            tracing::warn!("mcp.{}: {problem}; {fix}", context.name);
        }
        Err(_) => {}
    }
    outcome.map(Arc::new)
}

fn shutting_down() -> Finding {
    Finding::new("the gateway is shutting down", "start it again")
}
