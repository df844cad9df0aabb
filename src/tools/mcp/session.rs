//! One connection to a server, from the handshake to its end.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use rmcp::{
    ClientHandler, Peer, RoleClient, ServiceError,
    model::{
        CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest, Implementation,
        ProtocolVersion,
    },
    service::{
        ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService,
        serve_client_with_lifecycle,
    },
};
use serde_json::{Map, Value};
use tokio::time::timeout;

use super::{Context, ListedTool, child::Child, http, tool};
use crate::{config::McpTransport, finding::Finding, net::root_cause};

/// A short `timeout` is meant for calls: starting an interpreter may take longer.
const LEAST_TIME_TO_START: Duration = Duration::from_secs(10);
const PING_WAIT: Duration = Duration::from_secs(2);

type Service = RunningService<RoleClient, Handler>;

pub struct Session {
    service: Service,
    /// Ends when it is dropped.
    _child: Option<Child>,
    /// A call got no answer, so the server may be slow, stuck or gone.
    doubted: AtomicBool,
    given_up: AtomicBool,
}

impl Session {
    pub async fn open(context: &Arc<Context>) -> Result<Self, Finding> {
        let limit = context.settings.timeout.max(LEAST_TIME_TO_START);
        let mut child = None;
        let opening = async {
            let mut service =
                handshake(context, ClientLifecycleMode::Initialize, &mut child).await?;
            // Older servers may not survive an unknown request, so the newer opening is tried second.
            if let Err(ClientInitializeError::JsonRpcError(_)) = service {
                let newer = ClientLifecycleMode::Discover {
                    preferred_versions: vec![ProtocolVersion::LATEST],
                };
                service = handshake(context, newer, &mut child).await?.or(service);
            }
            Ok(match service {
                Ok(service) => list_tools(context, service.peer()).await.map(|()| service),
                Err(ClientInitializeError::TransportError { error, .. }) => {
                    Err(root_cause(&*error.error))
                }
                Err(error) => Err(error.to_string()),
            })
        };
        let cause = match timeout(limit, opening).await {
            Ok(Ok(Ok(service))) => {
                return Ok(Self {
                    service,
                    _child: child,
                    doubted: false.into(),
                    given_up: false.into(),
                });
            }
            Ok(Ok(Err(cause))) => format!("{:.300}", context.mask.apply(&cause)),
            Ok(Err(finding)) => return Err(finding),
            Err(_) => format!("no answer in {limit:?}"),
        };
        Err(match child {
            Some(child) => Finding::new(
                format!(
                    "the server did not start ({cause}){}",
                    child.last_words().await
                ),
                "check `command` and `args`; it gets only the variables in `env`, and may need PATH = \"${PATH}\" there",
            ),
            None => Finding::new(
                format!("the server could not be reached ({cause})"),
                "check that `url` is a running server's streamable HTTP endpoint, and the key in `headers`",
            ),
        })
    }

    pub fn is_open(&self) -> bool {
        !self.given_up.load(Relaxed) && !self.service.is_transport_closed()
    }

    /// Pings a doubted server: one slow call should not cost a healthy server its state.
    pub async fn responds(&self) -> bool {
        if self.doubted.load(Relaxed) {
            let ping = self
                .service
                .send_request(ClientRequest::PingRequest(Default::default()));
            match timeout(PING_WAIT, ping).await {
                Ok(Ok(_) | Err(ServiceError::McpError(_))) => self.doubted.store(false, Relaxed),
                _ => self.given_up.store(true, Relaxed),
            }
        }
        self.is_open()
    }

    /// Sends the call once. rmcp tells the server when the future is dropped.
    pub async fn call(
        &self,
        tool: &ListedTool,
        arguments: Map<String, Value>,
    ) -> Result<String, String> {
        let Context { mask, settings, .. } = &*self.service.service().0;
        let request = CallToolRequestParams::new(tool.own_name.clone()).with_arguments(arguments);
        let cause = match timeout(settings.timeout, self.service.peer().call_tool(request)).await {
            Ok(Ok(result)) if result.is_error == Some(true) => {
                return Err(mask.apply(&tool::text_of(result)));
            }
            Ok(Ok(result)) => return Ok(tool::text_of(result)),
            Ok(Err(ServiceError::McpError(error))) => return Err(mask.apply(&error.message)),
            Ok(Err(error)) => mask.apply(&describe(error)),
            Err(_) => format!("it timed out after {:?}", settings.timeout),
        };
        self.doubted.store(true, Relaxed);
        tracing::warn!("{} gave no result: {cause}", tool.dotted_name);
        Err(format!(
            "the call gave no result: {cause}. Its outcome is unknown: \
             check whether it took effect before you call it again."
        ))
    }

    pub async fn close(self) {
        // It fails only if rmcp's task has panicked, which leaves nothing to close.
        let _ = self.service.cancel().await;
    }
}

/// How a server has met the handshake.
type Greeting = Result<Service, ClientInitializeError>;

/// An error is a fault of the settings.
async fn handshake(
    context: &Arc<Context>,
    mode: ClientLifecycleMode,
    child: &mut Option<Child>,
) -> Result<Greeting, Finding> {
    let handler = Handler(context.clone());
    Ok(match &context.settings.transport {
        McpTransport::Stdio {
            command,
            args,
            env,
            folder,
        } => {
            let (started, pipes) = Child::start(context, command, args, env, folder)?;
            *child = Some(started);
            serve_client_with_lifecycle(handler, pipes, mode).await
        }
        McpTransport::Http { url, headers } => {
            serve_client_with_lifecycle(handler, http::transport(url, headers)?, mode).await
        }
    })
}

async fn list_tools(context: &Context, peer: &Peer<RoleClient>) -> Result<(), String> {
    let listed = peer.list_all_tools().await.map_err(describe)?;
    context
        .tools
        .send_replace(Some(tool::from_list(&context.name, listed)));
    Ok(())
}

fn describe(error: ServiceError) -> String {
    match error {
        ServiceError::TransportSend(error) => root_cause(&*error.error),
        ServiceError::TransportClosed => "the server closed the connection".into(),
        error => error.to_string(),
    }
}

struct Handler(Arc<Context>);

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let gateway = Implementation::new("teamgate", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), gateway)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, notice: NotificationContext<RoleClient>) {
        if !matches!(
            timeout(self.0.settings.timeout, list_tools(&self.0, &notice.peer)).await,
            Ok(Ok(()))
        ) {
            tracing::warn!("mcp.{}: its changed tools could not be listed", self.0.name);
        }
    }
}
