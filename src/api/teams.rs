//! `/api/agent-teams`, as CountBot has it.

use axum::{Json, extract::State, http::StatusCode};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{RefOr, Schema},
};
use utoipa_axum::routes;

use super::{
    App, Error, Result, Routes,
    extract::{Body, Path},
    model_block::{ModelChange, ModelDefaults, ModelInEffect},
};
use crate::{
    finding::Finding,
    store::{StoredTeam, TeamError},
    team::{ModelChoice, PathPart, Team},
};

const LONGEST_DESCRIPTION: usize = 1000;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_teams, create_team))
        .routes(routes!(import_teams))
        .routes(routes!(get_team, update_team, delete_team))
        .routes(routes!(get_team_config, set_team_config, reset_team_config))
}

#[derive(Serialize, ToSchema)]
struct SavedTeam {
    id: String,
    #[serde(flatten)]
    team: Team,
    use_custom_model: bool,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
    /// Only in the reply to a save: the tools and providers that it names, and that do not exist.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl From<StoredTeam> for SavedTeam {
    fn from(
        StoredTeam {
            id,
            team,
            model,
            created_at,
            updated_at,
        }: StoredTeam,
    ) -> Self {
        Self {
            id,
            team,
            use_custom_model: model.is_some(),
            warnings: Vec::new(),
            created_at,
            updated_at,
        }
    }
}

/// Any of a team's fields.
#[derive(Deserialize)]
struct TeamChange(Value);

impl ToSchema for TeamChange {}

impl PartialSchema for TeamChange {
    fn schema() -> RefOr<Schema> {
        let mut schema = Team::schema();
        if let RefOr::T(Schema::Object(team)) = &mut schema {
            team.required.clear();
        }
        schema
    }
}

#[derive(Deserialize, ToSchema)]
struct Import {
    #[schema(value_type = Vec<Team>)]
    teams: Vec<Value>,
    /// A stored team of the same name is replaced, and keeps its id and its model settings. An unchanged starter team
    /// is replaced either way.
    #[serde(default)]
    replace: bool,
}

#[derive(Serialize, ToSchema)]
struct TeamConfig {
    team_id: String,
    use_custom_model: bool,
    model_settings: ModelInEffect,
    global_defaults: ModelDefaults,
}

#[derive(Serialize, ToSchema)]
struct TeamConfigured {
    success: bool,
    team_id: String,
    message: &'static str,
}

async fn find(app: &App, id: String) -> Result<StoredTeam> {
    Ok(app
        .services
        .teams
        .get(&id)
        .await?
        .ok_or(TeamError::NotFound(id))?)
}

async fn with_warnings(app: &App, stored: StoredTeam) -> SavedTeam {
    let findings = app.services.operations.unknown_in_team(&stored.team).await;
    let warnings = findings
        .iter()
        .map(|Finding { problem, fix }| format!("{problem}; {fix}"));
    SavedTeam {
        warnings: warnings.collect(),
        ..stored.into()
    }
}

fn read(body: &Value) -> Result<Team> {
    let team = Team::from_json(body.clone()).and_then(|team| team.validate().map(|()| team));
    team.map_err(|invalid| Error::from(invalid).quoting(body))
}

/// Every team, inactive ones too, the newest first.
#[utoipa::path(get, path = "/api/agent-teams", responses((status = OK, body = [SavedTeam])))]
async fn list_teams(State(app): State<App>) -> Result<Json<Vec<SavedTeam>>> {
    Ok(Json(
        app.services
            .teams
            .all()
            .await?
            .into_iter()
            .map(Into::into)
            .collect(),
    ))
}

/// Saves a new team.
#[utoipa::path(post, path = "/api/agent-teams", request_body = Team, responses((status = CREATED, body = SavedTeam)))]
async fn create_team(
    State(app): State<App>,
    Body(body): Body<Value>,
) -> Result<(StatusCode, Json<SavedTeam>)> {
    let team = read(&body)?;
    if team
        .description
        .as_ref()
        .is_some_and(|text| text.chars().count() > LONGEST_DESCRIPTION)
    {
        let message = format!("the description is longer than {LONGEST_DESCRIPTION} characters");
        return Err(Error::bad_value(&["body", "description"], message).coded("string_too_long"));
    }
    let stored = app.services.teams.create(team).await?;
    Ok((StatusCode::CREATED, Json(with_warnings(&app, stored).await)))
}

/// Saves all of these teams, or none.
#[utoipa::path(post, path = "/api/agent-teams/import", request_body = Import,
    responses((status = CREATED, body = [SavedTeam])))]
async fn import_teams(
    State(app): State<App>,
    Body(import): Body<Import>,
) -> Result<(StatusCode, Json<Vec<SavedTeam>>)> {
    let teams = import.teams.iter().enumerate().map(|(index, team)| {
        read(team).map_err(|error| error.within(["teams".into(), PathPart::Index(index)]))
    });
    let saved = app
        .services
        .teams
        .import(teams.collect::<Result<_>>()?, import.replace)
        .await?;
    let mut replies = Vec::new();
    for stored in saved {
        replies.push(with_warnings(&app, stored).await);
    }
    Ok((StatusCode::CREATED, Json(replies)))
}

/// One team.
#[utoipa::path(get, path = "/api/agent-teams/{id}", responses((status = OK, body = SavedTeam)))]
async fn get_team(State(app): State<App>, Path(id): Path<String>) -> Result<Json<SavedTeam>> {
    Ok(Json(find(&app, id).await?.into()))
}

/// Changes a team. A field that is absent or null is kept, and `agents` is replaced whole.
#[utoipa::path(put, path = "/api/agent-teams/{id}", request_body = TeamChange,
    responses((status = OK, body = SavedTeam)))]
async fn update_team(
    State(app): State<App>,
    Path(id): Path<String>,
    Body(TeamChange(body)): Body<TeamChange>,
) -> Result<Json<SavedTeam>> {
    let updated = app.services.teams.update(&id, body.clone()).await;
    let stored = updated.map_err(|error| Error::from(error).quoting(&body))?;
    Ok(Json(with_warnings(&app, stored).await))
}

/// Deletes a team. Its runs go on.
#[utoipa::path(delete, path = "/api/agent-teams/{id}", responses((status = NO_CONTENT)))]
async fn delete_team(State(app): State<App>, Path(id): Path<String>) -> Result<StatusCode> {
    app.services.teams.delete(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The model settings in effect for a team.
#[utoipa::path(get, path = "/api/agent-teams/{id}/config", responses((status = OK, body = TeamConfig)))]
async fn get_team_config(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Json<TeamConfig>> {
    let stored = find(&app, id).await?;
    let models = &app.services.models;
    Ok(Json(TeamConfig {
        team_id: stored.id,
        use_custom_model: stored.model.is_some(),
        model_settings: ModelInEffect::of(stored.model.as_ref(), models),
        global_defaults: ModelDefaults::of(models),
    }))
}

/// Replaces a team's own model settings.
#[utoipa::path(put, path = "/api/agent-teams/{id}/config", request_body = ModelChange,
    responses((status = OK, body = TeamConfigured)))]
async fn set_team_config(
    State(app): State<App>,
    Path(id): Path<String>,
    Body(change): Body<ModelChange>,
) -> Result<Json<TeamConfigured>> {
    let stored = find(&app, id).await?;
    let model = change.replacing(stored.model.as_ref(), &app.services.models)?;
    configure(
        &app,
        stored.id,
        Some(model),
        "Team model configuration updated",
    )
    .await
}

/// Drops a team's own model settings.
#[utoipa::path(delete, path = "/api/agent-teams/{id}/config", responses((status = OK, body = TeamConfigured)))]
async fn reset_team_config(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Json<TeamConfigured>> {
    configure(
        &app,
        id,
        None,
        "Team model configuration reset to global defaults",
    )
    .await
}

async fn configure(
    app: &App,
    team_id: String,
    model: Option<ModelChoice>,
    message: &'static str,
) -> Result<Json<TeamConfigured>> {
    app.services.teams.set_model(&team_id, model).await?;
    Ok(Json(TeamConfigured {
        success: true,
        team_id,
        message,
    }))
}
