//! Starting a run: what it is made of, and whether it may start.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    Runs,
    material::{Material, UnreadUpload},
    present_models::INLINE_TEAM,
};
use crate::{
    engine::{CapReached, Watch},
    identity::RequestId,
    run::{Kind, MAX_GOAL_BYTES, ModelSource, Origin, Run, Source, Spec, follow_up},
    service::NotAllowed,
    store::{Session, StoreError, StoredTeam},
    team::{Invalid, Member, Mode, Team},
};

/// What a run is to do.
pub enum Work<'a> {
    /// A team that the caller already holds. It need not have been saved.
    Team {
        stored: &'a StoredTeam,
        goal: String,
    },
    /// The team of an earlier run, as it is defined today.
    SameTeam { earlier: &'a Run, goal: String },
    /// A stored team by its name, or inline agents.
    Workflow(Workflow),
    /// A workflow that the assistant starts in `turn`. It has the turn's model, and the turn's session learns its
    /// answer.
    Delegated { workflow: Workflow, turn: &'a Run },
    /// One turn of the assistant in the request's session. A session's turns run one after another.
    Turn {
        assistant: &'a Team,
        message: String,
    },
    /// One call on a stored team's model, with no tools and no memory, for a client's own needs such as a title.
    Chore { team_name: String, prompt: String },
    /// One run of an eval, which no list shows. A single call has the kind of a follow-up.
    Trial {
        stored: &'a StoredTeam,
        kind: Kind,
        goal: String,
    },
    /// The author of one result answers a question about it, remembering its work.
    FollowUp {
        about: &'a Run,
        result: Source,
        question: String,
    },
}

/// Who asks for a run.
#[derive(Debug, Clone)]
pub struct Request {
    pub origin: Origin,
    /// Gives the run its model, and remembers the goal and the answer.
    pub session: Option<Session>,
    /// A second request with this key gets the run of the first.
    pub key: Option<RequestId>,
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

/// Why no run was started.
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
    #[error("the goal is over the limit of 2 MiB")]
    GoalTooLarge,
    #[error(transparent)]
    Unread(#[from] UnreadUpload),
    #[error("too many runs are queued; try again later")]
    QueueFull,
    #[error(transparent)]
    NotAllowed(#[from] NotAllowed),
    #[error(transparent)]
    Cap(#[from] CapReached),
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

impl Runs {
    /// [`Self::start_with`], for work that is given only its goal.
    pub async fn start(&self, work: Work<'_>, request: Request) -> Result<Watch, StartError> {
        self.start_with(work, request, Material::default()).await
    }

    /// Every run starts here. Returns once it is stored, and it goes on even if the caller hangs up.
    ///
    /// A repeated request gets its run even where it would now be refused.
    pub async fn start_with(
        &self,
        work: Work<'_>,
        request: Request,
        material: Material,
    ) -> Result<Watch, StartError> {
        if let Some(key) = &request.key
            && let Some(earlier) = self.started_by(key).await?
        {
            return Ok(self.engine.watch_stored(earlier).await?);
        }
        let mut spec = self.spec_for(work, &request).await?;
        self.apply_rules(&mut spec).await?;
        self.add_material::<StartError>(&mut spec, material).await?;
        self.check_may_start(&spec).await?;
        if spec
            .model
            .as_ref()
            .is_some_and(|layer| self.models.withholds_key(layer))
        {
            tracing::warn!(
                team = spec.team.name,
                "the team's or session's own key is not sent: it was saved for another provider or address"
            );
        }
        Ok(self.engine.start(spec, request.key).await?)
    }

    async fn spec_for(&self, work: Work<'_>, request: &Request) -> Result<Spec, StartError> {
        Ok(match work {
            Work::Team { stored, goal } => self.stored_team_spec(stored.clone(), goal, request),
            Work::SameTeam { earlier, goal } => self.same_team_spec(earlier, goal, request).await?,
            Work::Workflow(workflow) => self.workflow_spec(workflow, request).await?,
            Work::Delegated { workflow, turn } => {
                let mut spec = self.workflow_spec(workflow, request).await?;
                if spec.model.is_none() {
                    spec.model = turn.spec.model.clone();
                }
                spec.model_source.get_or_insert_default().session = turn.spec.session.clone();
                spec.session = turn.spec.session.clone();
                spec.parent = Some(turn.id);
                spec.inherit_attachments(turn);
                spec
            }
            Work::Chore { team_name, prompt } => {
                let mut stored = self.active_team(team_name, &request.origin).await?;
                stored.team = chore_team(stored.team.name);
                Spec {
                    kind: Kind::FollowUp,
                    ..self.stored_team_spec(stored, prompt, request)
                }
            }
            Work::Trial { stored, kind, goal } => Spec {
                kind,
                is_trial: true,
                ..self.stored_team_spec(stored.clone(), goal, request)
            },
            Work::Turn { assistant, message } => {
                self.plain_spec(Kind::Assistant, assistant.clone(), message, request)
            }
            Work::FollowUp {
                about,
                result,
                question,
            } => {
                let mut spec = follow_up(about, result, question.into(), request.origin.clone());
                spec.model_source = Some(self.model_source(&about.spec).await?);
                spec.set_models(self.present_models(&spec).await?);
                spec
            }
        })
    }

    async fn same_team_spec(
        &self,
        earlier: &Run,
        goal: String,
        request: &Request,
    ) -> Result<Spec, StartError> {
        let team = earlier.team().clone();
        if earlier.spec.kind != Kind::Team {
            return Err(StartError::NoTeam);
        }
        let Some(id) = self.model_source(&earlier.spec).await?.team else {
            return Ok(self.plain_spec(Kind::Team, team, goal, request));
        };
        match self.store.team(&id).await? {
            Some(stored) => Ok(self.stored_team_spec(stored, goal, request)),
            None => Err(StartError::NoSuchTeam {
                name: team.name,
                nearest: Vec::new(),
            }),
        }
    }

    async fn workflow_spec(
        &self,
        workflow: Workflow,
        request: &Request,
    ) -> Result<Spec, StartError> {
        let name = workflow.team_name.filter(|name| !name.trim().is_empty());
        let agents = workflow.agents.filter(|agents| !agents.is_empty());
        let mut spec = if let Some(name) = name {
            let stored = self.active_team(name, &request.origin).await?;
            self.stored_team_spec(stored, workflow.goal, request)
        } else if let Some(agents) = agents {
            let team = inline_team(agents, workflow.mode)?;
            self.plain_spec(Kind::Team, team, workflow.goal, request)
        } else {
            return Err(StartError::NoTeam);
        };
        if let Some(cross_review) = workflow.cross_review {
            spec.team.cross_review = cross_review;
        }
        Ok(spec)
    }

    /// A team that the rules keep from this person does not exist for them.
    pub(in crate::service) async fn active_team(
        &self,
        name: String,
        by: &Origin,
    ) -> Result<StoredTeam, StartError> {
        match self.store.team_named(&name).await? {
            Some(stored) if stored.team.is_active && self.rules.allows_team(by, &stored.team) => {
                Ok(stored)
            }
            // The operator may know of every team, and is told what stands in the way.
            Some(stored) if stored.team.is_active && by.owner => {
                Err(NotAllowed::Team(stored.team.name).into())
            }
            _ => {
                let nearest = self.rules.team_names(by).await?.nearest(&name);
                Err(StartError::NoSuchTeam { name, nearest })
            }
        }
    }

    /// A team's own model settings take the place of the session's.
    fn stored_team_spec(&self, stored: StoredTeam, goal: String, request: &Request) -> Spec {
        let mut spec = self.plain_spec(Kind::Team, stored.team, goal, request);
        spec.model_source.get_or_insert_default().team = Some(stored.id);
        if stored.model.is_some() {
            spec.model = stored.model;
        }
        spec
    }

    fn plain_spec(&self, kind: Kind, team: Team, goal: String, request: &Request) -> Spec {
        let session = request.session.as_ref();
        Spec {
            kind,
            limits: team.limits.over(self.settings.now().limits.run),
            team,
            goal: goal.into(),
            attachments: Vec::new(),
            talk: Vec::new(),
            continues: Vec::new(),
            history: Vec::new(),
            files: Default::default(),
            model: session.and_then(|session| session.model.clone()),
            model_source: Some(ModelSource {
                team: None,
                session: session.map(|session| session.id.clone()),
            }),
            origin: request.origin.clone(),
            session: session.map(|session| session.id.clone()),
            parent: None,
            is_trial: false,
            terms: Default::default(),
        }
    }

    async fn check_may_start(&self, spec: &Spec) -> Result<(), StartError> {
        if !spec.team.is_active {
            Err(StartError::NoSuchTeam {
                name: spec.team.name.clone(),
                nearest: Vec::new(),
            })
        } else if spec.team.agents.is_empty() {
            Err(StartError::NoMembers(spec.team.name.clone()))
        } else if spec.goal.len() > MAX_GOAL_BYTES {
            Err(StartError::GoalTooLarge)
        } else if spec.goal.trim().is_empty() && spec.attachments.is_empty() {
            Err(StartError::EmptyGoal)
        } else if self.engine.is_queue_full(spec).await? {
            Err(StartError::QueueFull)
        } else {
            self.check_may_spend(&spec.origin, spec).await
        }
    }
}

/// A team of one under the name of the team that the chore is charged to.
fn chore_team(name: String) -> Team {
    let member = Member {
        id: "chore".into(),
        system_prompt: Some("Do the task, and reply in exactly the form that it asks for.".into()),
        ..Member::default()
    };
    Team::new(name, Mode::Pipeline, vec![member])
}

/// Whoever makes up a team cannot give its members tools or models.
fn inline_team(mut agents: Vec<Member>, mode: Option<Mode>) -> Result<Team, StartError> {
    for member in &mut agents {
        member.tools.clear();
        member.model = None;
    }
    let team = Team::new(INLINE_TEAM, mode.ok_or(StartError::NoMode)?, agents);
    team.validate()?;
    Ok(team)
}
