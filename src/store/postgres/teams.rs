//! Teams, and the table that keeps their names unique. They change under one lock.

use std::{cmp::Reverse, sync::Arc};

use async_trait::async_trait;
use chrono::Utc;

use super::{
    column::{Cells, Json, args},
    connection::Transaction,
    database::PostgresStore,
    settings::{put_singleton, singleton},
};
use crate::{
    store::{
        error::{Result, unless_damaged},
        keys,
        starters::Starters,
        teams::{Reviser, StoredTeam, TeamChange, TeamError, TeamStore},
    },
    team::{Names, Team, comparable},
};

const TEAM: &str = "SELECT body FROM teams WHERE id = $1";

#[async_trait]
impl TeamStore for PostgresStore {
    async fn team(&self, id: &str) -> Result<Option<StoredTeam>> {
        self.read().await?.get(TEAM, args![id]).await
    }

    async fn team_named(&self, name: &str) -> Result<Option<StoredTeam>> {
        let sql = "SELECT body FROM teams JOIN team_names ON team = id WHERE folded = $1";
        self.read().await?.get(sql, args![comparable(name)]).await
    }

    async fn teams(&self) -> Result<Vec<StoredTeam>> {
        let mut teams: Vec<StoredTeam> = self
            .read()
            .await?
            .list("SELECT body FROM teams", args![])
            .await?;
        teams.sort_by_key(|stored| Reverse(stored.created_at));
        Ok(teams)
    }

    async fn active_teams(&self, limit: usize) -> Result<Vec<Team>> {
        let sql = "SELECT body FROM teams JOIN team_names ON team = id WHERE is_active AND NOT is_alias ORDER BY folded LIMIT $1";
        let teams: Vec<StoredTeam> = self.read().await?.list(sql, args![limit]).await?;
        Ok(teams.into_iter().map(|stored| stored.team).collect())
    }

    async fn names(&self) -> Result<Arc<Names>> {
        let db = self.read().await?;
        // The version is read first, so a change meanwhile only makes the next call read them too.
        let version: Option<String> = singleton(&db, keys::TEAMS_VERSION).await?;
        if let Some((cached_version, names)) = &*self.names.lock()
            && *cached_version == version
        {
            return Ok(names.clone());
        }
        let mut names = Names::default();
        for row in db
            .rows(
                "SELECT name, team, is_restricted FROM team_names WHERE is_active",
                args![],
            )
            .await?
        {
            names.insert(&row.text(0), &row.text(1));
            if row.get(2) {
                names.restrict(&row.text(1));
            }
        }
        let names = Arc::new(names);
        *self.names.lock() = Some((version, names.clone()));
        Ok(names)
    }

    async fn revise_teams(
        &self,
        names: Vec<String>,
        revise: Reviser,
    ) -> Result<Vec<StoredTeam>, TeamError> {
        let tx = self.write_teams().await?;
        let folded: Vec<_> = names.iter().map(|name| comparable(name)).collect();
        let sql = "SELECT body FROM teams WHERE id IN (SELECT team FROM team_names WHERE folded = ANY($1)) ORDER BY id";
        let holders = tx.list(sql, args![folded]).await?;
        let starters = unless_damaged(singleton(&tx, keys::STARTERS).await).unwrap_or(Ok(None))?;
        let revision = revise(holders, starters)?;
        if let Some(starters) = &revision.starters {
            put_singleton(&tx, keys::STARTERS, starters).await?;
        }
        if !revision.save.is_empty() || !revision.delete.is_empty() {
            replace(&tx, &revision.delete, &revision.save).await?;
        }
        tx.commit().await?;
        Ok(revision.save)
    }

    async fn starters(&self) -> Result<Option<Starters>> {
        unless_damaged(singleton(&self.read().await?, keys::STARTERS).await).unwrap_or(Ok(None))
    }

    async fn change_team(&self, id: &str, change: TeamChange) -> Result<StoredTeam, TeamError> {
        let tx = self.write_teams().await?;
        let stored = tx.get::<StoredTeam>(TEAM, args![id]).await?;
        let mut stored = stored.ok_or_else(|| TeamError::NotFound(id.into()))?;
        change(&mut stored);
        stored.updated_at = Utc::now();
        replace(&tx, &[], std::slice::from_ref(&stored)).await?;
        tx.commit().await?;
        Ok(stored)
    }

    async fn delete_team(&self, id: &str) -> Result<(), TeamError> {
        let tx = self.write_teams().await?;
        if !tx.finds(TEAM, args![id]).await? {
            return Err(TeamError::NotFound(id.into()));
        }
        replace(&tx, &[id.into()], &[]).await?;
        Ok(tx.commit().await?)
    }
}

impl PostgresStore {
    pub(super) async fn write_teams(&self) -> Result<Transaction> {
        let tx = self.write().await?;
        tx.lock("teams").await?;
        Ok(tx)
    }
}

/// The teams may take each other's old names, and those of the deleted ones.
pub async fn replace(
    tx: &Transaction,
    deleted: &[String],
    teams: &[StoredTeam],
) -> Result<(), TeamError> {
    let released: Vec<_> = teams
        .iter()
        .map(|stored| &stored.id)
        .chain(deleted)
        .collect();
    tx.execute("DELETE FROM teams WHERE id = ANY($1)", args![released])
        .await?;
    for stored in teams {
        let sql = "INSERT INTO teams VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = $2";
        tx.execute(sql, args![stored.id, Json(stored)]).await?;
        let team = &stored.team;
        for (place, name) in team.names().enumerate() {
            let sql = "
                INSERT INTO team_names AS held VALUES ($1, $2, $3, $4, $5, $6)
                ON CONFLICT (folded) DO UPDATE SET team = $3 WHERE held.team = $3";
            let arguments = args![
                comparable(name),
                name,
                stored.id,
                place > 0,
                team.is_active,
                team.restricted
            ];
            if tx.execute(sql, arguments).await? == 0 {
                return Err(TeamError::NameTaken(name.into()));
            }
        }
    }
    Ok(put_singleton(tx, keys::TEAMS_VERSION, &uuid::Uuid::new_v4().to_string()).await?)
}
