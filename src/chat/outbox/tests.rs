use std::time::Duration;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use teamgate_adapters::{Button, File, Limits, Outgoing, Place, Rate, markdown::Markup};
use tokio::time::{Instant, sleep_until};

use super::{
    Pacer,
    layout::{Change, Page, next_change, of_message, pages},
};
use crate::{
    chat::view::{Post, Urgency},
    config::Language,
    store::{Posted, Sent},
};

const GROUP: &[Rate] = &[Rate {
    requests: 20,
    per: Duration::from_secs(60),
}];
const LIMITS: Limits = Limits {
    markup: Markup::Discord,
    max_length: 100,
    rates: GROUP,
    progress_every: Duration::ZERO,
    idempotent: false,
    threads: false,
};

/// A result of this many paragraphs, each of which fills a message.
fn result(paragraphs: usize) -> Post {
    let body = (0..paragraphs)
        .map(|n| format!("P{n} {}", "x".repeat(70)))
        .collect::<Vec<_>>()
        .join("\n\n");
    Post {
        name: "r1-a".into(),
        heading: "**a**".into(),
        body: body.into(),
        once: true,
        ..Post::default()
    }
}

fn lay_out(post: &Post, posted: &Posted) -> Vec<Outgoing> {
    pages(post, posted, &LIMITS, Language::En)
        .into_iter()
        .flatten()
        .map(|Page { whole, .. }| whole)
        .collect()
}

#[test]
fn each_part_has_the_heading_and_the_last_has_the_buttons() {
    let buttons = vec![Button {
        label: "Yes".into(),
        data: "yes".into(),
    }];
    let parts = lay_out(
        &Post {
            buttons: buttons.clone(),
            ..result(5)
        },
        &Posted::default(),
    );
    for (index, part) in parts.iter().enumerate() {
        assert!(
            part.text
                .starts_with(&format!("**a** ({}/5)\nP{index} ", index + 1)),
            "{}",
            part.text
        );
        assert_eq!(
            (
                part.text.len() <= LIMITS.max_length,
                part.buttons == buttons
            ),
            (true, index == 4)
        );
    }
}

#[test]
fn past_five_parts_a_result_is_its_opening_and_a_file() {
    for paragraphs in [6, 5000] {
        let post = result(paragraphs);
        let parts = lay_out(&post, &Posted::default());
        assert!(parts.len() == 2 && parts[0].text.starts_with("**a**\nP0 "));
        assert_eq!(
            parts[1].file,
            Some(File {
                name: "r1-a.md".into(),
                content: post.body
            })
        );
    }
}

#[test]
fn a_draft_shows_the_part_that_is_being_written() {
    let parts = lay_out(
        &Post {
            urgency: Urgency::Progress,
            ..result(3)
        },
        &Posted::default(),
    );
    assert!(matches!(&parts[..], [only] if only.text.starts_with("**a**\nP2 ")));
}

#[test]
fn what_is_refused_becomes_plain_then_a_notice_then_nothing() {
    let plain = lay_out(
        &result(1),
        &Posted {
            plain: true,
            ..Posted::default()
        },
    );
    assert!(plain[0].plain && plain[0].text.starts_with("a\nP0 "));
    let no_file = lay_out(
        &result(6),
        &Posted {
            refused: vec![1],
            ..Posted::default()
        },
    );
    assert!(
        no_file[0].text.contains("P0 ")
            && no_file[1].file.is_none()
            && no_file[1].text.contains("r1-a.md")
    );
    assert_eq!(
        lay_out(
            &result(6),
            &Posted {
                refused: vec![1, 1],
                ..Posted::default()
            }
        )
        .len(),
        6
    );
    assert_eq!(
        lay_out(
            &result(5000),
            &Posted {
                refused: vec![1],
                ..Posted::default()
            }
        )
        .len(),
        21
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), cases: 128, failure_persistence: None, ..Config::default() })]

    /// A request may take effect and still go unrecorded, as at a crash.
    #[test]
    fn lost_acknowledgements_leave_spare_headings_at_worst(
        versions in prop::collection::vec(1..8usize, 1..4),
        lost in prop::collection::vec(any::<bool>(), 0..20),
    ) {
        let (mut chat, mut posted, mut lost) = (Vec::<Option<Outgoing>>::new(), Posted::default(), lost.into_iter());
        for &paragraphs in &versions {
            let pages = pages(&result(paragraphs), &posted, &LIMITS, Language::En);
            while let Some((index, change)) = next_change(&pages, &posted, true) {
                let (id, message) = match change {
                    Change::Send(message) => (chat.len(), Some(message)),
                    Change::Edit(sent, message) => (sent.id.parse().unwrap(), Some(message)),
                    Change::Delete(sent) => (sent.id.parse().unwrap(), None),
                };
                chat.resize(chat.len().max(id + 1), None);
                chat[id] = message.clone();
                if !lost.next().unwrap_or(false) {
                    posted.parts.resize(posted.parts.len().max(index + 1), None);
                    posted.parts[index] = message.map(|message| Sent { place: Place::default(), id: id.to_string(), shows: of_message(&message) });
                }
            }
        }
        let content = chat.into_iter().flatten().filter(|message| message.text.contains("xxx") || message.file.is_some());
        prop_assert_eq!(content.collect::<Vec<_>>(), lay_out(&result(versions[versions.len() - 1]), &posted));
    }
}

/// The seconds at which `count` requests go out when each is made as early as it may be.
async fn pace(pacer: &mut Pacer, urgency: Urgency, count: usize, since: Instant) -> Vec<u64> {
    let mut times = Vec::new();
    for _ in 0..count {
        if let Some(slot) = pacer.next_slot(GROUP, urgency) {
            sleep_until(slot).await;
        }
        pacer.count(GROUP);
        times.push(since.elapsed().as_secs());
    }
    times
}

#[tokio::test(start_paused = true)]
async fn progress_leaves_room_for_results_and_together_they_keep_the_rate() {
    let (mut pacer, start) = (Pacer::default(), Instant::now());
    assert_eq!(
        pace(&mut pacer, Urgency::Progress, 12, start).await,
        [0; 12]
    );
    assert_eq!(
        pacer.next_slot(GROUP, Urgency::Progress),
        Some(start + Duration::from_secs(60))
    );
    assert_eq!(
        pace(&mut pacer, Urgency::Content, 9, start).await,
        [0, 0, 0, 0, 0, 0, 0, 0, 60]
    );
}

#[tokio::test(start_paused = true)]
async fn nothing_goes_out_during_a_flood_wait() {
    let (mut pacer, start) = (Pacer::default(), Instant::now());
    pacer.hold(Duration::from_secs(15));
    pacer.hold(Duration::from_secs(2));
    assert_eq!(pace(&mut pacer, Urgency::Content, 1, start).await, [15]);
    pacer.hold(Duration::MAX);
    assert!(pacer.next_slot(&[], Urgency::Content).is_some());
}
