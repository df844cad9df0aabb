//! The API token of a gateway whose settings name none.

use std::{
    io::{self, ErrorKind, Write},
    path::Path,
};

use anyhow::{Context, Result};

use crate::{config::ConfigFile, secret::Secret, store::Store};

const FILE: &str = "token";

/// The configured API token, or else the one that is made once and kept in `data_dir`.
pub fn token(config: &ConfigFile) -> Result<Secret> {
    if let Some(token) = &config.token {
        return Ok(token.clone());
    }
    let read_or_make = || match std::fs::read_to_string(config.data_dir.join(FILE)) {
        Ok(kept) if !kept.trim().is_empty() => Ok(Secret::new(kept.trim())),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => keep(&config.data_dir, &uuid::Uuid::new_v4().simple().to_string()),
    };
    read_or_make().with_context(|| place_of_token(config))
}

/// As [`token`]. Nodes that share a store all take the token of the first.
pub async fn shared_token(config: &ConfigFile, store: &Store) -> Result<Secret> {
    let Some(cluster) = store.cluster().filter(|_| config.token.is_none()) else {
        return token(config);
    };
    let own = token(config)?;
    let agreed = cluster.agree_on("token", own.expose().into()).await?;
    if agreed == own.expose() {
        return Ok(own);
    }
    keep(&config.data_dir, &agreed).with_context(|| place_of_token(config))
}

fn keep(data_dir: &Path, token: &str) -> io::Result<Secret> {
    // A temporary file has mode 0600 from the start.
    let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
    writeln!(file, "{token}")?;
    file.persist(data_dir.join(FILE))?.sync_all()?;
    Ok(Secret::new(token))
}

fn place_of_token(config: &ConfigFile) -> String {
    format!("the API token in {}", config.data_dir.join(FILE).display())
}
