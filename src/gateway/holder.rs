//! One process at a time holds a store. It leaves a note in `data_dir` that tells the others where it answers.
//!
//! The holder and each of its guests keep a shared lock on the note. So a note that nobody locks was left by a
//! kill, and a holder can tell whether anyone still needs it.
//!
//! Any number of processes share a database. There only a server leaves a note, which saves commands the connecting.

use std::{
    fs::{File, TryLockError},
    io::Write,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    config::ConfigFile,
    store::{Store, StoreError},
};

const FILE: &str = "holder.json";
const LOOK_EVERY: Duration = Duration::from_millis(25);
/// For a holder without a note: a brief command, or a server that is starting or closing.
const PATIENCE: Duration = Duration::from_secs(30);

/// Where the holder of a store answers.
#[derive(Serialize, Deserialize)]
pub struct Note {
    pub address: SocketAddr,
    pub process: u32,
    /// Otherwise it is a command.
    pub serving: bool,
}

/// The store itself, or the process that holds it.
pub enum Found {
    Store(Store),
    /// A command that holds the store stays for as long as the file is kept.
    Held(Note, File),
}

/// Opens the store, or else finds who holds it.
pub async fn find(file: &ConfigFile) -> Result<Found, StoreError> {
    let data_dir = &file.data_dir;
    let deadline = tokio::time::Instant::now() + PATIENCE;
    loop {
        if let Some((note, lock)) = live_note(data_dir) {
            return Ok(Found::Held(note, lock));
        }
        if let Some(url) = &file.database {
            return Store::connect(url).await.map(Found::Store);
        }
        match Store::open(data_dir) {
            Err(StoreError::Locked(_)) if tokio::time::Instant::now() < deadline => {}
            opened => return opened.map(Found::Store),
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// As [`find`], but it makes no `data_dir`. `None` where the store would be in one that does not exist.
pub async fn find_existing(file: &ConfigFile) -> Result<Option<Found>, StoreError> {
    if file.database.is_some() || file.data_dir.exists() {
        find(file).await.map(Some)
    } else {
        Ok(None)
    }
}

fn live_note(data_dir: &Path) -> Option<(Note, File)> {
    let file = File::open(data_dir.join(FILE)).ok().filter(is_locked)?;
    file.try_lock_shared().ok()?;
    let note: Note = serde_json::from_reader(&file).ok()?;
    // The lock may be that of a guest who has outlived the holder.
    std::net::TcpStream::connect_timeout(&note.address, Duration::from_secs(1)).ok()?;
    Some((note, file))
}

/// Takes the file's lock if nobody has it.
fn is_locked(file: &File) -> bool {
    matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

/// Takes its note away when it is dropped.
pub struct Holder {
    path: PathBuf,
    file: File,
}

impl Holder {
    /// Leaves the note. An unspecified address is given as loopback.
    pub fn announce(data_dir: &Path, mut address: SocketAddr, serving: bool) -> Result<Self> {
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let path = data_dir.join(FILE);
        let write = || -> std::io::Result<File> {
            let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
            file.write_all(&serde_json::to_vec(&Note {
                address,
                process: std::process::id(),
                serving,
            })?)?;
            file.as_file().lock_shared()?;
            Ok(file.persist(&path)?)
        };
        Ok(Self {
            file: write().with_context(|| format!("cannot write {}", path.display()))?,
            path,
        })
    }

    /// Whether other commands hold the note. After `false`, none can begin to.
    pub fn has_guests(&self) -> bool {
        self.file.unlock().is_ok() && is_locked(&self.file)
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
