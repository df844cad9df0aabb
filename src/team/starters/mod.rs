//! The teams that come with the gateway.

use super::Team;

/// The teams that a new store starts with. The first alias of each names it for good.
pub fn starters() -> Vec<Team> {
    read(&[
        include_str!("../../../teams/dev-review.toml"),
        include_str!("../../../teams/release-check.toml"),
        include_str!("../../../teams/council.toml"),
        include_str!("../../../teams/research.toml"),
        include_str!("../../../teams/support.toml"),
        include_str!("../../../teams/article.toml"),
        include_str!("../../../teams/code-review.toml"),
    ])
}

/// The starters as 0.1 stored them. It kept no record of them, so only these texts tell whether one was changed.
pub fn first_starters() -> Vec<Team> {
    read(&[
        include_str!("0.1/dev-review.toml"),
        include_str!("0.1/release-check.toml"),
        include_str!("0.1/council.toml"),
        include_str!("0.1/research.toml"),
        include_str!("0.1/support.toml"),
        include_str!("0.1/article.toml"),
    ])
}

fn read(files: &[&str]) -> Vec<Team> {
    let team = |text: &&str| toml::from_str(text).expect("a test reads every starter team");
    files.iter().map(team).collect()
}
