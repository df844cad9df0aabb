//! Things to store.

use std::sync::Arc;

use chrono::DateTime;
use serde_json::json;

use crate::{
    identity::ChatId,
    run::{
        Address, Event, Spec,
        tests::{Sim, World, spec, team},
    },
    store::{Created, Exchange, NewInput, Notice, Result, Store, StoredTeam, Tally},
    team::Mode,
};

pub fn named(name: &str, aliases: &[&str]) -> StoredTeam {
    StoredTeam::new(team(
        Mode::Pipeline,
        json!(["a", "b"]),
        json!({"name": name, "aliases": aliases}),
    ))
}

pub fn address() -> Address {
    Address {
        room: room(),
        ..Address::default()
    }
}

pub fn in_room() -> Spec {
    let mut spec = spec(named("crew", &[]).team);
    spec.origin.address = Some(address());
    spec
}

pub fn room() -> ChatId {
    "room".into()
}

pub fn input(channel: &str, id: &str) -> NewInput {
    NewInput {
        channel: channel.into(),
        id: id.into(),
        sent_at: DateTime::UNIX_EPOCH,
        incoming: json!({"text": "NUL \0"}),
    }
}

pub fn notice() -> Notice {
    Notice {
        address: address(),
        text: "hi".into(),
        file: None,
        about: None,
        is_refusal: false,
    }
}

/// Stores a run's first event. The simulation is ahead of the store by the events that follow it.
pub async fn created_run(store: &Store, spec: Spec, request: Option<&str>) -> Sim {
    let created = store
        .create_run(spec.clone(), request.map(Into::into))
        .await;
    let Created::New(run) = created.unwrap() else {
        panic!("the request is not new")
    };
    let mut sim = Sim::start(spec, World::default());
    sim.run.id = run.id;
    sim.run.created_at = run.created_at;
    sim.records[0].at = run.created_at;
    sim
}

/// Appends the simulation's records from number `from` on.
pub async fn append(
    store: &Store,
    sim: &Sim,
    from: usize,
    exchange: Option<Exchange>,
) -> Result<()> {
    let run = Arc::new(sim.run.clone());
    let mut tallies = Vec::new();
    for record in &sim.records[from..] {
        if let Event::Replied { usage, .. } = record.event {
            tallies.push(Tally::of_call(&run, record.at.date_naive(), "p/m", usage));
        }
    }
    (**store)
        .append(from, run, sim.records[from..].into(), exchange, tallies)
        .await
}

/// Stores a run that has played `script`. Each append is made twice, as after an outage.
pub async fn stored_run(store: &Store, spec: Spec, request: Option<&str>, script: &str) -> Sim {
    let mut sim = created_run(store, spec, request).await;
    let mut saved = 1;
    for line in [""].into_iter().chain(script.lines()) {
        sim.play(line);
        for _ in 0..2 {
            append(store, &sim, saved, None).await.unwrap();
        }
        saved = sim.records.len();
    }
    sim
}
