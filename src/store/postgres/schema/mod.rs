//! Creates the tables, and brings those of an older version up to date.

use super::{column::args, connection::Connection};
use crate::store::error::{Result, StoreError};

/// The script at place N leads from version N to the next. A released one never changes.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

/// It is one transaction under a lock, so nodes that start at once are safe, and so is a kill.
pub async fn migrate(connection: Connection) -> Result<()> {
    let tx = connection.begin(None).await?;
    tx.lock("schema").await?;
    tx.script("CREATE TABLE IF NOT EXISTS schema_versions (version bigint PRIMARY KEY)")
        .await?;
    let found = tx
        .number(
            "SELECT coalesce(max(version), 0) FROM schema_versions",
            args![],
        )
        .await?;
    let supported = MIGRATIONS.len() as u64;
    if found > supported {
        return Err(StoreError::NewerTables { found, supported });
    }
    for (script, version) in MIGRATIONS.into_iter().zip(1u64..).skip(found as usize) {
        tx.script(script).await?;
        tx.execute("INSERT INTO schema_versions VALUES ($1)", args![version])
            .await?;
        tracing::info!("the database's tables are at version {version}");
    }
    tx.commit().await
}
