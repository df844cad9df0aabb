//! `teamgate backup` and `teamgate restore`.

use std::{fs::File, io::Write, path::Path};

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde_json::json;
use tempfile::NamedTempFile;

use super::{
    client::{self, Client},
    output::Output,
};
use crate::{
    config::ConfigFile,
    gateway::{self, Found},
    store::RestoreMark,
};

const PARTIAL_PREFIX: &str = ".teamgate-backup-";

pub async fn backup(client: &Client, path: &Path, output: Output) -> Result<()> {
    if path == "-" {
        return download(client, &mut std::io::stdout()).await.map(drop);
    }
    let write = async {
        ensure!(!path.exists() || path.is_file(), "it is not a plain file");
        let mut file = partial_file(path)?;
        let bytes = download(client, &mut file).await?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(bytes)
    };
    let name = path.display().to_string();
    let bytes = write
        .await
        .with_context(|| format!("cannot write {name}"))?;
    let done = format!(
        "Wrote {name} ({}). It holds conversations and teams' keys.",
        indicatif::HumanBytes(bytes)
    );
    output.confirm(&json!({"file": name, "bytes": bytes}), &done)
}

/// It has mode 0600, and takes the name only once it is whole. Those that killed backups have
/// left in the folder are removed: nobody has their locks.
fn partial_file(path: &Path) -> Result<NamedTempFile> {
    let folder = std::path::absolute(path)?.with_file_name("");
    for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(PARTIAL_PREFIX)
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            // It may be another user's, and then stays.
            drop(std::fs::remove_file(entry.path()));
        }
    }
    let file = NamedTempFile::with_prefix_in(PARTIAL_PREFIX, folder)?;
    file.as_file().lock()?;
    Ok(file)
}

async fn download(client: &Client, to: &mut impl Write) -> Result<u64> {
    let mut response = client::send(client.request(Method::GET, &["backup"])).await?;
    let mut bytes = 0;
    while let Some(chunk) = response.chunk().await? {
        to.write_all(&chunk)?;
        bytes += chunk.len() as u64;
    }
    to.flush()?;
    Ok(bytes)
}

pub async fn restore(config: &ConfigFile, path: &Path, output: Output) -> Result<()> {
    let folder = config.store_name();
    let restore = async {
        // Opening the store takes a moment, and a kill in it must not pass for a new store either.
        let is_on_disk = config.database.is_none();
        let _mark = is_on_disk
            .then(|| RestoreMark::leave(&config.data_dir))
            .transpose()?;
        let file = File::open(path)?;
        match gateway::find(config).await? {
            Found::Store(store) => Ok(store.restore(file).await?),
            Found::Held(note, _) => {
                bail!(
                    "this store holds data and is in use (process {}); restore into a new data_dir, or an empty database",
                    note.process
                )
            }
        }
    };
    let records = restore
        .await
        .with_context(|| format!("cannot restore {} into {folder}", path.display()))?;
    let done = format!(
        "Restored {records} records into {folder}. Runs under way go on when teamgate serves."
    );
    output.confirm(&json!({"data_dir": folder, "records": records}), &done)
}

#[cfg(test)]
#[test]
fn only_what_a_killed_backup_has_left_is_removed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("backup.jsonl");
    let under_way = partial_file(&path).unwrap();
    let (file, left) = partial_file(&path).unwrap().keep().unwrap();
    file.unlock().unwrap();
    std::fs::write(&path, "an earlier backup").unwrap();
    partial_file(&path).unwrap();
    assert_eq!(
        [under_way.path(), &path, &left].map(Path::exists),
        [true, true, false]
    );
}
