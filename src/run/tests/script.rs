//! A run told as lines of text.
//!
//! | Line | Happens |
//! |---|---|
//! | `a: text` | The call of agent `a` ends with this reply. `\n` is a line break. |
//! | `a: text > tool {json} > tool {json}` | The same, with tool calls |
//! | `a fails` | Its call fails |
//! | `returns text` | The first outside tool in flight returns |
//! | `finish` | Every call gets the reply `<name>`, until none is in flight |
//! | `crash`, `wait 5` | A kill and a start; minutes pass |
//! | `/stop` `/continue` `/retry a note` `/amend words` `/steer note` `/approve` `/deny why` `/answer text` `/choose 1` | An order; with ` -> words`, one that is refused |
//!
//! | Line | Expects |
//! |---|---|
//! | `= calling a b` | Exactly these have a call in flight |
//! | `= done text`, `= waiting`, … | The status, and the answer |
//! | `= steps a:done b:skipped`, `= calls 3` | The steps; the calls begun |
//! | `= a reads x & y`, `= a lacks x & y` | Its latest prompt has each exactly once, or not at all |
//! | `= a gets x & y` | The results of its last tool calls hold these, in order |
//! | `= a holds tool tool` | Exactly these tools were on offer |

use serde_json::json;

use super::Sim;
use crate::{run::*, team::Team};

pub fn check(team: Team, script: &str) -> Sim {
    let mut sim = Sim::new(team);
    sim.play(script);
    sim
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

fn word(value: impl serde::Serialize) -> String {
    json!(value).as_str().unwrap().into()
}

impl Sim {
    pub fn play(&mut self, script: &str) {
        for line in script
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            println!("{line}");
            match first_word(line) {
                ("=", claim) => self.expect(&claim.replace("\\n", "\n")),
                ("finish", "") => self.finish(),
                ("crash", "") => self.crash(),
                ("wait", minutes) => self.wait(minutes.parse().unwrap()),
                ("returns", result) => {
                    self.happen([Event::ToolReturned {
                        tool: self.running()[0],
                        result: result.into(),
                    }]);
                }
                (name, "fails") if !name.ends_with(':') => self.fail(name, Cause::Rejected),
                _ if line.starts_with('/') => self.command(line),
                _ => self.turn(line),
            }
        }
    }

    /// All the text of the agent's latest prompt.
    pub fn read_by(&self, name: &str) -> String {
        let Prompt {
            system, messages, ..
        } = self.prompt(name);
        let texts = messages.iter().map(|message| match message {
            Message::User(text) | Message::ToolResult(text) => text.as_str(),
            Message::Picture(picture) => &picture.blob.0,
            Message::Assistant(reply) => &reply.text,
        });
        std::iter::once(system.as_str())
            .chain(texts)
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn turn(&mut self, line: &str) {
        let (name, said) = line.split_once(':').expect("not a line of a script");
        let mut parts = said.split(" > ");
        let text = parts.next().unwrap().trim().replace("\\n", "\n").into();
        let calls = parts.map(first_word).map(|(name, arguments)| ToolCall {
            id: "call".into(),
            name: name.into(),
            arguments: arguments.into(),
        });
        self.reply(
            name,
            Reply {
                text,
                calls: calls.collect(),
                ..Reply::default()
            },
        );
    }

    fn command(&mut self, line: &str) {
        let (line, refusal) = line
            .split_once(" -> ")
            .map_or((line, None), |(line, why)| (line, Some(why)));
        let answer = |response| Order::Answer {
            question: None,
            response,
        };
        let order = match first_word(line) {
            ("/stop", _) => Order::Stop,
            ("/continue", _) => Order::Continue,
            ("/retry", "") => Order::Retry { member: None },
            ("/retry", words) => self.run.retry_meant(words),
            ("/amend", words) => Order::Amend {
                words: words.into(),
            },
            ("/steer", note) => Order::Steer { note: note.into() },
            ("/approve", _) => answer(Response::Approve),
            ("/deny", comment) => answer(Response::Deny {
                comment: comment.into(),
            }),
            ("/answer", text) => answer(Response::Text(text.into())),
            ("/choose", index) => answer(Response::Choose(index.parse().unwrap())),
            _ => panic!("no such order"),
        };
        match (self.order(order), refusal) {
            (Ok(()), None) => {}
            (Err(error), Some(why)) if error.to_string().contains(why) => {}
            (outcome, _) => panic!("{outcome:?}"),
        }
    }

    fn expect(&self, claim: &str) {
        let (subject, rest) = first_word(claim);
        let run = &self.run;
        match (subject, first_word(rest)) {
            ("calling", _) => assert_eq!(self.calling().join(" "), rest),
            ("calls", _) => assert_eq!(run.spent.calls.to_string(), rest),
            ("steps", _) => {
                let line = |step| format!("{}:{}", run.step_name(step), word(step.status));
                assert_eq!(
                    run.steps().iter().map(line).collect::<Vec<_>>().join(" "),
                    rest
                );
            }
            (name, (verb @ ("reads" | "lacks"), marks)) => {
                let text = self.read_by(name);
                for mark in marks.split(" & ") {
                    assert_eq!(
                        text.matches(mark).count(),
                        usize::from(verb == "reads"),
                        "{mark} in:\n{text}"
                    );
                }
            }
            (name, ("gets", marks)) => {
                let results = &self.agent(name).said.last().unwrap().tools;
                assert_eq!(results.len(), marks.split(" & ").count());
                for (result, mark) in results.iter().zip(marks.split(" & ")) {
                    assert!(
                        matches!(result, ToolState::Done(text) if text.contains(mark)),
                        "{result:?}"
                    );
                }
            }
            (name, ("holds", tools)) => {
                let offered: Vec<_> = self
                    .prompt(name)
                    .tools
                    .iter()
                    .map(|tool| tool.name.as_str())
                    .collect();
                assert_eq!(offered.join(" "), tools);
            }
            (status, _) => {
                assert_eq!(
                    (
                        &*word(run.status()),
                        &*run.answer_text().unwrap_or_default()
                    ),
                    (status, rest)
                );
            }
        }
    }
}
