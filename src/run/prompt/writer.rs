//! Turns an agent's transcript into messages.

use std::{fmt::Write, sync::Arc};

use super::request::{self, Piece};
use crate::run::{
    Agent, Brief, Earlier, Mail, Message, NOTHING_TO_REPORT, Party, Reply, Run, Sight, ToolState,
    Trigger, Turn, estimate_tokens, fenced, fit,
};

/// How a prompt is made to suit its model.
#[derive(Clone, Copy)]
pub(super) struct Fitting {
    /// Each input is cut to this many tokens.
    pub cap: u64,
    /// The room for the chat's recent messages.
    pub talk_tokens: u64,
    pub sight: Sight,
}

impl Fitting {
    /// Every input whole, and no talk.
    pub fn whole(sight: Sight) -> Self {
        Self {
            cap: u64::MAX,
            talk_tokens: 0,
            sight,
        }
    }
}

/// Collects one prompt's messages.
pub(super) struct Writer<'a> {
    run: &'a Run,
    agent: &'a Agent,
    fitting: Fitting,
    pub messages: Vec<Message>,
    /// The full size in tokens of each text that may be shortened.
    pub sizes: Vec<u64>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(run: &'a Run, agent: &'a Agent, fitting: Fitting) -> Self {
        Self {
            run,
            agent,
            fitting,
            messages: Vec::new(),
            sizes: Vec::new(),
        }
    }

    pub(super) fn turn(&mut self, turn: &Turn) {
        match turn {
            Turn::Goal => self.goal(),
            Turn::Brief(brief) => self.brief(brief),
            Turn::Note(note) => self.user(format!("## Note from the user\n\n{note}")),
            Turn::Mail(mail) => self.mail(mail),
            Turn::NewDay(date) => self.user(format!("Today is now {date}.")),
            Turn::Earlier(earlier) => self.earlier(earlier),
            Turn::Reply(index) => {
                let said = &self.agent.said[*index];
                self.messages.push(Message::Assistant(said.reply.clone()));
                for state in &said.tools {
                    if let ToolState::Done(result) = state {
                        let result = self.input(result);
                        self.messages.push(Message::ToolResult(result));
                    }
                }
            }
        }
    }

    fn goal(&mut self) {
        let spec = &self.run.spec;
        if let Some(talk) = request::talk(self.run, self.fitting.talk_tokens) {
            self.user(talk);
        }
        for piece in request::pieces(self.run, self.agent, self.fitting.sight) {
            match piece {
                Piece::Words(words) => self.user(words),
                Piece::Quoted { heading, text } => {
                    let text = fenced(&self.input(&text));
                    self.user(format!("{heading}\n{text}"));
                }
                Piece::Picture(picture) => self.messages.push(Message::Picture(picture)),
            }
        }
        if let Some(Trigger::Schedule {
            previous_answer, ..
        }) = &spec.origin.trigger
        {
            self.user(format!(
                "## Schedule\n\nThis work runs on a schedule, and its answer is posted in a chat. If the goal asks \
                 only for news and there is none, the whole answer is {NOTHING_TO_REPORT}, and nothing is posted."
            ));
            if let Some(answer) = previous_answer {
                let answer = fenced(&self.input(answer));
                self.user(format!(
                    "Its previous answer, which the chat has already read:\n{answer}"
                ));
            }
        }
    }

    fn earlier(&mut self, earlier: &Earlier) {
        if earlier.text.is_empty() {
            // A question with no answer after it would be answered again.
            if !earlier.by_user && matches!(self.messages.last(), Some(Message::User(_))) {
                self.earlier_answer("(This answer is left out.)".into());
            }
            return;
        }
        let text = self.input(&earlier.text);
        if earlier.by_user {
            self.user(text);
        } else {
            self.earlier_answer(text);
        }
    }

    fn earlier_answer(&mut self, text: String) {
        if let Some(Message::Assistant(last)) = self.messages.last_mut() {
            Arc::make_mut(last).text = format!("{}\n\n{text}", last.text).into();
        } else {
            let reply = Reply {
                text: text.into(),
                ..Reply::default()
            };
            self.messages.push(Message::Assistant(Arc::new(reply)));
        }
    }

    fn brief(&mut self, brief: &Brief) {
        let run = self.run;
        let from = self
            .agent
            .by
            .map(|by| format!(" from {}", run.agents[by].name))
            .unwrap_or_default();
        // Whoever started the agent wrote its task, and the team's definition still says what it is there for.
        let standing = run
            .member(self.agent.seat)
            .filter(|_| self.agent.by.is_some())
            .map(|member| &member.task);
        if let Some(task) = standing.filter(|task| !task.trim().is_empty() && **task != brief.task)
        {
            self.user(format!("## Your part in the team\n\n{task}"));
        }
        if !brief.task.trim().is_empty() {
            self.user(format!("## Your task{from}\n\n{}", brief.task));
        }
        if let Some(context) = &brief.context {
            let context = self.input(context);
            self.user(format!("## Handed over{from}\n\n{context}"));
        }
        for &source in &brief.inputs {
            let text = self.input(&run.reply(source).for_teammate());
            self.user(format!(
                "## Input from {}\n\n{text}",
                run.label(&run.agents[source.agent])
            ));
        }
    }

    pub(super) fn mail(&mut self, mail: &Mail) {
        let from = match mail.from {
            Party::Agent(id) => &self.run.agents[id].name,
            Party::User => "the user",
            Party::Gateway => "the gateway",
        };
        let mut heading = format!("## Mail from {from}: {}", mail.kind);
        if let Some(topic) = &mail.topic {
            let _ = write!(heading, ", topic {topic}");
        }
        let text = self.input(&mail.text);
        self.user(format!("{heading}\n\n{text}"));
    }

    /// A text that may be shortened to fit.
    fn input(&mut self, text: &str) -> String {
        self.sizes.push(estimate_tokens(text));
        fit::shorten(text, self.fitting.cap).into_owned()
    }

    pub(super) fn user(&mut self, text: String) {
        match self.messages.last_mut() {
            Some(Message::User(last)) => last.extend(["\n\n", &text]),
            _ => self.messages.push(Message::User(text)),
        }
    }
}

pub(super) fn summary_text(summary: &str) -> String {
    format!("## Summary of the earlier conversation\n\n{summary}")
}

/// Turns as one text, for a reader other than the model that wrote them. It holds no reasoning.
pub fn narrate(run: &Run, agent: &Agent, turns: &[Turn], with_tools: bool) -> String {
    let paragraphs = exchange(run, agent, turns, with_tools)
        .into_iter()
        .map(|(by_user, text)| {
            if by_user {
                format!("[to {}]\n{text}", agent.name)
            } else {
                format!("[{}]\n{text}", agent.name)
            }
        });
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

/// Turns as plain texts, each marked with whether it was said to the agent rather than by it.
pub(super) fn exchange(
    run: &Run,
    agent: &Agent,
    turns: &[Turn],
    with_tools: bool,
) -> Vec<(bool, String)> {
    let mut writer = Writer::new(run, agent, Fitting::whole(Sight::FULL));
    for turn in turns {
        writer.turn(turn);
    }
    let texts = writer
        .messages
        .into_iter()
        .filter_map(|message| match message {
            Message::User(text) => Some((true, text)),
            Message::Picture(_) => None,
            Message::ToolResult(text) => {
                with_tools.then(|| (true, format!("(tool result) {text}")))
            }
            Message::Assistant(reply) => {
                let calls = reply.calls.iter().filter(|_| with_tools);
                let calls =
                    calls.map(|call| format!("\n(called {} with {})", call.name, call.arguments));
                Some((false, reply.text.to_string() + &calls.collect::<String>()))
            }
        });
    texts.filter(|(_, text)| !text.is_empty()).collect()
}
