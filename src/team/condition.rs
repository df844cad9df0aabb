//! Whether a graph's member runs, judged by another member's output.

use regex::Regex;

use super::{Condition, fold};

impl Condition {
    /// `output` is that of the tested node. A condition that validation refuses never holds.
    pub fn holds(&self, output: &str) -> bool {
        match self.kind.as_str() {
            "output_contains" => output.contains(&self.text),
            "output_not_contains" => !output.contains(&self.text),
            "output_matches" => Regex::new(&self.text).is_ok_and(|regex| regex.is_match(output)),
            "verdict" => output
                .lines()
                .rev()
                .find_map(verdict)
                .is_some_and(|said| said == bare(&self.text)),
            _ => false,
        }
    }

    /// It tests a `VERDICT:` line, which the tested member is told to write.
    pub fn is_verdict(&self) -> bool {
        self.kind == "verdict"
    }

    /// Why it cannot be judged, if so.
    pub(super) fn flaw(&self) -> Option<String> {
        match self.kind.as_str() {
            "output_contains" | "output_not_contains" => None,
            "output_matches" => Regex::new(&self.text)
                .err()
                .map(|error| format!("bad regex: {error}")),
            "verdict" => bare(&self.text)
                .is_empty()
                .then(|| "a verdict condition needs a `text`".into()),
            other => Some(format!(
                "unknown condition type `{other}`; use output_contains, output_not_contains, output_matches \
                 or verdict"
            )),
        }
    }
}

/// The `x` of a line `VERDICT: x`.
fn verdict(line: &str) -> Option<String> {
    let (label, value) = line.split_once([':', '：'])?;
    let labelled = bare(label).trim_start_matches(['>', '-', ' ', '#']) == "verdict";
    labelled
        .then(|| bare(value))
        .filter(|value| !value.is_empty())
}

/// Folded, and without the marks that a model puts around a word.
fn bare(text: &str) -> String {
    let around = [' ', '#', '.', '。', '!', '"', '“', '”', '「', '」'];
    fold(text)
        .replace(['*', '_', '`'], "")
        .trim_matches(around)
        .into()
}
