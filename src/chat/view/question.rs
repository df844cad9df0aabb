//! A question or a request for approval: with buttons while it is open, then with its outcome.

use teamgate_adapters::{Button, markdown::escape};

use super::{
    post::{Post, Urgency},
    press::{self, Press},
    text::{fenced, id_suffix, label, short},
};
use crate::{
    chat::texts::money::titled,
    run::{About, Address, Order, Response, Run},
    store::Target,
};

/// The post of the run's question of this number.
pub fn question(run: &Run, id: usize) -> Post {
    let (question, _) = &run.questions[id];
    let language = run.spec.origin.language;
    let text = match &question.about {
        About::Result => language.how_to_rule(),
        About::Tool { .. }
            if question.is_for_approvers() && run.spec.terms.owners_copy.is_some() =>
        {
            format!(
                "{}\n\n{} {}",
                fenced(&question.text),
                language.needs_an_approver(),
                language.how_to_rule()
            )
        }
        About::Tool { .. } => format!("{}\n\n{}", fenced(&question.text), language.how_to_rule()),
        About::Choice(_) if run.spec.origin.is_in_private() => question.text.to_string(),
        About::Choice(_) => format!("{}\n\n{}", question.text, language.how_to_answer()),
    };
    let answered = Post {
        key: format!("question/{id}"),
        file_stem: format!("{}-question", run.id),
        heading: heading(run, id),
        body: format!("{text}\n{}", spelled_out(&question.options)).into(),
        urgency: Urgency::Receipt,
        must_arrive_once: true,
        is_reply: true,
        target: Some(Target::Question(run.id, id)),
        ..Post::default()
    };
    if run.open_questions().all(|(open, _)| open != id) {
        return answered;
    }
    Post {
        buttons: buttons(run, id),
        typed_choices: typed_choices(run, id),
        urgency: Urgency::Content,
        ..answered
    }
}

/// The run's requests for approval as an owner gets them in private, with who asked and where.
pub fn for_owner(run: &Run) -> Vec<Post> {
    let origin = &run.spec.origin;
    let title = run
        .spec
        .terms
        .owners_copy
        .as_ref()
        .and_then(|copy| copy.asked_in.as_deref());
    let chat = origin
        .address
        .as_ref()
        .map(Address::chat)
        .unwrap_or_default();
    let person = titled(Some(&origin.name), &origin.person.to_string());
    let asked_by = origin.language.asked_by(person, titled(title, &chat));

    let ids = (0..run.questions.len()).filter(|&id| run.questions[id].0.is_for_approvers());
    ids.map(|id| {
        let post = question(run, id);
        Post {
            body: format!("{asked_by}\n\n{}", post.body).into(),
            ..post
        }
    })
    .collect()
}

fn heading(run: &Run, id: usize) -> String {
    let (question, answer) = &run.questions[id];
    let language = run.spec.origin.language;
    let asker = label(run, &run.agents[question.agent]);
    let asks = match &question.about {
        About::Result => language.asks_approval(asker),
        About::Tool { name, .. } => language.wants_tool(asker, escape(name)),
        About::Choice(_) => language.asks(asker),
    };
    let outcome = match answer {
        None => return asks + &id_suffix(run),
        Some(answer) if !question.is_approval() => format!("✅ {}", short(&answer.text)),
        Some(answer) if answer.approved => language.was_approved(),
        Some(_) => language.was_denied(),
    };
    format!("{asks}{} · {outcome}", id_suffix(run))
}

/// A button's label is short, so the options are listed if one of them would be cut.
fn spelled_out(options: &[String]) -> String {
    if options.iter().all(|option| press::label(option) == *option) {
        return String::new();
    }
    numbered(options)
}

fn typed_choices(run: &Run, id: usize) -> String {
    let (question, _) = &run.questions[id];
    let language = run.spec.origin.language;
    if question.is_approval() {
        language.how_to_approve(run.id)
    } else if spelled_out(&question.options).is_empty() {
        format!(
            "{}\n\n{}",
            numbered(&question.options),
            language.how_to_choose()
        )
    } else {
        language.how_to_choose()
    }
}

fn numbered(options: &[String]) -> String {
    let numbered = options.iter().zip(1..);
    numbered
        .map(|(option, number)| format!("\n{number}. {}", escape(option)))
        .collect()
}

fn buttons(run: &Run, id: usize) -> Vec<Button> {
    let (question, _) = &run.questions[id];
    let language = run.spec.origin.language;
    let button = |response, label: &str| {
        let order = Order::Answer {
            question: Some(id),
            response,
        };
        Press { run: run.id, order }.button(label)
    };
    if question.is_approval() {
        let deny = Response::Deny {
            comment: String::new(),
        };
        return vec![
            button(Response::Approve, &language.approve()),
            button(deny, &language.deny()),
        ];
    }
    let options = question.options.iter().enumerate();
    options
        .map(|(index, option)| button(Response::Choose(index), option))
        .collect()
}
