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

/// How far the store has come, by the time of its latest write.
pub struct Watermark {
    tree: sled::Tree,
    file: PathBuf,
    /// The last mark that this process put into the tree.
    latest: Option<Mark>,
    /// Marks never go back, or a clock that is set back would pass for a loss.
    reached: Option<DateTime<Utc>>,
}

struct Mark {
    made: Instant,
    /// The time, as the tree and the file hold it.
    text: String,
}

fn parse_time(mark: &[u8]) -> Option<DateTime<Utc>> {
    str::from_utf8(mark).ok()?.parse().ok()
}

impl Watermark {
    /// Refuses a store that has lost writes.
    pub fn check(db: &sled::Db, folder: PathBuf) -> Result<Self> {
        let tree = db.open_tree(NAME)?;
        let file = folder.join(NAME);
        let reached = tree.get(NAME)?.and_then(|mark| parse_time(&mark));
        let noted = match fs::read(&file) {
            Ok(mark) => parse_time(&mark),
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

    /// Comes before a flush. The file gets the previous mark, which has reached the disk by now.
    pub fn advance(&mut self) -> Result<()> {
        if let Some(latest) = &self.latest
            && latest.made.elapsed() < INTERVAL
        {
            return Ok(());
        }
        self.copy_mark_to_file();
        self.put_mark_in_tree()
    }

    /// Makes the file cover every write of this process.
    pub fn close(mut self) -> Result<()> {
        if self.latest.is_some() {
            self.put_mark_in_tree()?;
            self.tree.flush()?;
            self.copy_mark_to_file();
        }
        Ok(())
    }

    fn put_mark_in_tree(&mut self) -> Result<()> {
        let reached = Utc::now().max(self.reached.unwrap_or_default());
        let text = reached.to_rfc3339();
        self.tree.insert(NAME, text.as_str())?;
        self.reached = Some(reached);
        self.latest = Some(Mark {
            made: Instant::now(),
            text,
        });
        Ok(())
    }

    /// A file that cannot be written only says less.
    fn copy_mark_to_file(&self) {
        if let Some(mark) = &self.latest
            && let Err(error) = fs::write(&self.file, &mark.text)
        {
            tracing::debug!("{}: {error}", self.file.display());
        }
    }
}
