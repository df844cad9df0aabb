//! A team while it is edited.
//!
//! The form carries the whole draft, and shows only the fields of its mode and of one member. What was typed is laid
//! over the draft, so a field that is not shown, or not touched, keeps its exact value.

use serde::{Deserialize, Serialize};

use super::form::{Flaw, SubmittedForm};
use crate::{
    secret::Secret,
    store::StoredTeam,
    team::{Condition, MAIN, Member, MemberModel, ModelChoice, Team},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EditedTeam {
    pub team: Team,
    /// One for each member. Buttons and choices name a member by it, as its place and its id can change.
    pub keys: Vec<usize>,
    next_key: usize,
    /// The place of the member whose fields are shown.
    pub open: Option<usize>,
    /// The [`version`] that was opened.
    pub version: i64,
    /// As it was opened, with a mask for its key. What is typed over it stays in the browser's fields.
    pub model: Option<ModelChoice>,
    /// The one that is chosen for the team's own model, whose models are offered.
    pub provider: Option<String>,
}

/// Differs after every save of the team.
pub fn version(stored: &StoredTeam) -> i64 {
    stored.updated_at.timestamp_micros()
}

impl EditedTeam {
    pub fn of(stored: StoredTeam) -> Self {
        let count = stored.team.agents.len();
        Self {
            version: version(&stored),
            team: stored.team,
            keys: (0..count).collect(),
            next_key: count,
            open: None,
            provider: stored
                .model
                .as_ref()
                .and_then(|model| model.provider.clone()),
            model: stored.model.map(|model| ModelChoice {
                api_key: model.api_key.map(|key| Secret::new(key.masked())),
                key_bound_to: None,
                unused: Default::default(),
                ..model
            }),
        }
    }

    /// `None` for what the editor cannot have written.
    pub fn from_json(text: &str) -> Option<Self> {
        let draft: Self = serde_json::from_str(text).ok()?;
        (draft.keys.len() == draft.team.agents.len()).then_some(draft)
    }

    /// Whether the team had a key of its own when it was opened.
    pub fn has_key(&self) -> bool {
        self.model
            .as_ref()
            .is_some_and(|model| model.api_key.is_some())
    }

    /// Takes in the form, and then does what its button says.
    /// A member with text that cannot be read stays open, unless it is removed.
    pub fn read_and_act(&mut self, typed: &SubmittedForm, action: &str) -> Result<(), Flaw> {
        let read = self.read(typed);
        let is_in_member = read.as_ref().is_err_and(|flaw| flaw.member.is_some());
        if is_in_member && (action == "add" || action.starts_with("open ")) {
            return read;
        }
        self.act(action);
        match read {
            Err(flaw) if is_in_member => match self.open {
                Some(_) => Err(Flaw {
                    member: self.open,
                    ..flaw
                }),
                None => Ok(()),
            },
            read => read,
        }
    }

    /// Takes in all that can be read. An error is about a field whose text the draft cannot hold.
    fn read(&mut self, typed: &SubmittedForm) -> Result<(), Flaw> {
        let team = &mut self.team;
        let ids: Vec<_> = team.agents.iter().map(|member| member.id.clone()).collect();
        let id_of = |key: &str| {
            let place = self.keys.iter().position(|own| key.parse() == Ok(*own))?;
            Some(ids[place].clone())
        };
        typed.word("model.provider", &mut self.provider);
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
        team.lead = typed.get("lead").map_or(team.lead.clone(), id_of);
        typed.ticked("answer", id_of, &mut team.answer);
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
            let fields = read_member(&mut team.agents[index], typed, id_of);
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

    /// Does what a button in the list of members says: `add`, `append`, which leaves the open member open,
    /// or `open`, `up`, `down` or `remove` with a member's key.
    pub fn act(&mut self, action: &str) {
        let count = self.team.agents.len();
        let (verb, key) = action.split_once(' ').unwrap_or((action, ""));
        let place = self.keys.iter().position(|own| key.parse() == Ok(*own));
        match (verb, place) {
            ("append", _) => self.append(),
            ("add", _) => {
                self.append();
                self.open = Some(count);
            }
            ("open", Some(_)) => self.open = place.filter(|_| self.open != place),
            ("up", Some(index @ 1..)) => self.swap(index - 1, index),
            ("down", Some(index)) if index + 1 < count => self.swap(index, index + 1),
            ("remove", Some(index)) => self.remove(index),
            _ => {}
        }
    }

    fn append(&mut self) {
        let mut ids = (self.keys.len() + 1..).map(|number| format!("member-{number}"));
        let id = ids.find(|id| self.team.position(id).is_none());
        self.team.agents.push(Member {
            id: id.unwrap_or_default(),
            ..Member::default()
        });
        self.keys.push(self.next_key);
        self.next_key = self.next_key.wrapping_add(1);
    }

    fn remove(&mut self, place: usize) {
        let removed = self.team.agents.remove(place);
        self.keys.remove(place);
        self.team.replace_id(&removed.id, None);
        let open = self.open.filter(|&open| open != place);
        self.open = open.map(|open| open - usize::from(open > place));
    }

    fn swap(&mut self, one: usize, other: usize) {
        self.team.agents.swap(one, other);
        self.keys.swap(one, other);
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

fn read_member(
    member: &mut Member,
    typed: &SubmittedForm,
    id_of: impl Fn(&str) -> Option<String> + Copy,
) -> Result<(), Flaw> {
    typed.line("member.role", &mut member.role);
    typed.text("member.task", &mut member.task);
    typed.optional("member.system_prompt", &mut member.system_prompt);
    typed.optional("member.perspective", &mut member.perspective);
    typed.ticked("member.tools", |tool| Some(tool.into()), &mut member.tools);
    typed.list("member.tags", &mut member.tags);
    typed.list("member.subscribes", &mut member.subscribes);
    typed.flag("member.approval", &mut member.approval);
    typed.ticked("member.depends_on", id_of, &mut member.depends_on);
    if let Some(limited) = typed.get("member.limited") {
        let mut targets = member.can_dispatch_to.take().unwrap_or_default();
        let lead = |key: &str| (key == MAIN).then(|| MAIN.to_owned());
        typed.ticked(
            "member.can_dispatch_to",
            |key| id_of(key).or_else(|| lead(key)),
            &mut targets,
        );
        member.can_dispatch_to = Some(targets).filter(|_| !limited.is_empty());
    }
    if let Some(node) = typed.get("member.condition") {
        let mut condition = member.condition.take().unwrap_or_default();
        condition.kind = typed
            .get("member.condition.type")
            .unwrap_or("verdict")
            .into();
        typed.line("member.condition.text", &mut condition.text);
        member.condition = id_of(node).map(|node| Condition { node, ..condition });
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
