use std::{
    borrow::Cow,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use axum::{
    Router,
    extract::Request,
    http::StatusCode,
    middleware::{Next, from_fn},
    response::{IntoResponse, Redirect},
    routing::any,
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde_json::json;
use tokio::{sync::Notify, time::Instant};

use crate::{
    config::{McpServer, McpTransport},
    secret::Secret,
    tools::{
        Toolbox,
        mcp::{FIRST_WAIT, LATER_WAIT},
        tests::{assert_has, call, offered, serve, toolbox},
    },
};

/// `count` says how often it has run, and its first run adds a tool. `wait` runs until it is cancelled.
#[derive(Clone, Default)]
struct Counter {
    only_newest: bool,
    calls: Arc<AtomicUsize>,
    waiting: Arc<Notify>,
    cancelled: Arc<Notify>,
}

impl ServerHandler for Counter {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_tool_list_changed()
                .build(),
        )
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        vec![if self.only_newest {
            ProtocolVersion::LATEST
        } else {
            ProtocolVersion::V_2025_06_18
        }]
        .into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let names = ["count", "wait", "added"]
            .into_iter()
            .take(2 + self.calls.load(SeqCst));
        Ok(ListToolsResult::with_all_items(
            names
                .map(|name| Tool::new(name, "", JsonObject::new()))
                .collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name == "wait" {
            self.waiting.notify_one();
            context.ct.cancelled().await;
            self.cancelled.notify_one();
        }
        let calls = self.calls.fetch_add(1, SeqCst) + 1;
        context.peer.notify_tool_list_changed().await.ok();
        Ok(CallToolResult::success(vec![ContentBlock::text(calls.to_string())]).into())
    }
}

/// Serves at `/mcp`, to those who have the key.
fn site(
    counter: &Counter,
    sessions: Arc<LocalSessionManager>,
    config: StreamableHttpServerConfig,
) -> Router {
    let counter = counter.clone();
    let guard = async |request: Request, next: Next| match request.headers().get("authorization") {
        Some(key) if key == "Bearer right-key" => next.run(request).await,
        key => (
            StatusCode::UNAUTHORIZED,
            axum::Json(json!({"bad key": format!("{key:?}")})),
        )
            .into_response(),
    };
    Router::new()
        .route_service(
            "/mcp",
            StreamableHttpService::new(move || Ok(counter.clone()), sessions, config),
        )
        .route("/old", any(Redirect::temporary("/mcp")))
        .layer(from_fn(guard))
}

fn client(url: &str, key: &str) -> Toolbox {
    let headers = [("Authorization".into(), Secret::new(format!("Bearer {key}")))].into();
    let transport = McpTransport::Http {
        url: Secret::new(url),
        headers,
    };
    toolbox(
        "no-skills".as_ref(),
        &[],
        &[(
            "s",
            McpServer {
                transport,
                timeout: Duration::from_secs(60),
            },
        )],
    )
}

#[tokio::test]
async fn servers_of_each_kind_answer() {
    let plain = StreamableHttpServerConfig::default;
    for (only_newest, config) in [
        (false, plain()),
        (
            false,
            plain()
                .with_legacy_session_mode(false)
                .with_json_response(true),
        ),
        (true, plain()),
    ] {
        let origin = serve(site(
            &Counter {
                only_newest,
                ..Default::default()
            },
            Arc::default(),
            config,
        ))
        .await;
        let toolbox = client(&format!("{origin}/old"), "right-key");
        assert_eq!(
            toolbox.check().await[0]
                .1
                .as_deref()
                .map_err(|finding| &finding.problem),
            Ok("2 tools")
        );
        assert_eq!(call(&toolbox, "s__count", "").await, "1");
    }
}

#[tokio::test]
async fn a_session_follows_new_tools_cancels_dropped_calls_and_is_opened_again() {
    let (counter, sessions) = (Counter::default(), Arc::<LocalSessionManager>::default());
    let toolbox = client(
        &(serve(site(&counter, sessions.clone(), Default::default())).await + "/mcp"),
        "right-key",
    );
    let steps = async {
        assert_eq!(call(&toolbox, "s__count", "").await, "1");
        while offered(&toolbox, &["s.added"]).await.is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        sessions.sessions.write().await.clear();
        assert_eq!(call(&toolbox, "s__count", "").await, "2");
        tokio::select! {
            result = call(&toolbox, "s__wait", "") => panic!("it returned {result}"),
            () = counter.waiting.notified() => counter.cancelled.notified().await,
        }
    };
    tokio::time::timeout(Duration::from_secs(20), steps)
        .await
        .unwrap();
    toolbox.shutdown().await;
    assert!(sessions.sessions.read().await.is_empty());
}

#[tokio::test]
async fn a_failure_names_its_cause_and_no_secret() {
    let other = serve(site(
        &Counter::default(),
        Arc::default(),
        Default::default(),
    ))
    .await
        + "/mcp";
    let site = site(&Counter::default(), Arc::default(), Default::default());
    let origin = serve(
        site.route("/away", any(Redirect::temporary(&other)))
            .route("/page", any("hello")),
    )
    .await;
    for (url, key, expected) in [
        (format!("{origin}/mcp?key=hunter22"), "hunter22", "HTTP 401"),
        (format!("{origin}/hunter22"), "right-key", "HTTP 404"),
        (format!("{origin}/away"), "right-key", "HTTP 307"),
        (format!("{origin}/page"), "right-key", "not an MCP message"),
        (
            format!("{origin}/mcp"),
            "hunter22\nx",
            "header `authorization`",
        ),
        ("hunter22".into(), "right-key", "not an HTTP URL"),
    ] {
        let problem = client(&url, key)
            .check()
            .await
            .remove(0)
            .1
            .unwrap_err()
            .problem;
        assert_has(&problem.to_lowercase(), &expected.to_lowercase());
        assert!(!problem.contains("hunter22"), "{problem}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_holds_up_few_model_calls() {
    let toolbox = client(
        &serve(Router::new().fallback(std::future::pending::<()>)).await,
        "right-key",
    );
    let wait = async || {
        let started = Instant::now();
        assert!(offered(&toolbox, &["s.*"]).await.is_empty());
        started.elapsed().as_secs()
    };
    assert_eq!([wait().await, wait().await], [FIRST_WAIT.as_secs(), 0]);
    assert_has(&call(&toolbox, "s__count", "").await, "unavailable");
    assert_eq!([wait().await, wait().await], [LATER_WAIT.as_secs(), 0]);
}
