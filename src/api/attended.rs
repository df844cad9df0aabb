//! A run that a caller waits for, and that is stopped if the caller goes away.

use std::sync::Arc;

use axum::http::StatusCode;

use super::{
    App, Error, Result,
    run_view::{StepHead, question_text, step_heads},
    stream,
};
use crate::{
    engine::Watch,
    run::{Limit, Order, Origin, Phase, Run, RunId, StepStatus},
    service::{Material, Request, Work, Workflow},
};

/// Dropping it stops the run, if that is still at work.
pub struct AttendedRun {
    app: App,
    watch: Watch,
    reported: Vec<StepHead>,
}

impl AttendedRun {
    /// Starts a team as the operator.
    pub async fn start(app: &App, workflow: Workflow) -> Result<Self> {
        let origin = app.operator(&workflow.goal);
        Self::start_work(app, Work::Workflow(workflow), origin, Material::default()).await
    }

    /// Starts any work that no chat shows.
    pub async fn start_work(
        app: &App,
        work: Work<'static>,
        origin: Origin,
        material: Material,
    ) -> Result<Self> {
        let app = app.clone();
        // A task of its own, so that the run is also stopped if the caller goes while it is being stored.
        let starting = tokio::spawn(async move {
            let request = Request {
                origin,
                session: None,
                key: None,
            };
            let watch = app
                .services
                .runs
                .start_with(work, request, material)
                .await?;
            Ok(Self::of(&app, watch))
        });
        starting.await.map_err(|_| Error::closing())?
    }

    /// Attends a run that exists.
    pub fn of(app: &App, watch: Watch) -> Self {
        Self {
            app: app.clone(),
            watch,
            reported: Vec::new(),
        }
    }

    pub fn run(&self) -> Arc<Run> {
        self.watch.run()
    }

    /// Waits for steps to change and gives a line for each, such as `coder: done`. `None` once the run is at rest.
    pub async fn progress(&mut self) -> Option<String> {
        let mut read_through = 0;
        loop {
            let run = self.watch.read(|progress| progress.run.clone());
            if std::mem::replace(&mut read_through, run.events) != run.events {
                let steps = step_heads(&run);
                let news = steps.iter().filter(|step| {
                    step.status != StepStatus::Pending && !self.reported.contains(step)
                });
                let lines: String = news
                    .map(|step| format!("{}: {}\n", step.id, step.status))
                    .collect();
                self.reported = steps;
                if !lines.is_empty() {
                    return Some(lines);
                }
            }
            if !run.status().is_moving() {
                return None;
            }
            self.app
                .closing
                .run_until_cancelled(stream::next_change(&mut self.watch))
                .await?;
        }
    }

    /// Waits until the run has an answer, or cannot reach one by itself.
    pub async fn answer(&mut self) -> Result<String> {
        self.app
            .closing
            .run_until_cancelled(self.watch.at_rest())
            .await;
        let run = self.run();
        obstacle(&run).map_or_else(|| Ok(run.answer_text().unwrap_or_default()), Err)
    }
}

impl Drop for AttendedRun {
    fn drop(&mut self) {
        // After a shutdown the run goes on at the next start, like any other.
        if self.run().status().is_moving() && !self.app.closing.is_cancelled() {
            tokio::spawn(stop(self.app.clone(), self.run().id));
        }
    }
}

async fn stop(app: App, run: RunId) {
    match app
        .services
        .runs
        .order(run, &app.operator(""), Order::Stop, None)
        .await
    {
        Ok(_) => tracing::info!(%run, "stopped, as its caller has gone"),
        Err(error) => tracing::warn!(%run, "its caller has gone, but it was not stopped: {error}"),
    }
}

/// Why a run that nobody waits for any longer is not done, and what to do about it.
pub fn obstacle(run: &Run) -> Option<Error> {
    let id = run.id;
    let (status, code, message) = match (run.phase, run.open_questions().next()) {
        (Phase::Done, _) => return None,
        (Phase::Failed, _) => {
            let cause = run.error().unwrap_or_default();
            let message =
                format!("Run {id} failed: {cause}. POST /api/runs/{id}/retry goes on from there.");
            (StatusCode::BAD_GATEWAY, "run_failed", message)
        }
        (Phase::Stopped, _) => (
            StatusCode::CONFLICT,
            "run_stopped",
            format!("Run {id} was stopped."),
        ),
        (Phase::Paused(limit), _) if limit.is_cap() => {
            let cap = limit.key();
            let message = format!(
                "Run {id} is paused at the cap `{cap}`. It goes on by itself when that resets or is raised."
            );
            (StatusCode::CONFLICT, "run_paused", message)
        }
        (Phase::Paused(Limit::UnreadFile), _) => {
            let causes: Vec<_> = run.unread_files().iter().map(ToString::to_string).collect();
            let message = format!(
                "Run {id} is paused: {}. POST /api/runs/{id}/continue runs it anyway.",
                causes.join("; ")
            );
            (StatusCode::UNPROCESSABLE_ENTITY, "file_unread", message)
        }
        (Phase::Paused(limit), _) => {
            let limit = run.describe_limit(limit);
            let message = format!(
                "Run {id} is paused at its limit `{limit}`. POST /api/runs/{id}/continue lifts it."
            );
            (StatusCode::CONFLICT, "run_paused", message)
        }
        (_, Some((_, question))) => {
            let member = &run.agents[question.agent].name;
            let text = question_text(run, question);
            let asks = if question.is_approval() {
                "needs approval for"
            } else {
                "asks"
            };
            let options: String = question
                .options
                .iter()
                .map(|option| format!("\n- {option}"))
                .collect();
            let message = format!(
                "Run {id} is waiting for a person: {member} {asks}:\n\n{text}{options}\n\n\
                 Answer with POST /api/runs/{id}/answer."
            );
            (StatusCode::CONFLICT, "run_waiting", message)
        }
        (_, None) => {
            let message =
                format!("The gateway is shutting down. Run {id} goes on at its next start.");
            (StatusCode::SERVICE_UNAVAILABLE, "shutting_down", message)
        }
    };
    Some(Error::new(status, message).coded(code))
}
