//! `/api/schedules`: work and reminders that come due by the clock.

mod body;

use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use chrono::Utc;
use utoipa_axum::routes;

use self::body::{NewSchedule, SchedulePatch, ScheduleView, timing};
use super::{
    App, Error, Result, Routes,
    destination::Topic,
    extract::{Body, Path, RequestKey},
    run_view::RunView,
};
use crate::{
    run::{Address, ScheduleId},
    service::{ScheduleChange, ScheduleDraft, ScheduleError, StartError, TimingError},
    store::{Job, Schedule},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_schedules, create_schedule))
        .routes(routes!(get_schedule, change_schedule, delete_schedule))
        .routes(routes!(run_schedule))
}

/// The schedules of all chats, the oldest first.
#[utoipa::path(get, path = "/api/schedules", responses((status = OK, body = [ScheduleView])))]
async fn list_schedules(State(app): State<App>) -> Result<Json<Vec<ScheduleView>>> {
    let schedules = app.services.schedules.list(&app.operator("")).await?;
    Ok(Json(schedules.into_iter().map(Into::into).collect()))
}

/// Adds a schedule to a chat.
#[utoipa::path(post, path = "/api/schedules", request_body = NewSchedule,
    responses((status = CREATED, body = ScheduleView)))]
async fn create_schedule(
    State(app): State<App>,
    Body(new): Body<NewSchedule>,
) -> Result<(StatusCode, Json<ScheduleView>)> {
    let no_timing = ScheduleError::from(TimingError::NotOneOfBoth);
    let by = app.operator(&new.goal);
    let topic = new.topic.as_ref();
    let draft = ScheduleDraft {
        timing: timing(new.cron, new.at)?.ok_or(no_timing)?,
        timezone: new.timezone,
        job: Job::named(new.team_name, new.remind == Some(true))?,
        goal: new.goal,
        address: app
            .services
            .chats
            .admitted_address(&new.deliver_to, topic.and_then(Topic::id))
            .await?,
        is_topic_a_number: topic.is_some_and(Topic::is_number),
        asked_at: Utc::now(),
    };
    let schedule = app.services.schedules.create(&by, draft, None).await?;
    Ok((StatusCode::CREATED, Json(schedule.into())))
}

/// One schedule.
#[utoipa::path(get, path = "/api/schedules/{id}", responses((status = OK, body = ScheduleView)))]
async fn get_schedule(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Json<ScheduleView>> {
    let schedule = app
        .services
        .schedules
        .get(&app.operator(""), parse_id(id)?)
        .await?;
    Ok(Json(schedule.into()))
}

/// Changes, pauses or resumes a schedule.
#[utoipa::path(patch, path = "/api/schedules/{id}", request_body = SchedulePatch,
    responses((status = OK, body = ScheduleView)))]
async fn change_schedule(
    State(app): State<App>,
    Path(id): Path<String>,
    Body(patch): Body<SchedulePatch>,
) -> Result<Json<ScheduleView>> {
    let schedules = &app.services.schedules;
    let by = app.operator("");
    let old = schedules.get(&by, parse_id(id)?).await?;
    let change = ScheduleChange {
        job: Some(patch.job(&old.job)?).filter(|job| *job != old.job),
        address: new_address(&app, &old, &patch).await?,
        is_topic_a_number: patch.topic.flatten().as_ref().map(Topic::is_number),
        timing: timing(patch.cron, patch.at)?,
        timezone: patch.timezone,
        goal: patch.goal,
        paused: patch.paused,
    };
    Ok(Json(
        schedules.update(&by, old.id, change, None).await?.into(),
    ))
}

/// Deletes a schedule. A run that it has started goes on.
#[utoipa::path(delete, path = "/api/schedules/{id}", responses((status = NO_CONTENT)))]
async fn delete_schedule(State(app): State<App>, Path(id): Path<String>) -> Result<StatusCode> {
    app.services
        .schedules
        .delete(&app.operator(""), parse_id(id)?, None)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Does a schedule's work at once, and leaves its times as they are.
#[utoipa::path(post, path = "/api/schedules/{id}/run",
    responses((status = ACCEPTED, body = RunView), (status = NO_CONTENT, description = "A reminder is posted")),
    params(("Idempotency-Key" = Option<String>, Header, description = "A repeated key gets the first one's run")))]
async fn run_schedule(
    State(app): State<App>,
    Path(id): Path<String>,
    RequestKey(key): RequestKey,
) -> Result<Response> {
    let by = app.operator("");
    let starting = app
        .services
        .schedules
        .run_now(&by, parse_id(id)?, key, &*app.chat);
    let Some(watch) = starting.await? else {
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    let view = RunView::of(&watch.run(), &app.services.runs);
    Ok((StatusCode::ACCEPTED, Json(view)).into_response())
}

fn parse_id(id: String) -> Result<ScheduleId, ScheduleError> {
    id.parse().map_err(|_| ScheduleError::NotFound(id))
}

/// `None` if the patch leaves the schedule where it posts.
async fn new_address(app: &App, old: &Schedule, patch: &SchedulePatch) -> Result<Option<Address>> {
    let old_chat = old.address.chat();
    let chat = patch.deliver_to.as_ref().unwrap_or(&old_chat);
    let topic = match &patch.topic {
        Some(given) => given.as_ref().and_then(Topic::id),
        None => old
            .address
            .place
            .topic
            .clone()
            .filter(|_| *chat == old_chat),
    };
    if *chat == old_chat && topic == old.address.place.topic {
        return Ok(None);
    }
    Ok(Some(
        app.services.chats.admitted_address(chat, topic).await?,
    ))
}

impl From<ScheduleError> for Error {
    fn from(error: ScheduleError) -> Self {
        let field = match error {
            ScheduleError::Timing(TimingError::Past { .. }) => "at",
            ScheduleError::Timing(TimingError::NoSuchZone(_)) => "timezone",
            ScheduleError::Timing(_) => "cron",
            ScheduleError::EmptyGoal | ScheduleError::GoalTooLong => "goal",
            ScheduleError::ReminderWithTeam => "remind",
            // A 404 would say that the schedule is missing.
            ScheduleError::Start(StartError::NoSuchTeam { .. }) => "team_name",
            ScheduleError::NotFound(_) => return Self::not_found(error),
            ScheduleError::ChatIsFull | ScheduleError::StillRunning(_) => {
                return Self::new(StatusCode::CONFLICT, error);
            }
            ScheduleError::SetterNotAdmitted
            | ScheduleError::RepeatingWork
            | ScheduleError::TooOften
            | ScheduleError::NotYours => return Self::new(StatusCode::FORBIDDEN, error),
            ScheduleError::Address(error) => return error.into(),
            ScheduleError::Start(error) => return error.into(),
            ScheduleError::Store(error) => return error.into(),
        };
        Self::bad_value(&["body", field], error)
    }
}
