//! Other names for the tools and arguments whose own a provider refuses.

use serde_json::{Map, Value};

const LONGEST_NAME: usize = 64;
/// Leaves room for the number that makes an alias unique.
const LONGEST_STEM: usize = 56;

/// `name` is ASCII, as every tool's is.
pub fn not_starting_with_digit(name: &str) -> String {
    if name.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        // A long name ends with what makes it unique, so its start gives way.
        let excess = (name.len() + 1).saturating_sub(LONGEST_NAME);
        format!("_{}", name.get(excess..).unwrap_or(name))
    } else {
        name.into()
    }
}

/// The arguments of one tool that the model knows by another name.
#[derive(Default)]
pub struct Aliases(Vec<Alias>);

struct Alias {
    own: String,
    shown: String,
}

impl Aliases {
    /// Renames the properties of an object's schema that are not up to 64 of `A-Za-z0-9_.-`.
    pub fn rename_in(schema: &mut Value) -> Self {
        let Some(properties) = schema["properties"].as_object_mut() else {
            return Self::default();
        };
        let refused: Vec<String> = properties
            .keys()
            .filter(|name| !is_plain(name))
            .cloned()
            .collect();
        let mut aliases = Vec::new();
        for own in refused {
            let shown = unused_alias(&own, properties);
            let mut property = properties.shift_remove(&own).unwrap_or_default();
            if let Some(fields) = property.as_object_mut() {
                let description = fields
                    .get("description")
                    .and_then(Value::as_str)
                    .unwrap_or("");
                let description = format!("Stands for `{own}`. {description}");
                fields.insert("description".into(), description.trim_end().into());
            }
            properties.insert(shown.clone(), property);
            aliases.push(Alias { own, shown });
        }
        let required = schema.get_mut("required").and_then(Value::as_array_mut);
        for name in required.into_iter().flatten() {
            if let Some(alias) = aliases.iter().find(|alias| *name == alias.own) {
                *name = alias.shown.as_str().into();
            }
        }
        Self(aliases)
    }

    /// Puts the aliases into a call's arguments.
    pub fn apply(&self, arguments: &mut String) {
        self.rename(arguments, |alias, name| {
            (alias.own == name).then_some(&alias.shown)
        });
    }

    /// Puts the tool's own names into a call's arguments.
    pub fn undo(&self, arguments: &mut String) {
        self.rename(arguments, |alias, name| {
            (alias.shown == name).then_some(&alias.own)
        });
    }

    fn rename(
        &self,
        arguments: &mut String,
        other_name: for<'a> fn(&'a Alias, &str) -> Option<&'a String>,
    ) {
        if self.0.is_empty() {
            return;
        }
        // Arguments that are no object are left for the tool to complain of.
        let Ok(Value::Object(given)) = serde_json::from_str(arguments) else {
            return;
        };
        let renamed = given.into_iter().map(|(name, value)| {
            let other = self.0.iter().find_map(|alias| other_name(alias, &name));
            (other.cloned().unwrap_or(name), value)
        });
        *arguments = Value::Object(renamed.collect()).to_string();
    }
}

fn is_plain_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')
}

fn is_plain(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_plain_character)
}

fn unused_alias(name: &str, properties: &Map<String, Value>) -> String {
    let words: Vec<&str> = name
        .split(|c| !is_plain_character(c))
        .filter(|word| !word.is_empty())
        .collect();
    let mut stem = if words.is_empty() {
        "argument".into()
    } else {
        words.join("_")
    };
    stem.truncate(LONGEST_STEM);
    let mut alias = stem.clone();
    let mut number = 1;
    while properties.contains_key(&alias) {
        number += 1;
        alias = format!("{stem}_{number}");
    }
    alias
}
