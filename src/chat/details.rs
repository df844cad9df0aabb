//! A run's whole trace as one Markdown document.

use super::{texts, view::receipt};
use crate::{
    config::Language,
    run::{Entry, EntryKind, Event, Record, Run, Status},
};

/// It holds no provider's words about a failure, so it is fit for a chat.
pub fn details(run: &Run, records: &[Record], language: Language) -> String {
    let team = run.team();
    let mut text = format!(
        "# {} · {}\n\n{} · {} · {} · {}\n",
        team.name,
        run.id,
        team.mode.name(),
        texts::status(run.status(), language),
        receipt(run.spent.calls, &run.spent.usage, language),
        run.created_at.format("%Y-%m-%d %H:%M:%S UTC"),
    );
    for record in records {
        let Some(mut entry) = run.entry(record, false) else {
            continue;
        };
        if let Event::Failed { failure, .. } = &record.event {
            entry.about = Some(texts::failure(failure, language));
        }
        let Some(headline) = headline(&entry, language) else {
            continue;
        };
        let seconds = (entry.at - run.created_at).num_seconds().max(0);
        text += &format!("\n**{}:{:02}** {headline}\n", seconds / 60, seconds % 60);
        // Quoted, so that nothing in it can pass for a line of the trace.
        text.extend(entry.text.lines().map(|line| format!("> {line}\n")));
    }
    if let Some(answer) = run.answer_text() {
        text += &format!("\n## {}\n\n{answer}\n", language.trace_answer());
    }
    text
}

/// `None` for a step that the one after it makes plain.
fn headline(entry: &Entry, language: Language) -> Option<String> {
    use EntryKind as K;
    let [from, to, about] =
        [&entry.from, &entry.to, &entry.about].map(|name| name.as_deref().unwrap_or_default());
    Some(match entry.kind {
        K::Called | K::Finished | K::ToolStarted | K::Started => return None,
        K::Created => language.trace_created(from, about),
        K::Queued => texts::status(Status::Queued, language),
        K::FileRead => language.trace_file_read(about),
        K::FileUnread => language.trace_file_unread(about),
        K::Spawned if from.is_empty() => language.trace_starts(to),
        K::Spawned => language.trace_spawned(from, to, about),
        K::Briefed => language.trace_briefed(to),
        K::Skipped => language.trace_skipped(to),
        K::Blocked => language.trace_blocked(to),
        K::Summarising => language.trace_summarising(from),
        K::Replied => language.trace_replied(
            from,
            about,
            entry.input_tokens.unwrap_or(0),
            entry.output_tokens.unwrap_or(0),
        ),
        K::AgentFailed => language.trace_agent_failed(from, about),
        K::ToolReturned => language.trace_tool(from, about),
        K::FileWritten => language.trace_file(from, about),
        K::RosterOpened => language.trace_roster_opened(about),
        K::RosterClosed => language.trace_roster_closed(),
        K::Mailed => language.trace_mailed(from, to, about),
        K::Dismissed => language.trace_dismissed(to),
        K::Closed => language.trace_closed(from),
        K::Asked => language.trace_asked(from, about).trim_end().into(),
        K::Answered => language.trace_answered(from, to),
        K::Approved => language.trace_approved(from, to),
        K::Denied => language.trace_denied(from, to),
        K::Steered => language.trace_steered(from),
        K::Paused => language.trace_paused(about),
        K::Continued => language.trace_continued(from),
        K::Interrupted => language.trace_interrupted(),
        K::Retried => language.trace_retried(from),
        K::Stopped => language.trace_stopped(from),
        K::Done => texts::status(Status::Done, language),
        K::Failed => texts::status(Status::Failed, language),
    })
}
