//! Chinese for what the rest of the gateway says only in English: validation, imports, refusals and bots' findings.
//!
//! `chinese.txt` has pairs of lines: a pattern, and its translation. In a pattern `{}` stands for any text and `{+}`
//! for text that is translated in turn. A translation names them `{1}`, `{2}` and so on. The first pattern that
//! matches the whole message is used.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Messages nest less deeply than this, and a name that looks like a message must not go on for ever.
const MOST_DEPTH: usize = 6;
const LONGEST_BYTES: usize = 4000;

struct Phrase {
    pattern: Regex,
    /// For each placeholder, whether its text is translated.
    is_nested: Vec<bool>,
    chinese: &'static str,
}

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(\+?|\d)\}").expect("the pattern is valid"));

static PHRASES: LazyLock<Vec<Phrase>> = LazyLock::new(|| {
    let lines = include_str!("chinese.txt").lines();
    let lines: Vec<_> = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    lines
        .chunks_exact(2)
        .map(|pair| Phrase::new(pair[0], pair[1]))
        .collect()
});

impl Phrase {
    fn new(english: &str, chinese: &'static str) -> Self {
        let literals: Vec<_> = PLACEHOLDER.split(english).map(regex::escape).collect();
        Self {
            pattern: Regex::new(&format!("(?s)^{}$", literals.join("(.*?)")))
                .expect("the literals are escaped"),
            is_nested: PLACEHOLDER
                .find_iter(english)
                .map(|found| found.as_str() == "{+}")
                .collect(),
            chinese,
        }
    }

    fn translate(&self, english: &str, depth: usize) -> Option<String> {
        let parts = self.pattern.captures(english)?;
        let fill = |placeholder: &Captures| {
            let number: usize = placeholder[1]
                .parse()
                .expect("a translation numbers its placeholders");
            if self.is_nested[number - 1] {
                translate_at(&parts[number], depth + 1)
            } else {
                parts[number].into()
            }
        };
        Some(PLACEHOLDER.replace_all(self.chinese, fill).into())
    }
}

/// What no pattern matches stays as it is, such as a provider's own words.
pub fn translate(english: &str) -> String {
    translate_at(english, 0)
}

fn translate_at(english: &str, depth: usize) -> String {
    if depth > MOST_DEPTH || english.len() > LONGEST_BYTES {
        return english.into();
    }
    let translated = PHRASES
        .iter()
        .find_map(|phrase| phrase.translate(english, depth));
    translated.unwrap_or_else(|| english.into())
}

#[cfg(test)]
mod tests;
