//! The backup file, in JSON Lines: a header, one line for each record, and a line that counts them.

use std::{
    fs::File,
    io::{BufRead, BufReader, BufWriter, ErrorKind, Write},
};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::error::{Result, StoreError};

/// The format of stores and backups. It is raised only together with a migration.
pub const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum BackupLine {
    TeamgateBackup { format: u32 },
    Record { key: String, value: Box<RawValue> },
    End { records: u64 },
}

/// Refuses data that only a newer version can read.
pub fn check_format(found: u32) -> Result<()> {
    if found > FORMAT {
        return Err(StoreError::Newer {
            found,
            supported: FORMAT,
        });
    }
    Ok(())
}

pub struct BackupWriter {
    file: BufWriter<File>,
    records: u64,
}

impl BackupWriter {
    pub fn begin(file: File) -> Result<Self> {
        let mut writer = Self {
            file: BufWriter::new(file),
            records: 0,
        };
        writer.write(&BackupLine::TeamgateBackup { format: FORMAT })?;
        Ok(writer)
    }

    pub fn add(&mut self, key: String, value: Box<RawValue>) -> Result<()> {
        self.records += 1;
        self.write(&BackupLine::Record { key, value })
    }

    /// Returns the number of records. Without this call the file is no whole backup.
    pub fn finish(mut self) -> Result<u64> {
        let records = self.records;
        self.write(&BackupLine::End { records })?;
        self.file.flush()?;
        Ok(records)
    }

    fn write(&mut self, line: &BackupLine) -> Result<()> {
        serde_json::to_writer(&mut self.file, line).map_err(std::io::Error::from)?;
        Ok(self.file.write_all(b"\n")?)
    }
}

/// What a whole backup says of itself.
pub struct BackupContents {
    pub format: u32,
    pub records: u64,
}

/// Hands each record to `take`. Only at the end is it known whether the file is whole.
pub fn read_backup(
    file: &File,
    mut take: impl FnMut(&str, &RawValue) -> Result<()>,
) -> Result<BackupContents> {
    let numbered = BufReader::new(file).lines().zip(1..);
    let mut lines = numbered.map(|(line, number)| parse_line(line, number));
    let Some(BackupLine::TeamgateBackup { format }) = lines.next().transpose()? else {
        return Err(StoreError::BadBackup(
            "this is not a teamgate backup".into(),
        ));
    };
    check_format(format)?;
    let mut count = 0;
    for line in lines {
        match line? {
            BackupLine::Record { key, value } => {
                take(&key, &value)?;
                count += 1;
            }
            BackupLine::End { records } if records == count => {
                return Ok(BackupContents { format, records });
            }
            _ => break,
        }
    }
    Err(StoreError::BadBackup(
        "the backup is incomplete: lines are missing".into(),
    ))
}

fn parse_line(line: std::io::Result<String>, number: u64) -> Result<BackupLine> {
    let foreign =
        || StoreError::BadBackup(format!("line {number} is not a line of a teamgate backup"));
    match line {
        Ok(line) => serde_json::from_str(&line).map_err(|_| foreign()),
        Err(error) if error.kind() == ErrorKind::InvalidData => Err(foreign()),
        Err(error) => Err(StoreError::BadBackup(format!(
            "line {number} cannot be read: {error}"
        ))),
    }
}
