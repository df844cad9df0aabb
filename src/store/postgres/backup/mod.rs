//! The tables as the records of a backup, and back. Any backend reads what any other has written.

mod export;
mod import;

use std::{fs::File, io::Seek};

use serde_json::value::RawValue;
use tokio::{sync::mpsc, task::spawn_blocking};

use self::{export::EXPORTS, import::Import};
use super::connection::Transaction;
use crate::store::{
    backup::{BackupWriter, FORMAT, read_backup},
    error::{Result, StoreError, unless_damaged},
    keys, sled,
};

/// Between the database and the thread that has the file.
const WAITING_RECORDS: usize = 64;

/// The sequences, by the key of their counter in a backup.
const COUNTERS: [(&str, &str); 6] = [
    (keys::RUN_COUNTER, "run_ids"),
    (keys::INPUT_COUNTER, "input_numbers"),
    (keys::NOTICE_COUNTER, "notice_numbers"),
    (keys::LINE_COUNTER, "line_ids"),
    (keys::SCHEDULE_COUNTER, "schedule_ids"),
    (keys::REMARK_COUNTER, "remark_numbers"),
];

type Record = (String, Box<RawValue>);

/// Writes what the transaction sees, and returns the number of records.
pub async fn write(tx: &Transaction, file: File) -> Result<u64> {
    let (sender, mut records) = mpsc::channel::<Record>(WAITING_RECORDS);
    let writing = spawn_blocking(move || {
        let mut backup = BackupWriter::begin(file)?;
        while let Some((key, value)) = records.blocking_recv() {
            backup.add(key, value)?;
        }
        Ok::<_, StoreError>(backup)
    });
    // A send fails only once the writer has, whose error comes below.
    for export in EXPORTS {
        tx.script(&format!("DECLARE export CURSOR FOR {}", (export.query)()))
            .await?;
        while let rows = tx.fetch("export", export.rows_at_once).await?
            && !rows.is_empty()
        {
            for records in rows
                .iter()
                .filter_map(|row| unless_damaged((export.records)(row)))
            {
                for record in records? {
                    sender.send(record).await.ok();
                }
            }
        }
        tx.script("CLOSE export").await?;
    }
    for (key, sequence) in COUNTERS {
        sender
            .send(export::record(key.into(), &tx.last_of(sequence).await?))
            .await
            .ok();
    }
    drop(sender);
    writing.await.map_err(std::io::Error::from)??.finish()
}

/// Refuses a file that is no whole backup. Gives one of the present format, and how many records the first had.
pub async fn check(mut file: File) -> Result<(File, u64)> {
    let checking = spawn_blocking(move || {
        let contents = read_backup(&file, |_, _| Ok(()))?;
        file.rewind()?;
        if contents.format < FORMAT {
            file = sled::migrate_backup(file)?;
        }
        Ok((file, contents.records))
    });
    checking.await.map_err(std::io::Error::from)?
}

/// `file` is from [`check`].
pub async fn restore(tx: &Transaction, file: File) -> Result<()> {
    let (sender, mut records) = mpsc::channel::<Record>(WAITING_RECORDS);
    let reading = spawn_blocking(move || {
        read_backup(&file, |key, value| {
            let sent = sender.blocking_send((key.into(), value.to_owned()));
            sent.map_err(|_| StoreError::Io("the restore has ended".into()))
        })
    });
    let mut import = Import::begin(tx).await?;
    while let Some((key, value)) = records.recv().await {
        import.add(&key, &value).await?;
    }
    reading.await.map_err(std::io::Error::from)??;
    import.finish().await
}
