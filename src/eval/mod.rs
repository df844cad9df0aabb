//! Whether a team is worth its calls: its answers beside a rival's, task by task. No I/O.
//!
//! [`Eval`] and [`Trial`] are stored formats.

mod judge;
mod score;
mod tasks;

use chrono::{DateTime, Utc};
pub use judge::{JUDGE_PROMPT, Preference, comparison, outcome_of_both_orders};
pub use score::Score;
use serde::{Deserialize, Serialize};
pub use tasks::{MAX_TASKS, Task, read_tasks};
use utoipa::ToSchema;

use crate::run::Run;

/// Who is compared with whom.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Eval {
    /// The same for the same teams, models and tasks, so that asking again goes on where it was.
    pub id: String,
    pub team: Contestant,
    /// `None`: one call to the team's model.
    pub rival: Option<Contestant>,
    /// `provider/model`. `None`: the model in use.
    pub judge: Option<String>,
    pub created_at: DateTime<Utc>,
}

/// A stored team.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contestant {
    pub id: String,
    pub name: String,
}

/// One task, and what has come of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    /// From 1, in the order of the tasks.
    pub number: usize,
    #[serde(flatten)]
    pub task: Task,
    /// Null until it has been tried. Without `expect`, it is model-judged.
    pub outcome: Option<Outcome>,
    /// What failed, if the outcome is `error`.
    pub error: Option<String>,
    pub team: Attempt,
    pub rival: Attempt,
    pub judge: Expense,
    /// A side had no model, so its answer is only a dry run's.
    #[serde(default)]
    pub dry_run: bool,
}

/// How a task went for the team.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = EvalOutcome)]
pub enum Outcome {
    Win,
    Tie,
    Loss,
    Error,
}

/// One side's work on one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    pub answer: Option<String>,
    /// Whether the answer matches `expect`. Null without either.
    pub is_right: Option<bool>,
    #[serde(flatten)]
    pub expense: Expense,
}

/// What some runs took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Expense {
    pub calls: u64,
    pub tokens: u64,
    /// In US dollars. Null where no call had a price.
    pub cost: Option<f64>,
    pub seconds: f64,
}

impl Trial {
    /// A task that ended in an error is tried again.
    pub fn is_settled(&self) -> bool {
        self.outcome
            .is_some_and(|outcome| outcome != Outcome::Error)
    }
}

impl Outcome {
    /// A right answer beats a wrong one.
    pub fn of_matches(team_is_right: bool, rival_is_right: bool) -> Self {
        match (team_is_right, rival_is_right) {
            (true, false) => Self::Win,
            (false, true) => Self::Loss,
            _ => Self::Tie,
        }
    }
}

impl Expense {
    /// Time in a queue does not count.
    pub fn of(run: &Run) -> Self {
        Self {
            calls: run.spent.calls,
            tokens: run.spent.usage.tokens(),
            cost: run.spent.usage.cost,
            seconds: run.spent.time.as_secs_f64(),
        }
    }

    /// Adds up each figure.
    pub fn total(expenses: impl IntoIterator<Item = Self>) -> Self {
        expenses
            .into_iter()
            .fold(Self::default(), |sum, expense| Self {
                calls: sum.calls + expense.calls,
                tokens: sum.tokens + expense.tokens,
                cost: sum
                    .cost
                    .into_iter()
                    .chain(expense.cost)
                    .reduce(|a, b| a + b),
                seconds: sum.seconds + expense.seconds,
            })
    }
}
