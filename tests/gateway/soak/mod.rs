//! All six modes over every channel, while the gateway is killed and everything around it fails.
//!
//! The seed (`SOAK_SEED`) fixes the faults and their delays. What each of them hits depends on timing.

mod lane;
mod platforms;
mod provider;
mod tally;

use std::{
    fs,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use lane::{KILLS_IN_A_ROUND, Lane};
use serde_json::json;
use tally::Tally;

use crate::rig::{
    Platform,
    discord::Discord,
    eventually,
    gateway::Gateway,
    postgres::Database,
    services::{SCRIPTS, Service},
    telegram::Telegram,
};

/// An idle connection is kept for reuse for 90 s, and looked at every 90 s.
const SETTLING_TIME: Duration = Duration::from_secs(200);
/// Longer than tokio keeps an idle thread, as asking for the metrics puts one to work.
const BETWEEN_LOOKS: Duration = Duration::from_secs(15);

fn seed() -> u64 {
    std::env::var("SOAK_SEED").map_or(1, |seed| seed.parse().unwrap())
}

async fn with_kills(seed: u64, rounds: usize, database: Option<Database>) -> Tally {
    let mut lane = Lane::start(seed, database).await;
    for _ in 0..rounds {
        lane.round_with_kills().await;
    }
    lane.finish().await
}

#[tokio::test]
async fn one_round() {
    with_kills(seed(), 1, None).await.judge();
}

#[tokio::test]
#[ignore = "takes some minutes"]
async fn hundreds_of_kills() {
    const LANES: u64 = 4;
    let rounds = 220 / KILLS_IN_A_ROUND / LANES as usize;
    let lanes =
        join_all((0..LANES).map(|lane| with_kills(seed() * LANES + lane, rounds, None))).await;
    lanes.into_iter().sum::<Tally>().judge();
}

#[tokio::test]
#[ignore = "needs PostgreSQL, and takes some minutes"]
async fn three_nodes_and_hundreds_of_kills() {
    const LANES: u64 = 5;
    let rounds = 200 / KILLS_IN_A_ROUND / LANES as usize;
    let lane = async |lane| {
        with_kills(
            seed() * LANES + lane,
            rounds,
            Some(Database::create().await),
        )
        .await
    };
    join_all((0..LANES).map(lane))
        .await
        .into_iter()
        .sum::<Tally>()
        .judge();
}

#[tokio::test]
async fn one_round_on_the_other_platforms() {
    platforms::with_kills(seed(), 1).await.judge();
}

#[tokio::test]
#[ignore = "takes some minutes"]
async fn a_hundred_kills_on_the_other_platforms() {
    const LANES: u64 = 4;
    let rounds = 100_usize.div_ceil(platforms::KILLS_IN_A_ROUND * LANES as usize);
    let lanes = (0..LANES).map(|lane| platforms::with_kills(seed() * LANES + lane, rounds));
    join_all(lanes).await.into_iter().sum::<Tally>().judge();
}

#[tokio::test]
async fn idle_with_all_eight_connected_private_memory_is_under_12_mib() {
    let mut gateway = Gateway::dry();
    let telegram = Telegram::start().await;
    let discord = Discord::start().await;
    gateway.config["channels"] = json!({
        "telegram": {"token": Telegram::TOKEN, "api_base": telegram.url()},
        "discord": {"token": Discord::TOKEN, "api_base": discord.url()},
    });
    let mut services = Vec::new();
    for script in SCRIPTS {
        let service = Service::start(script).await;
        gateway.config["channels"][script.kind] = service.settings();
        services.push(service);
    }
    gateway.start().await;
    let all_connected = || (gateway.log().matches("is connected as").count() == 8).then_some(());
    eventually("all eight connect", all_connected).await;
    let private_kib = gateway.status_of("RssAnon");
    println!("{private_kib} KiB are private");
    assert!(private_kib < 12 << 10, "{private_kib} KiB");
}

/// What one process holds.
#[derive(Debug)]
struct Holdings {
    tasks: u64,
    /// Their names, without those of sled's pool, which keeps up to seven waiting.
    threads: Vec<String>,
    files: usize,
    resident_kib: u64,
}

impl Holdings {
    async fn of(lane: &Lane) -> Self {
        let entries = |name| {
            fs::read_dir(format!("/proc/{}/{name}", lane.gateway.process()))
                .unwrap()
                .flatten()
        };
        let threads =
            entries("task").flat_map(|thread| fs::read_to_string(thread.path().join("comm")));
        let threads = threads
            .filter(|name| !name.starts_with("sled-io"))
            .collect();
        let metrics = lane.gateway.get("/metrics").await;
        let tasks = metrics
            .as_str()
            .unwrap()
            .lines()
            .find_map(|line| line.strip_prefix("teamgate_tasks "));
        Self {
            tasks: tasks.unwrap().parse().unwrap(),
            threads,
            files: entries("fd").count(),
            resident_kib: lane.gateway.status_of("VmRSS"),
        }
    }

    fn exceeds(&self, other: &Self) -> bool {
        self.tasks > other.tasks
            || self.threads.len() > other.threads.len()
            || self.files > other.files
    }
}

#[tokio::test]
#[ignore = "takes some minutes"]
async fn a_process_that_lives_on_leaks_nothing() {
    const ROUNDS: usize = 20;
    let mut lane = Lane::start(seed(), None).await;
    // The greetings' couriers stay while they have a budget to remember.
    tokio::time::sleep(Duration::from_secs(15)).await;
    let first = Holdings::of(&lane).await;
    let mut resident = Vec::new();
    for _ in 0..ROUNDS {
        lane.round_without_kills().await;
        resident.push(Holdings::of(&lane).await.resident_kib);
    }
    let deadline = Instant::now() + SETTLING_TIME;
    let last = loop {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        let now = Holdings::of(&lane).await;
        if !now.exceeds(&first) || Instant::now() > deadline {
            break now;
        }
    };
    println!("first {first:?}\nlast {last:?}\nKiB resident after each round: {resident:?}");
    lane.finish().await.judge();
    assert!(!last.exceeds(&first));
    // The first rounds page in code and fill the store's cache.
    assert!(last.resident_kib < resident[ROUNDS / 2] * 11 / 10);
}
