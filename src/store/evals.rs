//! Evals, each with its trials. They outlive the runs that made their answers.

use async_trait::async_trait;

use super::error::Result;
use crate::eval::{Eval, Trial};

#[async_trait]
pub trait EvalStore {
    /// Replaces the eval of this id, and all its trials.
    async fn save_eval(&self, eval: Eval, trials: Vec<Trial>) -> Result<()>;

    /// Replaces the eval's trial of this number. Nothing happens if there is none.
    async fn save_trial(&self, eval: &str, trial: Trial) -> Result<()>;

    /// Removes it with its trials. `false` if there is none.
    async fn remove_eval(&self, id: &str) -> Result<bool>;

    /// In the order of their ids.
    async fn evals(&self) -> Result<Vec<Eval>>;

    /// In the order of their numbers.
    async fn trials(&self, eval: &str) -> Result<Vec<Trial>>;

    /// By its number, which counts from 1.
    async fn trial(&self, eval: &str, number: usize) -> Result<Option<Trial>>;
}
