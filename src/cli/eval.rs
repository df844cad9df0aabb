//! `teamgate eval`: a team beside a rival, on the tasks of a file.

use std::{
    io::Read,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use super::{
    client::{self, Client},
    output::{self, Output, cut, one_line, table, word},
    signals::Signals,
};
use crate::{
    config::Language,
    eval::{Expense, Score, Task, Trial, read_tasks},
    service::EvalPlan,
};

const MAX_FILE_BYTES: u64 = 2 << 20;
const SHOWN_TASK_COLUMNS: usize = 50;

/// The arguments of `teamgate eval`.
#[derive(Args)]
pub struct Comparison {
    /// A stored team's name or alias
    team: String,
    /// One task a line, as text or as JSON: {"task": "…", "expect": "a regular expression"}
    file: PathBuf,
    /// The rival [default: one call to the team's model]
    #[arg(long, value_name = "TEAM")]
    against: Option<String>,
    /// Compares the answers to tasks without `expect` [default: the model in use]
    #[arg(long, value_name = "PROVIDER/MODEL")]
    judge: Option<String>,
    /// Begin no further task once the eval has cost this much
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Start over. Without it, the same command goes on where it was.
    #[arg(long)]
    fresh: bool,
}

/// The part of `/api/evals` that the command works with.
#[derive(Deserialize)]
struct Progress {
    id: String,
    tasks: Vec<Trial>,
}

impl Comparison {
    /// Done before the store is opened, so that a mistake in the file is named at once.
    pub fn read_plan(&self) -> Result<EvalPlan> {
        Ok(EvalPlan {
            team_name: self.team.clone(),
            tasks: read_file(&self.file).with_context(|| self.file.display().to_string())?,
            against: self.against.clone(),
            judge: self.judge.clone(),
            fresh: self.fresh,
        })
    }

    /// Reports whatever it has found. It fails if it was cut short, or if a task has ended in an error.
    pub async fn execute(
        &self,
        plan: EvalPlan,
        client: &Client,
        output: Output,
    ) -> Result<ExitCode> {
        let mut signals = Signals::new()?;
        let mut progress: Progress = client.post(&["evals"], &plan).await?;
        let cut_short = tokio::select! {
            tried = self.try_tasks(&mut progress, client) => tried.err().map(|error| format!("{error:#}")),
            () = signals.next() => Some("it was interrupted".into()),
        };
        let report: Value = client.get(&["evals", &progress.id]).await?;
        let score = Score::deserialize(&report)?;
        output.show(&report, || self.for_people(&score))?;
        if progress.tasks.iter().any(|trial| trial.dry_run) {
            output::note(
                "No model is set up, so these were dry runs, and the result means nothing.",
            );
        }
        if let Some(why) = cut_short {
            bail!("{why}; the same command, without --fresh, goes on where it was");
        }
        Ok(if score.errors > 0 {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }

    /// One task at a time, so that the two sides' times are those of an idle provider.
    async fn try_tasks(&self, progress: &mut Progress, client: &Client) -> Result<()> {
        let all = progress.tasks.len();
        let settled = progress
            .tasks
            .iter()
            .filter(|trial| trial.is_settled())
            .count();
        if settled > 0 {
            output::note(&format!(
                "{settled} of {all} tasks were done before; --fresh starts over."
            ));
        }
        for index in 0..all {
            if progress.tasks[index].is_settled() {
                continue;
            }
            self.check_cost(&Score::of(&progress.tasks))?;
            let number = progress.tasks[index].number.to_string();
            // It takes as long as the team does.
            let request = client.request(Method::POST, &["evals", &progress.id, "tasks", &number]);
            let trial: Trial = client::send(request).await?.json().await?;
            let task = cut(&one_line(&trial.task.task), SHOWN_TASK_COLUMNS);
            output::note_status(&format!("{number}/{all} {task}"), &word(&trial.outcome));
            if let Some(error) = &trial.error {
                output::note(&format!("    {error}"));
            }
            progress.tasks[index] = trial;
        }
        Ok(())
    }

    fn check_cost(&self, score: &Score) -> Result<()> {
        let Some(most) = self.max_cost else {
            return Ok(());
        };
        let is_priced = |side: Expense| side.tokens == 0 || side.cost.is_some();
        ensure!(
            [score.team, score.rival, score.judge]
                .into_iter()
                .all(is_priced),
            "these models have no known price, so --max-cost cannot be kept; set their `prices`, or leave it out"
        );
        let spent = crate::store::units(score.cost().unwrap_or(0.0));
        ensure!(spent < crate::store::units(most), "--max-cost is reached");
        Ok(())
    }

    fn for_people(&self, score: &Score) -> String {
        let row = |side: &str, expense: Expense| {
            [
                side.to_owned(),
                expense.calls.to_string(),
                expense.tokens.to_string(),
                expense.cost.map_or("-".into(), |cost| format!("{cost:.4}")),
                format!("{:.1}", expense.seconds),
            ]
        };
        let rival = self.against.as_deref().unwrap_or("one call");
        let mut rows = vec![row(&self.team, score.team), row(rival, score.rival)];
        if score.judge.calls > 0 {
            rows.push(row("judge", score.judge));
        }
        let expenses = table(["SIDE", "CALLS", "TOKENS", "COST (USD)", "SECONDS"], rows);
        format!("{}\n\n{expenses}", score.in_words(Language::En).join("\n"))
    }
}

fn read_file(path: &Path) -> Result<Vec<Task>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        "it is over the limit of 2 MiB"
    );
    let text = String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'));
    read_tasks(&text.context("it is not UTF-8 text; save it as UTF-8")?)
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text
        .parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or("it must be a number above 0")
}
