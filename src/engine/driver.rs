//! The one task that appends a run's events: decide, store, act, wait. Resuming is the same loop.

use std::{panic::AssertUnwindSafe, sync::Arc, task::Poll, time::Duration};

use chrono::Utc;
use futures_util::{FutureExt, future::BoxFuture, poll};
use tokio::{sync::mpsc, task::JoinSet};
use tracing::Instrument;

use super::{
    Engine, Watch, action, assistant,
    instruction::{Done, Instruction, NotObeyed, SignedOrder},
    live::Draft,
    queue::Slot,
};
use crate::run::{
    AgentId, Cause, Delay, Event, Failure, Phase, Purpose, Record, Run, Status, next, obey, refit,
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
    ticket: Option<BoxFuture<'static, Slot>>,
    slot: Option<Slot>,
    announced: bool,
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
        ticket: None,
        slot: None,
        announced: false,
    };
    let driving = async move {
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
            (driver.run, driver.unsaved) = (Run::clone(&driver.watch.run()), Vec::new());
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
            if !self.commit().await {
                return;
            }
            if !self.run.status().is_moving() && self.actions.is_empty() {
                (self.slot, self.ticket) = (None, None);
                if self.watch.release(&self.inbox) {
                    return;
                }
            }
            tokio::select! {
                biased;
                () = self.engine.closing.cancelled() => return self.suspend().await,
                Some((agent, delay)) = self.delays.recv() => self.record_delay(agent, delay),
                Some(instruction) = self.inbox.recv() => self.take(instruction),
                Some(outcome) = self.actions.join_next() => match outcome {
                    Ok(event) => self.record_outcome(event),
                    Err(_) => self.fail_internally(),
                },
                Some(slot) = async { Some(self.ticket.as_mut()?.await) } => (self.slot, self.ticket) = (Some(slot), None),
            }
        }
    }

    fn take(&mut self, Instruction { order, done }: Instruction) {
        let is_new = |order: &SignedOrder| {
            !order
                .request
                .as_ref()
                .is_some_and(|request| self.run.has_obeyed(request))
        };
        if let Some(SignedOrder { by, order, request }) = order.filter(is_new) {
            match obey(&self.run, &by, order, &*self.engine) {
                Ok(events) => events
                    .into_iter()
                    .for_each(|event| self.record_for(event, request.clone())),
                Err(refusal) => return drop(done.send(Err(NotObeyed::Refused(refusal)))),
            }
        }
        self.waiting = Some(done);
    }

    async fn decide(&mut self) {
        if !self.may_work().await {
            return;
        }
        if self.run.needs_history() {
            let recalled = assistant::recall(&self.engine, &self.run).await;
            self.record(recalled);
        }
        loop {
            let events = next(&self.run, &*self.engine);
            if events.is_empty() {
                return;
            }
            events.into_iter().for_each(|event| self.record(event));
        }
    }

    /// Takes a slot for a run that has work to do, or queues it.
    async fn may_work(&mut self) -> bool {
        match self.run.phase {
            Phase::Queued | Phase::Running if self.slot.is_none() => {}
            Phase::Queued => {
                self.record(Event::Started);
                return true;
            }
            _ => return !self.run.has_ended(),
        }
        if self.run.status() == Status::Waiting && next(&self.run, &*self.engine).is_empty() {
            return false;
        }
        let ticket = self
            .ticket
            .get_or_insert_with(|| self.engine.queue.slot(&self.run.spec).boxed());
        if let Poll::Ready(slot) = poll!(ticket) {
            (self.slot, self.ticket) = (Some(slot), None);
        }
        match (self.run.phase, self.slot.is_some()) {
            (Phase::Queued, true) => self.record(Event::Started),
            (Phase::Running, false) => self.record(Event::Queued),
            _ => {}
        }
        self.slot.is_some()
    }

    /// Stores what was decided, then shows it and acts on it. `false` if the gateway closed before it was stored.
    async fn commit(&mut self) -> bool {
        if self.run.has_ended() {
            self.actions.shutdown().await;
        }
        if !self.unsaved.is_empty() {
            let (run, records) = (
                Arc::new(self.run.clone()),
                Arc::<[Record]>::from(std::mem::take(&mut self.unsaved)),
            );
            let exchange = assistant::exchange(&run);
            while let Err(error) = self
                .engine
                .store
                .append(run.clone(), records.clone(), exchange.clone())
                .await
            {
                if let Some(done) = self.waiting.take() {
                    let _ = done.send(Err(NotObeyed::Store(error.clone())));
                }
                tracing::error!("waits, as its events cannot be stored: {error}");
                if self
                    .engine
                    .closing
                    .run_until_cancelled(tokio::time::sleep(STORE_RETRY))
                    .await
                    .is_none()
                {
                    return false;
                }
            }
            self.engine.meters.count(&run, &records);
            self.publish(&run, &records);
            records
                .iter()
                .for_each(|record| self.act(&run, &record.event));
        }
        // The caller hears first: it may be the one that has to make room for the news.
        if let Some(done) = self.waiting.take() {
            let _ = done.send(Ok(()));
        }
        if let Some(address) = self
            .run
            .spec
            .origin
            .address
            .clone()
            .filter(|_| !self.announced)
        {
            self.announced = true;
            self.engine
                .closing
                .run_until_cancelled(self.engine.news.send(address))
                .await;
        }
        true
    }

    fn publish(&self, run: &Arc<Run>, records: &[Record]) {
        self.watch.update(|progress| {
            progress.run = run.clone();
            progress.drafts.retain(|&agent, _| {
                run.agents[agent]
                    .call
                    .is_some_and(|call| call.purpose == Purpose::Turn)
            });
            for record in records {
                if let Event::Called {
                    agent,
                    purpose: Purpose::Turn,
                    ..
                } = record.event
                {
                    progress.drafts.insert(
                        agent,
                        Draft {
                            attempt: (run.spent.calls, 0),
                            text: String::new(),
                        },
                    );
                }
            }
        });
    }

    fn act(&mut self, run: &Arc<Run>, event: &Event) {
        let (engine, run) = (self.engine.clone(), run.clone());
        match *event {
            Event::Started => {
                tracing::info!(
                    team = run.team().name,
                    by = run.spec.origin.person,
                    "started"
                );
            }
            Event::Failed {
                agent, ref failure, ..
            } => {
                tracing::warn!(
                    member = run.agents[agent].name,
                    "failed: {}",
                    failure.detail
                );
            }
            Event::Paused(_) | Event::Stopped { .. } | Event::Ended { .. } => {
                tracing::info!(
                    calls = run.spent.calls,
                    tokens = run.spent.usage.tokens(),
                    "{:?}",
                    run.phase
                );
            }
            // A later event of the same append may have ended the run.
            _ if run.has_ended() => {}
            Event::Called { agent, .. } => {
                self.actions.spawn(
                    action::call_model(
                        engine,
                        self.watch.clone(),
                        self.delay_sender.clone(),
                        run,
                        agent,
                    )
                    .in_current_span(),
                );
            }
            Event::ToolStarted(tool) => drop(
                self.actions
                    .spawn(action::use_tool(engine, run, tool).in_current_span()),
            ),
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
            self.commit().await;
        }
    }

    fn fail_internally(&mut self) {
        let failure = Some(Failure::new(
            Cause::Recovery,
            "an internal error; the gateway's log has more",
        ));
        self.record(Event::Ended {
            answer: Vec::new(),
            failed: true,
            failure,
        });
    }

    /// The call may have been cut off since it said so.
    fn record_delay(&mut self, agent: AgentId, delay: Option<Delay>) {
        if self.run.agents[agent].call.is_some() {
            self.record(Event::Delayed { agent, delay });
        }
    }

    fn record_outcome(&mut self, outcome: Event) {
        // What a call said before it ended must not be taken for its agent's next call.
        while let Ok((agent, delay)) = self.delays.try_recv() {
            self.record_delay(agent, delay);
        }
        let refitted = refit(&self.run, &outcome, &*self.engine);
        self.record(outcome);
        if let Some(refitted) = refitted {
            self.record(refitted);
        }
    }

    fn record(&mut self, event: Event) {
        self.record_for(event, None);
    }

    fn record_for(&mut self, event: Event, request: Option<String>) {
        let record = Record {
            at: Utc::now(),
            event,
            request,
        };
        self.run
            .apply(&record)
            .expect("an event that was decided on this run fits it");
        self.unsaved.push(record);
    }
}
