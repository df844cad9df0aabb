//! Evals, and each one's trials.

use async_trait::async_trait;

use super::{
    column::{Json, args},
    connection::Transaction,
    database::PostgresStore,
};
use crate::{
    eval::{Eval, Trial},
    store::{error::Result, evals::EvalStore},
};

#[async_trait]
impl EvalStore for PostgresStore {
    async fn save_eval(&self, eval: Eval, trials: Vec<Trial>) -> Result<()> {
        let tx = self.write().await?;
        put_eval(&tx, &eval).await?;
        tx.execute("DELETE FROM trials WHERE eval = $1", args![eval.id])
            .await?;
        for trial in &trials {
            add_trial(&tx, &eval.id, trial).await?;
        }
        tx.commit().await
    }

    async fn save_trial(&self, eval: &str, trial: Trial) -> Result<()> {
        let sql = "UPDATE trials SET body = $3 WHERE eval = $1 AND number = $2";
        self.change(sql, args![eval, trial.number, Json(&trial)])
            .await?;
        Ok(())
    }

    async fn remove_eval(&self, id: &str) -> Result<bool> {
        let sql =
            "WITH gone AS (DELETE FROM trials WHERE eval = $1) DELETE FROM evals WHERE id = $1";
        self.change(sql, args![id]).await
    }

    async fn evals(&self) -> Result<Vec<Eval>> {
        self.read()
            .await?
            .list("SELECT body FROM evals ORDER BY id", args![])
            .await
    }

    async fn trials(&self, eval: &str) -> Result<Vec<Trial>> {
        self.read()
            .await?
            .list(
                "SELECT body FROM trials WHERE eval = $1 ORDER BY number",
                args![eval],
            )
            .await
    }

    async fn trial(&self, eval: &str, number: usize) -> Result<Option<Trial>> {
        let sql = "SELECT body FROM trials WHERE eval = $1 AND number = $2";
        self.read().await?.get(sql, args![eval, number]).await
    }
}

pub async fn put_eval(tx: &Transaction, eval: &Eval) -> Result<()> {
    let sql = "INSERT INTO evals VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = $2";
    tx.execute(sql, args![eval.id, Json(eval)]).await?;
    Ok(())
}

pub async fn add_trial(tx: &Transaction, eval: &str, trial: &Trial) -> Result<()> {
    tx.execute(
        "INSERT INTO trials VALUES ($1, $2, $3)",
        args![eval, trial.number, Json(trial)],
    )
    .await?;
    Ok(())
}
