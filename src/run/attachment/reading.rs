//! Which step of reading is due. No agent works until every file is read, or the sender has waived it.
//!
//! All that costs nothing comes first, so that nothing is spent on a request with a file that cannot be read.

use super::file::{Attachment, Content, MAX_ATTACHMENTS, Reading, ReadingStep, Unread, UnreadFile};
use crate::run::{CurrentSettings, Event, Limit, Phase, Run, Seat, Usage, budget};

/// Each holds its file in memory.
const STEPS_AT_ONCE: usize = 3;
/// What a recording is assumed to take until it has been transcribed.
const USUAL_SPEECH_TOKENS: u64 = 1000;

/// The next event of reading, or no event while it waits. `None` once the agents may work.
pub fn due(run: &Run, settings: &dyn CurrentSettings) -> Option<Vec<Event>> {
    let files = &run.attachments;
    let mut needs = Vec::new();
    for (index, file) in files.iter().enumerate() {
        if file.in_flight.is_none() {
            needs.extend(need(run, file, settings).map(|need| (index, need)));
        }
    }
    let under_way = files.iter().filter_map(|file| file.in_flight);
    let is_opening = under_way.clone().any(|(step, _)| !step.is_call());
    let has_unread = !run.unread_files().is_empty();
    if needs.is_empty() && !run.is_reading() && !has_unread {
        return None;
    }
    if run.phase != Phase::Running || under_way.count() >= STEPS_AT_ONCE {
        return Some(Vec::new());
    }

    for (file, need) in &needs {
        match need {
            _ if *file >= MAX_ATTACHMENTS => return Some(vec![unread(*file, Unread::TooMany)]),
            Err(why) => return Some(vec![unread(*file, why.clone())]),
            Ok((ReadingStep::Open, _)) => {
                return Some(vec![start(*file, ReadingStep::Open, Usage::default())]);
            }
            Ok(_) => {}
        }
    }
    let pause = if has_unread {
        Some(Limit::UnreadFile)
    } else {
        run.limit_met()
    };
    let event = match (pause, needs.into_iter().next()) {
        _ if is_opening => None,
        (Some(limit), _) => (!run.in_flight()).then_some(Event::Paused(limit)),
        (None, Some((file, Ok((step, reserved))))) => Some(start(file, step, reserved)),
        (None, _) => None,
    };
    Some(Vec::from_iter(event))
}

/// The step that the file needs next with what that reserves, or why it cannot be taken.
fn need(
    run: &Run,
    file: &Attachment,
    settings: &dyn CurrentSettings,
) -> Option<Result<(ReadingStep, Usage), Unread>> {
    if file.is_waived || file.unread.is_some() || file.text().is_some() {
        return None;
    }
    let Some(content) = &file.content else {
        return Some(Ok((ReadingStep::Open, Usage::default())));
    };
    let Some(picture) = file.picture() else {
        let step = ReadingStep::Transcribe;
        let transcriber = settings.reader(step).ok_or(Unread::NoTranscriber);
        return Some(transcriber.map(|model| (step, budget::reserve(USUAL_SPEECH_TOKENS, &model))));
    };
    if is_seen_by_all(run, file, settings) {
        return None;
    }
    let step = ReadingStep::Describe;
    Some(match settings.reader(step) {
        Some(model) if model.sight.takes(file) => {
            Ok((step, budget::reserve(picture.tokens, &model)))
        }
        _ if matches!(content, Content::Scan { .. }) => Err(Unread::ScanNotTaken),
        _ => Err(Unread::CannotSee),
    })
}

/// Before the first agent starts, by every member. After that, by those whose call is next.
fn is_seen_by_all(run: &Run, file: &Attachment, settings: &dyn CurrentSettings) -> bool {
    if run.agents.is_empty() {
        let mut seats = (0..run.team().agents.len()).map(Seat::Member);
        return seats.all(|seat| settings.model(run, seat).sight.takes(file));
    }
    let mut callers = run
        .current()
        .filter(|agent| agent.is_thinking() && agent.call.is_none());
    callers.all(|agent| {
        let model = agent.within_its_limits(settings.model(run, agent.seat));
        model.sight.takes(file)
    })
}

/// Marks a file that has been opened as unread, if no model that is set up could read it for `run`.
pub fn mark_unreadable(run: &Run, file: &mut Attachment, settings: &dyn CurrentSettings) {
    if let Some(Err(why)) = need(run, file, settings) {
        file.unread = Some(why);
    }
}

fn start(file: usize, step: ReadingStep, reserved: Usage) -> Event {
    Event::ReadingStarted {
        file,
        step,
        reserved,
    }
}

fn unread(file: usize, why: Unread) -> Event {
    Event::Read {
        file,
        reading: Reading::Unread(why),
        usage: Usage::default(),
    }
}

impl Run {
    /// Some step of reading has begun and not ended.
    pub fn is_reading(&self) -> bool {
        self.attachments.iter().any(|file| file.in_flight.is_some())
    }

    /// The files that keep it from going on, each with the cause.
    pub fn unread_files(&self) -> Vec<UnreadFile> {
        let files = self.attachments.iter();
        files.filter_map(Attachment::as_unread).collect()
    }

    /// Its files for another run, which need not read them again. A spoken message is not among
    /// them, as it is part of [`Run::own_words`].
    pub fn attachments_to_pass_on(&self) -> Vec<Attachment> {
        let mut files = self.attachments.clone();
        files.retain(|file| file.spoken_message().is_none());
        for file in &mut files {
            file.is_message = false;
            file.in_flight = None;
            file.try_again();
        }
        files
    }

    /// The goal, with what the sender has spoken in place of typing it.
    pub fn own_words(&self) -> String {
        let mut paragraphs = vec![&*self.spec.goal];
        paragraphs.retain(|goal| !goal.is_empty());
        for file in &self.attachments {
            paragraphs.extend(file.spoken_message().map(|words| &**words));
        }
        paragraphs.join("\n\n")
    }
}
