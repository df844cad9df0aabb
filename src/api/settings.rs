//! The gateway's settings: reading them, patching the stored ones, and reading the file again.

use std::collections::BTreeMap;

use axum::{Json, extract::State, http::StatusCode};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Error, Result, Routes, extract::Body};
use crate::{config::Config, service::SettingsError};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_settings, patch_settings))
        .routes(routes!(reload_settings))
}

#[derive(Serialize, ToSchema)]
struct SettingsView {
    /// The settings in effect, in the shape of `config.toml`. Secrets are masked.
    #[schema(value_type = Object)]
    values: Value,
    /// The dotted keys that a patch may not touch.
    locked: Vec<String>,
    /// For each locked key, where it comes from.
    sources: BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
struct Reloaded {
    /// The keys that have changed in the file, and keep their value until a restart.
    needs_restart: Vec<&'static str>,
}

impl SettingsView {
    fn of(config: &Config) -> Self {
        let locks = config.locks();
        let sources: BTreeMap<_, _> = locks
            .map(|(key, lock)| (key.to_string(), format!("`{key}` {lock}")))
            .collect();
        Self {
            values: config.values(),
            locked: sources.keys().cloned().collect(),
            sources,
        }
    }
}

/// The settings in effect, and the keys that the file or the environment has locked.
#[utoipa::path(get, path = "/api/settings", responses((status = OK, body = SettingsView)))]
async fn get_settings(State(app): State<App>) -> Json<SettingsView> {
    Json(SettingsView::of(&app.services.config()))
}

/// Applies a JSON merge patch to the stored settings, whole and at once. A locked key is a 409.
#[utoipa::path(patch, path = "/api/settings", request_body = Object, responses((status = OK, body = SettingsView)))]
async fn patch_settings(
    State(app): State<App>,
    Body(patch): Body<Value>,
) -> Result<Json<SettingsView>> {
    app.services.settings.patch(patch).await?;
    Ok(Json(SettingsView::of(&app.services.config())))
}

/// Reads the gateway's file again. One with a mistake is a 422, and changes nothing.
#[utoipa::path(post, path = "/api/settings/reload", responses((status = OK, body = Reloaded)))]
async fn reload_settings(State(app): State<App>) -> Result<Json<Reloaded>> {
    let needs_restart = app.services.settings.reload().await?;
    Ok(Json(Reloaded { needs_restart }))
}

impl From<SettingsError> for Error {
    fn from(error: SettingsError) -> Self {
        match error {
            SettingsError::Locked { .. } => Self::new(StatusCode::CONFLICT, error),
            SettingsError::Invalid { key, problem } => {
                let key = key.unwrap_or_default();
                Self::bad_value(&[vec!["body"], key.parts()].concat(), problem)
            }
            SettingsError::Store(error) => error.into(),
        }
    }
}
