//! Whatever goes wrong, each result arrives once and the chat settles.

use std::time::Duration;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use teamgate_adapters::{Limits, Repeats, SendError};

use super::simulation::{Fault, Pipeline, Simulation, TELEGRAM_GROUP, mark, subject};

/// Every kind of platform on which a result can be made to stand exactly once.
fn limits() -> impl Strategy<Value = Limits> {
    let repeats = prop::sample::select(vec![
        Repeats::Merged,
        Repeats::MergedFor(Duration::from_hours(1)),
        Repeats::InHistory,
        Repeats::Doubled,
    ]);
    let abilities = (repeats, any::<[bool; 4]>(), 0..=TELEGRAM_GROUP.rates.len());
    abilities.prop_map(
        |(repeats, [threads, edits, deletes, files], rates)| Limits {
            max_length: 200,
            rates: &TELEGRAM_GROUP.rates[..rates],
            repeats,
            threads,
            deletes,
            edits: edits || repeats == Repeats::Doubled,
            files_in_messages: files || repeats == Repeats::Doubled,
            ..TELEGRAM_GROUP
        },
    )
}

fn runs() -> impl Strategy<Value = Vec<Pipeline>> {
    let paragraphs = prop_oneof![4 => 1..4usize, 1 => Just(12)];
    let run = (0..10u64, 1..8u64, prop::collection::vec(paragraphs, 1..4));
    let run = run.prop_map(|(starts, stage_time, stages)| Pipeline {
        starts: Duration::from_secs(starts),
        stage_time: Duration::from_secs(stage_time),
        stages,
    });
    prop::collection::vec(run, 1..4)
}

fn flood_wait() -> impl Strategy<Value = Fault> {
    (1..20u64).prop_map(|seconds| {
        Fault::Fails(SendError::Wait {
            time: Duration::from_secs(seconds),
            whole_bot: false,
        })
    })
}

fn passing_fault() -> impl Strategy<Value = Fault> {
    prop_oneof![
        4 => Just(Fault::None),
        2 => Just(Fault::Crash),
        2 => Just(Fault::LostAnswer),
        1 => Just(Fault::Deleted),
        1 => Just(Fault::Fails(SendError::TryAgain("502".into()))),
        1 => flood_wait(),
    ]
}

fn refusal() -> impl Strategy<Value = Fault> {
    let refusals = vec![
        SendError::BadFormatting,
        SendError::MessageGone,
        SendError::TopicGone,
        SendError::ChatGone("kicked".into()),
        SendError::Refused("no".into()),
    ];
    prop::sample::select(refusals).prop_map(Fault::Fails)
}

/// For each paragraph of each result, how often the chat's messages show it and how often its files.
fn copies(chat: &Simulation, runs: &[Pipeline]) -> Vec<(usize, usize)> {
    let mut copies = Vec::new();
    for (run, pipeline) in runs.iter().enumerate() {
        for (stage, &paragraphs) in pipeline.stages.iter().enumerate() {
            for paragraph in 0..paragraphs {
                let showing = chat.showing(&format!("{} ", mark(run, stage, paragraph)));
                let files = showing.iter().filter(|shown| shown.content.file.is_some());
                let files = files.count();
                copies.push((showing.len() - files, files));
            }
        }
    }
    copies
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), cases: 128, failure_persistence: None, ..Config::default() })]

    #[test]
    fn through_crashes_and_lost_answers_each_result_arrives_once(
        limits in limits(),
        runs in runs(),
        faults in prop::collection::vec(passing_fault(), 0..30),
    ) {
        let mut chat = Simulation::new(limits, runs.clone());
        chat.faults = faults.into();
        chat.settle();
        for (messages, files) in copies(&chat, &runs) {
            prop_assert!(messages <= 1 && files <= 1 && messages + files > 0);
        }
        for run in 0..runs.len() {
            let last_word = if limits.edits { "done" } else { "started" };
            let final_cards = chat.showing(&format!("Card {run} {last_word}"));
            prop_assert!(!final_cards.is_empty());
        }
        prop_assert_eq!(chat.undelivered, 0);
    }

    #[test]
    fn through_refusals_the_chat_settles_and_what_is_missing_is_noted(
        limits in limits(),
        runs in runs(),
        faults in prop::collection::vec(prop_oneof![Just(Fault::None), flood_wait(), refusal()], 0..16),
    ) {
        let mut chat = Simulation::new(limits, runs.clone());
        chat.faults = faults.into();
        chat.settle();
        let is_missing = copies(&chat, &runs).contains(&(0, 0));
        prop_assert!(!is_missing || chat.undelivered > 0);
    }

    #[test]
    fn no_rate_is_passed(
        limits in limits(),
        runs in runs(),
        faults in prop::collection::vec(prop_oneof![Just(Fault::LostAnswer), flood_wait(), refusal()], 0..8),
    ) {
        let mut chat = Simulation::new(limits, runs);
        chat.faults = faults.into();
        chat.settle();
        for rate in limits.rates {
            for times in chat.requests.windows(rate.requests + 1) {
                prop_assert!(times[rate.requests] - times[0] >= rate.per);
            }
        }
    }
}

pub fn one_run(limits: Limits, stages: &[usize]) -> Simulation {
    let run = Pipeline {
        starts: Duration::ZERO,
        stage_time: Duration::from_secs(10),
        stages: stages.into(),
    };
    Simulation::new(limits, vec![run])
}

#[test]
fn a_refused_draft_does_not_count_against_its_result() {
    let mut chat = one_run(TELEGRAM_GROUP, &[1]);
    chat.forbidden = Some("Draft");
    chat.settle();
    assert_eq!(chat.showing(&mark(0, 0, 0)).len(), 1);
    assert_eq!(chat.undelivered, 0);
}

#[test]
fn a_refused_result_becomes_a_notice_and_the_rest_arrives() {
    let mut chat = one_run(TELEGRAM_GROUP, &[1, 1]);
    chat.forbidden = Some("R0S0");
    chat.settle();
    assert_eq!(chat.showing("refused").len(), 1);
    assert_eq!(chat.showing(&mark(0, 1, 0)).len(), 1);
    assert_eq!(chat.undelivered, 1);
}

#[test]
fn a_long_outage_of_the_platform_is_waited_out() {
    let mut chat = one_run(TELEGRAM_GROUP, &[1]);
    chat.faults = vec![Fault::Fails(SendError::TryAgain("502".into())); 100].into();
    chat.settle();
    assert_eq!(chat.showing(&mark(0, 0, 0)).len(), 1);
}

#[test]
fn steps_go_into_the_thread_and_the_answer_stays_outside() {
    let limits = Limits {
        threads: true,
        ..TELEGRAM_GROUP
    };
    let mut chat = one_run(limits, &[1, 1]);
    chat.settle();
    assert!(chat.showing(&mark(0, 0, 0))[0].place.topic.is_some());
    assert_eq!(chat.showing(&mark(0, 1, 0))[0].place.topic, None);
}

/// In format 1, a page that stands twice in `refused` was refused as a notice too.
#[test]
fn a_stored_delivery_of_format_1_keeps_its_meaning() {
    let stored = r#"{"thread": "untried", "topic_gone": false, "posts": {
        "said/0/0": {"parts": [null], "complete": null, "losses": 0, "sends": 0, "plain": true, "refused": [0, 0]},
        "said/1/0": {"parts": [null], "complete": null, "losses": 0, "sends": 0, "plain": true, "refused": [0]},
        "said/2/0": {"parts": [null], "complete": null, "losses": 10, "sends": 10, "plain": false, "refused": []}
    }}"#;
    let mut chat = one_run(TELEGRAM_GROUP, &[1, 1, 1, 1]);
    chat.stored.insert(subject(0), stored.into());
    chat.skip(Duration::from_secs(40));
    chat.settle();
    let texts = chat.messages.values().map(|message| &message.content.text);
    let texts: Vec<_> = texts.collect();
    assert_eq!(texts.len(), 3, "{texts:?}");
    assert!(texts[1].contains("refused"));
    assert!(texts[2].contains(&mark(0, 3, 0)));
}
