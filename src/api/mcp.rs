//! `/mcp`: `workflow_run` and `list_teams` for any MCP client.

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        JsonObject, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
        ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{App, Result, attended::AttendedRun, extract::MAX_BODY_BYTES, stream::KEEP_ALIVE};
use crate::{
    assistant::{WORKFLOW_RUN, workflow_spec},
    run::{ToolSpec, tool},
    team::from_json,
};

const LIST_TEAMS: &str = "list_teams";

pub struct McpServer(App);

/// It keeps no sessions, so a client goes on across a restart and an idle one costs nothing.
pub fn service(app: &App) -> StreamableHttpService<McpServer, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_sse_keep_alive(Some(KEEP_ALIVE))
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        .with_cancellation_token(app.closing.child_token())
        // A caller without the token has had its `Host` checked by the guard.
        .disable_allowed_hosts();
    let app = app.clone();
    StreamableHttpService::new(
        move || Ok(McpServer(app.clone())),
        Default::default(),
        config,
    )
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("teamgate", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let offer = |spec: ToolSpec| {
            Tool::new(
                spec.name,
                spec.description,
                spec.parameters.as_object().cloned().unwrap_or_default(),
            )
        };
        let list = tool(
            LIST_TEAMS,
            "Lists the stored teams that `workflow_run` can run.",
            &[],
            json!({}),
        );
        Ok(ListToolsResult::with_all_items(vec![
            offer(workflow_spec(&self.0.services.rules, &self.0.operator("")).await),
            offer(list).with_annotations(ToolAnnotations::new().read_only(true)),
        ]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = match &*request.name {
            LIST_TEAMS => self.list_teams().await,
            WORKFLOW_RUN => {
                let running = self.run(request.arguments.unwrap_or_default(), &context);
                let result = context.ct.run_until_cancelled(running).await;
                result.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))?
            }
            other => {
                let message =
                    format!("there is no tool `{other}`; use {WORKFLOW_RUN} or {LIST_TEAMS}");
                return Err(ErrorData::invalid_params(message, None));
            }
        };
        Ok(result
            .unwrap_or_else(|error| CallToolResult::error(vec![ContentBlock::text(error.message)]))
            .into())
    }
}

impl McpServer {
    async fn list_teams(&self) -> Result<CallToolResult> {
        let mut listed = Vec::new();
        for team in self.0.services.teams.active(usize::MAX).await? {
            let members: Value = team
                .agents
                .iter()
                .map(|member| json!({"id": member.id, "role": member.role}))
                .collect();
            listed.push(json!({
                "name": team.name,
                "aliases": team.aliases,
                "description": team.description,
                "mode": team.mode,
                "members": members,
            }));
        }
        Ok(CallToolResult::structured(json!({"teams": listed})))
    }

    async fn run(
        &self,
        mut arguments: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult> {
        // Models often spell out an argument that they mean to leave out.
        arguments.retain(|_, value| value != "");
        let mut attended = AttendedRun::start(&self.0, from_json(&arguments.into())?).await?;
        if let Some(token) = context.meta.get_progress_token() {
            let mut count = 0.0;
            let mut lines = String::new();
            // A client may give up on a call that shows no progress, so a long step's line is repeated.
            while let Some(news) = timeout(KEEP_ALIVE, attended.progress())
                .await
                .unwrap_or(Some(lines))
            {
                count += 1.0;
                lines = news;
                let message = format!("Run {}\n{lines}", attended.run().id);
                let progress = ProgressNotificationParam::new(token.clone(), count)
                    .with_message(message.trim_end());
                let _ = context.peer.notify_progress(progress).await;
            }
        }
        Ok(CallToolResult::success(vec![ContentBlock::text(
            attended.answer().await?,
        )]))
    }
}
