//! Copies the tree into a backup file, and back.

use std::{fs::File, io::Seek};

use super::{
    keys, migration,
    table::{Reader, Table},
};
use crate::store::{
    backup::{BackupWriter, read_backup},
    error::Result,
};

const RECORDS_IN_A_BATCH: usize = 1000;

/// Returns the number of records.
pub fn write(db: &Reader, file: File) -> Result<u64> {
    let mut backup = BackupWriter::begin(file)?;
    for entry in db.raw("") {
        let (key, value) = entry?;
        let key = String::from_utf8_lossy(&key).into_owned();
        match serde_json::from_slice(&value) {
            Ok(value) => backup.add(key, value)?,
            Err(_) => {
                tracing::error!("the stored record {key} is damaged, and is left out of the backup")
            }
        }
    }
    backup.finish()
}

/// The same backup in the present format. Migrations work on a tree, so it passes through a temporary one.
pub fn migrate_backup(file: File) -> Result<File> {
    let folder = tempfile::tempdir()?;
    let db = Table::new(sled::open(folder.path())?).reader();
    restore(&db, file)?;
    let mut migrated = tempfile::tempfile()?;
    write(&db, migrated.try_clone()?)?;
    migrated.rewind()?;
    Ok(migrated)
}

/// Checks the whole file before it writes anything. Returns the number of records.
pub fn restore(db: &Reader, mut file: File) -> Result<u64> {
    read_backup(&file, |_, _| Ok(()))?;
    file.rewind()?;

    // What an interrupted restore left goes first.
    let mut tx = db.begin();
    tx.remove_under("")?;
    tx.put(keys::RESTORING, &());
    let mut pending = 0;
    let contents = read_backup(&file, |key, value| {
        if key != keys::FORMAT {
            tx.put(key, &value);
        }
        pending += 1;
        if pending == RECORDS_IN_A_BATCH {
            pending = 0;
            std::mem::replace(&mut tx, db.begin()).commit()?;
        }
        Ok(())
    })?;

    // The format comes last, and marks the store as whole.
    tx.remove(keys::RESTORING);
    tx.put(keys::FORMAT, &contents.format);
    tx.commit()?;
    db.flush()?;
    migration::migrate(db)?;
    Ok(contents.records)
}
