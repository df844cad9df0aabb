//! Random models, people and kills, in all six modes. `PROPTEST_CASES` raises the number of runs.

use std::{collections::HashSet, mem::discriminant};

use proptest::{
    prelude::*,
    test_runner::{Config, RngAlgorithm, TestRng},
};
use serde_json::Value;

use super::*;

const MEMBERS: [&str; 4] = ["a", "b", "c", "d"];
const NAMES: [&str; 8] = ["a", "b", "c", "d", "main", "general", "ghost", " A"];

#[derive(Clone)]
struct Dice(TestRng);

impl Dice {
    fn all() -> impl Iterator<Item = Self> {
        (0..Config::default().cases).map(|case| {
            println!("case {case}");
            Self(TestRng::from_seed(
                RngAlgorithm::ChaCha,
                &case.to_le_bytes().repeat(8),
            ))
        })
    }

    fn below(&mut self, end: usize) -> usize {
        self.0.next_u32() as usize % end
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn maybe<T: Clone>(&mut self, odds: usize, items: &[T]) -> Option<T> {
        self.one_in(odds).then(|| self.pick(items))
    }

    fn sim(&mut self) -> Sim {
        let member = |(index, id)| {
            let earlier = &MEMBERS[..index];
            let tested = (index > 0).then(|| self.maybe(3, earlier)).flatten();
            json!({
                "id": id, "approval": self.one_in(6), "max_turns": self.maybe(3, &[1, 2, 5]),
                "depends_on": earlier.iter().filter(|_| self.one_in(2)).collect::<Vec<_>>(),
                "condition": tested.map(|node| json!({"type": "output_contains", "node": node, "text": "sent"})),
                "can_dispatch_to": self.maybe(5, &[&["b", "c"][..], &[]]),
                "subscribes": [self.pick(&["task.*", "other"])], "tools": [self.pick(&["*", "none"])],
            })
        };
        let members = MEMBERS.into_iter().enumerate().map(member).collect();
        let limits = json!({
            "calls": self.pick(&[3, 12, 100]), "tokens": self.maybe(4, &[1500]), "minutes": self.maybe(4, &[9]),
            "handoffs": 3, "rounds": 2, "agents": 6,
        });
        let fields = json!({"limits": limits, "lead": self.maybe(2, &MEMBERS), "cross_review": self.one_in(2)});
        let mode = self.pick(&[
            Pipeline, Graph, Council, Supervisor, Swarm, Mesh, Mesh, Mesh,
        ]);
        let model = ModelFacts {
            context_tokens: self.pick(&[2000, 128_000]),
            ..World::default().model
        };
        let approve = Vec::from_iter(self.maybe(
            4,
            &["task", "write_file", "team_delete", "handoff_to_agent"],
        ));
        Sim::start(
            spec(team(mode, members, fields)),
            World {
                reader: None,
                today: "Monday",
                model,
                approve,
            },
        )
    }

    /// One object holds the arguments of every tool. `mark` makes its mail unique.
    fn call(&mut self, offered: &[ToolSpec], mark: String) -> ToolCall {
        let name = if offered.is_empty() || self.one_in(6) {
            self.pick(&["outside", "task", "send_message", "handoff_to_agent"])
                .into()
        } else {
            self.pick(offered).name
        };
        let types = [
            "message",
            "message",
            "broadcast",
            "shutdown_request",
            "shutdown_response",
            "plan_approval_response",
        ];
        let who = self.pick(&NAMES);
        let arguments = json!({
            "blueprint_id": who, "target_blueprint_id": who, "subagent_name": who, "recipient": who,
            "name": self.maybe(1, &NAMES), "team_name": self.maybe(2, &["t"]), "mode": self.maybe(3, &["plan"]),
            "type": self.pick(&types), "topic": self.maybe(3, &["task.x"]), "approve": self.one_in(2),
            "context_filter": self.maybe(2, &["full", "remove_tools", "last:2", "odd"]),
            "task": "t", "prompt": "p", "question": "q", "options": ["x"], "path": "f", "content": mark,
        });
        let arguments = if self.one_in(10) {
            "{\"task\": ".into()
        } else {
            Value::to_string(&arguments)
        };
        ToolCall {
            id: String::new(),
            name,
            arguments,
        }
    }

    fn order(&mut self) -> Order {
        let answer = |response| Order::Answer {
            question: None,
            response,
        };
        let member = self.maybe(2, &NAMES).map(Into::into);
        self.pick(&[
            Order::Stop,
            Order::Continue,
            Order::Retry { member },
            Order::Steer {
                note: "note".into(),
            },
            answer(Response::Approve),
            answer(Response::Deny {
                comment: "no".into(),
            }),
            answer(Response::Choose(0)),
        ])
    }

    /// Ends one of the calls and tools in flight. `false` if there is none.
    fn complete(&mut self, sim: &mut Sim) -> bool {
        let calling = sim.calling();
        let running = sim.running();
        if !running.is_empty() && (calling.is_empty() || self.one_in(2)) {
            let tool = self.pick(&running);
            let asks = self
                .one_in(4)
                .then(|| Event::Asked(Question::on_tool(tool, "outside", "{}", false)));
            sim.happen([asks.unwrap_or(Event::ToolReturned {
                tool,
                result: "page ".repeat(300).into(),
            })]);
        } else if !calling.is_empty() {
            let name = self.pick(&calling);
            if self.one_in(15) {
                sim.fail(&name, Cause::Empty);
                return true;
            }
            let offered = &sim.prompt(&name).tools;
            let events = sim.run.events;
            let count = if offered.is_empty() {
                self.pick(&[0, 0, 0, 1])
            } else {
                self.pick(&[0, 1, 1, 3])
            };
            let calls: Vec<_> = (0..count)
                .map(|n| self.call(offered, format!("m{events}.{n}")))
                .collect();
            let text = self
                .pick(&[
                    "I sent it to b",
                    "fine",
                    if count > 0 { "" } else { "done" },
                ])
                .into();
            sim.reply(
                &name,
                Reply {
                    text,
                    calls,
                    ..Reply::default()
                },
            );
        }
        !(calling.is_empty() && running.is_empty())
    }

    fn step(&mut self, sim: &mut Sim) {
        sim.wait(1);
        if self.one_in(25) {
            sim.crash();
        } else if self.one_in(15) || !self.complete(sim) {
            let _ = sim.order(self.order());
        }
    }
}

fn check_state(sim: &Sim) {
    let run = &sim.run;
    assert!(
        run.status() != Status::Running || run.in_flight(),
        "it hangs: {run:#?}"
    );
    assert!(!run.has_ended() || !run.in_flight());
    assert!(
        run.status() != Status::Done
            || run
                .answer_text()
                .is_some_and(|text| !text.trim().is_empty())
    );
    assert_eq!(
        run.summary().error.is_some_and(|error| !error.is_empty()),
        run.status() == Status::Failed
    );
    let names: HashSet<_> = run.current().map(|agent| &agent.name).collect();
    assert_eq!(names.len(), run.current().count());
}

fn check_history(sim: &Sim) {
    let run = &sim.run;
    let mut granted = run.spec.limits.calls;
    let mut in_flight = HashSet::new();
    let mut returned = Vec::new();
    let mut mail = vec![Vec::new(); run.agents.len()];
    for record in &sim.records {
        run.entry(record, false);
        match &record.event {
            Event::Called { agent, .. } => {
                granted = granted.checked_sub(1).expect("`calls` is exceeded");
                assert!(in_flight.insert(agent), "an agent makes two calls at once");
            }
            Event::Replied { agent, .. } | Event::Failed { agent, .. } => {
                in_flight.remove(agent);
            }
            Event::Interrupted { .. } | Event::Stopped { .. } | Event::Ended { .. } => {
                in_flight.clear()
            }
            Event::Continued { .. } => granted = run.spec.limits.calls,
            Event::ToolReturned { tool, .. } => {
                assert!(!returned.contains(tool), "a tool has two results");
                returned.push(*tool);
            }
            Event::Mailed(sent) if sent.from != Party::User => mail[sent.to].push(sent),
            _ => {}
        }
    }
    for (agent, sent) in run.agents.iter().zip(mail) {
        let read = agent.transcript.iter().filter_map(|turn| {
            if let Turn::Mail(it) = turn {
                Some(it)
            } else {
                None
            }
        });
        let held: Vec<_> = read
            .chain(&agent.unread)
            .filter(|mail| mail.from != Party::User)
            .collect();
        assert!(
            if agent.summary.is_some() {
                sent.ends_with(&held)
            } else {
                sent == held
            },
            "mail is astray"
        );
        agent
            .results()
            .for_each(|result| drop(follow_up(run, result, "why".into(), Origin::default())));
    }
    for (id, prompt) in &sim.prompts {
        assert!(matches!(prompt.messages.first(), Some(Message::User(_))));
        assert!(
            !matches!(prompt.messages.last(), Some(Message::Assistant(_))),
            "a finished call is repeated"
        );
        let mut owed = 0;
        for message in &prompt.messages {
            assert_eq!(
                owed > 0,
                matches!(message, Message::ToolResult(_)),
                "{prompt:#?}"
            );
            owed = if let Message::Assistant(reply) = message {
                reply.calls.len()
            } else {
                owed.max(1) - 1
            };
        }
        assert_eq!(owed, 0);
        let own = format!("ROLE:{}.", run.seat_name(run.agents[*id].seat));
        assert!(!format!("{prompt:?}").replace(&own, "").contains("ROLE:"));
    }
}

#[test]
fn whatever_happens_a_run_ends_or_waits_for_a_person() {
    let mut kinds = HashSet::new();
    for mut dice in Dice::all() {
        let mut sim = dice.sim();
        for _ in 0..40 {
            dice.step(&mut sim);
            check_state(&sim);
        }
        while dice.complete(&mut sim) {
            check_state(&sim);
        }
        assert!(!sim.run.status().is_moving());
        check_history(&sim);
        // This also takes every event through JSON and back.
        sim.reload();
        kinds.extend(sim.records.iter().map(|record| discriminant(&record.event)));
    }
    assert_eq!(
        kinds.len(),
        28,
        "every kind of event is played but Queued and those of a turn's history"
    );
}

#[test]
fn a_run_that_is_cut_after_any_decision_goes_on_the_same() {
    for mut dice in Dice::all().step_by(4) {
        let mut whole = dice.sim();
        let mut cut = whole.clone();
        let mut same_dice = dice.clone();
        for _ in 0..20 {
            dice.step(&mut whole);
            cut.reload();
            same_dice.step(&mut cut);
        }
        assert_eq!(
            (cut.run, cut.records, cut.prompts),
            (whole.run, whole.records, whole.prompts)
        );
    }
}
