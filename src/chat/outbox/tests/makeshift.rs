//! What a chat gets where the platform lacks edits, buttons or a safe way to repeat a send.

use std::time::Duration;

use teamgate_adapters::{Button, Buttons, File, Limits, Outgoing, Repeats, SendError};

use super::{
    faults::one_run,
    simulation::{Fault, Simulation, mark},
};
use crate::{
    chat::{
        outbox::{layout::pages, makeshift::within},
        view::Post,
    },
    config::Language,
    store::Posted,
};

const REPEAT: &str = "may be a repeat";

/// A run of one stage. The faults begin with the answer's send.
fn answer_meets(repeats: Repeats, faults: Vec<Fault>) -> Simulation {
    let limits = Limits {
        repeats,
        ..Limits::LEAST
    };
    let mut chat = one_run(limits, &[1]);
    chat.faults = faults.into();
    chat.faults.push_front(Fault::None);
    chat
}

/// For each copy of the answer, whether it is marked as a possible repeat.
fn copies(chat: &mut Simulation) -> Vec<bool> {
    chat.settle();
    let answers = chat.showing(&mark(0, 0, 0)).into_iter();
    answers
        .map(|answer| answer.content.text.contains(REPEAT))
        .collect()
}

#[test]
fn without_edits_a_run_says_that_it_has_started_and_then_sends_whole_results() {
    let mut chat = one_run(Limits::LEAST, &[1, 1]);
    chat.settle();
    let texts = chat.messages.values().map(|message| &message.content.text);
    let texts: Vec<_> = texts.collect();
    assert_eq!(chat.requests.len(), 3);
    assert_eq!(texts[0], "Card 0 started");
    assert!(texts[1].contains(&mark(0, 0, 0)) && texts[2].contains(&mark(0, 1, 0)));
}

#[test]
fn an_unknown_outcome_is_looked_up_or_repeated_with_a_mark() {
    let unknown = || Fault::Fails(SendError::TryAgain("timed out".into()));
    let not_sent = Fault::Fails(SendError::NotSent("not connected".into()));
    let no_history = Fault::Fails(SendError::Refused("no permission".into()));
    for (repeats, faults, expected) in [
        (Repeats::Doubled, vec![Fault::Crash], &[false, true][..]),
        (Repeats::Doubled, vec![Fault::LostAnswer], &[false, true]),
        (Repeats::Doubled, vec![unknown()], &[true]),
        (Repeats::Doubled, vec![not_sent; 50], &[false]),
        (Repeats::InHistory, vec![Fault::Crash], &[false]),
        (Repeats::InHistory, vec![unknown(); 50], &[false]),
        (
            Repeats::InHistory,
            vec![Fault::Crash, no_history],
            &[false, true],
        ),
    ] {
        let mut chat = answer_meets(repeats, faults.clone());
        assert_eq!(copies(&mut chat), expected, "{repeats:?} {:?}", faults[0]);
        assert_eq!(chat.undelivered, 0);
    }
}

#[test]
fn a_nonce_is_trusted_only_while_the_platform_remembers_it() {
    for (minutes_down, expected) in [(30, &[false][..]), (90, &[false, true])] {
        let repeats = Repeats::MergedFor(Duration::from_hours(1));
        let mut chat = answer_meets(repeats, vec![Fault::Crash]);
        chat.downtime = Duration::from_mins(minutes_down);
        assert_eq!(copies(&mut chat), expected);
    }
}

#[test]
fn a_send_that_is_never_confirmed_is_not_repeated_without_end() {
    let mut blind = answer_meets(Repeats::Doubled, vec![Fault::LostAnswer; 100]);
    assert_eq!(copies(&mut blind), [false, true, true]);
    assert!(blind.undelivered > 0);

    let dropped = Fault::Fails(SendError::TryAgain("timed out".into()));
    let faults = (0..6).flat_map(|_| [dropped.clone(), Fault::None]);
    let mut filtered = answer_meets(Repeats::InHistory, faults.collect());
    assert!(copies(&mut filtered).is_empty());
    assert_eq!(filtered.showing("/details has its text").len(), 1);
}

fn laid_out(post: Post, limits: Limits) -> Vec<Outgoing> {
    let Some(post) = within(&limits, post) else {
        return Vec::new();
    };
    let pages = pages(&post, &Posted::default(), &limits, Language::En);
    pages.into_iter().flatten().map(|page| page.whole).collect()
}

#[test]
fn choices_are_typed_where_their_buttons_do_not_fit() {
    let button = Button {
        label: "Tea".into(),
        data: "r1:answer:0:0".into(),
    };
    let question = Post {
        heading: "**Cook** asks".into(),
        body: "Which?".into(),
        buttons: vec![button; 2],
        typed_choices: "Type it.".into(),
        ..Post::default()
    };
    let typed = ("Cook asks\nWhich?\n\nType it.", 0);
    for (buttons, expected) in [
        (Buttons::InMessage(2), &[("Cook asks\nWhich?", 2)][..]),
        (Buttons::InMessage(1), &[typed]),
        (Buttons::Apart(2), &[typed, ("Cook asks", 2)]),
        (Buttons::Apart(1), &[typed]),
        (Buttons::None, &[typed]),
    ] {
        let limits = Limits {
            buttons,
            ..Limits::LEAST
        };
        let messages = laid_out(question.clone(), limits);
        let shown = messages
            .iter()
            .map(|sent| (&*sent.text, sent.buttons.len()));
        assert_eq!(shown.collect::<Vec<_>>(), expected, "{buttons:?}");
    }
}

#[test]
fn a_file_that_stands_alone_follows_its_caption() {
    let file = File {
        name: "r1.md".into(),
        content: "trace".into(),
    };
    let post = Post {
        heading: "The trace".into(),
        file: Some(file.clone()),
        ..Post::default()
    };
    let messages = laid_out(post, Limits::LEAST);
    assert_eq!(messages[0].text, "The trace");
    let files: Vec<_> = messages.into_iter().map(|sent| sent.file).collect();
    assert_eq!(files, [None, Some(file)]);
}

#[test]
fn a_step_that_nobody_asked_for_needs_edits() {
    let step = Post {
        is_optional: true,
        ..Post::default()
    };
    assert!(laid_out(step.clone(), Limits::LEAST).is_empty());
    assert_eq!(laid_out(step, Limits::EDITABLE).len(), 1);
}
