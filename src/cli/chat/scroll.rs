//! Messages that are edited in place, on a terminal that can only append.

use std::collections::BTreeMap;

use console::style;
use serde_json::json;

use crate::chat::markdown::{self, Markup};
use crate::{
    cli::output::{Output, escaped, harmless},
    console::terminal::{Act, Post, Screen},
    store::Target,
    team::comparable,
};

#[derive(Default)]
pub struct Scroll {
    json: bool,
    /// The first line that may still change.
    from: Option<u64>,
    /// What has been printed of each line from there on.
    printed: BTreeMap<u64, String>,
    /// The line at whose end the cursor stands.
    open: Option<u64>,
    last: u64,
    pressable: Vec<Post>,
}

impl Scroll {
    pub fn new(output: Output) -> Self {
        Self {
            json: output.json,
            ..Self::default()
        }
    }

    pub fn from(&self) -> Option<u64> {
        self.from
    }

    /// What to print next. Results come one at a time, and a card comes at its run's start and end.
    pub fn advance(&mut self, screen: &Screen) -> String {
        let mut out = String::new();
        let mut from = screen.end;
        let mut is_held = false;
        let is_card = |post: &Post| matches!(post.target, Some(Target::Card(_)));
        let is_new = |post: &Post| self.from.is_some_and(|from| post.line.id >= from);
        // Of what was there before, only open questions are shown.
        let shown = screen.posts.iter().filter(|post| {
            is_new(post) || !is_card(post) || self.printed.contains_key(&post.line.id)
        });
        let mut shown: Vec<_> = shown.collect();
        shown.sort_by_key(|post| is_card(post) && self.printed.contains_key(&post.line.id));
        for post in shown {
            let waits = match post.target {
                Some(Target::Card(_)) if post.is_moving => self.printed.contains_key(&post.line.id),
                Some(Target::Card(_)) if self.printed.contains_key(&post.line.id) => is_held,
                Some(Target::Result(..) | Target::Question(..)) => is_held,
                None => post.is_moving,
                _ => false,
            };
            if !(waits || self.json && post.is_moving) {
                self.print(post, &mut out);
            }
            if waits || post.is_moving {
                from = from.min(post.line.id);
                is_held |= !is_card(post);
            }
        }
        // A draft that came to nothing has been taken away.
        if self
            .open
            .is_some_and(|open| screen.posts.iter().all(|post| post.line.id != open))
        {
            self.close(&mut out);
        }
        self.pressable = screen
            .posts
            .iter()
            .filter(|post| !post.line.buttons.is_empty())
            .cloned()
            .collect();
        self.printed
            .retain(|id, _| *id >= from || self.pressable.iter().any(|post| post.line.id == *id));
        self.from = Some(from);
        out
    }

    fn print(&mut self, post: &Post, out: &mut String) {
        let line = &post.line;
        let text = text_of(post);
        let before = self.printed.insert(line.id, text.clone());
        // A question's heading changes once it is answered, which whoever answered need not read again.
        if before.is_some() && matches!(post.target, Some(Target::Question(..))) {
            return;
        }
        let added = before
            .as_deref()
            .and_then(|before| text.strip_prefix(before));
        if added == Some("") && self.open != Some(line.id) {
            return;
        }
        self.last = line.id;
        if self.json {
            let buttons: Vec<_> = line.buttons.iter().map(|(label, _)| label).collect();
            let file = line
                .file
                .as_ref()
                .map(|(name, content)| json!({"name": name, "content": content}));
            let run = post.target.map(Target::run);
            *out += &(escaped(
                &json!({"id": line.id, "run": run, "text": line.text, "buttons": buttons, "file": file})
                    .to_string(),
            ) + "\n");
            return;
        }
        match added.filter(|_| self.open == Some(line.id)) {
            Some(added) => *out += added,
            None => {
                self.close(out);
                *out += &format!("{} {text}", style(format!("#{}", line.id)).dim());
                self.open = Some(line.id);
            }
        }
        if !post.is_moving || matches!(post.target, Some(Target::Card(_))) {
            for (number, (label, _)) in (1..).zip(&line.buttons) {
                let gap = if number == 1 { "\n" } else { "  " };
                *out += &format!(
                    "{gap}{} {}",
                    style(format!("[{number}]")).cyan(),
                    harmless(label)
                );
            }
            self.close(out);
        }
    }

    fn close(&mut self, out: &mut String) {
        if self.open.take().is_some() {
            *out += "\n\n";
        }
    }

    /// What a typed line means: `2` presses a button, `#12 2` one of that message, and `#12 text` replies to it.
    pub fn read(&self, typed: &str) -> Result<Option<Act>, String> {
        let typed = typed.trim_start_matches('\u{feff}').trim();
        let tagged = typed
            .strip_prefix(['#', '＃'])
            .and_then(|rest| rest.split_once(char::is_whitespace));
        let (reply_to, text) =
            match tagged.and_then(|(id, text)| Some((id.parse().ok()?, text.trim()))) {
                // A number that no message has is just how the text begins, as an issue's would be.
                Some((id, text)) if id <= self.last => (Some(id), text),
                _ => (None, typed),
            };
        // A bare number must not stop or retry a run whose card has long scrolled by.
        let meant = self.pressable.iter().rfind(|post| match reply_to {
            Some(id) => post.line.id == id,
            None => {
                post.line.id == self.last
                    || matches!(post.target, Some(Target::Question(..) | Target::Other(_)))
            }
        });
        Ok(match (meant, comparable(text).parse::<usize>()) {
            _ if text.is_empty() => None,
            (Some(Post { line, .. }), Ok(number)) => {
                let button = number
                    .checked_sub(1)
                    .and_then(|index| line.buttons.get(index));
                let (_, data) = button.ok_or_else(|| {
                    format!("#{} has the buttons 1 to {}.", line.id, line.buttons.len())
                })?;
                Some(Act::Press {
                    line: line.id,
                    data: data.clone(),
                })
            }
            _ => Some(Act::Write {
                text: text.into(),
                reply_to,
            }),
        })
    }
}

/// A result stays Markdown, as its author wrote it. The gateway's own words lose their marks.
fn text_of(
    Post {
        line,
        target,
        is_moving,
    }: &Post,
) -> String {
    let plain = |text: &str| {
        let parts = markdown::split(text, Markup::TelegramHtml, usize::MAX);
        parts.into_iter().map(|part| part.plain).collect::<String>()
    };
    let text = match target {
        Some(Target::Result(..)) if *is_moving => line.text.trim_end_matches('…').into(),
        Some(Target::Result(..)) => line.text.clone(),
        Some(Target::Card(_)) if *is_moving => plain(line.text.lines().next().unwrap_or_default()),
        _ => plain(&line.text),
    };
    let file = line
        .file
        .iter()
        .map(|(name, content)| format!("\n--- {name} ---\n{content}"));
    harmless((text + &file.collect::<String>()).trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        run::{RunId, Source},
        store::Line,
    };

    const CARD: Target = Target::Card(RunId(1));
    const RESULT: Target = Target::Result(RunId(1), Source { agent: 0, reply: 0 });

    fn post(id: u64, target: Target, text: &str, is_moving: bool, buttons: &[&str]) -> Post {
        let buttons = buttons
            .iter()
            .map(|&label| (label.into(), label.to_lowercase()))
            .collect();
        Post {
            line: Line {
                id,
                text: text.into(),
                buttons,
                ..Line::default()
            },
            target: Some(target),
            is_moving,
        }
    }

    fn show(scroll: &mut Scroll, posts: &[Post]) -> String {
        let end = posts.last().map_or(1, |post| post.line.id + 1);
        let screen = Screen {
            session: Default::default(),
            posts: posts.into(),
            end,
            at_rest: false,
        };
        console::strip_ansi_codes(&scroll.advance(&screen)).into()
    }

    #[test]
    fn results_that_stream_together_are_printed_in_turn() {
        let scroll = &mut Scroll::default();
        show(scroll, &[]);
        let card = post(1, CARD, "**crew** · running\n\nsteps", true, &["Stop"]);
        let second = post(3, RESULT, "two\u{1b}[2J", false, &[]);
        let first = [
            card.clone(),
            post(2, RESULT, "on", true, &[]),
            second.clone(),
        ];
        assert_eq!(show(scroll, &first), "#1 crew · running\n[1] Stop\n\n#2 on");
        assert_eq!(show(scroll, &first), "");
        let last = [
            post(1, CARD, "done", false, &[]),
            post(2, RESULT, "one", false, &[]),
            second,
        ];
        assert_eq!(show(scroll, &last), "e\n\n#3 two[2J\n\n#1 done\n\n");
        assert_eq!(scroll.from(), Some(4));
    }

    #[test]
    fn a_line_presses_replies_or_writes() {
        let scroll = &mut Scroll::default();
        let question = post(
            2,
            Target::Question(RunId(1), 0),
            "well?",
            false,
            &["Yes", "No"],
        );
        assert_eq!(
            show(scroll, &[post(1, CARD, "old", true, &["Stop"]), question]),
            "#2 well?\n[1] Yes  [2] No\n\n"
        );
        let press = |line, data: &str| {
            Ok(Some(Act::Press {
                line,
                data: data.into(),
            }))
        };
        let write = |text: &str, reply_to| {
            Ok(Some(Act::Write {
                text: text.into(),
                reply_to,
            }))
        };
        for (typed, expected) in [
            ("\u{feff}２\r", press(2, "no")),
            ("#1 1", press(1, "stop")),
            ("#2 too long", write("too long", Some(2))),
            ("#404 is a bug", write("#404 is a bug", None)),
            ("3", Err("#2 has the buttons 1 to 2.".into())),
            (" ", Ok(None)),
        ] {
            assert_eq!(scroll.read(typed), expected, "{typed}");
        }
    }
}
