//! The whole store as JSON Lines: a header, one line for each record, and a line that counts them.

use std::{
    fs::File,
    io::{BufRead, BufReader, BufWriter, Seek, Write},
};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{FORMAT, FORMAT_KEY, Result, Store, StoreError};

pub(super) const RESTORING_KEY: &str = "meta/restoring";
const RECORDS_IN_A_BATCH: usize = 1000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    TeamgateBackup { format: u32 },
    Record { key: String, value: Box<RawValue> },
    End { records: u64 },
}

impl Store {
    /// Writes wait meanwhile, so the backup shows one moment. Returns the number of records.
    pub async fn backup(&self, file: File) -> Result<u64> {
        self.write(move |tx| {
            let mut file = BufWriter::new(file);
            let mut write = |line: Line| -> std::io::Result<()> {
                serde_json::to_writer(&mut file, &line)?;
                file.write_all(b"\n")
            };
            write(Line::TeamgateBackup { format: FORMAT })?;
            let mut records = 0;
            for entry in tx.raw("") {
                let (key, value) = entry?;
                let key = String::from_utf8_lossy(&key).into_owned();
                match serde_json::from_slice(&value) {
                    Ok(value) => write(Line::Record { key, value }).map(|()| records += 1)?,
                    Err(_) => {
                        tracing::error!(
                            "the stored record {key} is damaged, and is left out of the backup"
                        )
                    }
                }
            }
            write(Line::End { records })?;
            file.flush()?;
            Ok(records)
        })
        .await
    }

    /// Fills a store that has never been used. The file is checked whole before anything is written.
    pub async fn restore(&self, mut file: File) -> Result<u64> {
        if self.db.has(FORMAT_KEY)? {
            return Err(StoreError::Backup(
                "this store holds data; restore into a new data_dir".into(),
            ));
        }
        self.scan(move |db| {
            read(&file, |_, _| Ok(()))?;
            file.rewind()?;
            // What an interrupted restore left goes first. The format comes last, and marks the store as whole.
            let mut tx = db.begin();
            tx.remove_under("")?;
            tx.put(RESTORING_KEY, &());
            let mut pending = 0;
            let records = read(&file, |key, value| {
                if key != FORMAT_KEY {
                    tx.put(key, &value);
                }
                pending = (pending + 1) % RECORDS_IN_A_BATCH;
                if pending == 0 {
                    std::mem::replace(&mut tx, db.begin()).commit()
                } else {
                    Ok(())
                }
            })?;
            tx.remove(RESTORING_KEY);
            tx.put(FORMAT_KEY, &FORMAT);
            tx.commit()?;
            db.flush().map(|()| records)
        })
        .await
    }

    /// Refuses a store that holds half a backup.
    pub fn check_whole(&self) -> Result<()> {
        match self.db.has(RESTORING_KEY)? {
            true => Err(StoreError::Backup(
                "a restore into this store was interrupted; run it again".into(),
            )),
            false => Ok(()),
        }
    }
}

fn read(file: &File, mut take: impl FnMut(&str, &RawValue) -> Result<()>) -> Result<u64> {
    let mut lines = BufReader::new(file).lines().zip(1..).map(|(line, number)| {
        let line = line
            .ok()
            .and_then(|line| serde_json::from_str::<Line>(&line).ok());
        line.ok_or_else(|| {
            StoreError::Backup(format!("line {number} is not a line of a teamgate backup"))
        })
    });
    match lines.next().transpose()? {
        Some(Line::TeamgateBackup { format }) if format > FORMAT => {
            return Err(StoreError::Newer(format));
        }
        Some(Line::TeamgateBackup { .. }) => {}
        _ => return Err(StoreError::Backup("this is not a teamgate backup".into())),
    }
    let mut count = 0;
    for line in lines {
        match line? {
            Line::Record { key, value } => take(&key, &value).map(|()| count += 1)?,
            Line::End { records } if records == count => return Ok(count),
            _ => break,
        }
    }
    Err(StoreError::Backup(
        "the backup is incomplete: lines are missing".into(),
    ))
}
