//! A run's verdict, by which a program can decide without reading the answer.

use super::Run;
use crate::team::last_verdict;

impl Run {
    /// From the last `VERDICT:` line of its members, in lower case. A result that was denied, or
    /// that a retry has replaced, does not count.
    pub fn verdict(&self) -> Option<String> {
        let mut results: Vec<_> = self
            .current()
            .flat_map(|agent| &agent.said)
            .filter(|said| said.is_result || !said.reply.calls.is_empty())
            .collect();
        results.sort_by_key(|said| said.event);
        let mut latest_first = results.iter().rev();
        latest_first.find_map(|said| last_verdict(&said.reply.text))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{
        run::tests::{Sim, team},
        team::Mode,
    };

    #[test]
    fn the_last_line_of_the_work_that_stands_is_the_verdict() {
        for (script, expected) in [
            ("a: VERDICT: pass \n b: Notes", Some("pass")),
            ("a: VERDICT: pass \n b: **VERDICT: FAIL**", Some("fail")),
            ("a: Fine \n b: Verdict：`NEEDS_WORK`.", Some("needs_work")),
            ("a: I will not say VERDICT: pass \n b: Notes", None),
            ("a: Fine \n b: VERDICT: pass \n /retry b \n b: Unsure", None),
        ] {
            let mut sim = Sim::new(team(Mode::Pipeline, json!(["a", "b"]), json!({})));
            sim.play(script);
            assert_eq!(sim.run.verdict().as_deref(), expected, "{script}");
        }
    }

    #[test]
    fn a_result_that_a_person_has_denied_gives_no_verdict() {
        let members = json!([{"id": "a", "approval": true}]);
        let mut sim = Sim::new(team(Mode::Pipeline, members, json!({})));
        sim.play("a: VERDICT: pass \n /deny look again \n a: Unsure \n /approve");
        assert_eq!(sim.run.verdict(), None);
    }
}
