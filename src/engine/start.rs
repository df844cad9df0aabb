//! The ways to start a run: a stored team, inline agents, the assistant, and a question to one member.

use std::sync::Arc;

use serde::Deserialize;
use utoipa::ToSchema;

use super::{AllowanceSpent, Engine, Watch, assistant};
use crate::{
    run::{Kind, MAX_GOAL_BYTES, Origin, Run, RunId, Source, Spec, follow_up},
    store::{Created, Session, StoreError, StoredTeam},
    team::{Invalid, Member, Mode, ModelChoice, Team},
};

/// Who asks for a run.
#[derive(Debug, Clone)]
pub struct Request {
    pub origin: Origin,
    /// Gives the run its model, and remembers the goal and the answer.
    pub session: Option<Session>,
    /// A second request with this key gets the run of the first.
    pub key: Option<String>,
}

/// The arguments of `workflow_run`.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
pub struct Workflow {
    pub goal: String,
    /// A stored team's name or alias.
    pub team_name: Option<String>,
    /// Needed with `agents`.
    pub mode: Option<Mode>,
    /// A team for this run only. Its members get no tools and no model settings of their own.
    pub agents: Option<Vec<Member>>,
    pub cross_review: Option<bool>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("there is no active team named '{name}'{}", suggestion(.nearest))]
    NoSuchTeam { name: String, nearest: Vec<String> },
    #[error("give team_name for a stored team, or agents and mode for an inline one")]
    NoTeam,
    #[error("inline agents need a mode: pipeline, graph, council, supervisor, swarm or mesh")]
    NoMode,
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("the team '{0}' has no members")]
    NoMembers(String),
    #[error("the goal is empty")]
    EmptyGoal,
    #[error("the goal with its attachments is over the limit of 2 MiB")]
    GoalTooLarge,
    #[error("too many runs are queued; try again later")]
    QueueFull,
    #[error(transparent)]
    Allowance(#[from] AllowanceSpent),
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn suggestion(nearest: &[String]) -> String {
    if nearest.is_empty() {
        String::new()
    } else {
        format!("; did you mean {}?", nearest.join(", "))
    }
}

impl Request {
    fn session_model(&self) -> Option<ModelChoice> {
        self.session
            .as_ref()
            .and_then(|session| session.model.clone())
    }
}

impl Engine {
    pub async fn start_workflow(
        self: &Arc<Self>,
        workflow: Workflow,
        request: Request,
    ) -> Result<Watch, StartError> {
        let spec = self.workflow_spec(workflow, &request).await;
        self.start(spec, request.key).await
    }

    pub async fn start_team(
        self: &Arc<Self>,
        team: StoredTeam,
        goal: String,
        request: Request,
    ) -> Result<Watch, StartError> {
        let spec = self.spec(Kind::Team, team.team, team.model, goal, &request);
        self.start(Ok(spec), request.key).await
    }

    /// One turn of the assistant in the request's session. A session's turns run one after another.
    pub async fn start_assistant(
        self: &Arc<Self>,
        message: String,
        request: Request,
    ) -> Result<Watch, StartError> {
        let team = assistant::team(request.session.as_ref());
        let spec = self.spec(Kind::Assistant, team, None, message, &request);
        self.start(Ok(spec), request.key).await
    }

    /// Has the author of one result answer a question about it, remembering its work.
    pub async fn start_follow_up(
        self: &Arc<Self>,
        about: &Run,
        result: Source,
        question: String,
        request: Request,
    ) -> Result<Watch, StartError> {
        self.start(
            Ok(follow_up(about, result, question.into(), request.origin)),
            request.key,
        )
        .await
    }

    pub(super) async fn workflow_spec(
        &self,
        workflow: Workflow,
        request: &Request,
    ) -> Result<Spec, StartError> {
        let name = workflow.team_name.filter(|name| !name.trim().is_empty());
        let (mut team, model) = match (name, workflow.agents.filter(|agents| !agents.is_empty())) {
            (Some(name), _) => {
                match self
                    .store
                    .team_named(&name)
                    .await?
                    .filter(|stored| stored.team.is_active)
                {
                    Some(stored) => (stored.team, stored.model),
                    None => {
                        return Err(StartError::NoSuchTeam {
                            nearest: self.store.names().await?.nearest(&name),
                            name,
                        });
                    }
                }
            }
            (None, Some(agents)) => {
                let bare = agents.into_iter().map(|member| Member {
                    tools: Vec::new(),
                    model: None,
                    ..member
                });
                let team = Team::new(
                    "inline",
                    workflow.mode.ok_or(StartError::NoMode)?,
                    bare.collect(),
                );
                team.validate()?;
                (team, None)
            }
            (None, None) => return Err(StartError::NoTeam),
        };
        team.cross_review = workflow.cross_review.unwrap_or(team.cross_review);
        Ok(self.spec(Kind::Team, team, model, workflow.goal, request))
    }

    fn spec(
        &self,
        kind: Kind,
        team: Team,
        model: Option<ModelChoice>,
        goal: String,
        request: &Request,
    ) -> Spec {
        Spec {
            kind,
            limits: team.limits.over(self.config.limits.run),
            team,
            goal: goal.into(),
            history: Vec::new(),
            files: Default::default(),
            model: model.or_else(|| request.session_model()),
            origin: request.origin.clone(),
            session: request.session.as_ref().map(|session| session.id.clone()),
        }
    }

    /// A repeated request gets its run even where it would now be refused, so `spec` may be an error.
    pub(super) async fn start(
        self: &Arc<Self>,
        spec: Result<Spec, StartError>,
        key: Option<String>,
    ) -> Result<Watch, StartError> {
        if let Some(key) = &key
            && let Some(earlier) = self.store.run_for_request(key).await?
        {
            return self.stored(earlier).await;
        }
        let spec = spec?;
        self.admit(&spec).await?;
        // A task of its own, so that a run that is stored is also driven when the caller hangs up.
        let engine = self.clone();
        let starting = self.drivers.spawn(async move {
            let watch = match engine.store.create_run(spec, key).await? {
                // Read anew, as an order may already have moved it on.
                Created::New(run) => engine.stored(run.id).await?,
                Created::Earlier(id) => return engine.stored(id).await,
            };
            // The run is stored. If its next events cannot be, its driver keeps trying.
            let _ = engine.instruct(&watch, None).await;
            Ok(watch)
        });
        starting
            .await
            .map_err(|error| StoreError::Io(error.to_string()))?
    }

    async fn admit(&self, spec: &Spec) -> Result<(), StartError> {
        if !spec.team.is_active {
            Err(StartError::NoSuchTeam {
                name: spec.team.name.clone(),
                nearest: Vec::new(),
            })
        } else if spec.team.agents.is_empty() {
            Err(StartError::NoMembers(spec.team.name.clone()))
        } else if spec.goal.len() > MAX_GOAL_BYTES {
            Err(StartError::GoalTooLarge)
        } else if spec.goal.trim().is_empty() {
            Err(StartError::EmptyGoal)
        } else if self.queue.is_full(spec) {
            Err(StartError::QueueFull)
        } else {
            self.check_allowance(&spec.origin).await
        }
    }

    async fn stored(&self, id: RunId) -> Result<Watch, StartError> {
        Ok(self.watch(id).await?.ok_or_else(|| missing(id))?)
    }
}

fn missing(id: RunId) -> StoreError {
    StoreError::Damaged {
        key: id.to_string(),
        cause: "its events are missing".into(),
    }
}
