//! One run's way to the ledger and to its shared budget: it admits each call, and books it when it ends.

use std::{collections::BTreeMap, sync::Arc};

use tokio::sync::watch;

use super::{
    ledger::{Obstacle, Reservation},
    shared::SharedBudget,
};
use crate::{
    engine::{Engine, layers},
    run::{AgentId, Event, Phase, Run, Surroundings, Usage},
    store::{Result, Tally},
};

/// Who the trace says has continued a run whose cap was lifted.
const GATEWAY: &str = "teamgate";

pub struct Purse {
    engine: Arc<Engine>,
    shared: Option<Arc<SharedBudget>>,
    /// For the call that has been admitted, until its event is booked.
    admitted: Option<Reservation>,
    calls: BTreeMap<AgentId, OpenCall>,
    /// Booked, and still to be stored with the run's events.
    tallies: Vec<Tally>,
    releases: watch::Receiver<()>,
    is_held_back: bool,
}

struct OpenCall {
    /// `provider/model`. A fallback may answer in its place.
    model: String,
    /// What is billed if a stop cuts it off.
    prompt: Usage,
    /// `None` for a call that a crash has cut off.
    _reservation: Option<Reservation>,
}

impl Purse {
    /// Reads whatever the checks of this run need and is not in memory.
    pub async fn open(engine: &Arc<Engine>, run: &Run) -> Result<Self> {
        let today = engine.settings.now().today();
        engine.ledger.load(&engine.store, today).await?;
        let mut purse = Self {
            engine: engine.clone(),
            shared: engine.shared_budgets.of(run, &engine.store).await?,
            admitted: None,
            calls: BTreeMap::new(),
            tallies: Vec::new(),
            releases: engine.ledger.releases(),
            is_held_back: false,
        };
        for agent in &run.agents {
            if let Some(call) = agent.call {
                purse.open_call(run, agent.id, &call.reserved);
            }
        }
        Ok(purse)
    }

    /// The events of one decision, unless they begin a call for which there is no room. Then the
    /// run pauses, or gets no event for as long as something in flight may change that.
    pub fn admit(&mut self, run: &Run, events: Vec<Event>) -> Vec<Event> {
        self.is_held_back = false;
        let call = events.iter().find_map(|event| match event {
            Event::Called {
                agent, reserved, ..
            } => Some((*agent, *reserved)),
            _ => None,
        });
        let Some((agent, reserved)) = call else {
            return events;
        };
        self.releases.mark_unchanged();
        match self.reserve(run, agent, reserved) {
            Ok(reservation) => {
                self.admitted = Some(reservation);
                events
            }
            Err(Obstacle::Spent(limit)) if !run.in_flight() => vec![Event::Paused(limit)],
            Err(_) => {
                self.is_held_back = true;
                Vec::new()
            }
        }
    }

    /// Whether the run has a call to make, and waits for room.
    pub fn holds_back(&self, run: &Run) -> bool {
        self.is_held_back && run.phase == Phase::Running
    }

    /// Returns once any run's call has ended since the last [`Self::admit`].
    pub async fn room_may_be_free(&mut self) {
        // The sender lives as long as the engine.
        let _ = self.releases.changed().await;
    }

    /// The event that ends the run's pause, if that is at a cap which no longer stands in its way.
    pub fn lifting(&self, run: &Run) -> Option<Event> {
        let Phase::Paused(limit) = run.phase else {
            return None;
        };
        self.engine.capped.update(run);
        let is_lifted = limit.is_cap() && self.engine.is_lifted(&run.spec.origin, limit);
        is_lifted.then(|| Event::Continued { by: GATEWAY.into() })
    }

    /// Takes note of an event that `run` has just folded.
    pub fn book(&mut self, run: &Run, event: &Event) {
        // Before any reservation ends, as that wakes the runs that wait for room.
        if let Some(shared) = &self.shared {
            shared.update(run);
        }
        let has_ended = |&agent: &AgentId, _: &mut OpenCall| {
            let agent = run.agents.get(agent);
            agent.is_none_or(|agent| agent.call.is_none())
        };
        let ended: Vec<_> = self.calls.extract_if(.., has_ended).collect();
        for (_, call) in ended {
            self.close_call(run, call, event);
        }
        match event {
            Event::Called {
                agent, reserved, ..
            } => self.open_call(run, *agent, reserved),
            Event::Paused(_) | Event::Continued { .. } | Event::Stopped { .. } => {
                self.engine.capped.update(run);
            }
            _ => {}
        }
    }

    /// What has been booked since this was last asked.
    pub fn take_tallies(&mut self) -> Vec<Tally> {
        std::mem::take(&mut self.tallies)
    }

    fn reserve(&self, run: &Run, agent: AgentId, usage: Usage) -> Result<Reservation, Obstacle> {
        let engine = &self.engine;
        let origin = &run.spec.origin;
        let seat = run.agents[agent].seat;
        let may_cost = usage.charge() > 0.0 || engine.models.now().may_cost(layers(run, seat));
        let caps = engine.caps_on(origin, may_cost);
        let reserve = || engine.ledger.reserve(&caps, origin, &usage);
        match &self.shared {
            Some(shared) => shared.admit(run, usage, reserve),
            None => reserve(),
        }
    }

    fn open_call(&mut self, run: &Run, agent: AgentId, reserved: &Usage) {
        let seat = run.agents[agent].seat;
        let facts = self.engine.model(run, seat);
        let call = OpenCall {
            model: self.engine.models.now().name(layers(run, seat)),
            prompt: facts.estimate(reserved.input_tokens, 0),
            _reservation: self.admitted.take(),
        };
        self.calls.insert(agent, call);
    }

    /// The call's reservation ends only once what it has spent is in the ledger.
    fn close_call(&mut self, run: &Run, call: OpenCall, ending: &Event) {
        let model = match ending {
            Event::Replied { reply, .. } => &reply.model,
            _ => &call.model,
        };
        let usage = match ending {
            Event::Stopped { .. } => call.prompt,
            _ => ending.usage(),
        };
        let engine = &self.engine;
        let tally = Tally::of_call(run, engine.settings.now().today(), model, usage);
        engine.ledger.add(&tally);
        if usage.charge() > 0.0 {
            engine
                .ledger
                .review(&engine.caps_on(&run.spec.origin, true));
        }
        self.tallies.push(tally);
    }
}
