//! What a run starts with. Afterwards a forward may add to its goal, and a retry may change its model settings.

use std::{collections::BTreeMap, fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::{Value, json};

use super::{Attachment, Earlier, EarlierRun, address::Address, terms::Terms, trigger::Trigger};
use crate::{
    config::{ChatRules, Config, Language},
    identity::{ChatId, PersonId, SessionId},
    team::{Member, MemberModel, ModelChoice, RunLimits, Team},
};

pub const MAX_GOAL_BYTES: usize = 2 << 20;

/// Counts up, and reads `r42`: short enough to type, and unlike a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u64);

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl FromStr for RunId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text
            .strip_prefix(['r', 'R'])
            .and_then(|digits| digits.parse().ok());
        number.map(Self).ok_or("a run's id looks like r42")
    }
}

impl Serialize for RunId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for RunId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(D::Error::custom)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub kind: Kind,
    #[serde(serialize_with = "without_member_defaults")]
    pub team: Team,
    pub goal: Arc<str>,
    /// As they came. [`Run::attachments`](super::Run::attachments) has what has been read of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The chat's messages before the request, the oldest first, each with its time and its author.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub talk: Vec<String>,
    /// The runs that it goes on from, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub continues: Vec<EarlierRun>,
    /// What a follow-up remembers of the work that it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Earlier>,
    /// The workspace that it starts with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Arc<str>>,
    /// The team's layer, or else the session's.
    pub model: Option<ModelChoice>,
    /// `None` for a run that 0.1 started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_source: Option<ModelSource>,
    pub limits: RunLimits,
    pub origin: Origin,
    /// The session that remembers the goal and the answer.
    pub session: Option<SessionId>,
    /// The assistant's turn that started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<RunId>,
    #[serde(default, skip_serializing_if = "Terms::is_empty")]
    pub terms: Terms,
    /// An eval has started it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_trial: bool,
}

/// Every turn of a session stores its team, so the members' fields that have their default are left out.
fn without_member_defaults<S: Serializer>(team: &Team, serializer: S) -> Result<S::Ok, S::Error> {
    let defaults = json!(Member::default());
    let mut team = json!(team);
    let members = team["agents"].as_array_mut().into_iter().flatten();
    for fields in members.filter_map(Value::as_object_mut) {
        fields.retain(|name, value| name == "id" || *value != defaults[name]);
    }
    team.serialize(serializer)
}

impl Spec {
    /// The run's layer of model settings, and each member's.
    pub fn models(&self) -> RunModels {
        let members = self.team.agents.iter().map(|member| member.model.clone());
        RunModels {
            run: self.model.clone(),
            members: members.collect(),
        }
    }

    /// Replaces what [`Self::models`] gives.
    pub fn set_models(&mut self, models: RunModels) {
        self.model = models.run;
        for (member, model) in self.team.agents.iter_mut().zip(models.members) {
            member.model = model;
        }
    }
}

/// The ids of the stored team and the session whose model settings a run uses.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelSource {
    pub team: Option<String>,
    pub session: Option<SessionId>,
}

/// All the model settings that a run has of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunModels {
    pub run: Option<ModelChoice>,
    /// In the order of the team's members.
    pub members: Vec<Option<MemberModel>>,
}

/// The last two are teams of one, with no card and no place in the list of runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Team,
    Assistant,
    /// One member answers a question about its result.
    FollowUp,
}

/// Who asked, and where the results go.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub person: PersonId,
    pub name: String,
    pub owner: bool,
    pub language: Language,
    /// `None` for a run that no chat shows.
    pub address: Option<Address>,
    /// `None` for what a person has asked for in the chat, and for a run that no chat shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
}

impl Origin {
    /// Whoever holds the API token.
    pub fn operator(language: Language) -> Self {
        Self {
            person: PersonId::operator(),
            name: "api".into(),
            owner: true,
            language,
            address: None,
            trigger: None,
        }
    }

    /// The same caller, with the run shown in a chat where nobody has asked for it.
    pub fn posting_to(self, address: Address) -> Self {
        Self {
            address: Some(address),
            trigger: Some(Trigger::Program),
            ..self
        }
    }

    /// The rules of the chat that shows the run. With no chat, the defaults.
    pub fn rules(&self, config: &Config) -> ChatRules {
        match &self.address {
            Some(address) => address.rules(config),
            None => config.rules(&[]),
        }
    }

    /// The name of whoever has asked in a chat. `None` for a program, a schedule, or a name that is only an id.
    pub fn speaker(&self) -> Option<&str> {
        let address = self.address.as_ref().filter(|_| self.trigger.is_none())?;
        Some(self.name.as_str()).filter(|name| *name != address.place.chat)
    }

    /// Whether it asks from a chat of one person with the bot.
    pub fn is_in_private(&self) -> bool {
        self.address.as_ref().is_some_and(|it| it.place.private)
    }

    pub fn room(&self) -> Option<&ChatId> {
        self.address.as_ref().map(|address| &address.room)
    }
}
