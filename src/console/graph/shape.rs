//! Which boxes and arrows a team, or a run, has.

use std::collections::BTreeMap;

use crate::{
    run::{Event, Party, Record, Run, Seat, StepStatus},
    team::{Condition, MAIN, Mode, Team},
};

#[derive(Debug, Default)]
pub struct Graph {
    pub(super) nodes: Vec<Node>,
    /// By the nodes that each leads from and to.
    pub(super) edges: BTreeMap<(usize, usize), Edge>,
}

#[derive(Debug, Default)]
pub(super) struct Edge {
    /// A condition, or the numbers of a swarm's hand-offs. Empty for none.
    pub(super) label: String,
    pub(super) goes_both_ways: bool,
    /// Only mail takes it, and no work is handed over.
    pub(super) is_mail: bool,
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) name: String,
    pub(super) role: String,
    pub(super) status: Option<StepStatus>,
}

impl Graph {
    /// The members come first, in their order. The team need not be valid.
    pub fn of_team(team: &Team) -> Self {
        let mut graph = Self::default();
        for member in &team.agents {
            graph.add(&member.id, &member.role);
        }
        let members = 0..team.agents.len();
        match team.mode {
            _ if members.is_empty() => {}
            Mode::Pipeline => members
                .skip(1)
                .for_each(|index| graph.join(index - 1, index)),
            Mode::Council => {
                let synthesis = graph.add("synthesis", "");
                members.for_each(|index| graph.join(index, synthesis));
            }
            Mode::Graph => graph.join_dependencies(team),
            Mode::Supervisor | Mode::Mesh => graph.join_crew(team),
            Mode::Swarm => graph.join_hand_offs(team),
        }
        graph
    }

    /// Where agents start each other, it shows those who have started so far, and who has written to whom.
    pub fn of_run(run: &Run, records: &[Record]) -> Self {
        if run.team().mode == Mode::Swarm {
            return Self::of_swarm(run);
        }
        let steps = run.steps();
        let mut graph = Self::default();
        if matches!(
            run.team().mode,
            Mode::Pipeline | Mode::Graph | Mode::Council
        ) {
            graph = Self::of_team(run.team());
        } else {
            let place = |id| run.current().position(|agent| agent.id == id);
            for agent in run.current() {
                let role = run.member(agent.seat).map_or("", |member| &member.role);
                let node = graph.add(
                    &agent.name,
                    if agent.seat == Seat::General {
                        "general"
                    } else {
                        role
                    },
                );
                agent
                    .by
                    .and_then(place)
                    .into_iter()
                    .for_each(|by| graph.join(by, node));
            }
            for record in records {
                if let Event::Mailed(mail) = &record.event
                    && let Party::Agent(sender) = mail.from
                    && let (Some(from), Some(to)) = (place(sender), place(mail.to))
                {
                    graph.join_by_mail(from, to);
                }
            }
        }
        graph
            .nodes
            .iter_mut()
            .zip(steps)
            .for_each(|(node, step)| node.status = Some(step.status));
        graph
    }

    /// Each member once, however often it has held the task, with the hand-offs in their order.
    fn of_swarm(run: &Run) -> Self {
        let mut graph = Self::default();
        for member in &run.team().agents {
            let node = graph.add(&member.id, &member.role);
            graph.nodes[node].status = Some(if run.has_ended() {
                StepStatus::Skipped
            } else {
                StepStatus::Pending
            });
        }
        let mut holder = None;
        for (turn, step) in run.steps().iter().enumerate() {
            let Seat::Member(node) = step.seat else {
                continue;
            };
            graph.nodes[node].status = Some(step.status);
            if let Some(from) = holder.replace(node)
                && let Some(edge) = graph.edge(from, node)
            {
                let comma = if edge.label.is_empty() { "" } else { ", " };
                edge.label += &format!("{comma}{turn}");
            }
        }
        graph
    }

    fn add(&mut self, name: &str, role: &str) -> usize {
        self.nodes.push(Node {
            name: name.into(),
            role: role.trim().into(),
            status: None,
        });
        self.nodes.len() - 1
    }

    fn join(&mut self, from: usize, to: usize) {
        self.edge(from, to);
    }

    fn join_by_mail(&mut self, from: usize, to: usize) {
        let is_new = !self.edges.contains_key(&(from, to)) && !self.edges.contains_key(&(to, from));
        if let Some(edge) = self.edge(from, to) {
            edge.is_mail |= is_new;
        }
    }

    /// The one arrow between two nodes, which from now on points at `to`. `None` for a node and itself.
    fn edge(&mut self, from: usize, to: usize) -> Option<&mut Edge> {
        if self.edges.contains_key(&(to, from)) {
            let back = self.edges.get_mut(&(to, from))?;
            back.goes_both_ways = true;
            return Some(back);
        }
        (from != to).then(|| self.edges.entry((from, to)).or_default())
    }

    fn join_dependencies(&mut self, team: &Team) {
        for (to, member) in team.agents.iter().enumerate() {
            for (from, id) in member
                .dependencies()
                .filter_map(|id| Some((team.position(id)?, id)))
            {
                let condition = member
                    .condition
                    .as_ref()
                    .filter(|condition| condition.node == id);
                if from != to {
                    let edge = self.edges.entry((from, to)).or_default();
                    edge.label = condition.map(describe).unwrap_or_default();
                }
            }
        }
    }

    /// The lead starts whom it may, and in a mesh the others write to each other.
    fn join_crew(&mut self, team: &Team) {
        let lead = team.lead_position().unwrap_or_else(|| self.add(MAIN, ""));
        for to in reached_from(team, lead) {
            self.join(lead, to);
        }
        if team.mode != Mode::Mesh {
            return;
        }
        for from in (0..team.agents.len()).filter(|&from| from != lead) {
            for to in reached_from(team, from).filter(|&to| to != lead) {
                self.join_by_mail(from, to);
            }
        }
    }

    /// The first holder's arrows come first, which puts it at the top.
    fn join_hand_offs(&mut self, team: &Team) {
        let first = team.lead_position().unwrap_or(0);
        for from in [first].into_iter().chain(0..team.agents.len()) {
            for to in reached_from(team, from) {
                self.join(from, to);
            }
        }
    }
}

/// The places of the members that the one at `from` may turn to. A built-in lead has no place, and may turn to all.
fn reached_from(team: &Team, from: usize) -> impl Iterator<Item = usize> {
    let allowed = team
        .agents
        .get(from)
        .and_then(|member| member.can_dispatch_to.as_ref());
    (0..team.agents.len())
        .filter(move |&to| allowed.is_none_or(|ids| ids.contains(&team.agents[to].id)))
}

fn describe(condition: &Condition) -> String {
    match condition.kind.as_str() {
        "output_contains" => format!("“{}”", condition.text),
        "output_not_contains" => format!("¬ “{}”", condition.text),
        "output_matches" => format!("/{}/", condition.text),
        _ => condition.text.clone(),
    }
}
