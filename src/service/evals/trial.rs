//! Tries one task of an eval. Each of its runs has a key, so that nothing is paid for twice after a kill.

use std::sync::Arc;

use super::{EvalError, Evals};
use crate::{
    eval::{
        Attempt, Contestant, Eval, Expense, JUDGE_PROMPT, Outcome, Preference, Trial, comparison,
        outcome_of_both_orders,
    },
    identity::RequestId,
    run::{Kind, Order, Origin, Phase, Run, Status},
    service::{OrderError, Request, StartError, Work},
    store::{StoreError, StoredTeam},
    team::{Member, Mode, ModelChoice, Team},
};

/// What the single call and the judge are charged to.
const SINGLE_CALLS: &str = "eval";
const PLAIN_PROMPT: &str = "You are a helpful assistant. Do the task well.";

/// Who works on a task.
#[derive(Clone)]
struct Worker {
    stored: StoredTeam,
    kind: Kind,
}

/// A task's outcome, or why it has none.
type Decision = Result<Outcome, String>;

impl Evals {
    /// Returns once the task has its outcome. One that is settled is not tried again.
    pub async fn try_task(
        &self,
        eval: &Eval,
        number: usize,
        by: &Origin,
    ) -> Result<Trial, EvalError> {
        let mut trial = self
            .store
            .trial(&eval.id, number)
            .await?
            .ok_or(EvalError::NotFound)?;
        if trial.is_settled() {
            return Ok(trial);
        }
        let key = RequestId::of_trial(&eval.id, eval.created_at.timestamp_millis(), number);
        let team = self.worker(&eval.team).await?;
        let rival = match &eval.rival {
            Some(rival) => self.worker(rival).await?,
            None => team.rival(),
        };
        let has_answer = |run: &Run| answer_of(run).is_some();
        let ((by_team, team_expense), (by_rival, rival_expense)) = tokio::try_join!(
            self.run(&team, &trial.task.task, key.step("team"), by, has_answer),
            self.run(&rival, &trial.task.task, key.step("rival"), by, has_answer),
        )?;
        trial.team = attempt_of(&by_team, team_expense);
        trial.rival = attempt_of(&by_rival, rival_expense);
        let is_dry = |run: &Run| {
            run.agents
                .iter()
                .any(|agent| self.runs.is_dry_run(run, agent.seat))
        };
        trial.dry_run = is_dry(&by_team) || is_dry(&by_rival);

        let decided = if !has_answer(&by_team) {
            Err(failure_of("the team", &by_team))
        } else if !has_answer(&by_rival) {
            Err(failure_of("the rival", &by_rival))
        } else if trial.task.expect.is_some() {
            match_answers(&mut trial).await?
        } else {
            self.judge(&team.judge(eval.judge.as_deref()), &mut trial, &key, by)
                .await?
        };
        trial.outcome = Some(*decided.as_ref().unwrap_or(&Outcome::Error));
        trial.error = decided.err();
        self.store.save_trial(&eval.id, trial.clone()).await?;
        Ok(trial)
    }

    async fn worker(&self, contestant: &Contestant) -> Result<Worker, EvalError> {
        let stored = self.store.team(&contestant.id).await?;
        let stored = stored.ok_or_else(|| StartError::NoSuchTeam {
            name: contestant.name.clone(),
            nearest: Vec::new(),
        })?;
        Ok(Worker {
            stored,
            kind: Kind::Team,
        })
    }

    /// Asks in both orders.
    async fn judge(
        &self,
        judge: &Worker,
        trial: &mut Trial,
        key: &RequestId,
        by: &Origin,
    ) -> Result<Decision, EvalError> {
        let [team, rival] =
            [&trial.team, &trial.rival].map(|side| side.answer.as_deref().unwrap_or_default());
        let team_first = comparison(&trial.task.task, team, rival);
        let rival_first = comparison(&trial.task.task, rival, team);
        let has_verdict = |run: &Run| preference_of(run).is_ok();
        let ((one, one_expense), (other, other_expense)) = tokio::try_join!(
            self.run(judge, &team_first, key.step("team-first"), by, has_verdict),
            self.run(
                judge,
                &rival_first,
                key.step("rival-first"),
                by,
                has_verdict
            ),
        )?;
        trial.judge = Expense::total([one_expense, other_expense]);
        Ok(preference_of(&one)
            .and_then(|one| Ok(outcome_of_both_orders(one, preference_of(&other)?))))
    }

    /// Goes on with the run that was started under this key, or starts another if that one ended with no use.
    /// The expense is that of all of them.
    async fn run(
        &self,
        worker: &Worker,
        goal: &str,
        key: RequestId,
        by: &Origin,
        is_of_use: impl Fn(&Run) -> bool,
    ) -> Result<(Arc<Run>, Expense), EvalError> {
        let mut wasted = Expense::default();
        let mut attempt = 1;
        loop {
            let key = key.step(&attempt.to_string());
            let is_earlier = self.runs.started_by(&key).await?.is_some();
            let work = Work::Trial {
                stored: &worker.stored,
                kind: worker.kind,
                goal: goal.into(),
            };
            let request = Request {
                origin: by.clone(),
                session: None,
                key: Some(key),
            };
            let mut watch = self.runs.start(work, request).await?;
            let run = watch.run();
            if is_earlier && run.has_ended() && !is_of_use(&run) {
                wasted = Expense::total([wasted, Expense::of(&run)]);
                attempt += 1;
                continue;
            }
            if is_earlier && !run.has_ended() {
                self.runs.engine.go_on_with(run.id).await?;
            }
            let run = watch.at_rest().await;
            if run.is_paused_at_a_cap() {
                return Err(EvalError::PausedAtCap);
            }
            // Nobody is there to answer it or to continue it.
            if !run.has_ended()
                && let Err(OrderError::Store(error)) =
                    self.runs.order(run.id, by, Order::Stop, None).await
            {
                return Err(error.into());
            }
            let expense = Expense::total([wasted, Expense::of(&run)]);
            return Ok((run, expense));
        }
    }
}

impl Worker {
    /// One call to this team's model: the one that all its members name, or else the team's.
    fn rival(&self) -> Self {
        let members = &self.stored.team.agents;
        let first = members.first().and_then(|member| member.model.clone());
        let mut rival = self.single_call(PLAIN_PROMPT);
        if members.iter().all(|member| member.model == first) {
            rival.stored.team.agents[0].model = first;
        }
        rival
    }

    fn judge(&self, model: Option<&str>) -> Self {
        let mut judge = self.single_call(JUDGE_PROMPT);
        judge.stored.model = model.map(model_named);
        judge
    }

    fn single_call(&self, system_prompt: &str) -> Self {
        let member = Member {
            id: "assistant".into(),
            system_prompt: Some(system_prompt.into()),
            ..Member::default()
        };
        let mut stored = self.stored.clone();
        stored.team = Team::new(SINGLE_CALLS, Mode::Pipeline, vec![member]);
        Self {
            stored,
            kind: Kind::FollowUp,
        }
    }
}

/// Reads `provider/model`.
pub(super) fn model_named(name: &str) -> ModelChoice {
    let (provider, model) = name.trim().split_once('/').unwrap_or((name.trim(), ""));
    ModelChoice {
        provider: Some(provider.into()),
        model: (!model.is_empty()).then(|| model.into()),
        ..ModelChoice::default()
    }
}

async fn match_answers(trial: &mut Trial) -> Result<Decision, StoreError> {
    let task = trial.task.clone();
    let compiling = tokio::task::spawn_blocking(move || task.expected());
    let expected = match compiling.await.map_err(std::io::Error::from)? {
        Ok(expected) => expected,
        Err(error) => return Ok(Err(format!("{error:#}"))),
    };
    for side in [&mut trial.team, &mut trial.rival] {
        let both = expected.as_ref().zip(side.answer.as_ref());
        side.is_right = both.map(|(expected, answer)| expected.is_match(answer.trim()));
    }
    Ok(Ok(Outcome::of_matches(
        trial.team.is_right == Some(true),
        trial.rival.is_right == Some(true),
    )))
}

fn answer_of(run: &Run) -> Option<String> {
    run.answer_text().filter(|_| run.phase == Phase::Done)
}

fn attempt_of(run: &Run, expense: Expense) -> Attempt {
    Attempt {
        answer: answer_of(run),
        is_right: None,
        expense,
    }
}

fn preference_of(run: &Run) -> Result<Preference, String> {
    let reply = answer_of(run).ok_or_else(|| failure_of("the judge", run))?;
    Preference::read(&reply).ok_or_else(|| format!("the judge gave no verdict ({})", run.id))
}

fn failure_of(who: &str, run: &Run) -> String {
    let why = match run.status() {
        Status::Waiting => "it asked a person, and an eval has nobody to answer".into(),
        Status::Paused => "it met one of its limits".into(),
        status => run.error().unwrap_or_else(|| status.to_string()),
    };
    format!("{who} gave no answer ({}): {why}", run.id)
}
