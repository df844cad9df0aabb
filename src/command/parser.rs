//! Reads a message as a slash command, a mention of a team, or talk.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    AT, Command, Mentions, SLASH, Verb,
    mention::{is_call, near_miss},
};
use crate::team::{Names, comparable};

const SEPARATORS: [char; 4] = [':', '：', ',', '，'];

/// Matches a row of `@`, or a whole stretch in which an `@` names nobody: code or a URL.
static AT_OR_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    let code = r"(?s:```.*?(?:```|$)|``.*?``|`[^`]*`)";
    let url = r"(?:://|www\.|[A-Za-z0-9]\.[A-Za-z]{2,24}(?::[0-9]{1,5})?/)[^\s`<>，。；：！？、（）「」“”]*";
    Regex::new(&format!("{code}|{url}|[@＠]+")).expect("the pattern is fixed")
});

/// `bot_name` is empty where the bot cannot be mentioned.
pub fn parse(text: &str, bot_name: &str, names: &Names) -> Command {
    parse_in_chat(text, bot_name, names, Mentions::Anywhere)
}

/// [`parse`], under a chat's rule on where `@NAME` counts.
pub fn parse_in_chat(text: &str, bot_name: &str, names: &Names, mentions: Mentions) -> Command {
    let mut bot = Names::default();
    bot.insert(bot_name.trim_start_matches('@'), "");
    let parser = Parser {
        bot,
        names,
        mentions,
    };
    // Pasted text and some keyboards put invisible marks first.
    let text = text.trim_start_matches(['\u{feff}', '\u{200b}', '\u{200e}', '\u{2060}']);
    let (text, addressed) = parser.without_leading_mentions(text);
    parser
        .slash_command(text.trim_start(), addressed)
        .unwrap_or_else(|| parser.mention_or_talk(text, addressed))
}

struct Parser<'a> {
    /// The bot's name is matched as a team's is.
    bot: Names,
    names: &'a Names,
    mentions: Mentions,
}

impl Parser<'_> {
    /// The text after this bot's name, unless a user's or a team's name goes on beyond it.
    fn after_bot_name<'t>(&self, text: &'t str) -> Option<&'t str> {
        let (_, rest) = self.bot.leading(text)?;
        let team_is_longer = self
            .names
            .leading(text)
            .is_some_and(|(_, after)| after.len() < rest.len());
        (!team_is_longer && !rest.starts_with('_')).then_some(rest)
    }

    fn without_leading_mentions<'t>(&self, mut text: &'t str) -> (&'t str, bool) {
        let mut found = false;
        while let Some(rest) = text
            .trim_start()
            .strip_prefix(AT)
            .and_then(|name| self.after_bot_name(name))
        {
            text = after_name(rest);
            found = true;
        }
        (text, found)
    }

    /// `None` for what only starts with a slash, such as a path.
    fn slash_command(&self, text: &str, mut addressed: bool) -> Option<Command> {
        let text = text.strip_prefix(SLASH)?;
        let (word, mut rest) = text.split_at(text.find(|c| !is_word_char(c)).unwrap_or(text.len()));
        if !(1..=32).contains(&word.chars().count()) {
            return None;
        }
        if let Some(name) = rest.strip_prefix(AT) {
            match self.after_bot_name(name) {
                Some(after) => (rest, addressed) = (after, true),
                None if name.starts_with(is_word_char) => return Some(Command::ForAnotherBot),
                None => {}
            }
        }
        let word = comparable(word);
        let verb = Verb::named(&word);
        if rest.trim_end().chars().all(|c| ".。!！".contains(c)) {
            rest = "";
        }
        // Chinese needs no space before free text, but `/c盘满了` must not clear a session.
        let takes_text =
            word == "team" || matches!(verb, Some(Verb::Deny | Verb::Persona | Verb::Remember));
        let ends_word = |c: char| {
            c.is_whitespace()
                || SEPARATORS.contains(&c)
                || takes_text && (c == '@' || !c.is_ascii())
        };
        let is_drive = word.len() == 1 && rest.starts_with(':');
        if is_drive || !rest.chars().next().is_none_or(ends_word) {
            return None;
        }
        let (words, mentioned) = self.without_leading_mentions(after_name(rest));
        Some(match verb {
            Some(verb) => Command::Word {
                verb,
                words: words.trim().into(),
            },
            None if word == "team" => self.team_command(words.trim_start()),
            None => Command::Unknown {
                word,
                addressed: addressed || mentioned,
            },
        })
    }

    fn team_command(&self, words: &str) -> Command {
        if words.is_empty() {
            return Command::ListTeams;
        }
        let bare = words.strip_prefix(AT).unwrap_or(words);
        match self
            .names
            .leading(words)
            .or_else(|| self.names.leading(bare))
        {
            Some((id, rest)) => Command::Team {
                id: id.into(),
                task: after_name(rest).into(),
            },
            None => {
                let name = bare
                    .chars()
                    .take_while(|c| !c.is_whitespace() && !SEPARATORS.contains(c));
                Command::NoSuchTeam {
                    typed: name.take(50).collect(),
                    nearest: self.names.nearest(bare),
                }
            }
        }
    }

    /// A message that opens with the bot's name speaks to the bot, unless a team's name comes next.
    fn mention_or_talk(&self, text: &str, opens_with_the_bot: bool) -> Command {
        let mut addressed = opens_with_the_bot;
        let team_must_come_first = opens_with_the_bot || self.mentions == Mentions::Start;
        for signs in AT_OR_LITERAL
            .find_iter(text)
            .filter(|found| found.as_str().starts_with(AT))
        {
            // Only the last of a row can have a name after it.
            let before = &text[..text.floor_char_boundary(signs.end() - 1)];
            let name = &text[signs.end()..];
            if let Some(rest) = self.after_bot_name(name) {
                addressed |= !is_email(before, name, rest);
            } else if let Some((id, rest)) = self.names.leading(name)
                && !is_email(before, name, rest)
                && is_call(&name[..name.len() - rest.len()], rest)
                && (!team_must_come_first || before.trim_start().is_empty())
            {
                return Command::Team {
                    id: id.into(),
                    task: join(before, rest),
                };
            }
        }
        if let Some(name) = text.trim_start().strip_prefix(AT)
            && let Some(almost) = near_miss(name, self.names)
        {
            return Command::NoSuchTeam {
                typed: almost.typed,
                nearest: almost.meant,
            };
        }
        Command::Talk {
            text: text.into(),
            addressed,
        }
    }
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' | '０'..='９')
}

/// `root@ops` and `张三@ops.cn` are addresses; `请@ops看看` and `这个PR@评审团队` are not.
fn is_email(before: &str, name: &str, after_name: &str) -> bool {
    let ascii_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let more_host = after_name.strip_prefix(['-', '_']);
    let domain = more_host.map_or(after_name, |host| {
        host.trim_start_matches(|c| ascii_word(c) || c == '-')
    });
    let has_domain = domain
        .strip_prefix('.')
        .is_some_and(|top| top.starts_with(ascii_word));
    before.ends_with(ascii_word) && name.starts_with(ascii_word)
        || has_domain && before.ends_with(|c: char| c.is_alphanumeric() || "._%+-".contains(c))
}

/// Drops what parts a name from the text after it. Text that starts on a later line keeps its indentation.
fn after_name(rest: &str) -> &str {
    let rest = rest.strip_prefix(SEPARATORS).unwrap_or(rest);
    let text = rest.trim_start();
    match rest[..rest.len() - text.len()].rfind('\n') {
        Some(line_break) if !text.is_empty() => &rest[line_break + 1..],
        _ => text,
    }
}

/// The message without the mention that stood between `before` and `rest`.
fn join(before: &str, rest: &str) -> String {
    let after = rest.strip_prefix(SEPARATORS).unwrap_or(rest);
    if before.trim().is_empty() {
        after_name(rest).into()
    } else if after.trim().is_empty() {
        before.trim_end().into()
    } else if before.ends_with(char::is_whitespace) {
        [before, after.trim_start_matches([' ', '\u{3000}'])].concat()
    } else if before.ends_with(is_word_char) && after.starts_with(is_word_char) {
        [before, " ", after].concat()
    } else {
        [before, after].concat()
    }
}
