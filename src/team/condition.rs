//! Whether a graph's member runs, judged by another member's output.

use super::{
    Condition, pattern,
    verdict::{bare, is_same_verdict, last_verdict},
};

impl Condition {
    /// `output` is that of the tested node. A condition that validation refuses never holds.
    pub fn holds(&self, output: &str) -> bool {
        match self.kind.as_str() {
            "output_contains" => output.contains(&self.text),
            "output_not_contains" => !output.contains(&self.text),
            "output_matches" => {
                pattern::compile(&self.text).is_ok_and(|regex| regex.is_match(output))
            }
            "verdict" => {
                last_verdict(output).is_some_and(|said| is_same_verdict(&said, &self.text))
            }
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
            "output_matches" => pattern::compile(&self.text)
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
