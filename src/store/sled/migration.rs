//! Brings a store of an older format up to the present one.

use super::{keys, table::Reader};
use crate::store::{backup::FORMAT, error::Result};

/// It is one write, so a kill leaves the old format or the new one.
pub fn migrate(db: &Reader) -> Result<()> {
    let Some(found) = db.get::<u32>(keys::FORMAT)? else {
        return Ok(());
    };
    if found >= FORMAT {
        return Ok(());
    }
    // Format 2 reads every value of format 1. It adds events that version 0.1 would take for
    // damage, so its number makes that version refuse the store.
    let mut tx = db.begin();
    tx.put(keys::FORMAT, &FORMAT);
    tx.commit()?;
    db.flush()?;
    tracing::info!("the store is migrated from format {found} to format {FORMAT}");
    Ok(())
}
