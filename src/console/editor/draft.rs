//! A team while it is edited.
//!
//! The form carries the whole draft, and shows only the fields of its mode and of one member. What was typed is laid
//! over the draft, so a field that is not shown, or not touched, keeps its exact value.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{
    config::Language,
    secret::Secret,
    service::ModelSettings,
    team::{Condition, Invalid, Member, MemberModel, ModelChoice, PathPart, Team, fold},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EditedTeam {
    pub team: Team,
    /// The member whose fields are shown.
    pub open: Option<usize>,
    /// Counts the times that members have changed places, after which the browser must forget what was typed.
    pub revision: u32,
}

/// What is wrong, and the field beside which to say so.
#[derive(Debug, Clone, PartialEq)]
pub struct Flaw {
    pub member: Option<usize>,
    pub field: String,
    pub message: String,
}

impl Flaw {
    pub fn new(field: &str, message: impl Into<String>) -> Self {
        Self {
            member: None,
            field: field.into(),
            message: message.into(),
        }
    }
}

impl From<Invalid> for Flaw {
    fn from(Invalid { path, message, .. }: Invalid) -> Self {
        let (member, field) = match &path[..] {
            [_, PathPart::Index(index), PathPart::Field(field)] => {
                (Some(*index), format!("member.{field}"))
            }
            [PathPart::Field(table), PathPart::Field(key)] => (None, format!("{table}.{key}")),
            [PathPart::Field(field), ..] => (None, field.clone()),
            _ => (None, "name".into()),
        };
        Self {
            member,
            field,
            message,
        }
    }
}

/// A submitted form. Each method leaves its target alone when the form had no such field.
pub struct SubmittedForm {
    pub fields: Vec<(String, String)>,
    pub language: Language,
}

impl SubmittedForm {
    /// Of a check box, the last value: a hidden field before it says that it was there.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.fields
            .iter()
            .rfind(|(field, _)| field == name)
            .map(|(_, value)| value.as_str())
    }

    /// Browsers rewrite line breaks, which is no change.
    fn text(&self, name: &str, target: &mut String) {
        let bare = |text: &str| text.replace(['\r', '\n'], "");
        let breaks = |text: &str| text.replace("\r\n", "\n");
        if let Some(typed) = self
            .get(name)
            .filter(|typed| breaks(typed) != breaks(target) && *typed != bare(target))
        {
            *target = breaks(typed);
        }
    }

    fn optional(&self, name: &str, target: &mut Option<String>) {
        let mut text = target.clone().unwrap_or_default();
        self.text(name, &mut text);
        if text != target.as_deref().unwrap_or_default() {
            *target = Some(text).filter(|text| !text.trim().is_empty());
        }
    }

    fn word(&self, name: &str, target: &mut Option<String>) {
        if let Some(typed) = self.get(name) {
            *target = Some(typed.trim().to_owned()).filter(|word| !word.is_empty());
        }
    }

    fn list(&self, name: &str, target: &mut Vec<String>) {
        if let Some(typed) = self.get(name).filter(|typed| *typed != target.join(", ")) {
            let items = typed.split([',', '，', '、']).map(str::trim);
            *target = items
                .filter(|item| !item.is_empty())
                .map(String::from)
                .collect();
        }
    }

    fn flag(&self, name: &str, target: &mut bool) {
        *target = self.get(name).map_or(*target, |typed| !typed.is_empty());
    }

    fn number<T: FromStr>(&self, name: &str, target: &mut Option<T>) -> Result<(), Flaw> {
        let Some(typed) = self.get(name).map(fold) else {
            return Ok(());
        };
        let is_finite = typed.parse().is_ok_and(f64::is_finite);
        *target = match typed.parse() {
            Ok(number) if is_finite => Some(number),
            _ if typed.is_empty() => None,
            _ if is_finite => {
                return Err(self.flaw(
                    name,
                    (
                        "Enter a whole number in range, not negative.",
                        "请输入范围内的非负整数。",
                    ),
                ));
            }
            _ => {
                return Err(self.flaw(
                    name,
                    ("Enter a number, or leave it empty.", "请输入数字，或留空。"),
                ));
            }
        };
        Ok(())
    }

    /// Members are named by their place, which holds while their ids are being typed.
    fn members(&self, name: &str, ids: &[String], target: &mut Vec<String>) {
        if self.get(name).is_some() {
            let places = self.fields.iter().filter(|(field, _)| field == name);
            let mut chosen: Vec<_> = places.filter_map(|(_, place)| at(ids, place)).collect();
            chosen.sort_by_key(|id| {
                target
                    .iter()
                    .position(|old| old == id)
                    .unwrap_or(usize::MAX)
            });
            *target = chosen;
        }
    }

    fn flaw(&self, field: &str, message: (&str, &str)) -> Flaw {
        Flaw::new(field, self.language.pick(message.0, message.1))
    }

    /// The team's own model. Its key is never in the form: the mask stands for the stored one.
    pub fn model(
        &self,
        stored: Option<&ModelChoice>,
        models: &ModelSettings,
    ) -> Result<Option<ModelChoice>, Flaw> {
        if self.get("use_custom_model").is_none_or(str::is_empty) {
            return Ok(None);
        }
        let mut new = stored.cloned().unwrap_or_default();
        self.word("model.provider", &mut new.provider);
        self.word("model.model", &mut new.model);
        self.word("model.api_base", &mut new.api_base);
        self.number("model.temperature", &mut new.temperature)?;
        self.number("model.max_tokens", &mut new.max_tokens)?;
        if new
            .temperature
            .is_some_and(|temperature| !(0.0..=2.0).contains(&temperature))
        {
            return Err(self.flaw(
                "model.temperature",
                ("It must be from 0 to 2.", "应在 0 到 2 之间。"),
            ));
        }
        let is_web = |base: &str| {
            url::Url::parse(base).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        if !new.api_base.as_deref().is_none_or(is_web) {
            return Err(self.flaw(
                "model.api_base",
                (
                    "It must start with https:// or http://.",
                    "应以 https:// 或 http:// 开头。",
                ),
            ));
        }
        let key = match self.get("model.api_key") {
            Some(typed) => typed.trim().to_owned(),
            None => new.api_key.map(|key| key.masked()).unwrap_or_default(),
        };
        new.api_key = (!key.is_empty()).then(|| Secret::new(key));
        let why = (
            "This key was given for another address. Enter a key, or clear it.",
            "此密钥属于另一个地址，请重新输入或清空。",
        );
        let replaced = models.replace(stored, new);
        replaced
            .map(Some)
            .map_err(|_| self.flaw("model.api_key", why))
    }
}

fn at(ids: &[String], place: &str) -> Option<String> {
    ids.get(place.parse::<usize>().ok()?).cloned()
}

impl EditedTeam {
    /// Takes in all that can be read. An error is about a field whose text the draft cannot hold.
    pub fn read(&mut self, typed: &SubmittedForm) -> Result<(), Flaw> {
        let team = &mut self.team;
        let ids: Vec<_> = team.agents.iter().map(|member| member.id.clone()).collect();
        team.name = typed
            .get("name")
            .map_or(team.name.clone(), |name| name.trim().into());
        typed.list("aliases", &mut team.aliases);
        typed.optional("description", &mut team.description);
        typed.flag("is_active", &mut team.is_active);
        typed.flag("restricted", &mut team.restricted);
        typed.flag("cross_review", &mut team.cross_review);
        typed.flag("enable_skills", &mut team.enable_skills);
        team.mode = typed
            .get("mode")
            .and_then(|mode| serde_json::from_value(mode.into()).ok())
            .unwrap_or(team.mode);
        team.show = typed
            .get("show")
            .map_or(team.show, |show| serde_json::from_value(show.into()).ok());
        team.lead = typed
            .get("lead")
            .map_or(team.lead.clone(), |place| at(&ids, place));
        let limits = &mut team.limits;
        let limits = [
            typed.number("limits.calls", &mut limits.calls),
            typed.number("limits.tokens", &mut limits.tokens),
            typed.number("limits.minutes", &mut limits.minutes),
            typed.number("limits.cost", &mut limits.cost),
            typed.number("limits.handoffs", &mut limits.handoffs),
            typed.number("limits.rounds", &mut limits.rounds),
            typed.number("limits.agents", &mut limits.agents),
        ];
        if let Some(index) = self.open.filter(|&index| index < ids.len()) {
            let fields = read_member(&mut team.agents[index], typed, &ids);
            let id = typed
                .get("member.id")
                .map_or(Ok(()), |id| self.rename(index, id.trim()));
            id.and(fields).map_err(|flaw| Flaw {
                member: Some(index),
                ..flaw
            })?;
        }
        limits.into_iter().collect()
    }

    /// An empty or taken id is not taken in, so that no reference is lost or merged on the way to a good one.
    fn rename(&mut self, index: usize, id: &str) -> Result<(), Flaw> {
        let bare = |(place, member): (usize, &Member)| Member {
            id: if place == index {
                id.into()
            } else {
                member.id.clone()
            },
            ..Member::default()
        };
        Team::new(
            "ids",
            Default::default(),
            self.team.agents.iter().enumerate().map(bare).collect(),
        )
        .validate()?;
        self.team
            .replace_id(&self.team.agents[index].id.clone(), Some(id));
        Ok(())
    }

    /// Does what a button in the list of members says: `add`, or `open`, `up`, `down` or `remove` with a place.
    pub fn act(&mut self, action: &str) {
        let count = self.team.agents.len();
        let (verb, place) = action.split_once(' ').unwrap_or((action, ""));
        match (
            verb,
            place.parse().ok().filter(|&index: &usize| index < count),
        ) {
            ("add", _) => {
                let mut ids = (count + 1..).map(|number| format!("member-{number}"));
                let id = ids
                    .find(|id| self.team.position(id).is_none())
                    .unwrap_or_default();
                self.team.agents.push(Member {
                    id,
                    ..Member::default()
                });
                self.open = Some(count);
            }
            ("open", index) => self.open = index.filter(|_| self.open != index),
            ("up", Some(index @ 1..)) => self.swap(index - 1, index),
            ("down", Some(index)) if index + 1 < count => self.swap(index, index + 1),
            ("remove", Some(index)) => {
                let removed = self.team.agents.remove(index);
                self.team.replace_id(&removed.id, None);
                self.open = None;
            }
            _ => return,
        }
        self.revision = self.revision.wrapping_add(1);
    }

    fn swap(&mut self, one: usize, other: usize) {
        self.team.agents.swap(one, other);
        self.open = self.open.map(|open| {
            if open == one {
                other
            } else if open == other {
                one
            } else {
                open
            }
        });
    }
}

fn read_member(member: &mut Member, typed: &SubmittedForm, ids: &[String]) -> Result<(), Flaw> {
    typed.text("member.role", &mut member.role);
    typed.text("member.task", &mut member.task);
    typed.optional("member.system_prompt", &mut member.system_prompt);
    typed.optional("member.perspective", &mut member.perspective);
    typed.list("member.tools", &mut member.tools);
    typed.list("member.tags", &mut member.tags);
    typed.list("member.subscribes", &mut member.subscribes);
    typed.flag("member.approval", &mut member.approval);
    typed.members("member.depends_on", ids, &mut member.depends_on);
    if let Some(limited) = typed.get("member.limited") {
        let mut targets = member.can_dispatch_to.take().unwrap_or_default();
        typed.members("member.can_dispatch_to", ids, &mut targets);
        member.can_dispatch_to = Some(targets).filter(|_| !limited.is_empty());
    }
    if let Some(node) = typed.get("member.condition") {
        let mut condition = member.condition.take().unwrap_or_default();
        condition.kind = typed
            .get("member.condition.type")
            .unwrap_or("verdict")
            .into();
        typed.text("member.condition.text", &mut condition.text);
        member.condition = at(ids, node).map(|node| Condition { node, ..condition });
    }
    let mut model = member.model.take().unwrap_or_default();
    typed.word("member.model.provider", &mut model.provider);
    typed.word("member.model.model", &mut model.model);
    let numbers = [
        typed.number("member.model", &mut model.temperature),
        typed.number("member.model.max_tokens", &mut model.max_tokens),
        typed.number("member.max_turns", &mut member.max_turns),
    ];
    member.model = Some(model).filter(|model| *model != MemberModel::default());
    numbers.into_iter().collect()
}
