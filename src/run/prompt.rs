//! What an agent is told.

use std::{fmt::Write, sync::Arc};

use super::{
    Agent, Brief, Earlier, Kind, Mail, Message, ModelFacts, Origin, Party, Prompt, Purpose, Reply,
    Run, Seat, Source, Spec, ToolSpec, ToolState, Turn, estimate_tokens, fit, tools,
};
use crate::team::{Member, Mode, Team};

/// A session is sent anew with every message, so it is summarised long before a large context is full.
const ASSISTANT_HISTORY_TOKENS: u64 = 32_000;

const SUMMARY_INSTRUCTIONS: &str = "You condense the older part of a conversation so that work can go on without it. \
    Keep every decision, fact, name, number, file name, preference and open question, and who said what. \
    Write only the summary, in the conversation's language, in at most 500 words.";

/// The prompt of the agent's call in flight, without the tools that live outside the run.
pub fn prompt(run: &Run, agent: &Agent, model: &ModelFacts) -> Prompt {
    let model = agent.within_its_context(*model);
    match agent.call.map(|call| call.purpose) {
        Some(Purpose::Summary(turns)) => summary_prompt(run, agent, turns, &model),
        _ => fitted_turn(run, agent, &model),
    }
}

/// The same with the `outside` tools, which take their room from the inputs.
/// Optional tools that a small context cannot hold beside the prompt are left out.
pub fn prompt_with_tools(
    run: &Run,
    agent: &Agent,
    model: &ModelFacts,
    outside: Vec<ToolSpec>,
) -> Prompt {
    let model = agent.within_its_context(*model);
    let tool_tokens: u64 = outside.iter().map(ToolSpec::estimate_tokens).sum();
    let mut whole = prompt(run, agent, &model);
    if tool_tokens > 0 && whole.estimate_tokens() + tool_tokens > room(&model) {
        let beside_tools = ModelFacts {
            context_tokens: model.context_tokens.saturating_sub(tool_tokens),
            ..model
        };
        let shorter = prompt(run, agent, &beside_tools);
        if whole.tools_are_optional && shorter.estimate_tokens() > room(&beside_tools) {
            return whole;
        }
        whole = shorter;
    }
    whole.tools.extend(outside);
    whole
}

/// The prompt of a turn, with its longest inputs shortened until it fits.
pub(super) fn fitted_turn(run: &Run, agent: &Agent, model: &ModelFacts) -> Prompt {
    let (whole, sizes) = turn_prompt(run, agent, u64::MAX);
    let fixed = whole.estimate_tokens().saturating_sub(sizes.iter().sum());
    match fit::fair_share(sizes, room(model).saturating_sub(fixed)) {
        u64::MAX => whole,
        cap => turn_prompt(run, agent, cap).0,
    }
}

/// What the agent's next call is for, and about how many tokens it will send.
pub(super) fn plan_call(run: &Run, agent: &Agent, model: &ModelFacts) -> (Purpose, u64) {
    let tokens = turn_prompt(run, agent, u64::MAX).0.estimate_tokens();
    let comfortable = match run.spec.kind {
        Kind::Assistant => (room(model) * 3 / 4).min(ASSISTANT_HISTORY_TOKENS),
        _ => room(model) * 3 / 4,
    };
    let summary = (tokens > comfortable)
        .then(|| older_turns(run, agent, comfortable, room(model)))
        .flatten();
    let (purpose, tokens) = summary.map_or((Purpose::Turn, tokens), |(turns, size)| {
        (Purpose::Summary(turns), size)
    });
    (purpose, tokens.min(room(model)))
}

/// The tokens that a prompt may take and still leave space for the reply.
pub(super) fn room(model: &ModelFacts) -> u64 {
    model.context_tokens - u64::from(model.max_tokens.unwrap_or(8192)).min(model.context_tokens / 4)
}

/// How many turns to summarise, and their size. `None` where that would free too little to be worth a call.
fn older_turns(run: &Run, agent: &Agent, comfortable: u64, room: u64) -> Option<(usize, u64)> {
    let size = |turn: &Turn| match turn.is_pinned() {
        true => 0,
        false => estimate_tokens(&narrate(run, agent, std::slice::from_ref(turn), true)),
    };
    let sizes: Vec<u64> = agent.transcript.iter().map(size).collect();
    // The last reply stays: its tool results have not been read yet.
    let last_reply = agent
        .transcript
        .iter()
        .rposition(|turn| matches!(turn, Turn::Reply(_)));
    let mut turns = last_reply.or(agent.transcript.iter().position(Turn::is_pinned))?;
    let mut kept: u64 = sizes[turns..].iter().sum();
    while turns > 0 && kept + sizes[turns - 1] <= comfortable / 4 {
        turns -= 1;
        kept += sizes[turns];
    }
    let mut freed: u64 = sizes[..turns].iter().sum();
    let least = comfortable / 8;
    // What one call cannot read whole is left for the next, so that nothing is dropped unread.
    let summary_so_far = agent.summary.as_deref().map_or(0, estimate_tokens);
    let readable = room.saturating_sub(estimate_tokens(&summary_system(agent)) + summary_so_far);
    while freed > readable && freed - sizes[turns - 1] > least {
        turns -= 1;
        freed -= sizes[turns];
    }
    (freed > least).then_some((turns, freed))
}

fn summary_prompt(run: &Run, agent: &Agent, turns: usize, model: &ModelFacts) -> Prompt {
    let older: Vec<Turn> = agent.transcript[..turns]
        .iter()
        .filter(|turn| !turn.is_pinned())
        .cloned()
        .collect();
    let story = narrate(run, agent, &older, true);
    let text = agent
        .summary
        .iter()
        .map(|summary| summary_text(summary) + "\n\n")
        .collect::<String>()
        + &story;
    let system = summary_system(agent);
    let text = fit::shorten(&text, room(model).saturating_sub(estimate_tokens(&system)));
    Prompt {
        system,
        messages: vec![Message::User(text.into())],
        ..Prompt::default()
    }
}

fn summary_system(agent: &Agent) -> String {
    with_date(SUMMARY_INSTRUCTIONS.into(), agent.date())
}

fn with_date(system: String, date: Option<&str>) -> String {
    match date {
        Some(date) => format!("{system}\n\nToday is {date}."),
        None => system,
    }
}

/// The prompt with each input cut to `cap` tokens, and the inputs' full sizes.
fn turn_prompt(run: &Run, agent: &Agent, cap: u64) -> (Prompt, Vec<u64>) {
    let mut writer = Writer::new(run, agent, cap);
    agent
        .summary
        .iter()
        .for_each(|summary| writer.user(summary_text(summary)));
    agent.transcript.iter().for_each(|turn| writer.turn(turn));
    if agent.call.is_none() {
        agent.unread.iter().for_each(|mail| writer.mail(mail));
    }
    if run.turns_left(agent) == 1 && !agent.said.is_empty() {
        writer.user(
            "This is your last turn. Give your final reply now, without calling a tool.".into(),
        );
    }
    let tools = if run.may_use_tools(agent) {
        tools::offered(run, agent)
    } else {
        Vec::new()
    };
    // A team's member that was given tools cannot do its part without them.
    let was_given_tools = run
        .member(agent.seat)
        .is_some_and(|member| !member.tools.is_empty());
    let prompt = Prompt {
        system: with_date(system(run, agent), agent.first_date.as_deref()),
        messages: writer.messages,
        tools_are_optional: run.spec.kind != Kind::Team || tools.is_empty() && !was_given_tools,
        tools,
        may_be_silent: false,
    };
    (prompt, writer.sizes)
}

fn identity(run: &Run, agent: &Agent) -> String {
    let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    match (agent.seat, run.member(agent.seat)) {
        (_, Some(member)) => given(&member.system_prompt).unwrap_or_else(|| {
            let role = if member.role.trim().is_empty() {
                &member.id
            } else {
                &member.role
            };
            let duty = run.plan().duty(member);
            format!("You are {role}, a member of a team. {duty}")
                .trim_end()
                .into()
        }),
        (Seat::Synthesis, _) => "You chair a council, and weigh its members' views fairly.".into(),
        (Seat::Lead, _) => {
            "You lead a team. You divide the work, check what comes back and answer the user."
                .into()
        }
        _ => "You are a member of a team. Your task says which role you play.".into(),
    }
}

fn system(run: &Run, agent: &Agent) -> String {
    let identity = identity(run, agent);
    match run.spec.kind {
        Kind::Team => {
            let rules = run.plan().rules(run, agent);
            format!("{identity}\n\n{rules}\n\nAnswer in the language of the goal.")
        }
        Kind::Assistant | Kind::FollowUp => identity,
    }
}

fn summary_text(summary: &str) -> String {
    format!("## Summary of the earlier conversation\n\n{summary}")
}

/// Turns as one text, for a reader other than the model that wrote them. It holds no reasoning.
pub(super) fn narrate(run: &Run, agent: &Agent, turns: &[Turn], with_tools: bool) -> String {
    let paragraphs = exchange(run, agent, turns, with_tools)
        .into_iter()
        .map(|(by_user, text)| match by_user {
            true => format!("[to {}]\n{text}", agent.name),
            false => format!("[{}]\n{text}", agent.name),
        });
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

/// The run of a team of one that answers a question about a result, remembering its work up to that result.
pub fn follow_up(run: &Run, until: Source, question: Arc<str>, origin: Origin) -> Spec {
    let agent = &run.agents[until.agent];
    let original = run.member(agent.seat).cloned().unwrap_or_default();
    let files = if original.tools.is_empty() {
        Default::default()
    } else {
        run.files.clone()
    };
    let member = Member {
        id: agent.name.clone(),
        role: original.role,
        system_prompt: Some(identity(run, agent)),
        model: original.model,
        tools: original.tools,
        ..Member::default()
    };
    let team = Team::new(&run.team().name, Mode::Pipeline, vec![member]);
    let team = Team {
        enable_skills: run.team().enable_skills,
        ..team
    };

    let end = agent
        .transcript
        .iter()
        .position(|turn| *turn == Turn::Reply(until.reply));
    let turns = &agent.transcript[..end.map_or(agent.transcript.len(), |end| end + 1)];
    let summary = agent
        .summary
        .iter()
        .map(|summary| (true, summary_text(summary)));
    let messages = summary.chain(exchange(run, agent, turns, true)).zip(0..);
    let history = messages
        .map(|((by_user, text), id)| Earlier {
            id,
            by_user,
            text: text.into(),
        })
        .collect();
    let (model, limits) = (run.spec.model.clone(), run.spec.limits);
    Spec {
        kind: Kind::FollowUp,
        team,
        goal: question,
        history,
        files,
        model,
        limits,
        origin,
        session: None,
    }
}

/// Turns as plain texts, each marked with whether it was said to the agent rather than by it.
fn exchange(run: &Run, agent: &Agent, turns: &[Turn], with_tools: bool) -> Vec<(bool, String)> {
    let mut writer = Writer::new(run, agent, u64::MAX);
    turns.iter().for_each(|turn| writer.turn(turn));
    let texts = writer
        .messages
        .into_iter()
        .filter_map(|message| match message {
            Message::User(text) => Some((true, text)),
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

struct Writer<'a> {
    run: &'a Run,
    agent: &'a Agent,
    cap: u64,
    messages: Vec<Message>,
    sizes: Vec<u64>,
}

impl<'a> Writer<'a> {
    fn new(run: &'a Run, agent: &'a Agent, cap: u64) -> Self {
        Self {
            run,
            agent,
            cap,
            messages: Vec::new(),
            sizes: Vec::new(),
        }
    }

    fn turn(&mut self, turn: &Turn) {
        let spec = &self.run.spec;
        match turn {
            Turn::Goal if spec.kind == Kind::Team => self.user(format!("## Goal\n\n{}", spec.goal)),
            Turn::Goal => self.user(spec.goal.to_string()),
            Turn::Brief(brief) => self.brief(brief),
            Turn::Note(note) => self.user(format!("## Note from the user\n\n{note}")),
            Turn::Mail(mail) => self.mail(mail),
            Turn::NewDay(date) => self.user(format!("Today is now {date}.")),
            Turn::Earlier(Earlier { by_user, text, .. }) => match (by_user, self.input(text)) {
                (true, text) => self.user(text),
                (false, text) => {
                    self.messages.push(Message::Assistant(Arc::new(Reply {
                        text: text.into(),
                        ..Reply::default()
                    })));
                }
            },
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

    fn mail(&mut self, mail: &Mail) {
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
        fit::shorten(text, self.cap).into_owned()
    }

    fn user(&mut self, text: String) {
        match self.messages.last_mut() {
            Some(Message::User(last)) => last.extend(["\n\n", &text]),
            _ => self.messages.push(Message::User(text)),
        }
    }
}
