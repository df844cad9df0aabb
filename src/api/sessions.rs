//! `/api/chat/sessions`, as CountBot has it.

use axum::{Json, extract::State};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Error, Result, Routes,
    extract::{Body, Path, Query},
    model_block::{ModelChange, ModelInEffect},
    persona::Persona,
};
use crate::{identity::SessionId, store::Session};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_sessions, create_session))
        .routes(routes!(get_session, rename_session, delete_session))
        .routes(routes!(list_messages, clear_messages))
        .routes(routes!(delete_message))
        .routes(routes!(
            get_session_config,
            set_session_config,
            reset_session_config
        ))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Session)]
struct SessionView {
    #[schema(value_type = String)]
    id: SessionId,
    name: String,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
    summary: Option<String>,
    summary_updated_at: Option<DateTime<Utc>>,
}

impl From<Session> for SessionView {
    fn from(
        Session {
            id,
            name,
            created_at,
            updated_at,
            summary,
            summary_updated_at,
            ..
        }: Session,
    ) -> Self {
        Self {
            id,
            name,
            created_at,
            updated_at,
            summary: summary.as_deref().map(Into::into),
            summary_updated_at,
        }
    }
}

#[derive(Default, Serialize, ToSchema)]
struct Message {
    id: u64,
    #[schema(value_type = String)]
    session_id: SessionId,
    /// `user` or `assistant`.
    role: &'static str,
    content: String,
    /// Always null.
    reasoning_content: Option<String>,
    /// Always empty.
    attachment_items: Vec<Value>,
    /// Always empty.
    tool_calls: Vec<Value>,
    created_at: DateTime<Utc>,
}

#[derive(Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
struct SessionName {
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Page {
    /// All by default.
    limit: Option<usize>,
    offset: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
struct SessionConfigChange {
    model: Option<ModelChange>,
    /// Another name for `model`.
    model_config: Option<ModelChange>,
    #[schema(value_type = Option<Persona>)]
    persona: Option<Map<String, Value>>,
    /// Another name for `persona`.
    #[schema(value_type = Option<Persona>)]
    persona_config: Option<Map<String, Value>>,
}

#[derive(Serialize, ToSchema)]
struct SessionConfig {
    #[schema(value_type = String)]
    session_id: SessionId,
    use_custom_config: bool,
    model_config: ModelInEffect,
    persona_config: Persona,
    global_defaults: SessionDefaults,
}

#[derive(Serialize, ToSchema)]
struct SessionDefaults {
    model: ModelInEffect,
    persona: Persona,
}

#[derive(Serialize, ToSchema)]
struct Success {
    success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    session_id: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
}

fn success(session_id: Option<SessionId>, message: Option<&'static str>) -> Json<Success> {
    Json(Success {
        success: true,
        session_id,
        message,
    })
}

fn missing(id: &SessionId) -> Error {
    Error::not_found(format!("Session '{id}' not found"))
}

pub async fn find(app: &App, id: &SessionId) -> Result<Session> {
    app.services
        .sessions
        .get(id)
        .await?
        .ok_or_else(|| missing(id))
}

async fn update(
    app: &App,
    id: &SessionId,
    change: impl FnOnce(&mut Session) + Send + 'static,
) -> Result<Session> {
    app.services
        .sessions
        .update(id, change)
        .await?
        .ok_or_else(|| missing(id))
}

/// The sessions, the latest updated first.
#[utoipa::path(get, path = "/api/chat/sessions", params(Page), responses((status = OK, body = [SessionView])))]
async fn list_sessions(
    State(app): State<App>,
    Query(page): Query<Page>,
) -> Result<Json<Vec<SessionView>>> {
    let sessions = app
        .services
        .sessions
        .all(page.offset.unwrap_or(0), page.limit.unwrap_or(usize::MAX))
        .await?;
    Ok(Json(sessions.into_iter().map(Into::into).collect()))
}

/// Starts a session.
#[utoipa::path(post, path = "/api/chat/sessions", params(SessionName), responses((status = OK, body = SessionView)))]
async fn create_session(
    State(app): State<App>,
    Query(new): Query<SessionName>,
) -> Result<Json<SessionView>> {
    Ok(Json(app.services.sessions.create(new.name).await?.into()))
}

/// One session.
#[utoipa::path(get, path = "/api/chat/sessions/{id}", params(("id" = String, Path)), responses((status = OK, body = SessionView)))]
async fn get_session(
    State(app): State<App>,
    Path(id): Path<SessionId>,
) -> Result<Json<SessionView>> {
    Ok(Json(find(&app, &id).await?.into()))
}

/// Renames a session.
#[utoipa::path(put, path = "/api/chat/sessions/{id}", params(("id" = String, Path)), request_body = SessionName,
    responses((status = OK, body = SessionView)))]
async fn rename_session(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Body(new): Body<SessionName>,
) -> Result<Json<SessionView>> {
    Ok(Json(
        update(&app, &id, |session| session.name = new.name)
            .await?
            .into(),
    ))
}

/// Deletes a session with its messages.
#[utoipa::path(delete, path = "/api/chat/sessions/{id}", params(("id" = String, Path)), responses((status = OK, body = Success)))]
async fn delete_session(
    State(app): State<App>,
    Path(id): Path<SessionId>,
) -> Result<Json<Success>> {
    app.services
        .sessions
        .delete(&id)
        .await?
        .then(|| success(None, None))
        .ok_or_else(|| missing(&id))
}

/// A session's messages, the oldest first. `limit` and `offset` count from the newest.
#[utoipa::path(get, path = "/api/chat/sessions/{id}/messages", params(("id" = String, Path), Page),
    responses((status = OK, body = [Message])))]
async fn list_messages(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Query(page): Query<Page>,
) -> Result<Json<Vec<Message>>> {
    find(&app, &id).await?;
    let stored = app
        .services
        .sessions
        .messages(
            &id,
            page.offset.unwrap_or(0),
            page.limit.unwrap_or(usize::MAX),
        )
        .await?;
    let messages = stored.into_iter().map(|message| Message {
        id: message.id,
        session_id: id.clone(),
        role: if message.by_user { "user" } else { "assistant" },
        content: message.text.to_string(),
        created_at: message.created_at,
        ..Message::default()
    });
    Ok(Json(messages.collect()))
}

/// Deletes all of a session's messages.
#[utoipa::path(delete, path = "/api/chat/sessions/{id}/messages", params(("id" = String, Path)), responses((status = OK, body = Success)))]
async fn clear_messages(
    State(app): State<App>,
    Path(id): Path<SessionId>,
) -> Result<Json<Success>> {
    let cleared = app.services.sessions.clear(&id, None).await?;
    cleared
        .then(|| success(None, Some("Messages cleared")))
        .ok_or_else(|| missing(&id))
}

/// Deletes one message.
#[utoipa::path(delete, path = "/api/chat/sessions/{id}/messages/{message_id}", params(("id" = String, Path), ("message_id" = u64, Path)),
    responses((status = OK, body = Success)))]
async fn delete_message(
    State(app): State<App>,
    Path((id, message)): Path<(SessionId, u64)>,
) -> Result<Json<Success>> {
    find(&app, &id).await?;
    if app.services.sessions.delete_message(&id, message).await? {
        Ok(success(None, Some("Message deleted")))
    } else {
        Err(Error::not_found(format!("Message '{message}' not found")))
    }
}

/// The model settings and the persona in effect for a session.
#[utoipa::path(get, path = "/api/chat/sessions/{id}/config", params(("id" = String, Path)), responses((status = OK, body = SessionConfig)))]
async fn get_session_config(
    State(app): State<App>,
    Path(id): Path<SessionId>,
) -> Result<Json<SessionConfig>> {
    let session = find(&app, &id).await?;
    let models = &app.services.models;
    Ok(Json(SessionConfig {
        session_id: id,
        use_custom_config: session.model.is_some() || session.persona.is_some(),
        model_config: ModelInEffect::of(session.model.as_ref(), models),
        persona_config: Persona::in_effect(session.persona),
        global_defaults: SessionDefaults {
            model: ModelInEffect::of(None, models),
            persona: Persona::default(),
        },
    }))
}

/// Replaces each block that is given, and keeps the other.
#[utoipa::path(put, path = "/api/chat/sessions/{id}/config", params(("id" = String, Path)), request_body = SessionConfigChange,
    responses((status = OK, body = Success)))]
async fn set_session_config(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Body(change): Body<SessionConfigChange>,
) -> Result<Json<Success>> {
    let old = find(&app, &id).await?.model;
    let model = first_given(
        [
            ("model_config", change.model_config),
            ("model", change.model),
        ],
        |block| {
            block.check_bounds()?;
            block.replacing(old.as_ref(), &app.services.models)
        },
    )?;
    let persona = first_given(
        [
            ("persona_config", change.persona_config),
            ("persona", change.persona),
        ],
        Persona::checked,
    )?;
    let replace = |session: &mut Session| {
        session.model = model.or(session.model.take());
        session.persona = persona.or(session.persona.take());
    };
    update(&app, &id, replace).await?;
    Ok(success(Some(id), Some("Session configuration updated")))
}

/// Reads a block that has two names.
fn first_given<B, T>(
    blocks: [(&str, Option<B>); 2],
    read: impl FnOnce(B) -> Result<T>,
) -> Result<Option<T>> {
    let given = blocks
        .into_iter()
        .find_map(|(name, block)| Some((name, block?)));
    given
        .map(|(name, block)| read(block).map_err(|error| error.within([name.into()])))
        .transpose()
}

/// Drops a session's own model settings and persona.
#[utoipa::path(delete, path = "/api/chat/sessions/{id}/config", params(("id" = String, Path)), responses((status = OK, body = Success)))]
async fn reset_session_config(
    State(app): State<App>,
    Path(id): Path<SessionId>,
) -> Result<Json<Success>> {
    update(&app, &id, |session| {
        session.model = None;
        session.persona = None;
    })
    .await?;
    Ok(success(
        Some(id),
        Some("Session configuration reset to global defaults"),
    ))
}
