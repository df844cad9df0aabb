//! Evals by their ids, and each one's trials by their numbers.

use async_trait::async_trait;

use super::{database::SledStore, keys};
use crate::{
    eval::{Eval, Trial},
    store::{error::Result, evals::EvalStore},
};

#[async_trait]
impl EvalStore for SledStore {
    async fn save_eval(&self, eval: Eval, trials: Vec<Trial>) -> Result<()> {
        self.write(move |tx| {
            tx.remove_under(&keys::trials(&eval.id))?;
            tx.put(&keys::eval(&eval.id), &eval);
            for trial in &trials {
                tx.put(&keys::trial(&eval.id, trial.number), trial);
            }
            Ok(())
        })
        .await
    }

    async fn save_trial(&self, eval: &str, trial: Trial) -> Result<()> {
        let key = keys::trial(eval, trial.number);
        self.write(move |tx| {
            if tx.has(&key)? {
                tx.put(&key, &trial);
            }
            Ok(())
        })
        .await
    }

    async fn remove_eval(&self, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.write(move |tx| {
            let was_there = tx.has(&keys::eval(&id))?;
            tx.remove(&keys::eval(&id));
            tx.remove_under(&keys::trials(&id))?;
            Ok(was_there)
        })
        .await
    }

    async fn evals(&self) -> Result<Vec<Eval>> {
        self.scan(|db| db.readable(keys::EVALS).collect()).await
    }

    async fn trials(&self, eval: &str) -> Result<Vec<Trial>> {
        let prefix = keys::trials(eval);
        self.scan(move |db| db.readable(&prefix).collect()).await
    }

    async fn trial(&self, eval: &str, number: usize) -> Result<Option<Trial>> {
        self.table.get(&keys::trial(eval, number))
    }
}
