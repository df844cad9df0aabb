//! Lays a graph out, and draws it as SVG.

use dagre::{
    EdgeLabel, GraphLabel, LayoutOptions, NodeLabel, Point, RankDir, graph::Graph as Layout,
};
use maud::{Markup, html};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::shape::{Graph, Node};
use crate::{config::Language, console::words};

pub(super) const WIDTH: f64 = 164.0;
pub(super) const HEIGHT: f64 = 52.0;
/// A drawing up to this wide shrinks to fit. A wider one scrolls.
const NARROW: f64 = 640.0;
/// Past these a drawing says nothing and takes seconds, so the boxes are only listed.
const MOST_NODES: usize = 40;
const MOST_EDGES: usize = 80;

impl Graph {
    pub(super) fn lay_out(&self, rankdir: RankDir) -> Layout<NodeLabel, EdgeLabel> {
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
            marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto-start-reverse" {
                path d="M0 0L8 4L0 8z" {}
            }
            @for (ends, edge) in &self.edges {
                path.edge.labelal[!edge.label.is_empty()].mail[edge.is_mail] d=(curve(route(ends)))
                    marker-start=[edge.goes_both_ways.then_some("url(#arrow)")] marker-end="url(#arrow)" {}
            }
            @for (ends, edge) in self.edges.iter().filter(|(_, edge)| !edge.label.is_empty()) {
                @if let [.., turn, _] = route(ends) {
                    text.condition x=(turn.x) y=(turn.y + 4.0) { (clip(&edge.label, 20)) }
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
        } }
        @if self.edges.values().any(|edge| edge.is_mail) {
            p.hint { (language.pick("A dotted arrow is mail between teammates.", "虚线箭头表示队友之间的消息。")) }
        } }
    }
}

fn size(layout: &Layout<NodeLabel, EdgeLabel>) -> (f64, f64) {
    layout
        .graph_label::<GraphLabel>()
        .map_or((0.0, 0.0), |label| (label.width, label.height))
}

pub(super) fn centre(layout: &Layout<NodeLabel, EdgeLabel>, node: usize) -> (f64, f64) {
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
pub(super) fn clip(text: &str, columns: usize) -> String {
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
