//! What an operator asks of the gateway as a whole: its health, the doctor's checks, its models and a backup.

use axum::{Json, body::Body, extract::State, http::header, response::IntoResponse};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tokio_util::io::ReaderStream;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{App, Error, Result, Routes, extract::Query};
use crate::{
    model::survey::Listing,
    service::doctor::Check,
    store::{Node, StoreError},
};

/// These need no token.
pub fn open_routes() -> Routes {
    Routes::new().routes(routes!(health))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(backup))
        .routes(routes!(doctor))
        .routes(routes!(models))
}

#[derive(Serialize, ToSchema)]
struct Health {
    /// `ok` or `degraded`.
    status: &'static str,
    version: &'static str,
    channels: Vec<ChannelHealth>,
    /// The processes that serve. Left out unless the store is PostgreSQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<Vec<NodeHealth>>,
    /// Why it is degraded.
    reason: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct NodeHealth {
    /// Its host and port.
    name: String,
    started_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
struct ChannelHealth {
    name: String,
    healthy: bool,
    problem: Option<String>,
}

/// Whether the store can be written, the default model's key is accepted and every channel is connected. The status is 200 either way.
#[utoipa::path(get, path = "/api/health", security(()), responses((status = OK, body = Health)))]
async fn health(State(app): State<App>) -> Json<Health> {
    let channels = app.chat.channels().await.into_iter().map(|channel| {
        let problem = channel
            .down
            .map_or("no poll or heartbeat has completed lately".into(), |down| {
                down.problem
            });
        ChannelHealth {
            name: channel.name,
            healthy: channel.healthy,
            problem: (!channel.healthy).then_some(problem),
        }
    });
    let channels: Vec<_> = channels.collect();
    let down = channels
        .iter()
        .filter_map(|channel| Some(format!("{}: {}", channel.name, channel.problem.as_ref()?)));
    let operations = &app.services.operations;
    let troubles = [operations.store_trouble(), operations.model_trouble()];
    let reasons: Vec<_> = troubles.into_iter().flatten().chain(down).collect();
    let reason = (!reasons.is_empty()).then(|| reasons.join("; "));
    let status = if reason.is_some() { "degraded" } else { "ok" };
    let shown = |node: Node| NodeHealth {
        name: node.name,
        started_at: node.started_at,
    };
    Json(Health {
        nodes: operations
            .serving_nodes()
            .map(|nodes| nodes.into_iter().map(shown).collect()),
        status,
        version: env!("CARGO_PKG_VERSION"),
        channels,
        reason,
    })
}

/// The whole store as JSON Lines. It holds the stored settings' secrets, and teams' and sessions' keys, in clear.
#[utoipa::path(get, path = "/api/backup", responses((status = OK, content_type = "application/x-ndjson")))]
async fn backup(State(app): State<App>) -> Result<impl IntoResponse> {
    let file = app.services.operations.backup().await?;
    let bytes = file.metadata().map_err(StoreError::from)?.len();
    let headers = [
        (header::CONTENT_TYPE, "application/x-ndjson".to_owned()),
        (header::CONTENT_LENGTH, bytes.to_string()),
        (header::CACHE_CONTROL, "no-store".to_owned()),
    ];
    Ok((
        headers,
        Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file))),
    ))
}

#[derive(Serialize, ToSchema)]
struct DoctorReport {
    checks: Vec<Check>,
}

/// Tries the models, bots and tools that this gateway uses. Each model in use gets a tiny call.
#[utoipa::path(post, path = "/api/doctor", responses((status = OK, body = DoctorReport)))]
async fn doctor(State(app): State<App>) -> Result<Json<DoctorReport>> {
    let (checks, bots) = tokio::join!(app.services.operations.examine(), app.chat.check_bots());
    let mut checks = checks?;
    checks.extend(Check::of_channels(bots));
    Ok(Json(DoctorReport { checks }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ModelFilter {
    /// Only this provider's. A local server is asked for its own list.
    provider: Option<String>,
}

/// The models that can be named, with their context and prices.
#[utoipa::path(get, path = "/api/models", operation_id = "provider_models", params(ModelFilter), responses((status = OK, body = Listing)))]
async fn models(
    State(app): State<App>,
    Query(filter): Query<ModelFilter>,
) -> Result<Json<Listing>> {
    let listing = app.services.models.list(filter.provider.as_deref()).await;
    Ok(Json(listing.map_err(Error::not_found)?))
}
