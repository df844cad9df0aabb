//! Stored teams, and the index that keeps their names unique.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{FORMAT, FORMAT_KEY, Result, Store, StoreError, Tx, table::unless_damaged};
use crate::team::{Invalid, ModelChoice, Names, Team, fold};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredTeam {
    pub id: String,
    pub team: Team,
    /// Its presence is CountBot's `use_custom_model`.
    pub model: Option<ModelChoice>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

impl StoredTeam {
    pub fn new(team: Team) -> Self {
        let now = Utc::now();
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            team,
            model: None,
            created_at: now,
            updated_at: now,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TeamError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("the name '{0}' is taken by another team")]
    NameTaken(String),
    #[error("Agent team '{0}' not found")]
    NotFound(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Serialize, Deserialize)]
struct Name {
    name: String,
    team: String,
    active: bool,
}

fn team_key(id: &str) -> String {
    format!("team/{id}")
}

fn name_key(name: &str) -> String {
    format!("name/{}", fold(name))
}

impl Store {
    /// Gives a new store its format and its first teams. A store that has been used keeps what it has.
    pub async fn seed(&self, starters: fn() -> Vec<Team>) -> Result<(), TeamError> {
        if self.db.has(FORMAT_KEY)? {
            return Ok(());
        }
        self.check_whole()?;
        self.change_teams(move |tx| {
            tx.put(FORMAT_KEY, &FORMAT);
            // Lists show the newest first, and should show these in their order.
            save(
                tx,
                &starters()
                    .into_iter()
                    .rev()
                    .map(StoredTeam::new)
                    .collect::<Vec<_>>(),
            )
        })
        .await
    }

    pub async fn team(&self, id: &str) -> Result<Option<StoredTeam>> {
        self.db.get(&team_key(id))
    }

    /// By its name or an alias, active or not.
    pub async fn team_named(&self, name: &str) -> Result<Option<StoredTeam>> {
        match self.db.get::<Name>(&name_key(name))? {
            Some(name) => self.team(&name.team).await,
            None => Ok(None),
        }
    }

    /// Every team, the newest first.
    pub async fn teams(&self) -> Result<Vec<StoredTeam>> {
        let mut teams: Vec<StoredTeam> = self.scan(|db| db.readable("team/").collect()).await?;
        teams.sort_by_key(|stored| std::cmp::Reverse(stored.created_at));
        Ok(teams)
    }

    /// The first `limit` active teams, by name.
    pub async fn active_teams(&self, limit: usize) -> Result<Vec<Team>> {
        let mut teams = Vec::new();
        for name in self.db.readable::<Name>("name/") {
            let name = name?;
            if teams.len() == limit {
                break;
            } else if name.active {
                let stored = self.db.get_readable::<StoredTeam>(&team_key(&name.team))?;
                teams.extend(
                    stored
                        .map(|stored| stored.team)
                        .filter(|team| team.name == name.name),
                );
            }
        }
        Ok(teams)
    }

    /// The names and aliases of the active teams.
    pub async fn names(&self) -> Result<Arc<Names>> {
        let mut cached = self.names.lock();
        if let Some(names) = &*cached {
            return Ok(names.clone());
        }
        let mut names = Names::default();
        for name in self.db.readable::<Name>("name/") {
            let name = name?;
            if name.active {
                names.insert(&name.name, &name.team);
            }
        }
        Ok(cached.insert(Arc::new(names)).clone())
    }

    /// Validates and saves all of them or none. One whose id is stored replaces that team.
    pub async fn save_teams(&self, teams: Vec<StoredTeam>) -> Result<Vec<StoredTeam>, TeamError> {
        self.change_teams(move |tx| save(tx, &teams).map(|()| teams))
            .await
    }

    /// Saves all or none. With `replace`, a stored team of the same name keeps its id and its model settings.
    pub async fn import_teams(
        &self,
        teams: Vec<Team>,
        replace: bool,
    ) -> Result<Vec<StoredTeam>, TeamError> {
        let mut saved: Vec<StoredTeam> = Vec::new();
        for team in teams {
            let replaced = self.team_named(&team.name).await?.filter(|old| {
                replace
                    && fold(&old.team.name) == fold(&team.name)
                    && saved.iter().all(|earlier| earlier.id != old.id)
            });
            saved.push(match replaced {
                Some(old) => StoredTeam {
                    team,
                    updated_at: Utc::now(),
                    ..old
                },
                None => StoredTeam::new(team),
            });
        }
        self.save_teams(saved).await
    }

    pub async fn update_team(
        &self,
        id: &str,
        change: impl FnOnce(&mut StoredTeam) -> Result<(), Invalid> + Send + 'static,
    ) -> Result<StoredTeam, TeamError> {
        let id = id.to_owned();
        self.change_teams(move |tx| {
            let mut stored: StoredTeam = tx.get(&team_key(&id))?.ok_or(TeamError::NotFound(id))?;
            change(&mut stored)?;
            stored.updated_at = Utc::now();
            save(tx, std::slice::from_ref(&stored)).map(|()| stored)
        })
        .await
    }

    pub async fn delete_team(&self, id: &str) -> Result<(), TeamError> {
        let id = id.to_owned();
        self.change_teams(move |tx| {
            if !tx.has(&team_key(&id))? {
                return Err(TeamError::NotFound(id));
            }
            tx.remove(&team_key(&id));
            Ok(release_names(tx, &id)?)
        })
        .await
    }

    /// A task of its own, so that the names are forgotten even if the caller hangs up.
    async fn change_teams<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Tx) -> Result<T, TeamError> + Send + 'static,
    ) -> Result<T, TeamError> {
        let store = self.clone();
        let changed = tokio::spawn(async move {
            let result = store.write(change).await;
            *store.names.lock() = None;
            result
        });
        changed
            .await
            .map_err(|error| StoreError::Io(error.to_string()))?
    }
}

fn release_names(tx: &mut Tx, id: &str) -> Result<()> {
    match tx.get::<StoredTeam>(&team_key(id)) {
        Ok(old) => old
            .iter()
            .flat_map(|old| old.team.names())
            .for_each(|name| tx.remove(&name_key(name))),
        // Only the index still knows the names of a damaged team.
        Err(_) => {
            for entry in tx.under::<Name>("name/").filter_map(unless_damaged) {
                let (folded, name) = entry?;
                if name.team == id {
                    tx.remove(&format!("name/{folded}"));
                }
            }
        }
    }
    Ok(())
}

fn save(tx: &mut Tx, teams: &[StoredTeam]) -> Result<(), TeamError> {
    for stored in teams {
        stored.team.validate()?;
        release_names(tx, &stored.id)?;
    }
    let mut claimed = HashMap::new();
    for stored in teams {
        for name in stored.team.names() {
            let key = name_key(name);
            let held_outside = tx
                .get_readable::<Name>(&key)?
                .is_some_and(|held| teams.iter().all(|saved| saved.id != held.team));
            if held_outside
                || claimed
                    .insert(key.clone(), &stored.id)
                    .is_some_and(|other| *other != stored.id)
            {
                return Err(TeamError::NameTaken(name.into()));
            }
            tx.put(
                &key,
                &Name {
                    name: name.into(),
                    team: stored.id.clone(),
                    active: stored.team.is_active,
                },
            );
        }
        tx.put(&team_key(&stored.id), stored);
    }
    Ok(())
}
