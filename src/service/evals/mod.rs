//! Evals: setting one up, and reading it. `trial` tries its tasks.

mod trial;

use chrono::Utc;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{ModelSettings, Runs, StartError};
use crate::{
    eval::{Contestant, Eval, MAX_TASKS, Task, Trial},
    run::Origin,
    store::{Store, StoreError, StoredTeam, blob_of},
};

const ID_DIGITS: usize = 12;

/// What to compare.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EvalPlan {
    /// A stored team's name or alias.
    pub team_name: String,
    /// At most 1,000.
    pub tasks: Vec<Task>,
    /// Another team. By default the rival is one call to the team's model.
    pub against: Option<String>,
    /// `provider/model`. By default the model in use.
    pub judge: Option<String>,
    /// Forgets what an earlier eval of the same plan has found.
    #[serde(default)]
    pub fresh: bool,
}

/// Why an eval does not go on.
#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    #[error("there is no such eval or task")]
    NotFound,
    #[error("{problem}")]
    Invalid {
        field: &'static str,
        problem: String,
    },
    #[error("a cap is reached; the eval goes on once it resets or is raised")]
    PausedAtCap,
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The service for evals. Whoever asks for one also asks for each of its trials.
#[derive(Clone)]
pub struct Evals {
    pub(super) store: Store,
    pub(super) models: ModelSettings,
    pub(super) runs: Runs,
}

impl Evals {
    /// The eval of this plan, as far as it has come. It calls no model.
    pub async fn set_up(&self, plan: EvalPlan, by: &Origin) -> Result<Eval, EvalError> {
        let team = self.runs.active_team(plan.team_name, by).await?;
        let rival = match plan.against {
            Some(name) => Some(self.runs.active_team(name, by).await?),
            None => None,
        };
        if let Some(judge) = &plan.judge
            && !self.store.leaves_runs_to_a_server()
        {
            self.check_judge(judge)?;
        }
        let tasks = checked(plan.tasks).await?;

        let definition = |stored: &StoredTeam| {
            json!([
                stored.id,
                stored.team,
                self.models.name_in_effect(stored.model.as_ref())
            ])
        };
        let judge = plan
            .judge
            .clone()
            .unwrap_or_else(|| self.models.name_in_effect(None));
        let all_that_counts = json!([
            definition(&team),
            rival.as_ref().map(definition),
            judge,
            tasks
        ]);
        let mut id = blob_of(all_that_counts.to_string().as_bytes()).0;
        id.truncate(ID_DIGITS);
        match self.get(&id).await {
            Ok(_) if plan.fresh => {}
            Err(EvalError::NotFound) => {}
            earlier => return earlier,
        }

        let contestant = |stored: StoredTeam| Contestant {
            id: stored.id,
            name: stored.team.name,
        };
        let eval = Eval {
            id,
            team: contestant(team),
            rival: rival.map(contestant),
            judge: plan.judge,
            created_at: Utc::now(),
        };
        let trials = (1..).zip(tasks).map(|(number, task)| Trial {
            number,
            task,
            ..Trial::default()
        });
        self.store.save_eval(eval.clone(), trials.collect()).await?;
        Ok(eval)
    }

    /// The newest first.
    pub async fn list(&self) -> Result<Vec<Eval>, StoreError> {
        let mut evals = self.store.evals().await?;
        evals.sort_by_key(|eval| std::cmp::Reverse(eval.created_at));
        Ok(evals)
    }

    /// One of those that [`Self::list`] gives.
    pub async fn get(&self, id: &str) -> Result<Eval, EvalError> {
        let evals = self.store.evals().await?;
        evals
            .into_iter()
            .find(|eval| eval.id == id)
            .ok_or(EvalError::NotFound)
    }

    /// In the order of the tasks.
    pub async fn trials(&self, eval: &Eval) -> Result<Vec<Trial>, StoreError> {
        self.store.trials(&eval.id).await
    }

    /// Its runs stay until they expire.
    pub async fn delete(&self, id: &str) -> Result<(), EvalError> {
        self.store
            .remove_eval(id)
            .await?
            .then_some(())
            .ok_or(EvalError::NotFound)
    }

    /// A judge that cannot be called would be found only after both sides have been paid for.
    fn check_judge(&self, judge: &str) -> Result<(), EvalError> {
        let model = trial::model_named(judge);
        let problem = if model
            .provider
            .as_deref()
            .is_some_and(|id| self.models.is_provider(id))
        {
            self.models
                .check_usable(Some(&model))
                .err()
                .map(|failure| failure.detail)
        } else {
            Some("write the judge as provider/model, with a provider that is set up".into())
        };
        problem.map_or(Ok(()), |problem| {
            Err(EvalError::Invalid {
                field: "judge",
                problem,
            })
        })
    }
}

/// Compiling the patterns is too slow for an async thread.
async fn checked(tasks: Vec<Task>) -> Result<Vec<Task>, EvalError> {
    let invalid = |problem| EvalError::Invalid {
        field: "tasks",
        problem,
    };
    if !(1..=MAX_TASKS).contains(&tasks.len()) {
        return Err(invalid(format!("an eval has 1 to {MAX_TASKS} tasks")));
    }
    let checking = tokio::task::spawn_blocking(move || {
        for (number, task) in (1..).zip(&tasks) {
            task.expected()
                .map_err(|error| invalid(format!("task {number}: {error:#}")))?;
        }
        Ok(tasks)
    });
    checking
        .await
        .map_err(|error| StoreError::Io(error.to_string()))?
}
