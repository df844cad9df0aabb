//! `/v1`: each team as a model, for any OpenAI client.

mod chore;
mod question;
mod request;

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use request::CompletionRequest;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Error, Result, Routes,
    attended::AttendedRun,
    extract::{Body, Path},
    stream::{self, Events, Frame},
};
use crate::{
    run::Run,
    service::{Material, Work, Workflow},
    store::StoredTeam,
    team::PathPart,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_models))
        .routes(routes!(get_model))
        .routes(routes!(complete))
}

#[derive(Serialize, ToSchema)]
struct Model {
    id: String,
    object: &'static str,
    created: i64,
    owned_by: &'static str,
}

#[derive(Serialize, ToSchema)]
struct ModelList {
    object: &'static str,
    data: Vec<Model>,
}

#[derive(Serialize, ToSchema)]
struct Completion {
    /// `chatcmpl-` and the run's id.
    id: String,
    object: &'static str,
    created: i64,
    model: String,
    choices: Vec<Choice>,
    usage: TokenUsage,
}

#[derive(Serialize, ToSchema)]
struct Choice {
    index: u32,
    message: AnswerMessage,
    finish_reason: &'static str,
}

#[derive(Serialize, ToSchema)]
struct AnswerMessage {
    role: &'static str,
    content: String,
}

/// Of all the run's model calls.
#[derive(Serialize, ToSchema)]
struct TokenUsage {
    prompt_tokens: u64,
    completion_tokens: u64,
    total_tokens: u64,
}

#[derive(Serialize, ToSchema)]
pub struct OpenAiErrorReply {
    error: OpenAiError,
}

#[derive(Serialize, ToSchema)]
struct OpenAiError {
    message: String,
    r#type: &'static str,
    param: Option<String>,
    code: &'static str,
}

impl Model {
    fn of(name: &str, stored: &StoredTeam) -> Self {
        Self {
            id: name.into(),
            object: "model",
            created: stored.created_at.timestamp(),
            owned_by: "teamgate",
        }
    }
}

/// The active teams, under each of their names.
#[utoipa::path(get, path = "/v1/models", responses((status = OK, body = ModelList)))]
async fn list_models(State(app): State<App>) -> Result<Json<ModelList>> {
    let teams = app.services.teams.all().await?;
    let active = teams.iter().filter(|stored| stored.team.is_active);
    let data = active
        .flat_map(|stored| stored.team.names().map(|name| Model::of(name, stored)))
        .collect();
    Ok(Json(ModelList {
        object: "list",
        data,
    }))
}

/// One active team.
#[utoipa::path(get, path = "/v1/models/{model}", responses((status = OK, body = Model)))]
async fn get_model(State(app): State<App>, Path(name): Path<String>) -> Result<Json<Model>> {
    match app
        .services
        .teams
        .named(&name)
        .await?
        .filter(|stored| stored.team.is_active)
    {
        Some(stored) => Ok(Json(Model::of(&name, &stored))),
        None => Err(
            Error::not_found(format!("there is no active team named '{name}'"))
                .coded("model_not_found"),
        ),
    }
}

/// Runs the team that `model` names. A client that hangs up stops the run.
#[utoipa::path(post, path = "/v1/chat/completions", request_body = CompletionRequest,
    responses((status = OK, content((Completion = "application/json"), ("text/event-stream")))))]
async fn complete(
    State(app): State<App>,
    Body(request): Body<CompletionRequest>,
) -> Result<Response> {
    let asks_in_stream = app.services.config().http.ask_in_stream;
    let mut attended = attend(&app, &request, asks_in_stream).await?;
    if request.stream == Some(true) {
        return Ok(stream::respond(|events| {
            stream_completion(attended, request, asks_in_stream, events)
        }));
    }
    let message = AnswerMessage {
        role: "assistant",
        content: attended.answer().await?,
    };
    let run = attended.run();
    let completion = Completion {
        id: format!("chatcmpl-{}", run.id),
        object: "chat.completion",
        created: run.created_at.timestamp(),
        model: request.model,
        choices: vec![Choice {
            index: 0,
            message,
            finish_reason: finish_reason(&run),
        }],
        usage: usage(&run),
    };
    Ok(Json(completion).into_response())
}

/// The run that replies to this request: one whose question it answers, one call for a client's chore, or the team.
async fn attend(
    app: &App,
    request: &CompletionRequest,
    asks_in_stream: bool,
) -> Result<AttendedRun> {
    let material = request.files()?;
    let goal = request.goal()?;
    if asks_in_stream && let Some(watch) = question::answer(app, request).await? {
        return Ok(AttendedRun::of(app, watch));
    }
    let team_name = request.model.clone();
    if let Some(prompt) = request.last_text().and_then(|text| chore::prompt_in(&text)) {
        let origin = app.operator(&prompt);
        let chore = Work::Chore { team_name, prompt };
        return AttendedRun::start_work(app, chore, origin, Material::default()).await;
    }
    let origin = app.operator(&goal);
    let workflow = Workflow {
        goal,
        team_name: Some(team_name),
        ..Workflow::default()
    };
    AttendedRun::start_work(app, Work::Workflow(workflow), origin, material).await
}

/// Until a run is done, a retry, a tool call or a person can withdraw any text, and a chunk cannot be taken back.
/// So what streams meanwhile is the steps' progress, in the field that clients show as thinking.
async fn stream_completion(
    mut attended: AttendedRun,
    request: CompletionRequest,
    asks_in_stream: bool,
    events: Events,
) {
    let id = format!("chatcmpl-{}", attended.run().id);
    let created = attended.run().created_at.timestamp();
    let chunk = |choices: Value, usage: Option<TokenUsage>| {
        let object = "chat.completion.chunk";
        let model = &request.model;
        let chunk = json!({"id": id, "object": object, "created": created, "model": model, "choices": choices, "usage": usage});
        events.send_frame(Frame::unnamed(chunk))
    };
    let delta = |delta: Value, finish: Option<&str>| {
        chunk(
            json!([{"index": 0, "delta": delta, "finish_reason": finish}]),
            None,
        )
    };
    delta(json!({"role": "assistant", "content": ""}), None).await;
    while let Some(lines) = attended.progress().await {
        delta(json!({"reasoning_content": lines}), None).await;
    }
    let outcome = attended.answer().await;
    let asked = question::message(&attended.run()).filter(|_| asks_in_stream);
    match asked.map_or(outcome, Ok) {
        Ok(answer) => {
            let run = attended.run();
            delta(json!({"content": answer}), None).await;
            delta(json!({}), Some(finish_reason(&run))).await;
            if request.wants_usage() {
                chunk(json!([]), Some(usage(&run))).await;
            }
        }
        Err(error) => {
            events
                .send_frame(Frame::unnamed(OpenAiErrorReply::from(error)))
                .await
        }
    }
    events.send_frame(Frame::DONE).await;
}

fn finish_reason(run: &Run) -> &'static str {
    if run.answer.iter().any(|&source| run.reply(source).shortened) {
        "length"
    } else {
        "stop"
    }
}

fn usage(run: &Run) -> TokenUsage {
    let usage = run.spent.usage;
    TokenUsage {
        prompt_tokens: usage.input_tokens,
        completion_tokens: usage.output_tokens,
        total_tokens: usage.tokens(),
    }
}

/// Gives every error under `/v1` OpenAI's shape, whichever layer it comes from.
pub async fn reshape_errors(request: Request, next: Next) -> Response {
    let is_ours = request.uri().path().starts_with("/v1/");
    let mut response = next.run(request).await;
    let Some(error) = response
        .extensions_mut()
        .remove::<Error>()
        .filter(|_| is_ours)
    else {
        return response;
    };
    let (mut parts, _) = response.into_parts();
    parts.headers.remove(header::CONTENT_LENGTH);
    if parts.status == StatusCode::UNPROCESSABLE_ENTITY {
        parts.status = StatusCode::BAD_REQUEST;
    } else if parts.status != StatusCode::TOO_MANY_REQUESTS {
        // OpenAI's clients repeat a request after a 409 or a 5xx, and each time a whole run would be paid for.
        parts
            .headers
            .insert("x-should-retry", HeaderValue::from_static("false"));
    }
    (parts, Json(OpenAiErrorReply::from(error))).into_response()
}

impl From<Error> for OpenAiErrorReply {
    fn from(error: Error) -> Self {
        let param = match error.loc.get(1) {
            Some(PathPart::Field(name)) if name == "team_name" => Some("model".into()),
            Some(PathPart::Field(name)) if name == "goal" || name == "attachments" => {
                Some("messages".into())
            }
            Some(PathPart::Field(name)) => Some(name.clone()),
            _ => None,
        };
        let r#type = if error.status.is_server_error() {
            "server_error"
        } else {
            "invalid_request_error"
        };
        Self {
            error: OpenAiError {
                message: error.message,
                r#type,
                param,
                code: error.code,
            },
        }
    }
}
