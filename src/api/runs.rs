//! `/api/runs`: starting a run, reading it and giving it orders.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, OpenApi, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Error, Result, Routes,
    destination::{Topic, posting_to},
    extract::{Body, Path, Query, RequestKey},
    run_view::{ListedRun, RunView},
    sessions,
    uploads::{NewAttachment, uploads},
};
use crate::{
    engine::Watch,
    identity::SessionId,
    run::{Order, Response, RunId, Status, Summary},
    service::{Material, Request, Work, Workflow},
    team::{comparable, from_json},
};

const USUAL_PAGE: usize = 100;
const LONGEST_PAGE: usize = 10_000;

pub fn routes() -> Routes {
    // OpenAPI cannot say that a parameter may hold slashes, so this route is spelled twice.
    #[derive(OpenApi)]
    #[openapi(paths(get_run_file))]
    struct Files;

    Routes::with_openapi(Files::openapi())
        .route("/api/runs/{id}/files/{*path}", get(get_run_file))
        .routes(routes!(list_runs, start_run))
        .routes(routes!(get_run))
        .routes(routes!(stop_run))
        .routes(routes!(continue_run))
        .routes(routes!(retry_run))
        .routes(routes!(answer_run))
        .routes(routes!(steer_run))
}

#[derive(Deserialize, ToSchema)]
struct NewRun {
    #[serde(flatten)]
    workflow: Workflow,
    /// Gives the run its model settings, and remembers the goal and the answer.
    #[schema(value_type = Option<String>)]
    session_id: Option<SessionId>,
    /// `CHANNEL:CHAT`, as `/id` shows it. That chat shows the run, under its rules.
    deliver_to: Option<String>,
    topic: Option<Topic>,
    /// At most 20. If one cannot be read, no run starts.
    attachments: Option<Vec<NewAttachment>>,
    /// A run whose goal, attachments, outputs and files this one gets. With no team named, also its team.
    #[schema(value_type = Option<String>, example = "r41")]
    continues: Option<RunId>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    #[param(inline)]
    status: Option<Status>,
    /// A team's name or alias.
    team: Option<String>,
    /// 100 by default, and at most 10,000.
    limit: Option<usize>,
    /// The id of the last run of the page before.
    #[param(value_type = Option<String>, pattern = "^r[0-9]+$")]
    before: Option<RunId>,
}

#[derive(Deserialize, ToSchema)]
struct Retry {
    /// Redoes this member and what follows it. Without it, the run goes on from what failed.
    member: Option<String>,
    /// Reaches every call from that member's on.
    note: Option<String>,
}

/// One of `approve`, `option` and `text`.
#[derive(Deserialize, ToSchema)]
struct Answer {
    /// By default the oldest open one.
    question: Option<u32>,
    approve: Option<bool>,
    /// Why it is not approved.
    comment: Option<String>,
    /// An index into the question's `options`, from 0.
    option: Option<u32>,
    text: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct Steer {
    text: String,
}

pub async fn find(app: &App, id: &str) -> Result<Watch> {
    let missing = || Error::not_found(format!("Run '{id}' not found"));
    app.services
        .runs
        .watch(id.parse().map_err(|_| missing())?)
        .await?
        .ok_or_else(missing)
}

/// Teams' runs, the newest first, without their outputs.
#[utoipa::path(get, path = "/api/runs", params(Filter), responses((status = OK, body = [ListedRun])))]
async fn list_runs(
    State(app): State<App>,
    Query(filter): Query<Filter>,
) -> Result<Json<Vec<ListedRun>>> {
    // A team that was deleted or renamed is still found by the name that its runs have.
    let mut names = Vec::new();
    if let Some(name) = &filter.team {
        names.push(comparable(name));
        names.extend(
            app.services
                .teams
                .named(name)
                .await?
                .map(|stored| comparable(&stored.team.name)),
        );
    }
    let wanted = move |run: &Summary| {
        filter.status.is_none_or(|status| status == run.status)
            && (names.is_empty() || names.contains(&comparable(&run.team_name)))
    };
    let runs = app.services.runs.list(
        filter.before,
        filter.limit.unwrap_or(USUAL_PAGE).min(LONGEST_PAGE),
        wanted,
    );
    Ok(Json(runs.await?.into_iter().map(Into::into).collect()))
}

/// Starts a stored team, or inline agents.
#[utoipa::path(post, path = "/api/runs", request_body = NewRun, responses((status = ACCEPTED, body = RunView)),
    params(("Idempotency-Key" = Option<String>, Header, description = "A repeated key gets the first one's run")))]
async fn start_run(
    State(app): State<App>,
    RequestKey(key): RequestKey,
    Body(body): Body<Value>,
) -> Result<(StatusCode, Json<RunView>)> {
    // Flattening loses the place of a bad value, so the workflow is first read alone.
    let read = from_json::<Workflow>(&body).and_then(|_| from_json(&body));
    let NewRun {
        workflow,
        session_id,
        deliver_to,
        topic,
        attachments,
        continues,
    } = read.map_err(|invalid| Error::from(invalid).quoting(&body))?;
    let session = match session_id {
        Some(id) => Some(sessions::find(&app, &id).await?),
        None => None,
    };
    let caller = app.operator(&workflow.goal);
    let request = Request {
        origin: posting_to(&app, caller, deliver_to.as_deref(), topic.as_ref()).await?,
        session,
        key,
    };
    drop(body);
    let earlier = match continues {
        Some(id) => Some(find(&app, &id.to_string()).await?.run()),
        None => None,
    };
    let material = Material {
        uploads: uploads(attachments.unwrap_or_default())?,
        continues: earlier.clone(),
        ..Material::default()
    };
    let names_no_team = workflow.team_name.is_none() && workflow.agents.is_none();
    let work = match &earlier {
        Some(earlier) if names_no_team => Work::SameTeam {
            earlier,
            goal: workflow.goal,
        },
        _ => Work::Workflow(workflow),
    };
    let run = app
        .services
        .runs
        .start_with(work, request, material)
        .await?
        .run();
    Ok((
        StatusCode::ACCEPTED,
        Json(RunView::of(&run, &app.services.runs)),
    ))
}

/// One run, with its answer and every step's output.
#[utoipa::path(get, path = "/api/runs/{id}", responses((status = OK, body = RunView)))]
async fn get_run(State(app): State<App>, Path(id): Path<String>) -> Result<Json<RunView>> {
    Ok(Json(RunView::of(
        &find(&app, &id).await?.run(),
        &app.services.runs,
    )))
}

/// A file that a member has written.
#[utoipa::path(get, path = "/api/runs/{id}/files/{path}", responses((status = OK, body = String)))]
async fn get_run_file(
    State(app): State<App>,
    Path((id, path)): Path<(String, String)>,
) -> Result<impl IntoResponse> {
    let run = find(&app, &id).await?.run();
    let content = run
        .files
        .get(&path)
        .ok_or_else(|| Error::not_found(format!("File '{path}' not found")))?;
    // A model wrote it, so no browser may take it for a page.
    let headers = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, content.to_string()))
}

/// Stops a run.
#[utoipa::path(post, path = "/api/runs/{id}/stop", responses((status = OK, body = RunView)))]
async fn stop_run(
    State(app): State<App>,
    Path(id): Path<String>,
    key: RequestKey,
) -> Result<Json<RunView>> {
    order(&app, &id, key, Order::Stop).await
}

/// Lifts a pause at one of the run's own limits, and grants the same again. It lifts no cap.
#[utoipa::path(post, path = "/api/runs/{id}/continue", responses((status = OK, body = RunView)))]
async fn continue_run(
    State(app): State<App>,
    Path(id): Path<String>,
    key: RequestKey,
) -> Result<Json<RunView>> {
    order(&app, &id, key, Order::Continue).await
}

/// Goes on with a run that has ended.
#[utoipa::path(post, path = "/api/runs/{id}/retry", request_body = Retry, responses((status = OK, body = RunView)))]
async fn retry_run(
    State(app): State<App>,
    Path(id): Path<String>,
    key: RequestKey,
    Body(Retry { member, note }): Body<Retry>,
) -> Result<Json<RunView>> {
    let retry = match (member, note.filter(|note| !note.trim().is_empty())) {
        (Some(member), Some(note)) => Order::Redo { member, note },
        (None, Some(_)) => {
            let error = Error::bad_value(&["body", "member"], "a note needs the member to redo");
            return Err(error.coded("missing"));
        }
        (member, None) => Order::Retry { member },
    };
    order(&app, &id, key, retry).await
}

/// Answers a member's question, or rules on what waits for approval.
#[utoipa::path(post, path = "/api/runs/{id}/answer", request_body = Answer, responses((status = OK, body = RunView)))]
async fn answer_run(
    State(app): State<App>,
    Path(id): Path<String>,
    key: RequestKey,
    Body(answer): Body<Answer>,
) -> Result<Json<RunView>> {
    let response = match (answer.approve, answer.option, answer.text) {
        (Some(true), ..) => Response::Approve,
        (Some(false), _, text) => Response::Deny {
            comment: answer.comment.or(text).unwrap_or_default(),
        },
        (None, Some(option), _) => Response::Choose(option as usize),
        (None, None, Some(text)) if !text.trim().is_empty() => Response::Text(text),
        _ => {
            return Err(
                Error::bad_value(&["body"], "give `text`, `option` or `approve`").coded("missing"),
            );
        }
    };
    order(
        &app,
        &id,
        key,
        Order::Answer {
            question: answer.question.map(|id| id as usize),
            response,
        },
    )
    .await
}

/// Adds a note that reaches every later model call.
#[utoipa::path(post, path = "/api/runs/{id}/steer", request_body = Steer, responses((status = OK, body = RunView)))]
async fn steer_run(
    State(app): State<App>,
    Path(id): Path<String>,
    key: RequestKey,
    Body(Steer { text }): Body<Steer>,
) -> Result<Json<RunView>> {
    if text.trim().is_empty() {
        return Err(
            Error::bad_value(&["body", "text"], "the note is empty").coded("string_too_short")
        );
    }
    order(&app, &id, key, Order::Steer { note: text }).await
}

async fn order(
    app: &App,
    id: &str,
    RequestKey(key): RequestKey,
    order: Order,
) -> Result<Json<RunView>> {
    let watch = find(app, id).await?;
    let run = app
        .services
        .runs
        .order(watch.run().id, &app.operator(""), order, key)
        .await?;
    Ok(Json(RunView::of(&run, &app.services.runs)))
}
