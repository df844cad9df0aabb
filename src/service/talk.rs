//! A chat's recent messages: which are kept, and which of them a run is given.
//!
//! People's messages are stored as remarks. The bot's answers are read from their runs.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use crate::{
    config::Settings,
    identity::SessionId,
    run::{Address, Kind, Phase, Run, RunId, Spec, estimate_tokens, shorten},
    store::{KEEP_TALK, Remark, Result, Session, Store, StoreError},
};

/// What `context` is in a private chat that does not set it. In a group it is 0.
const USUAL_PRIVATE_CONTEXT: usize = 10;
/// For all the messages of one run, less what frames them in a prompt.
const TALK_TOKENS: u64 = 3950;
const REMARK_TOKENS: u64 = 1000;
const ANSWER_TOKENS: u64 = 2000;
/// A chat's other topics have runs too, so this many are looked at for each message that is wanted.
const RUNS_FOR_A_MESSAGE: usize = 5;

/// The service for recent talk.
#[derive(Clone)]
pub struct Talk {
    settings: Settings,
    store: Store,
}

struct Message {
    at: DateTime<Utc>,
    author: String,
    text: String,
    /// The assistant's session holds it, or has left it out.
    is_in_session: bool,
}

impl Talk {
    pub(super) fn new(settings: Settings, store: Store) -> Self {
        Self { settings, store }
    }

    /// How many of the chat's last messages are kept, by its rule `context`.
    pub fn context_of(&self, address: &Address) -> usize {
        let usual = if address.place.private {
            USUAL_PRIVATE_CONTEXT
        } else {
            0
        };
        let rules = address.rules(&self.settings.now());
        rules.context.unwrap_or(usual)
    }

    /// Keeps a message of the chat that is in `session`, if its rules say so. A repeat changes nothing.
    pub async fn note(
        &self,
        address: &Address,
        session: &SessionId,
        mut remark: Remark,
    ) -> Result<()> {
        let keep = self.context_of(address);
        if keep == 0 {
            return Ok(());
        }
        remark.text = shorten(&remark.text, REMARK_TOKENS).into_owned();
        self.store.add_remark(session, remark, keep).await
    }

    /// What a new run is given as [`Spec::talk`]. One that nobody in the chat has asked for gets none.
    pub(super) async fn before(&self, spec: &Spec) -> Result<Vec<String>> {
        let (Some(address), Some(session)) = (&spec.origin.address, &spec.session) else {
            return Ok(Vec::new());
        };
        let wanted = self.context_of(address);
        if wanted == 0 || spec.origin.trigger.is_some() {
            return Ok(Vec::new());
        }
        let Some(session) = self.store.session(session).await? else {
            return Ok(Vec::new());
        };
        let mut runs = self.latest_runs(address, &session, wanted).await?;
        let mut messages = Vec::new();
        for remark in self.store.remarks(&session.id).await? {
            messages.extend(Message::of_remark(remark, &runs));
        }
        // What it goes on from, it is given whole.
        runs.retain(|id, _| spec.continues.iter().all(|earlier| earlier.id != *id));
        for run in runs.values() {
            messages.extend(Message::of_answer(run, &session));
        }
        let now = Utc::now();
        messages.retain(|message| now - message.at < KEEP_TALK);
        messages.sort_by_key(|message| message.at);
        messages.drain(..messages.len().saturating_sub(wanted));
        if spec.kind == Kind::Assistant {
            messages.retain(|message| !message.is_in_session);
        }
        Ok(self.lines(&messages))
    }

    /// Those of this topic since the chat entered or cleared the session.
    async fn latest_runs(
        &self,
        address: &Address,
        session: &Session,
        wanted: usize,
    ) -> Result<BTreeMap<RunId, Run>> {
        let entered_at = session.entered_at.unwrap_or(session.created_at);
        let since = entered_at.max(Utc::now() - KEEP_TALK);
        let looked_at = wanted * RUNS_FOR_A_MESSAGE;
        let mut runs = BTreeMap::new();
        for summary in self.store.runs_in(&address.room, looked_at).await? {
            if runs.len() == wanted || summary.created_at < since || session.has_cleared(summary.id)
            {
                break;
            }
            let run = match self.store.run_alone(summary.id).await {
                Ok(Some(run)) => run,
                Ok(None) | Err(StoreError::Damaged { .. }) => continue,
                Err(outage) => return Err(outage),
            };
            let shown_at = run.spec.origin.address.as_ref();
            if shown_at.is_some_and(|it| it.place.topic == address.place.topic) {
                runs.insert(run.id, run);
            }
        }
        Ok(runs)
    }

    /// The latest that fit. A message's further lines are indented, so none can pass for another's.
    fn lines(&self, messages: &[Message]) -> Vec<String> {
        let zone = self.settings.now().timezone;
        let mut lines = Vec::new();
        let mut tokens = 0;
        for message in messages.iter().rev() {
            let time = message.at.with_timezone(&zone).format("%a %H:%M");
            let text = message.text.trim().replace('\n', "\n  ");
            let line = format!("[{time}] {}: {text}", message.author);
            tokens += estimate_tokens(&line) + 1;
            if tokens > TALK_TOKENS {
                break;
            }
            lines.push(line);
        }
        lines.reverse();
        lines
    }
}

impl Message {
    /// `None` for one that a content filter has refused, as it would spoil every later run.
    fn of_remark(remark: Remark, runs: &BTreeMap<RunId, Run>) -> Option<Self> {
        let mut message = Self {
            at: remark.at,
            author: remark.author,
            text: remark.text,
            is_in_session: remark.run.is_some(),
        };
        let Some(run) = remark.run.and_then(|id| runs.get(&id)) else {
            return Some(message);
        };
        for spoken in run.attachments.iter().filter_map(|it| it.spoken_message()) {
            message.text += &format!(" {}", shorten(spoken, REMARK_TOKENS));
        }
        message.is_in_session = match run.spec.kind {
            Kind::Assistant => true,
            Kind::Team => run.phase == Phase::Done,
            Kind::FollowUp => false,
        };
        (!run.was_filtered()).then_some(message)
    }

    fn of_answer(run: &Run, session: &Session) -> Option<Self> {
        let answer = run.answer_text()?;
        if answer.trim().is_empty() || run.has_nothing_to_report() {
            return None;
        }
        let author = match run.spec.kind {
            Kind::Assistant => "The bot".into(),
            Kind::Team | Kind::FollowUp => format!("The bot's team {}", run.team().name),
        };
        Some(Self {
            at: run.updated_at,
            author,
            text: shorten(&answer, ANSWER_TOKENS).into_owned(),
            is_in_session: run.spec.session.as_ref() == Some(&session.id),
        })
    }
}
