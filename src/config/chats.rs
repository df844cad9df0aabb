//! The `[chats."CHANNEL:CHAT"]` tables, and the rules that they come to in one chat.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use teamgate_adapters::kind_named;

use super::{
    Channel, Config, Provider,
    channels::id_rule,
    file::Id,
    providers::{ModelName, model_name},
    source::{Source, filled},
};
use crate::{command::Mentions, team::Show};

/// The most messages that `context` may name.
const MOST_CONTEXT: usize = 200;

/// One table, as it is written. What it leaves out comes from a wider one.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuleTable {
    teams: Option<Vec<String>>,
    default_team: Option<String>,
    assistant: Option<bool>,
    model: Option<String>,
    models: Option<Vec<String>>,
    approvers: Option<Vec<Approver>>,
    mentions: Option<Mentions>,
    show: Option<Show>,
    receipts: Option<bool>,
    instructions: Option<String>,
    daily_cost: Option<f64>,
    context: Option<usize>,
    tools: Option<Vec<String>>,
}

/// The rules in effect in one chat.
#[derive(Debug, Clone, PartialEq)]
pub struct ChatRules {
    /// Names or aliases, looked up when they are used. `None`: all teams that are not restricted.
    pub teams: Option<Vec<String>>,
    /// Gets what would go to the assistant.
    pub default_team: Option<String>,
    pub assistant: bool,
    /// Under a team's or a session's own model, and over `[model]`.
    pub model: Option<ModelName>,
    /// What anyone may choose with `/model`.
    pub models: Vec<ModelName>,
    /// Beside the owners.
    pub approvers: Vec<Approver>,
    pub mentions: Mentions,
    /// Over the team's own.
    pub show: Option<Show>,
    /// Whether a card shows the run's id, tokens and cost.
    pub receipts: bool,
    /// The top-level `instructions`, then the chat's.
    pub instructions: Option<String>,
    pub daily_cost: Option<f64>,
    /// How many of the chat's last messages a run is given. `None`: it depends on whether the chat is private.
    pub context: Option<usize>,
    /// The assistant's tools.
    pub tools: Vec<String>,
}

impl ChatRules {
    /// Each key with its value as `/rules` takes it. `None` for one that is not set.
    pub fn in_words(&self) -> Vec<(&'static str, Option<String>)> {
        let list = |items: Vec<String>| {
            if items.is_empty() {
                "[]".to_owned()
            } else {
                items.join(", ")
            }
        };
        let approvers = self.approvers.iter().map(|approver| match approver {
            Approver::Person(id) => id.clone(),
            Approver::Requester => "requester".into(),
        });
        let mentions = match self.mentions {
            Mentions::Start => "start",
            Mentions::Anywhere => "anywhere",
        };
        let show = self.show.map(|show| match show {
            Show::Steps => "steps".to_owned(),
            Show::Answer => "answer".to_owned(),
        });
        vec![
            ("teams", self.teams.clone().map(list)),
            ("default_team", self.default_team.clone()),
            ("assistant", Some(self.assistant.to_string())),
            ("model", self.model.as_ref().map(ModelName::to_string)),
            (
                "models",
                Some(list(self.models.iter().map(ModelName::to_string).collect())),
            ),
            ("approvers", Some(list(approvers.collect()))),
            ("mentions", Some(mentions.into())),
            ("show", show),
            ("receipts", Some(self.receipts.to_string())),
            ("instructions", self.instructions.clone()),
            ("daily_cost", self.daily_cost.map(|cap| cap.to_string())),
            ("context", self.context.map(|messages| messages.to_string())),
            ("tools", Some(list(self.tools.clone()))),
        ]
    }
}

/// Someone who may approve in a chat.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Approver {
    /// By the platform's id.
    Person(String),
    /// Everyone, for the tool calls of their own runs only.
    Requester,
}

impl<'de> Deserialize<'de> for Approver {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Value::deserialize(deserializer)?;
        if written
            .as_str()
            .is_some_and(|word| word.trim().eq_ignore_ascii_case("requester"))
        {
            return Ok(Self::Requester);
        }
        let id = Id::deserialize(written).map_err(serde::de::Error::custom)?;
        Ok(Self::Person(id.0))
    }
}

impl Config {
    /// The addresses that have rules of their own.
    pub fn ruled_chats(&self) -> impl Iterator<Item = &String> {
        self.chats.keys()
    }

    /// Each key comes from the first of these addresses whose table sets it. With none, all are the defaults.
    pub fn rules(&self, addresses: &[String]) -> ChatRules {
        let tables: Vec<&RuleTable> = addresses
            .iter()
            .filter_map(|address| self.chats.get(address))
            .collect();
        let own_instructions = filled(nearest(&tables, |table| &table.instructions));
        let instructions = [self.instructions.clone(), own_instructions]
            .into_iter()
            .flatten();
        let models = nearest(&tables, |table| &table.models).unwrap_or_default();
        ChatRules {
            teams: nearest(&tables, |table| &table.teams),
            default_team: filled(nearest(&tables, |table| &table.default_team)),
            assistant: nearest(&tables, |table| &table.assistant).unwrap_or(true),
            model: filled(nearest(&tables, |table| &table.model))
                .map(|name| ModelName::split(&name)),
            models: models.iter().map(|name| ModelName::split(name)).collect(),
            approvers: nearest(&tables, |table| &table.approvers).unwrap_or_default(),
            mentions: nearest(&tables, |table| &table.mentions).unwrap_or_default(),
            show: nearest(&tables, |table| &table.show),
            receipts: nearest(&tables, |table| &table.receipts).unwrap_or(true),
            instructions: instructions.reduce(|first, second| format!("{first}\n\n{second}")),
            daily_cost: nearest(&tables, |table| &table.daily_cost),
            context: nearest(&tables, |table| &table.context),
            tools: nearest(&tables, |table| &table.tools)
                .unwrap_or_else(|| self.assistant.tools.clone()),
        }
    }
}

fn nearest<T: Clone>(tables: &[&RuleTable], key: impl Fn(&RuleTable) -> &Option<T>) -> Option<T> {
    tables.iter().find_map(|table| key(table).clone())
}

/// Splits `CHANNEL:CHAT`. A chat's id may hold more colons.
pub fn split_address(address: &str) -> Option<(&str, &str)> {
    let (channel, chat) = address.split_once(':')?;
    let is_part = |part: &str| !part.is_empty() && part.trim() == part;
    (is_part(channel) && is_part(chat)).then_some((channel, chat))
}

/// Checks what the types alone cannot.
pub fn check(
    source: &Source,
    tables: &BTreeMap<String, RuleTable>,
    providers: &BTreeMap<String, Provider>,
    channels: &BTreeMap<String, Channel>,
) -> Result<()> {
    for (address, table) in tables {
        let refuse = |key, rule: String| source.error(&["chats", address, key], rule);
        let Some((channel, _)) = split_address(address) else {
            let rule = r#"must be named "CHANNEL:CHAT", as `/id` shows it, or "CHANNEL:*""#;
            return Err(source.error(&["chats", address], rule));
        };
        let kind = channels.get(channel).map(|channel| channel.kind);
        for approver in table.approvers.iter().flatten() {
            if let Approver::Person(id) = approver
                && let Some(kind) = kind.or_else(|| kind_named(channel))
                && (kind.read_id)(id).is_none()
            {
                return Err(refuse("approvers", id_rule(kind)));
            }
        }
        if let Some(name) = filled(table.model.clone()) {
            model_name(providers, &name).map_err(|rule| refuse("model", rule))?;
        }
        for name in table.models.iter().flatten() {
            model_name(providers, name).map_err(|rule| refuse("models", rule))?;
        }
        source.money(&["chats", address, "daily_cost"], table.daily_cost)?;
        if table
            .context
            .is_some_and(|messages| messages > MOST_CONTEXT)
        {
            return Err(refuse("context", format!("must be at most {MOST_CONTEXT}")));
        }
    }
    Ok(())
}

impl Source<'_> {
    /// A cap in money. 0 allows no call that costs anything.
    pub(super) fn money(&self, path: &[&str], cap: Option<f64>) -> Result<Option<f64>> {
        if cap.is_some_and(|cap| !(0.0..1e15).contains(&cap)) {
            return Err(self.error(path, "must be a number, not negative"));
        }
        Ok(cap)
    }
}
