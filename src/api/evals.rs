//! `/api/evals`: a team beside a rival, task by task.

use axum::{Json, extract::State, http::StatusCode};
use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Error, Result, Routes,
    extract::{Body, Path},
};
use crate::{
    eval::{Eval, Score, Trial},
    service::{EvalError, EvalPlan},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(set_up_eval))
        .routes(routes!(get_eval, delete_eval))
        .routes(routes!(try_task))
}

#[derive(Serialize, ToSchema)]
struct EvalReport {
    id: String,
    team_name: String,
    /// Null where the rival is one call.
    against: Option<String>,
    created_at: DateTime<Utc>,
    #[serde(flatten)]
    score: Score,
    tasks: Vec<Trial>,
}

impl From<EvalError> for Error {
    fn from(error: EvalError) -> Self {
        match error {
            EvalError::NotFound => Self::not_found(error),
            EvalError::Invalid { field, .. } => Self::bad_value(&["body", field], error),
            EvalError::PausedAtCap => Self::new(StatusCode::TOO_MANY_REQUESTS, error),
            EvalError::Start(error) => error.into(),
            EvalError::Store(error) => error.into(),
        }
    }
}

/// Sets up an eval, and calls no model. The same teams, models and tasks give the same eval, as far as it has come.
#[utoipa::path(post, path = "/api/evals", request_body = EvalPlan, responses((status = OK, body = EvalReport)))]
async fn set_up_eval(
    State(app): State<App>,
    Body(plan): Body<EvalPlan>,
) -> Result<Json<EvalReport>> {
    let eval = app.services.evals.set_up(plan, &app.operator("")).await?;
    report(&app, eval).await
}

/// The score so far, and every task with both answers.
#[utoipa::path(get, path = "/api/evals/{id}", params(("id" = String, Path)), responses((status = OK, body = EvalReport)))]
async fn get_eval(State(app): State<App>, Path(id): Path<String>) -> Result<Json<EvalReport>> {
    report(&app, app.services.evals.get(&id).await?).await
}

/// Removes an eval with its tasks and answers.
#[utoipa::path(delete, path = "/api/evals/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
async fn delete_eval(State(app): State<App>, Path(id): Path<String>) -> Result<StatusCode> {
    app.services.evals.delete(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Runs one task through both sides, and answers once it has its outcome. Only an error is tried a second time.
#[utoipa::path(
    post,
    path = "/api/evals/{id}/tasks/{number}",
    params(("id" = String, Path), ("number" = usize, Path)),
    responses((status = OK, body = Trial))
)]
async fn try_task(
    State(app): State<App>,
    Path((id, number)): Path<(String, usize)>,
) -> Result<Json<Trial>> {
    let evals = &app.services.evals;
    let eval = evals.get(&id).await?;
    let by = app.operator("");
    let trial = app
        .closing
        .run_until_cancelled(evals.try_task(&eval, number, &by))
        .await;
    Ok(Json(trial.ok_or_else(Error::closing)??))
}

async fn report(app: &App, eval: Eval) -> Result<Json<EvalReport>> {
    let tasks = app.services.evals.trials(&eval).await?;
    Ok(Json(EvalReport {
        id: eval.id,
        team_name: eval.team.name,
        against: eval.rival.map(|rival| rival.name),
        created_at: eval.created_at,
        score: Score::of(&tasks),
        tasks,
    }))
}
