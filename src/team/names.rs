//! Names as people type them: comparing two, and finding a team by one.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Bound,
    sync::{Arc, OnceLock},
};

use unicase::UniCase;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// In characters, for a name or an alias.
pub(super) const LONGEST_NAME: usize = 200;

/// The form in which names are compared: NFKC, case folded, trimmed, with one space between words.
pub fn comparable(text: &str) -> String {
    let mut folded = String::new();
    push_folded(&mut folded, text);
    folded.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn push_folded(to: &mut String, text: &str) {
    if text.is_ascii() {
        to.extend(text.chars().map(|c| c.to_ascii_lowercase()));
    } else {
        to.extend(
            UniCase::unicode(text.nfkc().collect::<String>())
                .to_folded_case()
                .nfkc(),
        );
    }
}

/// Whether a pattern takes in a tool or a topic. `*` stands for any text, as in `github.*`.
pub fn wildcard_matches(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.trim().split_once('*') else {
        return pattern.trim() == name;
    };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let between = name
        .strip_prefix(head)
        .and_then(|rest| rest.strip_suffix(end));
    between
        .and_then(|rest| {
            middle
                .split('*')
                .try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = comparable(head(typed, LONGEST_NAME));
    let scored = candidates
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, name), name));
    scored
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

fn head(text: &str, chars: usize) -> &str {
    text.char_indices()
        .nth(chars)
        .map_or(text, |(end, _)| &text[..end])
}

/// The names and aliases of the active teams.
#[derive(Debug, Clone, Default)]
pub struct Names {
    /// By the folded name.
    entries: BTreeMap<String, Entry>,
    /// The ids of the restricted teams.
    restricted: HashSet<String>,
    /// Worked out at its first use, as every message of a group needs it.
    unrestricted: OnceLock<Arc<Names>>,
}

#[derive(Debug, Clone)]
struct Entry {
    shown: String,
    id: String,
}

impl Names {
    /// Lets `name` stand for the team `id`. A blank name is left out.
    pub fn insert(&mut self, name: &str, id: &str) {
        let key = comparable(name);
        if !key.is_empty() {
            self.entries.insert(
                key,
                Entry {
                    shown: name.trim().into(),
                    id: id.into(),
                },
            );
        }
    }

    /// Each name as it was written, with its team's id.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.entries.values();
        entries.map(|entry| (entry.shown.as_str(), entry.id.as_str()))
    }

    /// Marks the team `id` as restricted.
    pub fn restrict(&mut self, id: &str) {
        self.restricted.insert(id.into());
    }

    /// How many of the teams are restricted.
    pub fn restricted_teams(&self) -> usize {
        self.restricted.len()
    }

    /// The names of the teams that are not restricted.
    pub fn unrestricted(self: Arc<Self>) -> Arc<Self> {
        if self.restricted.is_empty() {
            return self;
        }
        let without_restricted = || {
            let mut entries = self.entries.clone();
            entries.retain(|_, entry| !self.restricted.contains(&entry.id));
            Arc::new(Self {
                entries,
                ..Self::default()
            })
        };
        self.unrestricted.get_or_init(without_restricted).clone()
    }

    /// The team with the longest name that `text` starts with, and the text after that name.
    ///
    /// It reads only as far as some name still matches, so a long message costs nothing.
    pub fn leading<'t>(&self, text: &'t str) -> Option<(&str, &'t str)> {
        let mut key = String::new();
        let mut longest = None;
        for (start, grapheme) in text.grapheme_indices(true) {
            if grapheme.trim().is_empty() {
                if key.ends_with(' ') {
                    continue;
                }
                key.push(' ');
            } else {
                push_folded(&mut key, grapheme);
            }
            let mut from_key = self
                .entries
                .range::<str, _>((Bound::Included(key.as_str()), Bound::Unbounded));
            let Some((name, entry)) = from_key.next().filter(|(name, _)| name.starts_with(&key))
            else {
                break;
            };
            let rest = &text[start + grapheme.len()..];
            if *name == key && !splits_a_word(&key, rest) {
                longest = Some((entry.id.as_str(), rest));
            }
        }
        longest
    }

    /// Up to 3 names that `typed` may have meant. A task may follow the name in it.
    pub fn nearest(&self, typed: &str) -> Vec<String> {
        let typed = comparable(head(typed, LONGEST_NAME));
        let first_word = typed.split(' ').next().unwrap_or_default();
        let likeness = |name: &str| {
            let part = if first_word.len() > 1 && name.contains(first_word) {
                0.6
            } else {
                0.0
            };
            [first_word, head(&typed, name.chars().count())]
                .map(|guess| strsim::normalized_damerau_levenshtein(name, guess))
                .into_iter()
                .fold(part, f64::max)
        };
        let mut scored: Vec<_> = self
            .entries
            .iter()
            .map(|(name, entry)| (likeness(name), entry))
            .filter(|(score, _)| *score > 0.3)
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        one_per_team(scored.into_iter().map(|(_, entry)| entry), 3)
    }

    /// Up to 25 names that hold `typed`, those that start with it first.
    pub fn complete(&self, typed: &str) -> Vec<String> {
        let typed = comparable(typed);
        let starting = self
            .entries
            .iter()
            .filter(|(name, _)| name.starts_with(&typed));
        let holding = self
            .entries
            .iter()
            .filter(|(name, _)| name.contains(&typed));
        one_per_team(starting.chain(holding).map(|(_, entry)| entry), 25)
    }
}

/// `dev` is not named in `devops`, but `评审` is in `评审一下`.
fn splits_a_word(name: &str, rest: &str) -> bool {
    name.ends_with(|c: char| c.is_ascii_alphanumeric())
        && head(rest, 1)
            .nfkc()
            .next()
            .is_some_and(|c| c.is_ascii_alphanumeric())
}

fn one_per_team<'a>(entries: impl Iterator<Item = &'a Entry>, most: usize) -> Vec<String> {
    let mut seen = HashSet::new();
    entries
        .filter(|entry| seen.insert(&entry.id))
        .take(most)
        .map(|entry| entry.shown.clone())
        .collect()
}
