//! What has been spent, and whether a person may spend more today.

use chrono::{DateTime, Days, NaiveDate, NaiveTime, Utc};

use crate::{
    config::Settings,
    run::Origin,
    store::{Result, Store, StoreError, Tally},
};

/// A person has used their `daily_tokens`.
#[derive(Debug, Clone, thiserror::Error)]
#[error("the daily allowance of tokens is spent; it resets at {resets}")]
pub struct AllowanceSpent {
    pub resets: DateTime<Utc>,
}

/// The service for usage and its limits. Days are in UTC.
#[derive(Clone)]
pub struct Spending {
    settings: Settings,
    store: Store,
}

impl Spending {
    pub(super) fn new(settings: Settings, store: Store) -> Self {
        Self { settings, store }
    }

    /// What one person has used today, by team.
    pub async fn today(&self, person: &Origin) -> Result<Vec<Tally>> {
        self.store
            .usage_of(&person.person, Utc::now().date_naive())
            .await
    }

    /// What everyone has used from the day `first` on, by day.
    pub async fn since(&self, first: NaiveDate) -> Result<Vec<Tally>> {
        self.store.usage_since(first).await
    }

    /// What is left of a person's allowance today. `None` for an owner, who has no limit.
    pub async fn tokens_left(&self, person: &Origin) -> Result<Option<u64>> {
        if person.owner {
            return Ok(None);
        }
        let mut left = self.settings.now().limits.daily_tokens;
        for tally in self.today(person).await? {
            left = left.saturating_sub(tally.usage.tokens());
        }
        Ok(Some(left))
    }

    /// Refuses work that would be charged to a person with nothing left.
    pub(super) async fn check_allowance<E>(&self, person: &Origin) -> Result<(), E>
    where
        E: From<StoreError> + From<AllowanceSpent>,
    {
        if self.tokens_left(person).await? != Some(0) {
            return Ok(());
        }
        let tomorrow = Utc::now().date_naive() + Days::new(1);
        let resets = tomorrow.and_time(NaiveTime::MIN).and_utc();
        Err(AllowanceSpent { resets }.into())
    }
}
