//! Plays every member of six teams, badly, and notices a call that is made again after it was stored.
//!
//! Each reply carries its own number at its start and its end. Once the end shows in the API or in a prompt,
//! the gateway has stored that reply, and must never ask for the same turn again.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use fastrand::Rng;
use regex::Regex;
use serde_json::{Value, json};

use super::tally::Tally;
use crate::rig::model::{BUILT_IN, Call, Gate, Model, Reply, member};

pub const MODES: [&str; 6] = [
    "pipeline",
    "graph",
    "council",
    "supervisor",
    "swarm",
    "mesh",
];
/// Leaves the gateway enough retries to get through.
const FAULTS_OF_A_TURN: usize = 2;

static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(request|opens|closes)([0-9]+)").unwrap());

/// The numbers that follow `word` in `text`.
pub fn marks(word: &str, text: &str) -> Vec<usize> {
    MARK.captures_iter(text)
        .filter(|mark| &mark[1] == word)
        .map(|mark| mark[2].parse().unwrap())
        .collect()
}

/// The fields of the team of a mode. `b` speaks Anthropic's protocol.
pub fn team(mode: &str) -> Value {
    let [a, c] = ["a", "c"].map(|id| member(id, json!({})));
    let b = member(
        "b",
        json!({"model": {"provider": "other", "model": "usual"}}),
    );
    match mode {
        "pipeline" | "council" => json!({"mode": mode, "agents": [a, b, c], "cross_review": false}),
        "graph" => {
            json!({"mode": mode, "agents": [a, b, member("c", json!({"depends_on": ["a", "b"]}))]})
        }
        _ => json!({"mode": mode, "agents": [member(mode, json!({})), a, b], "lead": mode}),
    }
}

#[derive(Debug, PartialEq)]
struct Turn {
    request: usize,
    member: String,
    replies_before: usize,
}

pub struct Ledger {
    rng: Rng,
    /// By the number of the call.
    turns: Vec<Turn>,
    stored: BTreeSet<usize>,
    tally: Tally,
}

impl Ledger {
    pub fn behind(model: &Model, rng: Rng) -> Arc<Mutex<Self>> {
        let (turns, stored, tally) = Default::default();
        let ledger = Arc::new(Mutex::new(Self {
            rng,
            turns,
            stored,
            tally,
        }));
        for id in ["a", "b", "c", BUILT_IN].iter().chain(&MODES) {
            let ledger = ledger.clone();
            model.rule(id, move |call| ledger.lock().unwrap().answer(call));
        }
        ledger
    }

    /// Takes text that the gateway shows only once it is stored.
    pub fn witness(&mut self, text: &str) {
        self.stored.extend(marks("closes", text));
    }

    pub fn close(&mut self) -> Tally {
        for &number in &self.stored {
            self.tally.count("finished calls checked");
            if self.turns[number + 1..].contains(&self.turns[number]) {
                self.tally.wrong(format!(
                    "a finished call was repeated: {:?}",
                    self.turns[number]
                ));
            }
        }
        std::mem::take(&mut self.tally)
    }

    fn answer(&mut self, call: &Call) -> Reply {
        let (prompt, messages) = (
            call.body.to_string(),
            call.body["messages"].as_array().unwrap(),
        );
        self.witness(&prompt);
        let turn = Turn {
            // A private chat's earlier requests come along as context.
            request: marks("request", &prompt).into_iter().max().unwrap(),
            member: call.member.clone(),
            replies_before: messages
                .iter()
                .filter(|message| message["role"] == "assistant")
                .count(),
        };
        let reply = whole_reply(&turn, self.turns.len());
        let may_fail = self
            .turns
            .iter()
            .filter(|earlier| **earlier == turn)
            .count()
            < FAULTS_OF_A_TURN;
        self.turns.push(turn);
        self.tally.count("model requests");

        let gate = Gate::default();
        let (fault, reply) = match self.rng.u8(..24) {
            0 if may_fail => ("provider 429s", Reply::error(429, "slow down")),
            1 if may_fail => ("provider 5xx", Reply::error(503, "overloaded")),
            2 if may_fail => ("cut streams", reply.cut()),
            3 if may_fail => ("stalled streams", reply.held_by(&gate)),
            _ => {
                let (held, delay) = (
                    reply.held_by(&gate),
                    Duration::from_millis(self.rng.u64(..900)),
                );
                tokio::spawn(async move {
                    tokio::time::sleep(delay).await;
                    gate.open();
                });
                return held;
            }
        };
        self.tally.count(fault);
        reply
    }
}

fn whole_reply(turn: &Turn, number: usize) -> Reply {
    let text = Reply::text(format!(
        "opens{number} **结论：** as far as this member can tell closes{number}"
    ));
    let delegate = |tool, arguments: fn(&str) -> Value| {
        ["a", "b"].into_iter().fold(text.clone(), |reply, id| {
            reply.and_tool(tool, arguments(id))
        })
    };
    match (&*turn.member, turn.replies_before) {
        ("supervisor", 0) => delegate(
            "spawn_agent",
            |id| json!({"task": "Help.", "blueprint_id": id}),
        ),
        ("mesh", 0) => delegate(
            "task",
            |id| json!({"subagent_name": id, "prompt": "Help.", "name": id, "team_name": "all"}),
        ),
        ("swarm", 0) => text.and_tool(
            "handoff_to_agent",
            json!({"target_blueprint_id": "b", "task": "Go on."}),
        ),
        _ => text,
    }
}
