//! Which of the built-in tools and MCP servers one agent may use.

use crate::{
    run::{AgentId, Run, Seat},
    team::wildcard_matches,
};

#[derive(Debug, Clone, Copy)]
pub struct Grant<'a> {
    /// The patterns in the member's `tools`.
    patterns: &'a [String],
    /// Whether it may load skills.
    pub skills: bool,
}

impl<'a> Grant<'a> {
    pub fn of(run: &'a Run, agent: AgentId) -> Self {
        let seat = run.agents[agent].seat;
        Self {
            patterns: run.member(seat).map_or(&[], |member| &member.tools),
            skills: run.team().enable_skills && seat != Seat::Synthesis,
        }
    }

    /// `name` is what people call the tool, such as `git.log`.
    pub fn covers(&self, name: &str) -> bool {
        self.patterns
            .iter()
            .any(|pattern| wildcard_matches(pattern, name))
    }

    /// Whether it could cover a tool of `server`, which is known without asking the server.
    pub fn reaches(&self, server: &str) -> bool {
        let mut patterns = self.patterns.iter();
        patterns.any(|pattern| reaches_server(pattern, server))
    }
}

/// Whether the pattern could match a tool of `server`.
pub fn reaches_server(pattern: &str, server: &str) -> bool {
    let prefix = format!("{server}.");
    let pattern = pattern.trim();
    let before_wildcard = pattern.split_once('*').map(|(head, _)| head);
    pattern.starts_with(&prefix) || before_wildcard.is_some_and(|head| prefix.starts_with(head))
}

#[cfg(test)]
mod tests {
    use super::Grant;

    #[test]
    fn a_grant_reaches_only_the_servers_that_it_could_name() {
        for (pattern, expected) in [
            ("git.*", true),
            (" git.log ", true),
            ("*", true),
            ("gi*", true),
            ("*.log", true),
            ("github.*", false),
            ("git", false),
            ("read_file", false),
        ] {
            let grant = Grant {
                patterns: &[pattern.into()],
                skills: false,
            };
            assert_eq!(grant.reaches("git"), expected, "{pattern}");
        }
    }
}
