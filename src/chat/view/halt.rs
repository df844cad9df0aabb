//! What a run posts when it pauses or ends.

use teamgate_adapters::{File, markdown::escape};

use super::{
    post::Post,
    press::Press,
    reading,
    text::{id_suffix, label},
};
use crate::{
    chat::texts,
    run::{Halt, Kind, Limit, Order, Phase, Run},
    store::Target,
};

const MAX_CAUSES: usize = 10;

/// The files that are handed over at the halt of this number, then the notice of why it came.
pub fn posts(run: &Run, index: usize, halt: &Halt) -> Vec<Post> {
    let files = halt.files.iter().map(|(path, content)| Post {
        key: format!("file/{index}/{path}"),
        heading: format!("📎 {}{}", escape(path), id_suffix(run)),
        file: Some(File {
            name: path.replace('/', "_"),
            content: content.clone(),
        }),
        must_arrive_once: true,
        target: Some(Target::Other(run.id)),
        ..Post::default()
    });
    files.chain(notice(run, index, halt)).collect()
}

/// `None` where the card says all that there is to say.
fn notice(run: &Run, index: usize, halt: &Halt) -> Option<Post> {
    let language = run.spec.origin.language;
    let text = match halt.phase {
        Phase::Failed => language.run_failed(run.id, causes(run, halt)),
        Phase::Done if !halt.failed.is_empty() => language.left_out(run.id, causes(run, halt)),
        Phase::Paused(limit) if limit.is_cap() => {
            language.run_paused_at_cap(run.id, texts::money::cap_name(limit, language))
        }
        Phase::Paused(Limit::UnreadFile) => return Some(reading::unread(run, index, halt)),
        Phase::Paused(limit) => language.run_paused(run.id, escape(&run.describe_limit(limit))),
        _ => return None,
    };
    let mut buttons = Vec::new();
    let is_latest = index + 1 == run.halts.len();
    if is_latest && matches!(run.phase, Phase::Paused(_)) && !run.is_paused_at_a_cap() {
        let order = Order::Continue;
        buttons.push(Press { run: run.id, order }.button(&language.resume()));
    }
    Some(Post {
        key: format!("halt/{index}"),
        body: text.into(),
        buttons,
        must_arrive_once: true,
        is_reply: true,
        target: Some(Target::Other(run.id)),
        ..Post::default()
    })
}

fn causes(run: &Run, halt: &Halt) -> String {
    let causes = halt.failed.iter().take(MAX_CAUSES).map(|(agent, failure)| {
        let cause = texts::failure(failure, run.spec.origin.language);
        match agent {
            Some(id) if run.spec.kind != Kind::Assistant => {
                format!("{}: {cause}", label(run, &run.agents[*id]))
            }
            _ => cause,
        }
    });
    causes.collect::<Vec<_>>().join("; ")
}
