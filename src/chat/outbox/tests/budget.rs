//! Who gets a chat's requests when there are too few.

use std::time::Duration;

use tokio::time::Instant;

use super::simulation::{Pipeline, Simulation, TELEGRAM_GROUP, mark};
use crate::chat::outbox::pace::{Pacer, Share};

fn pipeline(starts_ms: u64, stage_seconds: u64, stages: usize) -> Pipeline {
    Pipeline {
        starts: Duration::from_millis(starts_ms),
        stage_time: Duration::from_secs(stage_seconds),
        stages: vec![1; stages],
    }
}

#[test]
fn of_five_runs_at_once_every_answer_and_final_card_stands_within_15_seconds() {
    for apart_ms in [0, 100, 400] {
        let runs: Vec<_> = (0..5).map(|run| pipeline(run * apart_ms, 13, 3)).collect();
        let mut chat = Simulation::new(TELEGRAM_GROUP, runs.clone());
        chat.settle();
        for (run, pipeline) in runs.iter().enumerate() {
            for text in [mark(run, 2, 0), format!("Card {run} done")] {
                let late = chat.showing(&text)[0].changed_at - pipeline.ends();
                assert!(late <= Duration::from_secs(15), "{text}: {late:?}");
            }
            let steps = chat.showing(&mark(run, 0, 0));
            assert!(steps[0].content.text.contains(&mark(run, 1, 0)));
        }
        assert_eq!(chat.messages.len(), 15);
    }
}

#[test]
fn with_room_to_spare_each_step_has_its_message_and_they_keep_their_order() {
    let mut chat = Simulation::new(TELEGRAM_GROUP, vec![pipeline(0, 1, 4)]);
    chat.settle();
    let results = chat.messages.values().skip(1);
    assert_eq!(results.len(), 4);
    for (stage, message) in results.enumerate() {
        assert!(message.content.text.contains(&mark(0, stage, 0)));
    }
}

#[test]
fn steps_go_on_however_many_runs_are_under_way() {
    let runs = (0..10).map(|_| pipeline(0, 300, 2)).collect();
    let mut chat = Simulation::new(TELEGRAM_GROUP, runs);
    chat.settle();
    for run in 0..10 {
        assert!(chat.showing(&mark(run, 0, 0))[0].changed_at < Duration::from_secs(600));
    }
}

#[test]
fn progress_leaves_two_fifths_of_a_rate() {
    let rates = &TELEGRAM_GROUP.rates[1..];
    let now = Instant::now();
    let mut pacer = Pacer::default();
    for _ in 0..12 {
        assert_eq!(pacer.next_slot(rates, Share::Spare(0), now), None);
        pacer.count(rates, now);
    }
    let window_ends = Some(now + rates[0].per);
    assert_eq!(pacer.next_slot(rates, Share::Spare(0), now), window_ends);
    assert_eq!(pacer.next_slot(rates, Share::Leaving(8), now), window_ends);
    assert_eq!(pacer.next_slot(rates, Share::Leaving(7), now), None);
}

#[test]
fn the_longest_flood_wait_holds() {
    let now = Instant::now();
    let mut pacer = Pacer::default();
    pacer.hold(Duration::from_secs(15), now);
    pacer.hold(Duration::from_secs(2), now);
    let slot = pacer.next_slot(&[], Share::Whole, now);
    assert_eq!(slot, Some(now + Duration::from_secs(15)));
    pacer.hold(Duration::MAX, now);
    assert!(pacer.next_slot(&[], Share::Whole, now) > slot);
}
