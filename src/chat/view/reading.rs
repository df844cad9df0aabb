//! What a run posts about its files: what it has heard, and what it cannot read.

use teamgate_adapters::markdown::escape;

use super::{post::Post, press::Press};
use crate::{
    chat::texts,
    run::{Halt, Order, Run},
    store::Target,
};

/// The transcript of each spoken message, so that its sender can tell a mishearing.
pub fn heard(run: &Run) -> impl Iterator<Item = Post> {
    let files = run.attachments.iter().enumerate();
    files.filter_map(|(index, file)| {
        let words = escape(file.spoken_message()?);
        Some(Post {
            key: format!("heard/{index}"),
            file_stem: format!("{}-heard", run.id),
            body: run.spec.origin.language.heard(words).into(),
            must_arrive_once: true,
            is_reply: true,
            target: Some(Target::Other(run.id)),
            ..Post::default()
        })
    })
}

/// The notice of the halt of this number, which is a pause at files that are unread.
pub fn unread(run: &Run, index: usize, halt: &Halt) -> Post {
    let language = run.spec.origin.language;
    let mut text = texts::unread(&halt.unread, language);
    let mut buttons = Vec::new();
    if index + 1 == run.halts.len() && run.phase == halt.phase {
        text += &format!("\n\n{}", language.waits_at_unread(run.id));
        let button = |order, label: String| Press { run: run.id, order }.button(&label);
        buttons.push(button(Order::Continue, language.run_anyway()));
        buttons.push(button(Order::Stop, language.cancel()));
    }
    Post {
        key: format!("halt/{index}"),
        body: text.into(),
        buttons,
        must_arrive_once: true,
        is_reply: true,
        target: Some(Target::Other(run.id)),
        ..Post::default()
    }
}
