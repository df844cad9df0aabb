//! The one task that appends a run's events: decide, store, act, wait. Resuming is the same loop.

use std::{ops::ControlFlow, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use chrono::Utc;
use futures_util::{FutureExt, future::BoxFuture};
use tokio::{
    sync::mpsc,
    task::{JoinError, JoinSet},
    time::sleep,
};
use tracing::Instrument;

use super::{
    Engine, Watch, action,
    admission::Admission,
    exchange::exchange_of,
    instruction::{Done, Instruction, NotObeyed, SignedOrder},
    log::log_event,
    reading,
    spending::Purse,
};
use crate::{
    identity::RequestId,
    run::{
        AgentId, Cause, Delay, Event, Failure, Phase, Record, Run, Status, next, obey, refit,
        withhold,
    },
    store::StoreError,
};

const STORE_RETRY: Duration = Duration::from_secs(1);

struct Driver {
    engine: Arc<Engine>,
    watch: Watch,
    inbox: mpsc::Receiver<Instruction>,
    /// Ahead of the watched run by `unsaved`.
    run: Run,
    unsaved: Vec<Record>,
    /// Whoever waits to hear that `unsaved` is stored.
    waiting: Option<Done>,
    actions: JoinSet<Event>,
    /// Where calls in flight say what they wait for. Each says so only when it changes.
    delay_sender: mpsc::UnboundedSender<(AgentId, Option<Delay>)>,
    delays: mpsc::UnboundedReceiver<(AgentId, Option<Delay>)>,
    admission: Admission,
    purse: Purse,
    /// The run's chat has been told that the run is changing.
    announced: bool,
    /// So have the owners who are asked for its approvals.
    announced_to_owners: bool,
}

/// Drives the run until it has ended or needs a person.
pub fn drive(
    engine: Arc<Engine>,
    watch: Watch,
    inbox: mpsc::Receiver<Instruction>,
) -> BoxFuture<'static, ()> {
    let run = Run::clone(&watch.run());
    let span = tracing::info_span!(parent: None, "run", id = %run.id);
    let (delay_sender, delays) = mpsc::unbounded_channel();
    let driving = async move {
        let purse = match engine.past_outages(|| Purse::open(&engine, &run)).await {
            Ok(purse) => purse,
            Err(error) => return tracing::error!("is left for the next start: {error}"),
        };
        let mut driver = Driver {
            engine,
            watch,
            inbox,
            run,
            unsaved: Vec::new(),
            waiting: None,
            actions: JoinSet::new(),
            delay_sender,
            delays,
            admission: Admission::Outside,
            purse,
            announced: false,
            announced_to_owners: false,
        };
        if driver.run.in_flight() {
            tracing::info!("goes on after a crash");
            driver.record(Event::Interrupted { crashed: true });
        }
        // A fault of ours fails this run alone, and does not come back at every start.
        while AssertUnwindSafe(driver.work())
            .catch_unwind()
            .await
            .is_err()
        {
            driver.run = Run::clone(&driver.watch.run());
            driver.unsaved.clear();
            driver.fail_internally();
        }
    };
    driving.instrument(span).boxed()
}

impl Driver {
    async fn work(&mut self) {
        if let Ok(first) = self.inbox.try_recv() {
            self.take(first);
        }
        loop {
            self.decide().await;
            if self.commit().await.is_break() {
                return;
            }
            let is_held_back = self.purse.holds_back(&self.run);
            if !self.run.status().is_moving() && self.actions.is_empty() && !is_held_back {
                self.admission = Admission::Outside;
                if self.watch.release(&self.inbox) {
                    return;
                }
            }
            let history_is_unread = self.admission.is_working() && self.run.needs_history();
            tokio::select! {
                biased;
                () = self.engine.closing.cancelled() => return self.suspend().await,
                Some((agent, delay)) = self.delays.recv() => self.record_delay(agent, delay),
                Some(instruction) = self.inbox.recv() => self.take(instruction),
                Some(outcome) = self.actions.join_next() => self.record_outcomes(outcome),
                () = self.admission.may_be_granted() => {}
                () = self.purse.room_may_be_free(), if is_held_back => {}
                () = sleep(STORE_RETRY), if history_is_unread => {}
            }
        }
    }

    fn take(&mut self, Instruction { order, done }: Instruction) {
        match order.map_or(Ok(()), |order| self.carry_out(order)) {
            Ok(()) => self.waiting = Some(done),
            // Nobody listens if the caller has hung up.
            Err(refusal) => drop(done.send(Err(refusal))),
        }
    }

    fn carry_out(
        &mut self,
        SignedOrder {
            by,
            order,
            attachments,
            request,
            models,
        }: SignedOrder,
    ) -> Result<(), NotObeyed> {
        if request
            .as_ref()
            .is_some_and(|request| self.run.has_obeyed(request))
        {
            return Ok(());
        }
        let events = obey(&self.run, &by, order, &*self.engine).map_err(NotObeyed::Refused)?;
        for event in events {
            self.record_for(event, request.clone());
        }
        if !attachments.is_empty() {
            self.record(Event::Attached(attachments));
        }
        if let Some(models) = models {
            self.record(Event::ModelsChanged(Arc::new(models)));
        }
        Ok(())
    }

    /// Records every event that is due.
    async fn decide(&mut self) {
        if let Some(lifting) = self.purse.lifting(&self.run) {
            self.record(lifting);
        }
        if !self.may_work().await {
            return;
        }
        if self.run.needs_history() {
            match self.engine.store.read_history(&self.run).await {
                Ok(history) => self.record(history),
                Err(damage @ StoreError::Damaged { .. }) => self.fail(damage.to_string()),
                Err(outage) => {
                    tracing::error!("waits, as its session cannot be read: {outage}");
                    return;
                }
            }
        }
        self.engine.learn_models(&self.run).await;
        loop {
            let due = next(&self.run, &*self.engine);
            let events = self.purse.admit(&self.run, due).await;
            if events.is_empty() {
                return;
            }
            for event in events {
                self.record(event);
            }
        }
    }

    /// Takes a slot for a run that has work to do, or queues it.
    async fn may_work(&mut self) -> bool {
        if !matches!(self.run.phase, Phase::Queued | Phase::Running) {
            return !self.run.has_ended();
        }
        if !self.admission.is_working() {
            if self.run.status() == Status::Waiting && next(&self.run, &*self.engine).is_empty() {
                return false;
            }
            self.admission.apply(&self.engine, &self.run).await;
        }
        let has_slot = self.admission.is_working();
        if has_slot && self.run.phase == Phase::Queued {
            self.record(Event::Started);
        } else if !has_slot && self.run.phase == Phase::Running {
            self.record(Event::Queued);
        }
        has_slot
    }

    /// Stores what was decided, then shows it and acts on it. Breaks if the gateway closed before it was stored.
    async fn commit(&mut self) -> ControlFlow<()> {
        if !self.unsaved.is_empty() {
            let run = Arc::new(self.run.clone());
            let records = Arc::<[Record]>::from(std::mem::take(&mut self.unsaved));
            let is_amendment = |record: &Record| matches!(record.event, Event::Amended { .. });
            if run.has_ended() || records.iter().any(is_amendment) {
                self.actions.shutdown().await;
                // Before the end is stored, so that a kill cannot leave their work without an owner.
                action::stop_tools(&self.engine, &run).await;
            }
            match self.store(&run, &records).await {
                Ok(()) => {}
                // Another node has the run, or had it. If it is still this one's, it is taken up again.
                Err(StoreError::Conflict { .. }) if self.engine.store.cluster().is_some() => {
                    self.actions.shutdown().await;
                    self.watch.give_up();
                    return ControlFlow::Break(());
                }
                Err(StoreError::Conflict { .. }) => return self.catch_up().await,
                Err(_) => return ControlFlow::Break(()),
            }
            self.engine.meters.count(&run, &records);
            self.watch.publish(&run, &records);
            for record in records.iter() {
                log_event(&run, &record.event);
                self.act(&run, &record.event);
            }
        }
        // The caller hears first: it may be the one that has to make room for the news.
        if let Some(done) = self.waiting.take() {
            let _ = done.send(Ok(()));
        }
        self.announce().await;
        ControlFlow::Continue(())
    }

    /// Tries until it works, unless there is a conflict or the gateway closes.
    async fn store(&mut self, run: &Arc<Run>, records: &Arc<[Record]>) -> Result<(), StoreError> {
        let exchange = exchange_of(run);
        let tallies = self.purse.take_tallies();
        while let Err(error) = self
            .engine
            .store
            .append(
                run.clone(),
                records.clone(),
                exchange.clone(),
                tallies.clone(),
            )
            .await
        {
            tracing::error!("its events are not stored: {error}");
            if let Some(done) = self.waiting.take() {
                let _ = done.send(Err(NotObeyed::Store(error.clone())));
            }
            if matches!(error, StoreError::Conflict { .. }) {
                return Err(error);
            }
            if self
                .engine
                .closing
                .run_until_cancelled(sleep(STORE_RETRY))
                .await
                .is_none()
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// After a conflict, drops what was decided here and goes on from what is stored.
    async fn catch_up(&mut self) -> ControlFlow<()> {
        self.actions.shutdown().await;
        let id = self.run.id;
        let store = &self.engine.store;
        self.run = match self.engine.past_outages(|| store.run(id)).await {
            Ok(Some(stored)) => stored,
            Ok(None) => return ControlFlow::Break(()),
            Err(error) => {
                tracing::error!("is left for the next start: {error}");
                return ControlFlow::Break(());
            }
        };
        self.watch.publish(&Arc::new(self.run.clone()), &[]);
        if self.run.in_flight() {
            self.record(Event::Interrupted { crashed: true });
        }
        self.decide().await;
        Box::pin(self.commit()).await
    }

    async fn announce(&mut self) {
        if !self.announced
            && let Some(address) = self.run.spec.origin.address.clone()
        {
            self.announced = true;
            self.engine.announce(address).await;
        }
        if !self.announced_to_owners {
            for address in self.run.owners_asked().to_vec() {
                self.announced_to_owners = true;
                self.engine.announce(address).await;
            }
        }
    }

    fn act(&mut self, run: &Arc<Run>, event: &Event) {
        // A later event of the same append may have ended the run.
        if run.has_ended() {
            return;
        }
        let engine = self.engine.clone();
        match *event {
            Event::Called { agent, .. } => {
                let delays = self.delay_sender.clone();
                let call =
                    action::call_model(engine, self.watch.clone(), delays, run.clone(), agent);
                self.actions.spawn(call.in_current_span());
            }
            Event::ReadingStarted { file, step, .. } => {
                let step = reading::read(engine, run.clone(), file, step);
                self.actions.spawn(step.in_current_span());
            }
            Event::ToolStarted(tool) => {
                let call = action::use_tool(engine, run.clone(), tool);
                self.actions.spawn(call.in_current_span());
            }
            _ => {}
        }
    }

    /// Notes a clean shutdown, which does not count as a failure to recover.
    async fn suspend(&mut self) {
        let cut_off = self.run.in_flight();
        // A call that has just finished must not be made again.
        self.actions.abort_all();
        while let Some(outcome) = self.actions.join_next().await {
            if let Ok(event) = outcome {
                self.record_outcome(event);
            }
        }
        if cut_off {
            self.record(Event::Interrupted { crashed: false });
            // Stored or not, the driver ends here.
            let _ = self.commit().await;
        }
    }

    fn fail_internally(&mut self) {
        self.fail("an internal error; the gateway's log has more".into());
    }

    fn fail(&mut self, detail: String) {
        self.record(Event::Ended {
            answer: Vec::new(),
            failed: true,
            failure: Some(Failure::new(Cause::Recovery, detail)),
        });
    }

    /// The call may have been cut off since it said so.
    fn record_delay(&mut self, agent: AgentId, delay: Option<Delay>) {
        if self.run.agents[agent].call.is_some() {
            self.record(Event::Delayed { agent, delay });
        }
    }

    /// Takes in all others that are ready too, so that many agents share one write.
    fn record_outcomes(&mut self, first: Result<Event, JoinError>) {
        let mut ready = Some(first);
        while let Some(outcome) = ready {
            match outcome {
                Ok(event) => self.record_outcome(event),
                Err(_) => return self.fail_internally(),
            }
            ready = self.actions.try_join_next();
        }
    }

    fn record_outcome(&mut self, outcome: Event) {
        // What a call said before it ended must not be taken for its agent's next call.
        while let Ok((agent, delay)) = self.delays.try_recv() {
            self.record_delay(agent, delay);
        }
        let remedy =
            refit(&self.run, &outcome, &*self.engine).or_else(|| withhold(&self.run, &outcome));
        self.record(outcome);
        if let Some(remedy) = remedy {
            self.record(remedy);
        }
    }

    fn record(&mut self, event: Event) {
        self.record_for(event, None);
    }

    fn record_for(&mut self, event: Event, request: Option<RequestId>) {
        let record = Record {
            at: Utc::now(),
            event,
            request,
        };
        self.run
            .apply(&record)
            .expect("an event that was decided on this run fits it");
        self.purse.book(&self.run, &record.event);
        self.unsaved.push(record);
    }
}
