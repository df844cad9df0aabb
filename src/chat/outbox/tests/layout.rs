//! How a post is cut into messages.

use teamgate_adapters::{Button, File, Limits, Outgoing, markdown::Markup};

use crate::{
    chat::{
        outbox::layout::{Page, pages},
        view::{Post, Urgency},
    },
    config::Language,
    store::Posted,
};

const LIMITS: Limits = Limits {
    markup: Markup::Discord,
    max_length: 100,
    ..Limits::EDITABLE
};

/// A result of this many paragraphs, each of which fills a message.
fn result(paragraphs: usize) -> Post {
    let body = (0..paragraphs)
        .map(|n| format!("P{n} {}", "x".repeat(70)))
        .collect::<Vec<_>>()
        .join("\n\n");
    Post {
        file_stem: "r1-a".into(),
        heading: "**a**".into(),
        body: body.into(),
        must_arrive_once: true,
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
