//! The text of `config.toml` over the stored values: its variables, and errors that give a line but never a value.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::Value;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{file::File, key::Key, mistake::Mistake};
use crate::team::closest;

/// Looks up an environment variable.
pub type Env = &'static (dyn Fn(&str) -> Option<String> + Send + Sync);

pub struct Source<'a> {
    text: &'a str,
    /// The file alone.
    own: DeTable<'a>,
    /// The file, with the stored values beneath it.
    table: Spanned<DeTable<'a>>,
    /// Stored secrets that are left out.
    withheld: Vec<Key>,
    env: Env,
}

impl<'a> Source<'a> {
    pub fn parse(text: &'a str, env: Env) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let mut table = DeTable::parse(text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(line_at(text, at) - 1).unwrap_or_default();
            let hint = if line.contains(['“', '”', '＝', '，', '\u{3000}']) {
                " (the line holds curly quotes or full-width marks)"
            } else if line.contains('\u{a0}') {
                " (the line holds a no-break space)"
            } else {
                ""
            };
            anyhow!(
                "line {}: not valid TOML: {}{hint}",
                line_at(text, at),
                error.message()
            )
        })?;
        for (_, value) in table.get_mut().iter_mut() {
            expand_all(value, text, env)?;
        }
        Ok(Self {
            text,
            own: table.get_ref().clone(),
            table,
            withheld: Vec::new(),
            env,
        })
    }

    /// Adds the stored values, in which no variable is expanded. They must hold no key that the file sets.
    pub fn over(mut self, stored: &'a str, withheld: Vec<Key>) -> Result<Self> {
        let stored = DeTable::parse(stored)
            .map_err(|error| anyhow!("the settings cannot be kept: {}", error.message()))?;
        add_all(self.table.get_mut(), stored.into_inner());
        self.withheld = withheld;
        Ok(self)
    }

    pub fn file(&self) -> Result<File> {
        serde_path_to_error::deserialize(toml::de::Deserializer::from(self.table.clone())).map_err(
            |error| {
                let mut mistake = Mistake::at(error.path(), reword(error.inner().message()));
                if !self.is_stored(&mistake.key.parts()) {
                    let at = error.inner().span().map_or(0, |span| span.start);
                    mistake.line = Some(line_at(self.text, at));
                }
                mistake.into()
            },
        )
    }

    /// Everything, as JSON.
    pub fn document(&self) -> Result<Value> {
        Value::deserialize(toml::de::Deserializer::from(self.table.clone()))
            .map_err(|error| anyhow!("it cannot be read: {}", reword(error.message())))
    }

    /// Whether the file itself sets the key.
    pub fn is_in_file(&self, path: &[&str]) -> bool {
        values_along(&self.own, path).len() == path.len()
    }

    /// Whether the key is a stored secret that must not be used.
    pub fn is_withheld(&self, path: &[&str]) -> bool {
        self.withheld.contains(&Key::of(path))
    }

    /// The line of the key, or else of the table around it.
    pub fn line_of(&self, path: &[&str]) -> usize {
        let nearest = values_along(&self.own, path).pop();
        line_at(self.text, nearest.map_or(0, |value| value.span().start))
    }

    /// A relative path starts at `folder`, and `~/` at the home folder.
    pub fn locate(&self, folder: &Path, path: &str) -> PathBuf {
        let home = self
            .variable("HOME")
            .or_else(|| self.variable("USERPROFILE"));
        match (path.strip_prefix("~/"), home) {
            (Some(path), Some(home)) => Path::new(&home).join(path),
            _ => folder.join(path),
        }
    }

    /// Whether the key, or else the table around it, comes from the store.
    fn is_stored(&self, path: &[&str]) -> bool {
        let in_file = values_along(&self.own, path);
        let in_both = values_along(self.table.get_ref(), path);
        let is_table =
            |values: &[&Spanned<DeValue>]| values.last().map(|value| value.get_ref().is_table());
        in_both.len() > in_file.len() || is_table(&in_both) != is_table(&in_file)
    }

    /// A variable's trimmed value. A blank one counts as unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        filled((self.env)(name))
    }

    /// A [`Mistake`] in the key at `path`.
    pub fn error(&self, path: &[&str], rule: impl std::fmt::Display) -> anyhow::Error {
        anyhow::Error::new(Mistake {
            key: Key::of(path),
            item: None,
            rule: rule.to_string(),
            line: (!self.is_stored(path)).then(|| self.line_of(path)),
        })
    }

    /// The error does not show the URL, as it may hold a password.
    pub fn url(
        &self,
        path: &[&str],
        url: Option<String>,
        schemes: &[&str],
    ) -> Result<Option<String>> {
        let Some(url) = filled(url) else {
            return Ok(None);
        };
        if reqwest::Url::parse(&url)
            .is_ok_and(|url| url.has_host() && schemes.contains(&url.scheme()))
        {
            return Ok(Some(url));
        }
        Err(self.error(
            path,
            format!(
                "must be a URL that starts with {}://",
                schemes.join(":// or ")
            ),
        ))
    }

    /// A trimmed key or token. It will travel in a header or a URL.
    pub fn token(&self, path: &[&str], token: Option<String>) -> Result<Option<String>> {
        match filled(token) {
            Some(token) if !token.chars().all(|c| c.is_ascii_graphic() || c == ' ') => Err(self
                .error(
                    path,
                    "holds a line break or a character outside ASCII; copy it again",
                )),
            token => Ok(token),
        }
    }
}

pub const WEB: &[&str] = &["https", "http"];
pub const PROXY: &[&str] = &["http", "https", "socks5", "socks5h"];

pub fn filled(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty())
}

/// The value of each key on the path, as far as the table has them.
fn values_along<'t, 'a>(table: &'t DeTable<'a>, path: &[&str]) -> Vec<&'t Spanned<DeValue<'a>>> {
    let mut values = Vec::new();
    let mut table = Some(table);
    for key in path {
        let Some(value) = table.and_then(|table| table.get(*key)) else {
            break;
        };
        table = value.get_ref().as_table();
        values.push(value);
    }
    values
}

fn add_all<'a>(table: &mut DeTable<'a>, more: DeTable<'a>) {
    for (key, value) in more {
        let name: &str = key.get_ref();
        let existing = table.get_mut(name).map(Spanned::get_mut);
        match (existing, value.get_ref()) {
            (Some(DeValue::Table(inner)), DeValue::Table(more)) => add_all(inner, more.clone()),
            _ => drop(table.insert(key, value)),
        }
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
}

/// serde's message quotes the value, which may be a secret. Only what was expected is kept.
pub fn reword(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return match message.strip_prefix("missing field ") {
            Some(key) => format!("needs {key}"),
            None if message.starts_with("must ") => message.into(),
            None => "has the wrong type, or is out of range".into(),
        };
    };
    if let Some(key) = found.strip_prefix("unknown field ") {
        let nearest = closest(
            key.trim_matches('`'),
            expected.split('`').skip(1).step_by(2),
        );
        return format!(
            "is not a key; the nearest is `{}` (expected {expected})",
            nearest.unwrap_or_default()
        );
    }
    let expected = match expected {
        "u32" | "u64" | "usize" => "a whole number in range, not negative",
        "a nonzero u64" | "a nonzero usize" => "a whole number above 0",
        "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list in square brackets",
        table if table == "a map" || table.starts_with("struct ") => "a table",
        other => other,
    };
    let quoted = found.starts_with("invalid type: string")
        && (expected.contains("number") || expected == "true or false");
    format!(
        "must be {expected}{}",
        if quoted { ", without quotes" } else { "" }
    )
}

fn expand_all(value: &mut Spanned<DeValue>, source: &str, env: Env) -> Result<()> {
    let at = value.span().start;
    match value.get_mut() {
        DeValue::String(text) => {
            *text = expand(text, env)
                .map_err(|cause| anyhow!("line {}: {cause}", line_at(source, at)))?
                .into();
            Ok(())
        }
        DeValue::Array(items) => items
            .iter_mut()
            .try_for_each(|item| expand_all(item, source, env)),
        DeValue::Table(table) => table
            .iter_mut()
            .try_for_each(|(_, item)| expand_all(item, source, env)),
        _ => Ok(()),
    }
}

/// Replaces each `${NAME}` and `${NAME:-default}`. `$${` stands for `${`.
fn expand(mut text: &str, env: Env) -> Result<String, String> {
    const HOW: &str = "write a variable as `${NAME}` or `${NAME:-default}`, or `$${` for the two characters themselves";
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        expanded += before;
        if before.ends_with('$') {
            expanded.push('{');
            text = rest;
            continue;
        }
        let (inside, after) = split_at_closing_brace(rest).ok_or(HOW)?;
        let (name, default) = match inside.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (inside, None),
        };
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(HOW.into());
        }
        expanded += &match (env(name), default) {
            // As in a shell, the default also stands in for an empty value.
            (Some(value), Some(default)) if value.is_empty() => expand(default, env)?,
            (Some(value), _) => value,
            (None, Some(default)) => expand(default, env)?,
            (None, None) => return Err(format!("the environment variable {name} is not set")),
        };
        text = after;
    }
    Ok(expanded + text)
}

/// What stands before and after the `}` that closes a brace opened before `text`.
fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    let mut open = 1;
    for (at, brace) in text.match_indices(['{', '}']) {
        open += if brace == "{" { 1 } else { -1 };
        if open == 0 {
            return Some((&text[..at], &text[at + 1..]));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_stands_in_for_a_variable_that_is_unset_or_empty() {
        let env: Env = &|name: &str| match name {
            "SET" => Some("${value}".to_owned()),
            "EMPTY" => Some(String::new()),
            _ => None,
        };
        for (text, expected) in [
            ("${SET:-${UNSET}}", "${value}"),
            ("a${UNSET:-http://host:1/:-}b", "ahttp://host:1/:-b"),
            ("${EMPTY:-x}${EMPTY}${UNSET:-}", "x"),
            ("${UNSET:-${SET}/bin}", "${value}/bin"),
            (r#"${UNSET:-{"a":1}}"#, r#"{"a":1}"#),
            ("$${UNSET:-x}", "${UNSET:-x}"),
        ] {
            assert_eq!(expand(text, env).as_deref(), Ok(expected), "{text}");
        }
        for text in [
            "${UNSET:-SECRET",
            "${:-SECRET}",
            "${UNSET-SECRET}",
            "${UNSET:-${NOPE}}",
        ] {
            assert!(!expand(text, env).unwrap_err().contains("SECRET"), "{text}");
        }
    }
}
