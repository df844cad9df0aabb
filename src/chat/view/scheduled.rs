//! What a scheduled run leaves out. Nobody is waiting for it, and it may come to nothing, so the
//! chat gets only its answer, its questions and its failure.

use crate::run::{Halt, Phase, Run, Source, is_nothing_to_report};

/// Whether a scheduled run posts this reply: a part of its answer, or what a question is about.
pub fn posts_reply(run: &Run, source: Source) -> bool {
    let said = &run.agents[source.agent].said[source.reply];
    let is_news = run.answer.contains(&source) && !is_nothing_to_report(&said.reply.text);
    is_news || said.shown && !said.questions.is_empty()
}

/// Whether a scheduled run posts the files and the notice of this halt.
pub fn posts_halt(run: &Run, halt: &Halt) -> bool {
    halt.phase != Phase::Done || !run.has_nothing_to_report()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use crate::{
        chat::view::view,
        run::{
            ScheduleId, Trigger,
            tests::{Sim, World, spec, team},
        },
        team::Mode,
    };

    #[test]
    fn a_scheduled_run_shows_only_its_answer_its_questions_or_its_failure() {
        let write = r#"a: > write_file {"path": "notes", "content": "x"}"#;
        let silent = format!("{write} \n a: step \n b: NOTHING_TO_REPORT\\n");
        for (script, expected) in [
            ("", &[][..]),
            ("a: step", &[]),
            ("a: step \n b: news", &["said/1/0"]),
            ("a: step \n b: Not NOTHING_TO_REPORT", &["said/1/0"]),
            (&silent, &[]),
            (r#"a: > ask_user {"question": "Which?"}"#, &["question/0"]),
            ("a: step \n b fails", &["halt/0"]),
        ] {
            let members = json!([{"id": "a", "tools": ["ask_user", "write_file"]}, "b"]);
            let mut spec = spec(team(Mode::Pipeline, members, json!({})));
            spec.origin.trigger = Some(Trigger::Schedule {
                id: ScheduleId(1),
                previous_answer: None,
            });
            let mut sim = Sim::start(spec, World::default());
            sim.play(script);
            let posts = view(&sim.run, &BTreeMap::new(), sim.now);
            let keys: Vec<_> = posts.iter().map(|post| post.key.as_str()).collect();
            assert_eq!(keys, expected, "{script}");
        }
    }
}
