//! A team, or a change to one, as it arrives in JSON.

use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::{Invalid, Member, PathPart, Team, comparable, invalid::member_label};

/// The fields that CountBot lacks. For them, null is the default.
pub(super) const OWN_TEAM_FIELDS: [&str; 6] =
    ["aliases", "show", "lead", "limits", "restricted", "answer"];
pub(super) const OWN_MEMBER_FIELDS: [&str; 7] = [
    "model",
    "tools",
    "approval",
    "tags",
    "can_dispatch_to",
    "subscribes",
    "max_turns",
];

impl Team {
    /// Reads a team without validating it. Unknown keys are ignored.
    pub fn from_json(value: Value) -> Result<Self, Invalid> {
        read(value, &mut Vec::new())
    }

    /// The validated result of CountBot's `PUT`: an absent or null field is kept and `agents` is replaced.
    ///
    /// A member keeps each field that CountBot lacks unless the patch gives it, as null to clear it.
    /// `""` clears `lead` and `show`.
    pub fn updated(&self, patch: Value) -> Result<Self, Invalid> {
        let Value::Object(mut patch) = patch else {
            return Err(not_an_object(Vec::new(), "a team"));
        };
        patch.retain(|_, value| !value.is_null());
        let mut kept = self.clone();
        if let Some(Value::Array(members)) = patch.get_mut("agents") {
            kept.follow_ids(members);
            for member in members.iter_mut().filter_map(Value::as_object_mut) {
                let place = member
                    .get("id")
                    .and_then(Value::as_str)
                    .and_then(|id| kept.position(id));
                let Some(place) = place else { continue };
                for (key, value) in fields(&kept.agents[place]) {
                    if OWN_MEMBER_FIELDS.contains(&key.as_str()) {
                        member.entry(key).or_insert(value);
                    }
                }
            }
        }
        let mut merged = fields(&kept);
        merged.extend(patch);
        let team = Self::from_json(merged.into())?;
        team.validate()?;
        Ok(team)
    }

    /// Renames members as `new` does, and drops references to those that it deletes.
    fn follow_ids(&mut self, new: &[Value]) {
        let stays = |id: &str| new.iter().any(|member| member["id"] == id);
        let gone = self
            .agents
            .iter()
            .enumerate()
            .filter(|(_, member)| !stays(&member.id));
        let changes: Vec<(String, Option<String>)> = gone
            .map(|(place, old)| {
                let heir = new
                    .get(place)
                    .filter(|heir| new.len() == self.agents.len() && resembles(old, heir));
                let id = heir
                    .and_then(|heir| heir["id"].as_str())
                    .filter(|id| self.position(id).is_none());
                (old.id.clone(), id.map(String::from))
            })
            .collect();
        for (old, new) in changes {
            self.replace_id(&old, new.as_deref());
        }
    }
}

/// Tells a renamed member from a new one in its place, which must not inherit its tools.
fn resembles(old: &Member, new: &Value) -> bool {
    let texts = [
        ("role", old.role.as_str()),
        ("task", old.task.as_str()),
        (
            "system_prompt",
            old.system_prompt.as_deref().unwrap_or_default(),
        ),
        (
            "perspective",
            old.perspective.as_deref().unwrap_or_default(),
        ),
    ];
    let same = |(key, text): &(&str, &str)| new[key].as_str().unwrap_or_default() == *text;
    texts.iter().all(same)
        || texts.iter().any(|field| !field.1.is_empty() && same(field))
        || new["id"]
            .as_str()
            .is_some_and(|id| comparable(id) == comparable(&old.id))
}

/// Reads any type, and refuses in the same words as for a team.
pub fn from_json<T: serde::de::DeserializeOwned>(value: &Value) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(value).map_err(|error| explain(&error, value))
}

pub(super) fn fields(value: &impl serde::Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

/// Adds the path of each unknown key to `ignored`.
pub(super) fn read(mut value: Value, ignored: &mut Vec<String>) -> Result<Team, Invalid> {
    tidy(&mut value)?;
    let mut note = |path: serde_ignored::Path| ignored.push(path.to_string().replace(".?", ""));
    serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&value, &mut note))
        .map_err(|error| explain(&error, &value))
}

/// Removes the other ways to say "not set", and refuses the lists that serde would take for objects.
fn tidy(team: &mut Value) -> Result<(), Invalid> {
    let team = team
        .as_object_mut()
        .ok_or_else(|| not_an_object(Vec::new(), "a team"))?;
    team.retain(|key, value| {
        !(OWN_TEAM_FIELDS.contains(&key.as_str()) && (value.is_null() || value == ""))
    });
    let members = team
        .get_mut("agents")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for (index, member) in members.enumerate() {
        let member = member.as_object_mut().ok_or_else(|| {
            not_an_object(
                vec!["agents".into(), PathPart::Index(index)],
                &member_label(index, ""),
            )
        })?;
        member.retain(|key, value| match key.as_str() {
            "condition" => !value.as_object().is_some_and(Map::is_empty),
            key => !(OWN_MEMBER_FIELDS.contains(&key) && value.is_null()),
        });
        if let Some(depends) = member
            .remove("depends")
            .filter(|depends| !depends.is_null())
            && member
                .get("depends_on")
                .and_then(Value::as_array)
                .is_none_or(Vec::is_empty)
        {
            member.insert("depends_on".into(), depends);
        }
    }
    Ok(())
}

fn not_an_object(path: Vec<PathPart>, what: &str) -> Invalid {
    Invalid::new(path, format!("{what} must be an object")).of_kind("model_attributes_type")
}

/// Turns serde's words into ours and CountBot's. The value is left out: it may be long, or a key.
fn explain(error: &serde_path_to_error::Error<serde_json::Error>, team: &Value) -> Invalid {
    let mut path: Vec<PathPart> = (error.path().iter())
        .filter_map(|segment| match segment {
            Segment::Seq { index } => Some(PathPart::Index(*index)),
            Segment::Map { key } => Some(key.as_str().into()),
            _ => None,
        })
        .collect();
    let said = error.inner().to_string();
    let (kind, rule) = if let Some(field) = said.strip_prefix("missing field ") {
        path.push(field.trim_matches('`').into());
        ("missing", "is required".into())
    } else {
        let (kind, expected) = match said
            .rsplit_once(", expected ")
            .map_or("", |(_, expected)| expected)
        {
            choices if said.starts_with("unknown variant") => ("string_pattern_mismatch", choices),
            "a string" | "string or map" => ("string_type", "a string"),
            "a boolean" => ("bool_type", "true or false"),
            "a sequence" => ("list_type", "a list"),
            "u32" | "u64" => ("int_type", "a whole number in range, not negative"),
            "i64" => ("int_type", "a whole number"),
            "f64" => ("float_type", "a number"),
            _ => ("dict_type", "an object"),
        };
        let quoted = said.starts_with("invalid type: string")
            && matches!(kind, "bool_type" | "int_type" | "float_type");
        (
            kind,
            format!(
                "must be {expected}{}",
                if quoted { ", without quotes" } else { "" }
            ),
        )
    };
    let (member, within) = match &path[..] {
        [PathPart::Field(list), PathPart::Index(index), within @ ..] if list == "agents" => (
            member_label(
                *index,
                team["agents"][index]["id"].as_str().unwrap_or_default(),
            ) + ": ",
            within,
        ),
        whole => (String::new(), whole),
    };
    let part = |part: &PathPart| match part {
        PathPart::Field(name) => format!(".{name}"),
        PathPart::Index(index) => format!("[{index}]"),
    };
    let field: String = within.iter().map(part).collect();
    Invalid {
        message: format!("{member}`{}` {rule}", field.trim_start_matches('.')),
        kind,
        path,
    }
}
