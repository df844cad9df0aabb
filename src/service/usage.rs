//! What has been spent, added up. The engine checks the caps.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Chats;
use crate::{
    config::Settings,
    run::{Origin, Usage},
    store::{Result, Store, Tally},
};

/// The key of the calls that no chat asked for.
const NO_CHAT: &str = "none";
/// The key of the calls that version 0.1 counted, without their chat or model.
const UNKNOWN: &str = "unknown";

/// What usage is added up by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    #[default]
    Day,
    Team,
    Person,
    Chat,
    Model,
}

/// The sum of some calls.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct UsageRow {
    /// The day, team, person, chat or model that they share.
    pub key: String,
    /// A person's name or a chat's title, where it is known.
    pub name: Option<String>,
    pub calls: u64,
    pub usage: Usage,
}

/// The service for usage. Days are those of `timezone`.
#[derive(Clone)]
pub struct Spending {
    settings: Settings,
    store: Store,
    chats: Chats,
}

impl Spending {
    pub(super) fn new(settings: Settings, store: Store, chats: Chats) -> Self {
        Self {
            settings,
            store,
            chats,
        }
    }

    /// What one person has used today, by team.
    pub async fn today(&self, person: &Origin) -> Result<Vec<UsageRow>> {
        let today = self.settings.now().today();
        let tallies = self.store.usage_of(&person.person, today).await?;
        self.add_up(&tallies, Grouping::Team).await
    }

    /// What everyone has used from the day `first` on, by day.
    pub async fn since(&self, first: NaiveDate) -> Result<Vec<Tally>> {
        self.store.usage_since(first).await
    }

    /// What was used from `first` to `last`, both included, in the order of the rows' keys.
    pub async fn rows(
        &self,
        first: NaiveDate,
        last: NaiveDate,
        by: Grouping,
    ) -> Result<Vec<UsageRow>> {
        let mut tallies = self.since(first).await?;
        tallies.retain(|tally| (first..=last).contains(&tally.day));
        self.add_up(&tallies, by).await
    }

    /// What is left of a person's allowance today. `None` for an owner, who has no limit.
    pub async fn tokens_left(&self, person: &Origin) -> Result<Option<u64>> {
        if person.owner {
            return Ok(None);
        }
        let used = UsageRow::total(&self.today(person).await?).usage.tokens();
        Ok(Some(
            self.settings.now().limits.daily_tokens.saturating_sub(used),
        ))
    }

    async fn add_up(&self, tallies: &[Tally], by: Grouping) -> Result<Vec<UsageRow>> {
        let mut rows: BTreeMap<String, UsageRow> = BTreeMap::new();
        for tally in tallies {
            let key = key_of(tally, by);
            let row = rows.entry(key.clone()).or_default();
            row.name = match (by, &tally.chat) {
                (Grouping::Person, _) => Some(tally.person_name.clone()),
                (Grouping::Chat, Some(chat)) if row.key.is_empty() => {
                    self.chats.title(chat).await?
                }
                _ => row.name.take(),
            };
            row.key = key;
            row.calls += tally.calls;
            row.usage += tally.usage;
        }
        Ok(rows.into_values().collect())
    }
}

impl UsageRow {
    /// Their sum, which has no key.
    pub fn total<'a>(rows: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        for row in rows {
            total.calls += row.calls;
            total.usage += row.usage;
        }
        total
    }
}

fn key_of(tally: &Tally, by: Grouping) -> String {
    match (by, &tally.chat, &tally.model) {
        (Grouping::Day, ..) => tally.day.to_string(),
        (Grouping::Team, ..) => tally.team.clone(),
        (Grouping::Person, ..) => tally.person.to_string(),
        (Grouping::Chat | Grouping::Model, _, None) => UNKNOWN.into(),
        (Grouping::Chat, Some(chat), _) => chat.to_string(),
        (Grouping::Chat, None, _) => NO_CHAT.into(),
        (Grouping::Model, _, Some(model)) => model.clone(),
    }
}
