//! Which facts best match a task: BM25 over words, and over characters and their pairs in Chinese.

use std::{hash::Hasher, sync::Arc};

use fnv::{FnvHashMap, FnvHasher};
use unicode_segmentation::UnicodeSegmentation;

use crate::{
    run::{estimate_tokens, excerpt, shorten},
    store::Memory,
    team::comparable,
};

/// The most that a run is given.
const BUDGET_TOKENS: u64 = 2000;
/// Of a longer task, the opening and the end are matched.
const MATCHED_TASK_TOKENS: u64 = 2000;
/// BM25's usual constants.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

/// A memory, ready to be matched.
pub struct Fact {
    pub number: u64,
    /// As a model is shown it.
    pub line: Arc<str>,
    tokens: u64,
    /// Each once.
    terms: Vec<u32>,
}

impl Fact {
    pub fn of(memory: &Memory) -> Self {
        let text = one_line(&memory.text);
        let line = match memory.chat {
            Some(_) => format!("- [{}] {text}", memory.number),
            None => format!("- [everywhere] {text}"),
        };
        Self {
            number: memory.number,
            tokens: estimate_tokens(&line),
            line: line.into(),
            terms: terms(&text),
        }
    }

    /// Whether it has exactly these words.
    pub fn says(&self, text: &str) -> bool {
        let own = self.line.split_once("] ");
        own.is_some_and(|(_, own)| own.split(' ').eq(text.split_whitespace()))
    }
}

fn one_line(text: &str) -> String {
    excerpt(text, usize::MAX)
}

/// Whether a run can be given them all.
pub fn all_fit(facts: &[Arc<Fact>]) -> bool {
    facts.iter().map(|fact| fact.tokens).sum::<u64>() <= BUDGET_TOKENS
}

/// As many as fit, in their own order. Of those that match alike, the newer are taken.
pub fn best_for(task: &str, facts: Vec<Arc<Fact>>) -> Vec<Arc<Fact>> {
    let scores = scores(task, &facts);
    let mut ranked: Vec<usize> = (0..facts.len()).rev().collect();
    ranked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let mut room = BUDGET_TOKENS;
    let mut chosen = Vec::new();
    for index in ranked {
        if let Some(left) = room.checked_sub(facts[index].tokens) {
            room = left;
            chosen.push(index);
        }
    }
    chosen.sort_unstable();
    chosen
        .into_iter()
        .map(|index| facts[index].clone())
        .collect()
}

fn scores(task: &str, facts: &[Arc<Fact>]) -> Vec<f64> {
    let wanted = terms(&shorten(task, MATCHED_TASK_TOKENS));
    let mut holders: FnvHashMap<u32, Vec<usize>> =
        wanted.into_iter().map(|term| (term, Vec::new())).collect();
    for (index, fact) in facts.iter().enumerate() {
        for term in &fact.terms {
            if let Some(holders) = holders.get_mut(term) {
                holders.push(index);
            }
        }
    }
    let count = facts.len() as f64;
    let mean_length = facts.iter().map(|fact| fact.terms.len()).sum::<usize>() as f64 / count;
    let mut scores = vec![0.0; facts.len()];
    for holders in holders.values() {
        let held_by = holders.len() as f64;
        let rarity = (1.0 + (count - held_by + 0.5) / (held_by + 0.5)).ln();
        for &index in holders {
            let length = facts[index].terms.len() as f64 / mean_length;
            scores[index] +=
                rarity / (1.0 + SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length));
        }
    }
    scores
}

/// The hashes of the text's words. Chinese has no spaces, so each character counts, and each two in a row.
fn terms(text: &str) -> Vec<u32> {
    let folded = comparable(text);
    let mut terms = Vec::new();
    let mut character_before = None;
    for (start, word) in folded.unicode_word_indices() {
        terms.push(hash(stem(word)));
        let is_character = !word.is_ascii() && word.chars().count() == 1;
        let end = start + word.len();
        if let Some((first, first_end)) = character_before
            && is_character
            && first_end == start
        {
            terms.push(hash(&folded[first..end]));
        }
        character_before = is_character.then_some((start, end));
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// Lets `invoice` match `invoices`, and `deployed` match `deploying`.
fn stem(word: &str) -> &str {
    let endings = ["'s", "ing", "ed", "es", "s", "e"];
    let mut stems = endings
        .into_iter()
        .filter_map(|ending| word.strip_suffix(ending));
    stems.find(|stem| stem.len() >= 3).unwrap_or(word)
}

fn hash(term: &str) -> u32 {
    let mut hasher = FnvHasher::default();
    hasher.write(term.as_bytes());
    hasher.finish() as u32
}
