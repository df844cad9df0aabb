//! sled takes damage in the middle of its log for the log's end, and drops the rest without a word.
//! So a file beside it says how far it had come.

use std::{
    fs,
    io::ErrorKind,
    path::PathBuf,
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};

use crate::store::error::{Result, StoreError};

const NAME: &str = "written";
/// Longer than sled takes to sync, so that the file claims nothing that a power cut may take.
const INTERVAL: Duration = Duration::from_secs(1);

pub struct Watermark {
    tree: sled::Tree,
    file: PathBuf,
    /// The last mark that this process put into the tree.
    latest: Option<(Instant, String)>,
    /// Marks never go back, or a clock that is set back would pass for a loss.
    reached: Option<DateTime<Utc>>,
}

fn time(mark: &[u8]) -> Option<DateTime<Utc>> {
    str::from_utf8(mark).ok()?.parse().ok()
}

impl Watermark {
    /// Refuses a store that has lost writes.
    pub fn check(db: &sled::Db, folder: PathBuf) -> Result<Self> {
        let (tree, file) = (db.open_tree(NAME)?, folder.join(NAME));
        let reached = tree.get(NAME)?.and_then(|mark| time(&mark));
        let noted = match fs::read(&file) {
            Ok(mark) => time(&mark),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(StoreError::Io(format!("{}: {error}", file.display()))),
        };
        match noted {
            Some(until) if Some(until) > reached => Err(StoreError::LostWrites { until, file }),
            _ => Ok(Self {
                tree,
                file,
                latest: None,
                reached,
            }),
        }
    }

    /// Comes before a flush.
    pub fn advance(&mut self) -> Result<()> {
        if self
            .latest
            .as_ref()
            .is_some_and(|(when, _)| when.elapsed() < INTERVAL)
        {
            return Ok(());
        }
        self.note();
        self.mark()
    }

    pub fn close(mut self) -> Result<()> {
        if self.latest.is_some() {
            self.mark()?;
            self.tree.flush()?;
            self.note();
        }
        Ok(())
    }

    fn mark(&mut self) -> Result<()> {
        let reached = self
            .reached
            .insert(Utc::now().max(self.reached.unwrap_or_default()));
        let (_, mark) = self.latest.insert((Instant::now(), reached.to_rfc3339()));
        Ok(self.tree.insert(NAME, mark.as_str()).map(drop)?)
    }

    /// A file that cannot be written only says less.
    fn note(&self) {
        if let Some((_, mark)) = &self.latest {
            let _ = fs::write(&self.file, mark);
        }
    }
}
