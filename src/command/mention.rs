//! Whether the name after an `@` calls a team, and which team a misspelt one is meant for.

use std::sync::LazyLock;

use regex::Regex;

use crate::team::{Names, comparable};

/// A shorter name is one letter away from too many people's.
const LEAST_LETTERS_FOR_A_SLIP: usize = 5;
/// No name is longer.
const OPENING_CHARS: usize = 200;
const MOST_SUGGESTIONS: usize = 3;

/// Makes any name part of something else: a BibTeX entry, a package or a possessive.
static NOT_A_CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:\{| +\{[^\s,{}"]{1,200},|/[A-Za-z0-9_.*]|['’][sS](?-u:\b))"#)
        .expect("the pattern is fixed")
});

/// Makes an ASCII name part of a longer identifier, or a decorator.
static IDENTIFIER_GOES_ON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[-_.]?[A-Za-z0-9Ａ-Ｚａ-ｚ０-９]|[_(])").expect("the pattern is fixed")
});

/// A name that is almost a team's.
pub struct NearMiss {
    pub typed: String,
    pub meant: Vec<String>,
}

/// Whether `@name` calls its team when `rest` follows it.
pub fn is_call(name: &str, rest: &str) -> bool {
    let ends_in_ascii = comparable(name).ends_with(|c: char| c.is_ascii_alphanumeric());
    let is_cut_short = ends_in_ascii && IDENTIFIER_GOES_ON.is_match(rest);
    !is_cut_short && !NOT_A_CALL.is_match(rest)
}

/// The teams whose names the start of `text` almost spells. `text` is what follows an `@`.
pub fn near_miss(text: &str, names: &Names) -> Option<NearMiss> {
    let is_something_else = names
        .leading(text)
        .is_some_and(|(_, rest)| NOT_A_CALL.is_match(rest));
    if is_something_else || text.starts_with(char::is_whitespace) {
        return None;
    }
    let opening: String = text.chars().take(OPENING_CHARS).collect();
    let guesses = possible_names(&opening);
    let mut teams = Vec::new();
    let mut found: Option<NearMiss> = None;
    for (shown, team) in names.all() {
        let name = Spelling::of(shown);
        let Some(guess) = guesses.iter().find(|guess| guess.is_close_to(&name)) else {
            continue;
        };
        if teams.len() < MOST_SUGGESTIONS && !teams.contains(&team) {
            teams.push(team);
            let near_miss = found.get_or_insert_with(|| NearMiss {
                typed: guess.written.into(),
                meant: Vec::new(),
            });
            near_miss.meant.push(shown.into());
        }
    }
    found
}

/// Each opening of `text` at whose end a name could end, the longest first.
fn possible_names(text: &str) -> Vec<Spelling<'_>> {
    let line = text.lines().next().unwrap_or_default();
    let mut guesses = Vec::new();
    for (start, c) in line.char_indices().rev() {
        let (name, rest) = line.split_at(start + c.len_utf8());
        if c.is_alphanumeric() && is_call(name, rest) {
            guesses.push(Spelling::of(name));
        }
    }
    guesses
}

struct Spelling<'a> {
    written: &'a str,
    folded: String,
    letters: usize,
    without_separators: String,
}

impl<'a> Spelling<'a> {
    fn of(written: &'a str) -> Self {
        let folded = comparable(written);
        Self {
            written,
            letters: folded.chars().count(),
            without_separators: folded.replace(['-', '_', ' '], ""),
            folded,
        }
    }

    /// Two letters that have changed places count as one slip.
    fn is_close_to(&self, name: &Self) -> bool {
        self.without_separators == name.without_separators
            || name.letters >= LEAST_LETTERS_FOR_A_SLIP
                && self.letters.abs_diff(name.letters) <= 1
                && strsim::osa_distance(&self.folded, &name.folded) == 1
    }
}
