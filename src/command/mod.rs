//! The one parser: text and team names in, a command out. No I/O.

mod mention;
mod parser;
#[cfg(test)]
mod tests;
mod thanks;

pub use parser::{parse, parse_in_chat};
pub use thanks::is_bare_thanks;

/// What opens a command. Chinese keyboards type the wide forms.
pub const SLASH: [char; 2] = ['/', '／'];
/// What opens a mention.
pub const AT: [char; 2] = ['@', '＠'];

/// Where in a message `@NAME` calls a team.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mentions {
    Start,
    #[default]
    Anywhere,
}

/// What a message asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// `/team`
    ListTeams,
    /// A team's name with its task, which is empty when the message holds nothing else.
    Team { id: String, task: String },
    /// `/team` with an unknown name, or a message that opens with almost a team's.
    NoSuchTeam { typed: String, nearest: Vec<String> },
    /// `words` is all that follows the command word, trimmed.
    Word { verb: Verb, words: String },
    /// A slash command that is not ours. `addressed`: it names this bot.
    Unknown { word: String, addressed: bool },
    /// A command that names another bot.
    ForAnotherBot,
    /// Anything else, without a leading mention of the bot. `addressed`: it mentions this bot anywhere.
    Talk { text: String, addressed: bool },
}

/// A command word, whichever of its spellings was typed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Stop,
    Status,
    Details,
    Usage,
    Retry,
    Continue,
    Approve,
    Deny,
    New,
    List,
    Switch,
    Clear,
    Model,
    Persona,
    Help,
    Id,
    Pair,
    Allow,
    Revoke,
    Rules,
    Remember,
    Memory,
    Forget,
    Schedules,
}

impl Verb {
    /// `word` is in lower case.
    fn named(word: &str) -> Option<Self> {
        Some(match word {
            "stop" | "cancel" => Self::Stop,
            "status" => Self::Status,
            "details" => Self::Details,
            "usage" => Self::Usage,
            "retry" => Self::Retry,
            "continue" => Self::Continue,
            "approve" => Self::Approve,
            "deny" => Self::Deny,
            "new" | "n" => Self::New,
            "list" | "l" => Self::List,
            "switch" | "s" => Self::Switch,
            "clear" | "c" => Self::Clear,
            "model" | "m" | "provider" => Self::Model,
            "persona" => Self::Persona,
            "help" | "h" | "start" => Self::Help,
            "id" => Self::Id,
            "pair" => Self::Pair,
            "allow" => Self::Allow,
            "revoke" => Self::Revoke,
            "rules" => Self::Rules,
            "remember" => Self::Remember,
            "memory" | "memories" => Self::Memory,
            "forget" => Self::Forget,
            "schedules" | "schedule" => Self::Schedules,
            _ => return None,
        })
    }
}
