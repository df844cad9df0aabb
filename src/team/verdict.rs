//! Reads `VERDICT:` lines, however a model has dressed them.

use super::names::comparable;

/// The `x` of the text's last line `VERDICT: x`, in lower case.
pub fn last_verdict(text: &str) -> Option<String> {
    text.lines().rev().find_map(verdict_in)
}

/// Whether two verdicts are the same but for case, width and markup.
pub fn is_same_verdict(one: &str, other: &str) -> bool {
    bare(one).replace('_', "") == bare(other).replace('_', "")
}

fn verdict_in(line: &str) -> Option<String> {
    let (label, value) = line.split_once([':', '：'])?;
    let is_labelled = bare(label).trim_start_matches(['>', '-', ' ', '#', '_']) == "verdict";
    is_labelled
        .then(|| bare(value))
        .filter(|value| !value.is_empty())
}

/// Folded, and without the marks that a model puts around a word.
pub(super) fn bare(text: &str) -> String {
    let around = [' ', '#', '.', '。', '!', '"', '“', '”', '「', '」', '_'];
    comparable(text)
        .replace(['*', '`'], "")
        .trim_matches(around)
        .into()
}
