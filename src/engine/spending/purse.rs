//! One run's way to the ledger and to its shared budget: it admits each call, and books it when it ends.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use tokio::sync::watch;

use super::{
    cap::Cap,
    ledger::{Obstacle, Reservation},
    shared::SharedBudget,
};
use crate::{
    engine::{Engine, layers},
    model::{Layers, Models},
    run::{Caller, Event, Phase, Reading, Run, Usage},
    store::{Charge, Result, Tally},
};

/// Who the trace says has continued a run whose cap was lifted.
const GATEWAY: &str = "teamgate";

/// The end of a call on another node wakes nobody here.
const ASK_OTHER_NODES_EVERY: Duration = Duration::from_millis(200);

pub struct Purse {
    engine: Arc<Engine>,
    shared: Option<Arc<SharedBudget>>,
    /// For the call that has been admitted, until its event is booked.
    admitted: Option<Reservation>,
    calls: BTreeMap<Caller, OpenCall>,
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
        for (caller, reserved) in run.calls_in_flight() {
            purse.open_call(run, caller, &reserved);
        }
        Ok(purse)
    }

    /// The events of one decision, unless they begin a call for which there is no room. Then the
    /// run pauses, or gets no event for as long as something in flight may change that.
    pub async fn admit(&mut self, run: &Run, events: Vec<Event>) -> Vec<Event> {
        self.is_held_back = false;
        let Some((caller, reserved)) = events.iter().find_map(Event::call_begun) else {
            return events;
        };
        self.releases.mark_unchanged();
        match self.reserve(run, caller, reserved).await {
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
        if self.engine.store.cluster().is_some() {
            return tokio::time::sleep(ASK_OTHER_NODES_EVERY).await;
        }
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
        let in_flight: BTreeSet<_> = run.calls_in_flight().map(|(caller, _)| caller).collect();
        let has_ended = |caller: &Caller, _: &mut OpenCall| !in_flight.contains(caller);
        let ended: Vec<_> = self.calls.extract_if(.., has_ended).collect();
        for (_, call) in ended {
            self.close_call(run, call, event);
        }
        if let Some((caller, reserved)) = event.call_begun() {
            self.open_call(run, caller, &reserved);
        }
        if let Event::Paused(_) | Event::Continued { .. } | Event::Stopped { .. } = event {
            self.engine.capped.update(run);
        }
    }

    /// What has been booked since this was last asked.
    pub fn take_tallies(&mut self) -> Vec<Tally> {
        std::mem::take(&mut self.tallies)
    }

    async fn reserve(
        &self,
        run: &Run,
        caller: Caller,
        usage: Usage,
    ) -> Result<Reservation, Obstacle> {
        let engine = &self.engine;
        let origin = &run.spec.origin;
        let models = engine.models.now();
        let may_cost = usage.charge() > 0.0 || models.may_cost(layers_of(&models, run, caller));
        let caps = engine.caps_on(origin, may_cost);
        let reserve = || engine.ledger.reserve(&caps, origin, &usage);
        let reservation = match &self.shared {
            Some(shared) => shared.admit(run, usage, reserve),
            None => reserve(),
        }?;
        let on_all_nodes = self.reserve_on_all_nodes(run, &caps, &usage).await;
        if let (Err(_), Some(shared)) = (&on_all_nodes, &self.shared) {
            shared.update(run);
        }
        on_all_nodes.map(|()| reservation)
    }

    async fn reserve_on_all_nodes(
        &self,
        run: &Run,
        caps: &[Cap],
        usage: &Usage,
    ) -> Result<(), Obstacle> {
        let Some(cluster) = self.engine.store.cluster().filter(|_| !caps.is_empty()) else {
            return Ok(());
        };
        let origin = &run.spec.origin;
        let charge = Charge::of(&origin.person, origin.room(), usage);
        let periods: Vec<_> = caps.iter().map(Cap::period).collect();
        // An outage is waited out like a cap that is taken up.
        let room = cluster
            .reserve(run.id, charge, &periods)
            .await
            .map_err(|_| Obstacle::Reserved)?;
        let ledger = &self.engine.ledger;
        ledger.learn_totals(caps, &room.spent);
        match ledger.review(caps) {
            _ if room.is_granted => Ok(()),
            Some(cap) => Err(Obstacle::Spent(cap.limit)),
            None => Err(Obstacle::Reserved),
        }
    }

    fn open_call(&mut self, run: &Run, caller: Caller, reserved: &Usage) {
        let models = self.engine.models.now();
        let layers = layers_of(&models, run, caller);
        let call = OpenCall {
            model: models.name(layers),
            prompt: models.facts(layers).estimate(reserved.input_tokens, 0),
            _reservation: self.admitted.take(),
        };
        self.calls.insert(caller, call);
    }

    /// The call's reservation ends only once what it has spent is in the ledger.
    fn close_call(&mut self, run: &Run, call: OpenCall, ending: &Event) {
        let model = match ending {
            Event::Replied { reply, .. } => &reply.model,
            Event::Read {
                reading: Reading::Words { model, .. },
                ..
            } => model,
            _ => &call.model,
        };
        let usage = match ending {
            Event::Stopped { .. } | Event::Amended { .. } => call.prompt,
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

/// What chooses the caller's model.
fn layers_of<'a>(models: &'a Models, run: &'a Run, caller: Caller) -> Layers<'a> {
    match caller {
        Caller::Agent(id) => layers(run, run.agents[id].seat),
        Caller::Reader { step, .. } => models.reader(step).unwrap_or_default(),
    }
}
