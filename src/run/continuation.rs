//! What a run knows of the runs that it goes on from. This is a stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Agent, MAX_ATTACHMENTS, Run, RunId, Source, Spec, estimate_tokens, fit};

/// Of a longer chain, the first run is kept and the latest ones.
const RUNS_KEPT: usize = 5;
/// The latest results on the way to an answer.
const STEPS_KEPT: usize = 12;
/// For the goal, the steps and the answer of the latest run together.
const LATEST_RUN_TOKENS: u64 = 128_000;
/// For each goal and each answer before that.
const OLDER_TEXT_TOKENS: u64 = 8000;

/// A copy of what one run was asked and has said, so that it outlives that run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EarlierRun {
    pub id: RunId,
    pub team: String,
    pub goal: Arc<str>,
    /// Each result that is no part of the answer, after its author. Only the latest run has them.
    pub steps: Vec<(String, Arc<str>)>,
    pub answer: Option<Arc<str>>,
}

impl Spec {
    /// Gives it the goal, attachments, outputs and files of `run`, and in brief what that went on from.
    pub fn go_on_from(&mut self, run: &Run) {
        let mut chain = run.spec.continues.clone();
        if chain.len() >= RUNS_KEPT {
            chain.drain(1..=chain.len() + 1 - RUNS_KEPT);
        }
        for older in &mut chain {
            older.steps.clear();
            older.shorten(OLDER_TEXT_TOKENS);
        }
        chain.push(EarlierRun::of(run));
        self.continues = chain;
        self.files = run.files.clone();
        self.inherit_attachments(run);
    }

    /// Adds as many of the attachments of `run` as a request may have beside its own.
    pub fn inherit_attachments(&mut self, run: &Run) {
        for file in run.attachments_to_pass_on() {
            if self.attachments.len() < MAX_ATTACHMENTS && !self.attachments.contains(&file) {
                self.attachments.push(file);
            }
        }
    }
}

impl Run {
    /// Whether the author of this result leads the team, and so has tools that only a run of the whole
    /// team gives it again. An agent that was handed the task is no lead.
    pub fn is_by_a_lead(&self, result: Source) -> bool {
        let author = &self.agents[result.agent];
        author.by.is_none() && self.plan().leads(self, author)
    }
}

impl EarlierRun {
    fn of(run: &Run) -> Self {
        // A follow-up's question means little without the work that it was about.
        let remembered = run.spec.history.iter().map(|message| &*message.text);
        let own_words = run.own_words();
        let notes = run.notes.iter().map(|note| &**note);
        let paragraphs: Vec<_> = remembered.chain([&*own_words]).chain(notes).collect();

        let results = run.current().filter_map(Agent::result);
        let mut steps = Vec::new();
        for result in results.filter(|result| !run.answer.contains(result)) {
            let author = run.label(&run.agents[result.agent]);
            steps.push((author, run.reply(result).for_teammate()));
        }
        let mut copy = Self {
            id: run.id,
            team: run.team().name.clone(),
            goal: paragraphs.join("\n\n").into(),
            steps: steps.split_off(steps.len().saturating_sub(STEPS_KEPT)),
            answer: run.answer_text().map(Arc::from),
        };
        let sizes = copy.texts().map(|text| estimate_tokens(text)).collect();
        copy.shorten(fit::fair_share(sizes, LATEST_RUN_TOKENS));
        copy
    }

    fn shorten(&mut self, tokens_each: u64) {
        for text in self.texts() {
            *text = fit::shorten(text, tokens_each).into();
        }
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut Arc<str>> {
        let steps = self.steps.iter_mut().map(|(_, text)| text);
        steps.chain([&mut self.goal]).chain(&mut self.answer)
    }
}
