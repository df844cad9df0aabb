//! A team, or a run, as boxes and arrows.

use std::collections::BTreeMap;

use dagre::{
    EdgeLabel, GraphLabel, LayoutOptions, NodeLabel, Point, RankDir, graph::Graph as Layout,
};
use maud::{Markup, html};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::words;
use crate::{
    config::Language,
    run::{Run, Seat, StepStatus},
    team::{Condition, MAIN, Mode, Team},
};

const WIDTH: f64 = 164.0;
const HEIGHT: f64 = 52.0;
/// A drawing up to this wide shrinks to fit. A wider one scrolls.
const NARROW: f64 = 640.0;
/// Past these a drawing says nothing and takes seconds, so the boxes are only listed.
const MOST_NODES: usize = 40;
const MOST_EDGES: usize = 80;

#[derive(Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    /// From, to and the condition on the way.
    edges: BTreeMap<(usize, usize), String>,
}

#[derive(Debug)]
struct Node {
    name: String,
    role: String,
    status: Option<StepStatus>,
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
            Mode::Supervisor | Mode::Swarm | Mode::Mesh => graph.join_dispatches(team),
        }
        graph
    }

    /// Where agents start each other, it shows those who have started so far.
    pub fn of_run(run: &Run) -> Self {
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
        }
        graph
            .nodes
            .iter_mut()
            .zip(steps)
            .for_each(|(node, step)| node.status = Some(step.status));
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
        // One arrow stands for both ways.
        if from != to && !self.edges.contains_key(&(to, from)) {
            self.edges.entry((from, to)).or_default();
        }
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
                    self.edges
                        .insert((from, to), condition.map(describe).unwrap_or_default());
                }
            }
        }
    }

    /// The lead reaches whom it may. Among the others, only the ways that are spelled out are drawn.
    fn join_dispatches(&mut self, team: &Team) {
        let lead = match team.lead_position() {
            Some(lead) => lead,
            None if team.mode == Mode::Swarm => 0,
            None => self.add(MAIN, ""),
        };
        let named = |from: usize| {
            let ids = team.agents.get(from)?.can_dispatch_to.as_ref()?;
            Some(
                ids.iter()
                    .filter_map(|id| team.position(id))
                    .collect::<Vec<_>>(),
            )
        };
        named(lead)
            .unwrap_or((0..team.agents.len()).collect())
            .into_iter()
            .for_each(|to| self.join(lead, to));
        for from in (0..team.agents.len()).filter(|_| team.mode != Mode::Supervisor) {
            named(from)
                .into_iter()
                .flatten()
                .for_each(|to| self.join(from, to));
        }
    }

    fn lay_out(&self, rankdir: RankDir) -> Layout<NodeLabel, EdgeLabel> {
        let mut layout = Layout::new();
        for index in 0..self.nodes.len() {
            layout.set_node(
                index.to_string(),
                Some(NodeLabel {
                    width: WIDTH,
                    height: HEIGHT,
                    ..NodeLabel::default()
                }),
            );
        }
        for (from, to) in self.edges.keys() {
            layout.set_edge(
                from.to_string(),
                to.to_string(),
                Some(EdgeLabel::default()),
                None,
            );
        }
        let spacing = LayoutOptions {
            rankdir,
            // This keeps the members of a fan in their order, but leaves more crossings elsewhere.
            tie_keep_first: self.edges.len() < self.nodes.len(),
            nodesep: 20.0,
            ranksep: 52.0,
            marginx: 8.0,
            marginy: 8.0,
            ..LayoutOptions::default()
        };
        dagre::layout(&mut layout, Some(spacing));
        layout
    }

    pub fn draw(&self, language: Language) -> Markup {
        let state = |node: &Node| node.status.map(|status| words::step(status, language));
        if self.nodes.is_empty() || self.nodes.len() > MOST_NODES || self.edges.len() > MOST_EDGES {
            return html! { .chips { @for node in &self.nodes {
                span.badge data-state=[node.status] title=[state(node)] { (node.name) }
            } } };
        }
        let mut layout = self.lay_out(RankDir::TB);
        // A lead with many workers fits better sideways.
        if size(&layout).0 > NARROW {
            let sideways = self.lay_out(RankDir::LR);
            if size(&sideways).0 < size(&layout).0 {
                layout = sideways;
            }
        }
        let (width, height) = size(&layout);
        let route = |&(from, to): &(usize, usize)| {
            layout
                .edge(&from.to_string(), &to.to_string(), None)
                .map_or(&[][..], |edge| &edge.points)
        };
        html! { .graph tabindex="0" { svg .wide[width > NARROW] width=(width)
            height=(height) viewBox={ "0 0 " (width) " " (height) } {
            marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto" {
                path d="M0 0L8 4L0 8z" {}
            }
            @for (ends, label) in &self.edges {
                path.edge.conditional[!label.is_empty()] d=(curve(route(ends))) marker-end="url(#arrow)" {}
            }
            @for (ends, label) in self.edges.iter().filter(|(_, label)| !label.is_empty()) {
                @if let [.., turn, _] = route(ends) {
                    text.condition x=(turn.x) y=(turn.y + 4.0) { (clip(label, 20)) }
                }
            }
            @for (index, node) in self.nodes.iter().enumerate() {
                @let (x, y) = centre(&layout, index);
                @let (first, second) = match (&*node.role, state(node)) {
                    ("", state) => (&node.name, state.unwrap_or_default().to_owned()),
                    (_, None) => (&node.role, node.name.clone()),
                    (_, Some(state)) => (&node.role, format!("{} · {state}", clip(&node.name, 12))),
                };
                g.node data-name=(node.name) data-state=[node.status]
                    transform={ "translate(" (x - WIDTH / 2.0) " " (y - HEIGHT / 2.0) ")" } {
                    title { (first) " " (second) }
                    rect width=(WIDTH) height=(HEIGHT) rx="10" {}
                    circle cx="16" cy="26" r="4" {}
                    text x="28" y=(if second.is_empty() { 31 } else { 23 }) { (clip(first, 18)) }
                    text.second x="28" y="39" { (clip(&second, 22)) }
                }
            }
        } } }
    }
}

fn describe(condition: &Condition) -> String {
    match condition.kind.as_str() {
        "output_contains" => format!("“{}”", condition.text),
        "output_not_contains" => format!("¬ “{}”", condition.text),
        "output_matches" => format!("/{}/", condition.text),
        _ => condition.text.clone(),
    }
}

fn size(layout: &Layout<NodeLabel, EdgeLabel>) -> (f64, f64) {
    layout
        .graph_label::<GraphLabel>()
        .map_or((0.0, 0.0), |label| (label.width, label.height))
}

fn centre(layout: &Layout<NodeLabel, EdgeLabel>, node: usize) -> (f64, f64) {
    layout
        .node(&node.to_string())
        .and_then(|node| node.x.zip(node.y))
        .unwrap_or_default()
}

/// A path through the first and last point that rounds off those between.
fn curve(points: &[Point]) -> String {
    let [first, .., last] = points else {
        return String::new();
    };
    let bends = points[1..].windows(2).map(|pair| {
        let bend = &pair[0];
        let next = &pair[1];
        format!(
            "Q{:.1} {:.1} {:.1} {:.1}",
            bend.x,
            bend.y,
            bend.x.midpoint(next.x),
            bend.y.midpoint(next.y)
        )
    });
    format!(
        "M{:.1} {:.1}{}L{:.1} {:.1}",
        first.x,
        first.y,
        bends.collect::<String>(),
        last.x,
        last.y
    )
}

/// SVG text does not wrap or end in an ellipsis by itself. A Chinese character takes two columns.
fn clip(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::team::{Member, starters};

    fn arrows(team: &Team) -> String {
        let graph = Graph::of_team(team);
        let name = |index: &usize| &graph.nodes[*index].name;
        let arrows = graph
            .edges
            .iter()
            .map(|((from, to), label)| format!("{}>{}{label}", name(from), name(to)));
        arrows.collect::<Vec<_>>().join(" ")
    }

    fn team(mode: Mode, dependencies: &[Vec<usize>]) -> Team {
        let member = |(index, on): (usize, &Vec<usize>)| Member {
            id: index.to_string(),
            depends_on: on.iter().map(usize::to_string).collect(),
            ..Member::default()
        };
        Team::new(
            "t",
            mode,
            dependencies.iter().enumerate().map(member).collect(),
        )
    }

    #[test]
    fn each_mode_has_its_shape() {
        let cases = [
            (Mode::Pipeline, "0>1 1>2"),
            (Mode::Graph, "0>2"),
            (Mode::Council, "0>synthesis 1>synthesis 2>synthesis"),
            (Mode::Supervisor, "main>0 main>1 main>2"),
            (Mode::Swarm, "0>1 0>2"),
            (Mode::Mesh, "main>0 main>1 main>2"),
        ];
        for (mode, expected) in cases {
            assert_eq!(arrows(&team(mode, &[vec![], vec![9], vec![0]])), expected);
        }
    }

    #[test]
    fn a_member_stands_below_all_that_it_waits_for() {
        let team = starters()
            .into_iter()
            .find(|team| team.mode == Mode::Graph)
            .unwrap();
        assert!(arrows(&team).ends_with("verdict>notesPASS verdict>fixesFAIL"));
        let graph = Graph::of_team(&team);
        let layout = graph.lay_out(RankDir::TB);
        for &(from, to) in graph.edges.keys() {
            assert!(centre(&layout, from).1 + HEIGHT < centre(&layout, to).1);
        }
    }

    #[test]
    fn the_largest_team_is_listed_and_long_names_are_cut() {
        let dense: Vec<Vec<_>> = (0..200).map(|index| (0..index).collect()).collect();
        let html = Graph::of_team(&team(Mode::Graph, &dense))
            .draw(Language::En)
            .into_string();
        assert_eq!(
            (html.matches("badge").count(), html.contains("<svg")),
            (200, false)
        );
        assert_eq!(
            [clip("评审团队", 8), clip("评审团队甲", 8)],
            ["评审团队", "评审团…"]
        );
    }

    proptest! {
            #![proptest_config(ProptestConfig {
                cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default()
            })]

            /// A team that is being typed has cycles, loops and unknown names.
            #[test]
            fn boxes_never_overlap(dependencies in prop::collection::vec(
                prop::collection::vec(0..9usize, 0..4),
                1..9,
            )) {
                let layout = Graph::of_team(&team(Mode::Graph, &dependencies)).lay_out(RankDir::TB);
                for (one, other) in (0..dependencies.len()).flat_map(|one| (0..one).map(move |other| (
                    one,
                    other,
                ))) {
                    let one = centre(&layout, one);
    let other = centre(&layout, other);
                    prop_assert!((one.0 - other.0).abs() >= WIDTH || (one.1 - other.1).abs() >= HEIGHT);
                }
            }
        }
}
