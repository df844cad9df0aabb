//! The browsers that are signed in to the console, each by a digest of its cookie.

use chrono::{DateTime, Utc};

use super::{Result, Store, table::unless_damaged};

const PREFIX: &str = "sign-in/";

impl Store {
    /// Also forgets those that have run out.
    pub async fn sign_in(&self, digest: String, until: DateTime<Utc>) -> Result<()> {
        self.write(move |tx| {
            for entry in tx.under::<DateTime<Utc>>(PREFIX).filter_map(unless_damaged) {
                let (other, until) = entry?;
                if until < Utc::now() {
                    tx.remove(&format!("{PREFIX}{other}"));
                }
            }
            tx.put(&format!("{PREFIX}{digest}"), &until);
            Ok(())
        })
        .await
    }

    pub async fn is_signed_in(&self, digest: &str) -> Result<bool> {
        let until = self.db.get::<DateTime<Utc>>(&format!("{PREFIX}{digest}"))?;
        Ok(until.is_some_and(|until| until > Utc::now()))
    }

    pub async fn sign_out(&self, digest: String) -> Result<()> {
        self.write(move |tx| {
            tx.remove(&format!("{PREFIX}{digest}"));
            Ok(())
        })
        .await
    }
}
