//! Commands without their slash, for a platform that keeps messages which start with one for itself.

use crate::{
    command::{AT, Command, Verb, parse},
    run::{RunId, ScheduleId},
    team::Names,
};

/// What an argument has to be, beside what the parser knows.
pub struct Known<'a> {
    pub teams: &'a Names,
    pub is_id: &'a dyn Fn(&str) -> bool,
    pub is_provider: &'a dyn Fn(&str) -> bool,
}

/// `@Bot status` as `/status`. `None` unless a command's whole word follows the mention, with
/// arguments that fit it, so that a sentence which starts with such a word stays talk.
pub fn as_slash_command(text: &str, bot_name: &str, known: &Known) -> Option<String> {
    let Command::Talk { text: words, .. } = parse(text, bot_name, &Names::default()) else {
        return None;
    };
    let opens_with_the_bot = text.trim_start().starts_with(AT) && words.len() < text.len();
    let is_abbreviation = words.split_whitespace().next()?.chars().count() == 1;
    if !opens_with_the_bot || is_abbreviation {
        return None;
    }
    let command = format!("/{words}");
    let fits = match parse(&command, bot_name, known.teams) {
        Command::ListTeams => true,
        Command::Team { .. } => words.to_lowercase().starts_with("team"),
        Command::Word { verb, words } => fits(verb, &words, known),
        _ => false,
    };
    fits.then_some(command)
}

fn fits(verb: Verb, arguments: &str, known: &Known) -> bool {
    let arguments: Vec<_> = arguments.split_whitespace().collect();
    let is_run = |word: &str| word.parse::<RunId>().is_ok();
    match (verb, &arguments[..]) {
        (_, []) => true,
        (Verb::Stop | Verb::Continue | Verb::Approve | Verb::Details, [run]) => is_run(run),
        (Verb::Retry | Verb::Deny, [run, ..]) => is_run(run),
        (Verb::Switch | Verb::Forget, [number]) => number.parse::<u64>().is_ok(),
        (Verb::Model | Verb::Persona, ["default"]) => true,
        (Verb::Model, [provider] | [provider, _]) => {
            (known.is_provider)(provider.split('/').next().unwrap_or_default())
        }
        (Verb::Schedules, [_action, id]) => id.parse::<ScheduleId>().is_ok(),
        (Verb::Pair, [code]) => code.contains('-'),
        (Verb::Allow | Verb::Revoke, [id]) => (known.is_id)(id),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commands_word_with_arguments_that_fit_counts() {
        let mut teams = Names::default();
        teams.insert("review", "1");
        let known = Known {
            teams: &teams,
            is_id: &|word| word.starts_with("U0"),
            is_provider: &|word| word == "openai",
        };
        let commands = [
            "status",
            "Clear.",
            "stop r12",
            "deny r3 too long",
            "switch 2",
            "model openai gpt",
            "model openai/gpt",
            "allow U0ANN",
            "pair AB12-CD34-EF56",
            "team",
            "team review this patch",
        ];
        for words in commands {
            let command = as_slash_command(&format!("@Bot {words}"), "Bot", &known);
            assert_eq!(command, Some(format!("/{words}")));
        }
        for talk in [
            "@Bot clear up this paragraph",
            "@Bot stop worrying",
            "@Bot new ideas for lunch",
            "@Bot list three colours",
            "@Bot model this",
            "@Bot allow me",
            "@Bot team spirit is what",
            "@Bot help me write",
            "@Bot c",
            "@Bot ask @review",
            "@Bot",
            "@Other clear",
            "clear",
            "clear @Bot",
        ] {
            assert_eq!(as_slash_command(talk, "Bot", &known), None, "{talk}");
        }
    }
}
