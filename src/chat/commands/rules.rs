//! `/rules`: an owner reads and changes the rules of the chat in which they write.

use serde_json::Value;
use teamgate_adapters::markdown::escape;

use super::context::CommandContext;
use crate::{config::Key, run::excerpt, service::SettingsError, store::Result, team::comparable};

const SHOWN_VALUE_CHARS: usize = 300;

impl CommandContext<'_> {
    /// With no words, all rules. With a key, that one. With a value too, it changes that one.
    pub(super) async fn rules(&mut self, words: &str) -> Result<()> {
        let on_a_platform = self.via.is_some_and(|via| !via.bot.is_local);
        let Some(address) = self.origin.address.as_ref().filter(|_| on_a_platform) else {
            self.say(self.language.needs_a_chat());
            return Ok(());
        };
        let chat = address.chat();
        if !self.origin.owner {
            self.refuse(self.language.owners_only());
            return Ok(());
        }
        let (name, value) = split_rule(words);
        let all = self.services.rules.of(&self.origin).in_words();
        let names: Vec<_> = all.iter().map(|(name, _)| *name).collect();
        let reply = if name.is_empty() {
            self.language
                .rules_of(escape(&chat), self.rule_lines(|_| true))
        } else if !names.contains(&name.as_str()) {
            self.language
                .no_such_rule(escape(&excerpt(&name, 40)), escape(&names.join(", ")))
        } else if value.is_empty() {
            self.rule_lines(|rule| rule == name)
        } else {
            self.change_rule(&chat, &name, value).await?
        };
        self.say(reply);
        Ok(())
    }

    async fn change_rule(&self, chat: &str, name: &str, written: &str) -> Result<String> {
        let key = Key::of(&["chats", chat, name]);
        let changed = self
            .services
            .settings
            .patch(key.patch(read_value(&key, written)));
        Ok(match changed.await {
            Ok(()) => {
                self.language
                    .rule_changed(self.rule_lines(|rule| rule == name))
                    + &self.unknown_teams().await?
            }
            Err(SettingsError::Locked { .. }) => self.language.rule_locked(escape(name)),
            Err(SettingsError::Invalid { problem, .. }) => self
                .language
                .rule_invalid(escape(&excerpt(&problem, SHOWN_VALUE_CHARS))),
            Err(SettingsError::Store(error)) => return Err(error),
        })
    }

    fn rule_lines(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let rules = self.services.rules.of(&self.origin).in_words();
        let lines = rules
            .into_iter()
            .filter(|(name, _)| is_wanted(name))
            .map(|(name, value)| {
                let value = value.map(|value| escape(&excerpt(&value, SHOWN_VALUE_CHARS)));
                format!(
                    "- `{name}`: {}",
                    value.unwrap_or_else(|| self.language.rule_not_set())
                )
            });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// A rule may name a team that is made later, so this is only a warning.
    async fn unknown_teams(&self) -> Result<String> {
        let rules = self.services.rules.of(&self.origin);
        let mut unknown = Vec::new();
        for name in rules.teams.into_iter().flatten().chain(rules.default_team) {
            if self.services.teams.named(&name).await?.is_none() {
                unknown.push(name);
            }
        }
        if unknown.is_empty() {
            return Ok(String::new());
        }
        let names = excerpt(&unknown.join(", "), SHOWN_VALUE_CHARS);
        Ok(self.language.rule_names_no_team(escape(&names)))
    }
}

/// The key and the value of `KEY VALUE`, `KEY = VALUE` or `KEY: VALUE`.
fn split_rule(words: &str) -> (String, &str) {
    const BETWEEN: [char; 4] = ['=', '＝', ':', '：'];
    let end = words.find(|c: char| c.is_whitespace() || BETWEEN.contains(&c));
    let (name, rest) = words.split_at(end.unwrap_or(words.len()));
    let rest = rest.trim();
    (
        comparable(name),
        rest.strip_prefix(BETWEEN).unwrap_or(rest).trim(),
    )
}

/// `Null` for the word that takes the chat's own value away.
fn read_value(key: &Key, written: &str) -> Value {
    let word = comparable(written);
    let is_a_switch = key.read_value("true").is_boolean();
    match word.as_str() {
        "default" | "默认" => Value::Null,
        "true" | "on" | "yes" | "开" | "是" if is_a_switch => true.into(),
        "false" | "off" | "no" | "关" | "否" if is_a_switch => false.into(),
        _ => key.read_value(written),
    }
}

#[cfg(test)]
#[test]
fn a_rule_is_read_as_people_type_it() {
    use serde_json::json;

    for (words, name, value) in [
        ("teams a, 乙，c", "teams", json!(["a", "乙", "c"])),
        ("Teams = support", "teams", json!(["support"])),
        ("teams []", "teams", json!([])),
        ("teams Default", "teams", json!(null)),
        (
            "approvers 1001, requester",
            "approvers",
            json!(["1001", "requester"]),
        ),
        ("assistant：off", "assistant", json!(false)),
        ("instructions no", "instructions", json!("no")),
        ("daily_cost 2.5", "daily_cost", json!(2.5)),
    ] {
        let (typed, written) = split_rule(words);
        assert_eq!(typed, name);
        assert_eq!(
            read_value(&Key::of(&["chats", "a:1", name]), written),
            value,
            "{words}"
        );
    }
}
