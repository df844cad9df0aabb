//! A team as people write it. It holds no key, so it can be shown and exported.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{MemberModel, TeamLimits};

/// A team's definition. Its fields are those of the API and of team files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Team {
    pub name: String,
    #[serde(default)]
    pub description: Option<String>,
    #[serde(default)]
    pub mode: Mode,
    #[serde(default)]
    pub agents: Vec<Member>,
    #[serde(default = "yes")]
    pub is_active: bool,
    #[serde(default = "yes")]
    pub cross_review: bool,
    #[serde(default)]
    pub enable_skills: bool,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Which results are posted. By default `steps` for a pipeline or graph, else `answer`.
    #[serde(default)]
    pub show: Option<Show>,
    /// The member who starts a swarm, or leads a supervisor or mesh team.
    #[serde(default)]
    pub lead: Option<String>,
    #[serde(default)]
    pub limits: TeamLimits,
    /// It runs only for owners, and in chats whose `teams` names it.
    #[serde(default)]
    pub restricted: bool,
    /// The members whose outputs make the answer, in this order. With none, the mode decides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answer: Vec<String>,
}

fn yes() -> bool {
    true
}

impl Team {
    /// A team with every other field at its default.
    pub fn new(name: impl Into<String>, mode: Mode, agents: Vec<Member>) -> Self {
        Self {
            name: name.into(),
            description: None,
            mode,
            agents,
            is_active: true,
            cross_review: true,
            enable_skills: false,
            aliases: Vec::new(),
            show: None,
            lead: None,
            limits: TeamLimits::default(),
            restricted: false,
            answer: Vec::new(),
        }
    }

    /// `show`, or its mode's default.
    pub fn shows(&self) -> Show {
        self.show.unwrap_or(match self.mode {
            Mode::Pipeline | Mode::Graph => Show::Steps,
            _ => Show::Answer,
        })
    }

    /// The name, then the aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name)
            .chain(&self.aliases)
            .map(String::as_str)
    }

    /// The place in `agents` of the member with this id.
    pub fn position(&self, member: &str) -> Option<usize> {
        self.agents.iter().position(|m| m.id == member)
    }

    /// The place in `agents` of the member that `lead` names.
    pub fn lead_position(&self) -> Option<usize> {
        self.position(self.lead.as_deref()?)
    }

    /// Renames a member wherever its id stands. Without `new`, drops the references to it.
    pub fn replace_id(&mut self, old: &str, new: Option<&str>) {
        let follow = |id: String| {
            if id == old {
                new.map(String::from)
            } else {
                Some(id)
            }
        };
        self.lead = self.lead.take().and_then(follow);
        self.answer = self.answer.drain(..).filter_map(follow).collect();
        for member in &mut self.agents {
            if let Some(new) = new.filter(|_| member.id == old) {
                member.id = new.into();
            }
            for ids in std::iter::once(&mut member.depends_on).chain(&mut member.can_dispatch_to) {
                *ids = ids.drain(..).filter_map(follow).collect();
            }
            let condition = member.condition.take();
            member.condition = condition.and_then(|old| {
                Some(Condition {
                    node: follow(old.node)?,
                    ..old
                })
            });
        }
    }
}

/// How the members work together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Pipeline,
    Graph,
    Council,
    Supervisor,
    Swarm,
    Mesh,
}

impl Mode {
    /// In the order in which menus list them.
    pub const ALL: [Self; 6] = [
        Self::Pipeline,
        Self::Graph,
        Self::Council,
        Self::Supervisor,
        Self::Swarm,
        Self::Mesh,
    ];

    /// The word that files and the API use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pipeline => "pipeline",
            Self::Graph => "graph",
            Self::Council => "council",
            Self::Supervisor => "supervisor",
            Self::Swarm => "swarm",
            Self::Mesh => "mesh",
        }
    }
}

/// Whether a chat gets every member's result, or only the team's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Show {
    Steps,
    Answer,
}

/// One role in a team. A run starts an agent for it, or several.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Member {
    pub id: String,
    #[serde(default)]
    pub role: String,
    #[serde(default)]
    pub system_prompt: Option<String>,
    #[serde(default)]
    pub task: String,
    #[serde(default)]
    pub perspective: Option<String>,
    #[serde(default, alias = "depends")]
    pub depends_on: Vec<String>,
    #[serde(default)]
    pub condition: Option<Condition>,
    #[serde(default)]
    pub model: Option<MemberModel>,
    /// The tools it may use; `server.*` takes all of one MCP server.
    #[serde(default)]
    pub tools: Vec<String>,
    /// A person approves its result before work goes on.
    #[serde(default)]
    pub approval: bool,
    #[serde(default)]
    pub tags: Vec<String>,
    /// Whom it may hand off to, spawn or message. Absent means any teammate.
    #[serde(default)]
    pub can_dispatch_to: Option<Vec<String>>,
    #[serde(default)]
    pub subscribes: Vec<String>,
    /// Model calls for one agent, 25 by default.
    #[serde(default)]
    pub max_turns: Option<u32>,
}

impl Member {
    /// What it waits for in a graph: `depends_on`, and the node that its condition tests.
    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let tested = self
            .condition
            .iter()
            .map(|c| &c.node)
            .filter(|node| !self.depends_on.contains(node));
        self.depends_on.iter().chain(tested).map(String::as_str)
    }
}

/// `kind` is text because a mode that ignores conditions keeps whatever it was given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Condition {
    /// `output_contains`, `output_not_contains`, `output_matches` or `verdict`.
    #[serde(rename = "type")]
    pub kind: String,
    pub node: String,
    pub text: String,
}
