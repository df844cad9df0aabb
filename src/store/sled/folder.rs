//! The store's place on disk. sled reuses freed space and seldom gives it back, so a store that is mostly
//! garbage is copied into a new folder.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::store::error::{Result, StoreError};

const STORE: &str = "store";
const COPY: &str = "store.new";
const REPLACED: &str = "store.old";
const RESTORE_MARK: &str = "store.restoring";
const CACHE_BYTES: u64 = 8 << 20;
/// sled's own threads let go of its lock a moment after it is dropped.
const LOCK_WAIT: Duration = Duration::from_secs(2);
const ROOM_BYTES: usize = 4 << 20;

/// The `data_dir`, held against other processes.
pub struct Folder {
    data_dir: PathBuf,
    /// sled's own lock does not cover the moment in which the folder is replaced.
    _lock: File,
}

/// A file which says that a restore has begun. It can be left before sled is open, and only a kill
/// leaves it behind. While it is there, a store without data refuses to start.
pub struct RestoreMark {
    /// `None` if the file was there before, so that it stays until a restore has finished.
    created: Option<PathBuf>,
}

impl RestoreMark {
    /// Creates the file, and `data_dir` if need be. Dropping the mark takes the file away again.
    pub fn leave(data_dir: &Path) -> Result<Self> {
        let path = data_dir.join(RESTORE_MARK);
        create_private(data_dir).map_err(|error| io_error(data_dir, error))?;
        match File::create_new(&path) {
            Ok(_) => Ok(Self {
                created: Some(path),
            }),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(Self { created: None }),
            Err(error) => Err(io_error(&path, error)),
        }
    }
}

impl Drop for RestoreMark {
    fn drop(&mut self) {
        if let Some(path) = &self.created
            && let Err(error) = remove_if_there(path)
        {
            tracing::warn!("{error}");
        }
    }
}

fn remove_if_there(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(io_error(path, error)),
        _ => Ok(()),
    }
}

impl Folder {
    /// Takes the lock that keeps other processes out.
    pub fn hold(data_dir: &Path) -> Result<Self> {
        let lock =
            create_private(data_dir).and_then(|()| File::create(data_dir.join("store.lock")));
        let lock = lock.map_err(|error| io_error(data_dir, error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self {
                data_dir: data_dir.into(),
                _lock: lock,
            }),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked(data_dir.into())),
            Err(TryLockError::Error(error)) => Err(io_error(data_dir, error)),
        }
    }

    /// sled's own folder.
    pub fn path(&self) -> PathBuf {
        self.data_dir.join(STORE)
    }

    pub fn leave_restore_mark(&self) -> Result<RestoreMark> {
        RestoreMark::leave(&self.data_dir)
    }

    pub fn has_restore_mark(&self) -> Result<bool> {
        let path = self.data_dir.join(RESTORE_MARK);
        path.try_exists().map_err(|error| io_error(&path, error))
    }

    pub fn remove_restore_mark(&self) -> Result<()> {
        remove_if_there(&self.data_dir.join(RESTORE_MARK))
    }

    /// First undoes or completes a rewrite that was cut short.
    pub fn open(&self) -> Result<sled::Db> {
        let store = self.path();
        let copy = self.data_dir.join(COPY);
        let replaced = self.data_dir.join(REPLACED);
        if replaced.exists() && !store.exists() {
            fs::rename(&replaced, &store).map_err(|error| io_error(&replaced, error))?;
        }
        let db = self.open_sled(&store)?;
        for leftover in [copy, replaced].iter().filter(|path| path.exists()) {
            fs::remove_dir_all(leftover).map_err(|error| io_error(leftover, error))?;
        }
        Ok(db)
    }

    /// Closes `db` and puts a copy in its place. After a failure or a kill at any point, one of the two is whole.
    pub fn rewrite(&self, db: sled::Db) -> Result<()> {
        let store = self.path();
        let copy = self.data_dir.join(COPY);
        let replaced = self.data_dir.join(REPLACED);
        let new = self.open_sled(&copy)?;
        let copied = db.iter().try_for_each(|entry| {
            let (key, value) = entry?;
            new.insert(key, value).map(drop)
        });
        if let Err(error) = copied.and_then(|()| new.flush()) {
            // Dropping it would flush, which may never return after a failed write.
            std::mem::forget(new);
            // Its file stays open, so removing it would free nothing.
            File::create(copy.join("db"))?;
            return Err(io_error(&copy, error));
        }
        drop(db);
        drop(new);
        sync_all_in(&copy)?;
        fs::rename(&store, replaced)?;
        Ok(fs::rename(copy, store)?)
    }

    /// Whether the store's file could grow now.
    pub fn has_room(&self) -> bool {
        let probe = || {
            let mut file = tempfile::tempfile_in(&self.data_dir)?;
            file.seek(SeekFrom::Start(fs::metadata(self.path().join("db"))?.len()))?;
            file.write_all(&vec![1; ROOM_BYTES])?;
            file.sync_all()
        };
        probe().is_ok()
    }

    fn open_sled(&self, path: &Path) -> Result<sled::Db> {
        create_private(path).map_err(|error| io_error(path, error))?;
        let began = Instant::now();
        loop {
            match sled::Config::new()
                .path(path)
                .cache_capacity(CACHE_BYTES)
                .open()
            {
                Err(error) if error.to_string().contains("could not acquire lock") => {}
                opened => return opened.map_err(|error| io_error(path, error)),
            }
            if began.elapsed() > LOCK_WAIT {
                return Err(StoreError::Locked(self.data_dir.clone()));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn io_error(path: &Path, error: impl std::fmt::Display) -> StoreError {
    StoreError::Io(format!("{}: {error}", path.display()))
}

/// The store holds teams' keys and people's conversations.
fn create_private(path: &Path) -> io::Result<()> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}

fn sync_all_in(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            sync_all_in(&path)?;
        } else {
            File::options().write(true).open(path)?.sync_all()?;
        }
    }
    Ok(())
}
