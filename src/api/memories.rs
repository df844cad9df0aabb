//! `/api/memories`: the facts that runs are given.

use axum::{Json, extract::State, http::StatusCode};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Error, Result, Routes,
    extract::{Body, Path, Query},
};
use crate::{
    service::{AddressError, MemoryError, Scope, Tell},
    store::Memory,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_memories, add_memory))
        .routes(routes!(delete_memory))
}

#[derive(Deserialize, ToSchema)]
struct NewFact {
    text: String,
    /// `CHANNEL:CHAT`. Without it, the fact is for all chats and the API.
    chat: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Only the facts of this chat.
    chat: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Memory)]
struct Fact {
    id: String,
    /// Null for a fact that holds everywhere.
    chat: Option<String>,
    /// As `/memory` lists it.
    number: u64,
    text: String,
    by: String,
    created_at: DateTime<Utc>,
}

impl From<Memory> for Fact {
    fn from(memory: Memory) -> Self {
        Self {
            id: memory.id,
            chat: memory.chat.map(|chat| chat.to_string()),
            number: memory.number,
            text: memory.text,
            by: memory.by.to_string(),
            created_at: memory.created_at,
        }
    }
}

/// The facts of all chats, and those that hold everywhere.
#[utoipa::path(get, path = "/api/memories", params(Filter), responses((status = OK, body = [Fact])))]
async fn list_memories(
    State(app): State<App>,
    Query(filter): Query<Filter>,
) -> Result<Json<Vec<Fact>>> {
    let all = app.services.memories.all().await?;
    let facts = all.into_iter().map(Fact::from);
    let wanted = facts.filter(|fact| filter.chat.is_none() || fact.chat == filter.chat);
    Ok(Json(wanted.collect()))
}

/// Keeps a fact. A chat is told of one that is for it.
#[utoipa::path(post, path = "/api/memories", request_body = NewFact, responses((status = CREATED, body = Fact)))]
async fn add_memory(
    State(app): State<App>,
    Body(new): Body<NewFact>,
) -> Result<(StatusCode, Json<Fact>)> {
    let mut by = app.operator(&new.text);
    if let Some(chat) = &new.chat {
        by = match app.services.chats.admitted_address(chat, None).await {
            Ok(address) => by.posting_to(address),
            Err(AddressError::Store(error)) => return Err(error.into()),
            Err(refusal) => return Err(Error::bad_value(&["body", "chat"], refusal)),
        };
    }
    let keeping = app
        .services
        .memories
        .remember(&by, Scope::Chat, &new.text, Tell::Notice(None));
    Ok((StatusCode::CREATED, Json(keeping.await?.into())))
}

/// Forgets a fact.
#[utoipa::path(delete, path = "/api/memories/{id}", responses((status = NO_CONTENT)))]
async fn delete_memory(State(app): State<App>, Path(id): Path<String>) -> Result<StatusCode> {
    app.services.memories.delete(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl From<MemoryError> for Error {
    fn from(error: MemoryError) -> Self {
        match error {
            MemoryError::Empty | MemoryError::TooLong => Self::bad_value(&["body", "text"], error),
            MemoryError::Full => Self::new(StatusCode::CONFLICT, error),
            MemoryError::NotFound => Self::not_found(error),
            MemoryError::NeedsApprover | MemoryError::NeedsOwner => {
                Self::new(StatusCode::FORBIDDEN, error)
            }
            MemoryError::Store(error) => error.into(),
        }
    }
}
