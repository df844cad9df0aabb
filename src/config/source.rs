//! The text of `config.toml`: its variables, and errors that give a line but never a value.

use anyhow::{Result, anyhow};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::file::File;
use crate::team::closest;

pub type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Source<'a> {
    text: &'a str,
    table: Spanned<DeTable<'a>>,
    env: Env<'a>,
}

impl<'a> Source<'a> {
    pub fn parse(text: &'a str, env: Env<'a>) -> Result<Self> {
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
        Ok(Self { text, table, env })
    }

    pub fn file(&self) -> Result<File> {
        serde_path_to_error::deserialize(toml::de::Deserializer::from(self.table.clone())).map_err(
            |error| {
                let line = line_at(self.text, error.inner().span().map_or(0, |span| span.start));
                anyhow!(
                    "line {line}: `{}` {}",
                    error.path(),
                    reword(error.inner().message())
                )
            },
        )
    }

    /// A variable's trimmed value. A blank one counts as unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        filled((self.env)(name))
    }

    /// An error about the key at `path`, on its line or else that of the table around it.
    pub fn error(&self, path: &[&str], rule: impl std::fmt::Display) -> anyhow::Error {
        let (mut table, mut at) = (Some(self.table.get_ref()), 0);
        for key in path {
            let Some(value) = table.and_then(|table| table.get(*key)) else {
                break;
            };
            (table, at) = (value.get_ref().as_table(), value.span().start);
        }
        anyhow!(
            "line {}: `{}` {rule}",
            line_at(self.text, at),
            path.join(".")
        )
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

fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
}

/// serde's message quotes the value, which may be a secret. Only what was expected is kept.
fn reword(message: &str) -> String {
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
        let env = |name: &str| match name {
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
            assert_eq!(expand(text, &env).as_deref(), Ok(expected), "{text}");
        }
        for text in [
            "${UNSET:-SECRET",
            "${:-SECRET}",
            "${UNSET-SECRET}",
            "${UNSET:-${NOPE}}",
        ] {
            assert!(
                !expand(text, &env).unwrap_err().contains("SECRET"),
                "{text}"
            );
        }
    }
}
