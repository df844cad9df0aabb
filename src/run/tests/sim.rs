//! A stand-in for the engine: it stores what `next` decides, and the test plays models, tools and people.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::{
    config::{Language, Price},
    run::*,
    team::{Mode, RunLimits, Team},
};

/// A member is an id or an object. `fields` are the team's. Member `a` is told `ROLE:a.` and `do the a part`.
pub fn team(mode: Mode, members: Value, mut fields: Value) -> Team {
    let fill = |member: &Value| {
        let mut member = if member.is_string() {
            json!({"id": member})
        } else {
            member.clone()
        };
        let id = member["id"].as_str().unwrap().to_owned();
        let fields = member.as_object_mut().unwrap();
        fields
            .entry("system_prompt")
            .or_insert(format!("ROLE:{id}.").into());
        fields
            .entry("task")
            .or_insert(format!("do the {id} part").into());
        member
    };
    fields["agents"] = members.as_array().unwrap().iter().map(fill).collect();
    fields["name"] = fields.get("name").cloned().unwrap_or("crew".into());
    fields["mode"] = json!(mode);
    let team: Team = serde_json::from_value(fields).unwrap();
    team.validate().unwrap();
    team
}

/// The operator's run of `team` on the goal `GOAL`.
pub fn spec(team: Team) -> Spec {
    Spec {
        kind: Kind::Team,
        limits: team.limits.over(RunLimits::default()),
        team,
        goal: "GOAL".into(),
        attachments: Vec::new(),
        talk: Vec::new(),
        continues: Vec::new(),
        history: Vec::new(),
        files: Default::default(),
        model: None,
        model_source: None,
        origin: Origin::operator(Language::En),
        session: None,
        parent: None,
        is_trial: false,
        terms: Default::default(),
    }
}

#[derive(Clone)]
pub struct World {
    pub model: ModelFacts,
    /// It both transcribes and describes.
    pub reader: Option<ModelFacts>,
    /// The tools that wait for a person.
    pub today: &'static str,
    pub approve: Vec<&'static str>,
}

impl Default for World {
    /// A token costs 1, which keeps sums exact.
    fn default() -> Self {
        let price = Some(Price {
            input: 1e6,
            output: 1e6,
            ..Price::default()
        });
        Self {
            model: ModelFacts {
                context_tokens: 128_000,
                max_tokens: None,
                price,
                is_unpriced: false,
                sight: Sight::FULL,
            },
            reader: None,
            approve: Vec::new(),
            today: "Monday",
        }
    }
}

impl CurrentSettings for World {
    fn model(&self, _run: &Run, _seat: Seat) -> ModelFacts {
        self.model
    }

    fn reader(&self, _step: ReadingStep) -> Option<ModelFacts> {
        self.reader
    }

    fn today(&self) -> String {
        self.today.into()
    }

    fn needs_approval(&self, tool: &str) -> bool {
        self.approve.contains(&tool)
    }
}

#[derive(Clone)]
pub struct Sim {
    pub run: Run,
    pub records: Vec<Record>,
    /// The prompt of every call that was begun.
    pub prompts: Vec<(AgentId, Prompt)>,
    pub world: World,
    pub now: DateTime<Utc>,
}

impl Sim {
    /// What every call reports.
    pub const USAGE: Usage = Usage {
        input_tokens: 90,
        output_tokens: 10,
        cached_tokens: 0,
        cost: Some(100.0),
        unpriced_calls: 0,
        assumed_cost: 0.0,
        estimated: false,
    };

    /// A started run, with its first calls in flight.
    pub fn new(team: Team) -> Self {
        Self::start(spec(team), World::default())
    }

    pub fn start(spec: Spec, world: World) -> Self {
        let mut sim = Self::queued(spec, world);
        sim.happen([Event::Started]);
        sim
    }

    pub fn queued(spec: Spec, world: World) -> Self {
        let spec = Arc::new(spec);
        let now = DateTime::UNIX_EPOCH;
        let records = vec![Record {
            at: now,
            event: Event::Created(spec.clone()),
            request: None,
        }];
        Self {
            run: Run::new(RunId(1), spec, now),
            records,
            prompts: Vec::new(),
            world,
            now,
        }
    }

    /// One append: the events, and all that is then due.
    pub fn happen(&mut self, events: impl IntoIterator<Item = Event>) {
        let first = self.records.len();
        let mut events = Vec::from_iter(events);
        while !events.is_empty() {
            for event in events {
                let record = Record {
                    at: self.now,
                    event,
                    request: None,
                };
                self.run
                    .apply(&record)
                    .unwrap_or_else(|| panic!("{record:?} does not fit"));
                self.records.push(record);
            }
            assert!(self.records.len() - first < 5000, "it decides without end");
            events = next(&self.run, &self.world);
        }
        for record in &self.records[first..] {
            if let Event::Called { agent, .. } = record.event {
                self.prompts.push((
                    agent,
                    prompt(&self.run, &self.run.agents[agent], &self.world.model),
                ));
            }
        }
    }

    pub fn agent(&self, name: &str) -> &Agent {
        self.run
            .current()
            .rfind(|agent| agent.name == name)
            .unwrap_or_else(|| panic!("there is no {name}"))
    }

    /// Those with a model call in flight.
    pub fn calling(&self) -> Vec<String> {
        self.run
            .current()
            .filter(|agent| agent.call.is_some())
            .map(|agent| agent.name.clone())
            .collect()
    }

    /// The outside tools in flight.
    pub fn running(&self) -> Vec<ToolRef> {
        let open = self.run.current().flat_map(Agent::open_tools);
        open.filter(|(_, state)| matches!(state, ToolState::Running { .. }))
            .map(|(tool, _)| tool)
            .collect()
    }

    /// The prompt of the agent's latest call.
    pub fn prompt(&self, name: &str) -> &Prompt {
        let id = self.agent(name).id;
        &self
            .prompts
            .iter()
            .rfind(|(agent, _)| *agent == id)
            .expect("it has made no call")
            .1
    }

    pub fn reply(&mut self, name: &str, reply: Reply) {
        self.happen([Event::Replied {
            agent: self.caller(name),
            reply: reply.into(),
            usage: Self::USAGE,
        }]);
    }

    pub fn say(&mut self, name: &str, text: &str) {
        self.reply(
            name,
            Reply {
                text: text.into(),
                ..Reply::default()
            },
        );
    }

    pub fn fail(&mut self, name: &str, cause: Cause) {
        let failure = Failure::new(cause, "PROVIDERBODY");
        self.happen([Event::Failed {
            agent: self.caller(name),
            failure,
            usage: Usage::default(),
        }]);
    }

    /// Every call gets the reply `<name>`, until none is in flight.
    pub fn finish(&mut self) {
        while let Some(name) = self.calling().first() {
            self.say(name, &format!("<{name}>"));
        }
    }

    pub fn order(&mut self, order: Order) -> Result<(), Refusal> {
        obey(&self.run, "ada", order, &self.world).map(|events| self.happen(events))
    }

    /// Forgets all but the serialised records, as `kill -9` does.
    pub fn reload(&mut self) {
        let records: Vec<Record> = serde_json::from_str(&json!(self.records).to_string()).unwrap();
        assert_eq!(records, self.records);
        self.run = Run::fold(self.run.id, &records).unwrap();
    }

    /// A kill, and the next start.
    pub fn crash(&mut self) {
        self.reload();
        self.happen(
            self.run
                .in_flight()
                .then_some(Event::Interrupted { crashed: true }),
        );
    }

    pub fn wait(&mut self, minutes: i64) {
        self.now += TimeDelta::minutes(minutes);
    }

    fn caller(&self, name: &str) -> AgentId {
        let agent = self.agent(name);
        assert!(
            agent.call.is_some(),
            "{name} has no call in flight; these have: {:?}",
            self.calling()
        );
        agent.id
    }
}
