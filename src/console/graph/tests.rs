use dagre::RankDir;
use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    Graph,
    drawing::{HEIGHT, WIDTH, centre, clip},
};
use crate::{
    config::Language,
    team::{Member, Mode, Team, starters},
};

fn arrows(team: &Team) -> String {
    let graph = Graph::of_team(team);
    let name = |index: &usize| &graph.nodes[*index].name;
    let arrows = graph.edges.iter().map(|((from, to), edge)| {
        let back = if edge.goes_both_ways { "<" } else { "" };
        let mail = if edge.is_mail { "~" } else { "" };
        format!("{}{back}{mail}>{}{}", name(from), name(to), edge.label)
    });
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
        (Mode::Swarm, "0<>1 0<>2 1<>2"),
        (Mode::Mesh, "0<~>1 0<~>2 1<~>2 main>0 main>1 main>2"),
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
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// A team that is being typed has cycles, loops and unknown names.
    #[test]
    fn boxes_never_overlap(dependencies in prop::collection::vec(prop::collection::vec(0..9usize, 0..4), 1..9)) {
        let layout = Graph::of_team(&team(Mode::Graph, &dependencies)).lay_out(RankDir::TB);
        for later in 0..dependencies.len() {
            for earlier in 0..later {
                let one = centre(&layout, later);
                let other = centre(&layout, earlier);
                prop_assert!((one.0 - other.0).abs() >= WIDTH || (one.1 - other.1).abs() >= HEIGHT);
            }
        }
    }
}
