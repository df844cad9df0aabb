//! Makes a provider's words fit to store and to log.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use reqwest::Url;

use super::{choice::CallTarget, fault::Fault};
use crate::run::{Failure, excerpt};

const HIDDEN: &str = "[secret]";
const MESSAGE_CHARS: usize = 300;
/// A shorter run of a key's characters is as likely to be an ordinary word.
const TELLING: usize = 8;

static URL_CREDENTIALS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^/\s]*@").expect("valid"));
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[A-Za-z0-9_*•….-]*[A-Za-z0-9_*•]").expect("valid"));

pub fn failure(fault: &Fault, target: &CallTarget) -> Failure {
    let proxy = target
        .settings
        .proxy
        .as_ref()
        .and_then(|proxy| Url::parse(proxy.expose()).ok());
    let in_urls = proxy.iter().chain([&target.url]).flat_map(|url| {
        let query = url.query().into_iter().flat_map(|query| query.split('&'));
        let values = query.filter_map(|pair| Some(pair.split_once('=')?.1));
        url.password()
            .into_iter()
            .chain(values.filter(|value| value.len() >= TELLING))
    });
    let secrets: Vec<_> = target.key.into_iter().chain(in_urls).collect();
    Failure::new(
        fault.cause,
        format!("{}: {}", target.name, redact(&fault.message, &secrets)),
    )
}

fn redact(message: &str, secrets: &[&str]) -> String {
    let mut text = URL_CREDENTIALS.replace_all(message, "://").into_owned();
    for secret in secrets.iter().filter(|secret| secret.len() >= TELLING) {
        text = text.replace(secret, HIDDEN);
    }
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    // Cut late enough that what is left of a key at the cut is never shown, yet bound the work.
    let text: String = words
        .flat_map(|word| word.chars().chain([' ']))
        .take(MESSAGE_CHARS * 20)
        .collect();
    let text = WORD.replace_all(text.trim_end(), |word: &Captures| {
        let word = &word[0];
        if looks_like_a_key(word) || secrets.iter().any(|secret| echoes(word, secret)) {
            HIDDEN
        } else {
            word
        }
        .to_owned()
    });
    excerpt(&text, MESSAGE_CHARS)
}

/// A relay may quote a key of its own.
fn looks_like_a_key(word: &str) -> bool {
    word.starts_with("sk-") || word.contains("***")
}

/// Whether the word is the secret, a telling part of it, or its ends around a mask.
fn echoes(word: &str, secret: &str) -> bool {
    const MASKS: [&str; 4] = ["*", "•", "…", ".."];
    let mut ends = word
        .split(['*', '•', '…', '.'])
        .filter(|end| end.len() >= 2);
    word == secret
        || word
            .as_bytes()
            .windows(TELLING)
            .any(|run| secret.as_bytes().windows(TELLING).any(|it| it == run))
        || MASKS.iter().any(|mask| word.contains(mask))
            && ends.any(|end| secret.starts_with(end) || secret.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_removed() {
        for (message, expected) in [
            ("key=ab12/cd34+ef56gh78!", "key=[secret]!"),
            (
                "Wrong key: ab1****gh78. See\nthe docs...",
                "Wrong key: [secret]. See the docs...",
            ),
            (
                "ab12...gh78 or …gh78 or ef56gh78",
                "[secret] or [secret] or [secret]",
            ),
            ("relay key sk-other", "relay key [secret]"),
            ("via http://me:p@ss@host/v1", "via http://host/v1"),
            ("x exceeds max", "[secret] exceeds max"),
            (&"长".repeat(999), &("长".repeat(300) + "…")),
        ] {
            assert_eq!(redact(message, &["ab12/cd34+ef56gh78", "x"]), expected);
        }
    }
}
