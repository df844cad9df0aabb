//! A run's card, which ends as its receipt.

use std::time::Duration;

use chrono::{DateTime, Utc};
use teamgate_adapters::markdown::escape;

use super::{
    post::{CARD, Post, Urgency},
    press::Press,
    text::{id_suffix, label, role_or_name, short},
};
use crate::{
    chat::texts,
    config::Language,
    run::{Order, Run, Status, Step, StepStatus, Usage},
    store::Target,
    team::Team,
};

/// This many lines fit one message on any platform.
const MAX_STEPS: usize = 14;
/// Between events the clock moves in steps, so that it does not use up the chat's edits.
pub const CLOCK_STEP: Duration = Duration::from_secs(30);

pub fn card(run: &Run, now: DateTime<Utc>) -> Post {
    let language = run.spec.origin.language;
    let status = run.status();
    let name = short(&readable_name(run.team(), language));
    let title = format!(
        "**{name}**{} · {}",
        id_suffix(run),
        texts::status(status, language)
    );
    let mut body = format!("{title}\n\n{}\n\n{}", step_lines(run), clock(run, now));
    if !run.spec.terms.hides_receipt {
        body += " · ";
        body += &receipt(run.spent.calls, &run.spent.usage, language);
    }
    if status == Status::Done {
        body += &format!("\n{}", language.how_to_go_on());
    }

    let button = |order, label: String| Press { run: run.id, order }.button(&label);
    let buttons = match status {
        Status::Done => Vec::new(),
        Status::Failed | Status::Stopped => {
            vec![button(Order::Retry { member: None }, language.retry())]
        }
        _ => vec![button(Order::Stop, language.stop())],
    };
    let typed_choices = match status {
        _ if run.spec.terms.hides_receipt => String::new(),
        Status::Done => String::new(),
        Status::Failed | Status::Stopped => language.how_to_retry(run.id),
        _ => language.how_to_stop(run.id),
    };
    Post {
        key: CARD.into(),
        body: body.into(),
        buttons,
        typed_choices,
        opening: language.has_started(&name) + &id_suffix(run),
        urgency: if status == Status::Running {
            Urgency::Progress
        } else {
            Urgency::Receipt
        },
        is_reply: true,
        target: Some(Target::Card(run.id)),
        ..Post::default()
    }
}

/// Of many steps, it shows those from the first that runs or has failed.
fn step_lines(run: &Run) -> String {
    let steps = run.steps();
    let is_open = |step: &Step| matches!(step.status, StepStatus::Running | StepStatus::Failed);
    let first_open = steps.iter().position(is_open).unwrap_or(0);
    let first = first_open.min(steps.len().saturating_sub(MAX_STEPS));
    let shown = steps.iter().skip(first).take(MAX_STEPS);
    let mut lines: Vec<_> = shown.map(|step| line(run, step)).collect();
    if steps.len() > lines.len() {
        lines.push(
            run.spec
                .origin
                .language
                .more_steps(steps.len() - lines.len()),
        );
    }
    lines.join("\n")
}

/// The time spent at work, as minutes and seconds.
fn clock(run: &Run, now: DateTime<Utc>) -> String {
    let step = CLOCK_STEP.as_secs();
    let since_last_event = (run.worked(now) - run.spent.time).as_secs();
    let seconds = run.spent.time.as_secs() + since_last_event / step * step;
    format!("{}:{:02}", seconds / 60, seconds % 60)
}

/// A name that an English reader may not know comes with its English alias.
fn readable_name(team: &Team, language: Language) -> String {
    match team.names().find(|name| name.is_ascii()) {
        Some(alias) if language == Language::En && alias != team.name => {
            format!("{} / {alias}", team.name)
        }
        _ => team.name.clone(),
    }
}

fn line(run: &Run, step: &Step) -> String {
    let mark = match step.status {
        StepStatus::Pending => "▫️",
        StepStatus::Running => "⏳",
        StepStatus::Done => "✅",
        StepStatus::Skipped => "⏭",
        StepStatus::Failed => "❌",
        StepStatus::Blocked => "🚫",
        StepStatus::Stopped => "⏹",
    };
    let name = match step.agent {
        Some(agent) => label(run, agent),
        None => role_or_name(run, step.seat, run.seat_name(step.seat)),
    };
    match step.agent.and_then(|agent| agent.delay.as_ref()) {
        Some(delay) => format!(
            "{mark} {name} · {}",
            escape(&texts::delay(delay, run.spec.origin.language))
        ),
        None => format!("{mark} {name}"),
    }
}

/// Calls, tokens and cost. `~` marks an estimate.
pub fn receipt(calls: u64, usage: &Usage, language: Language) -> String {
    let tokens = format!(
        "{}{}",
        if usage.estimated { r"\~" } else { "" },
        usage.tokens()
    );
    let mut text = language.spent(calls, tokens);
    if let Some(cost) = usage.cost {
        text += &language.cost(format!("{cost:.4}"));
        if usage.unpriced_calls > 0 {
            text += &language.unpriced_left_out(usage.unpriced_calls);
        }
    }
    text
}
