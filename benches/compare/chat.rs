//! A chat gateway at rest and at its first messages, beside ZeroClaw and nanobot.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    Bench,
    gateway::Gateway,
    peers,
    process::Process,
    provider::Script,
    report::{Samples, compare, millis, show, typical},
    rig::{Platform, discord::Discord, eventually},
    scratch,
    telegram::{Telegram, USER},
};

const RUNS: usize = 3;
const LATER_MESSAGES: usize = 7;
const SETTLE: Duration = Duration::from_secs(3);
/// Keeps the replies within Telegram's rate for one chat.
const BETWEEN_MESSAGES: Duration = Duration::from_millis(1100);
const IDLE_PRIVATE_MIB: f64 = 8.0;

/// What [`visit`] gives, each with its unit.
const FIGURES: [(&str, &str); 5] = [
    ("start to first poll", "ms"),
    ("idle memory", "MiB"),
    ("idle private memory", "MiB"),
    ("first message to the model", "ms"),
    ("a later message to the model", "ms"),
];
/// Puts rules and a cap on a message's way. Recent talk is on it by default in a private chat.
const RULES_AND_CAPS: &str =
    "chats.'telegram:*' = { instructions = 'Be brief.', daily_cost = 1000000.0 }\n";

pub async fn telegram(bench: &Bench) -> Result<()> {
    let provider = &bench.provider;
    let mut ours = Vec::new();
    let mut zeroclaw = Vec::new();
    let mut nanobot = Vec::new();
    for run in 0..RUNS {
        let home = scratch()?;
        let api = Telegram::start()?;
        let tables = api.table(&[USER]) + RULES_AND_CAPS;
        let gateway = Gateway::start(home.path(), provider, Script::Instant, &tables).await?;
        let fact = json!({"text": "The office opens at nine."});
        gateway.api.post("/api/memories", fact).await?;
        ours.push(visit(bench, gateway.process, &api).await?);
        if run >= bench.peers.runs(RUNS) {
            continue;
        }
        let api = Telegram::start()?;
        if let Some(peer) = peers::zeroclaw(home.path(), provider, &api)? {
            zeroclaw.push(visit(bench, peer, &api).await?);
        }
        let api = Telegram::start()?;
        let peer = bench.peers.nanobot(home.path(), provider, &api).await?;
        nanobot.push(visit(bench, peer, &api).await?);
    }
    for (peer, theirs, targets) in [
        (
            "ZeroClaw",
            zeroclaw,
            [Some(0.25), None, Some(0.5), None, Some(1.0)],
        ),
        ("nanobot", nanobot, [0.05, 0.2, 0.2, 0.05, 0.05].map(Some)),
    ] {
        for (index, (what, unit)) in FIGURES.into_iter().enumerate() {
            let column = |runs: &[[f64; 5]]| Samples::of(unit, runs.iter().map(|run| run[index]));
            compare(
                &format!("{what}; {peer}"),
                &column(&ours),
                &column(&theirs),
                targets[index],
            );
        }
    }
    Ok(())
}

pub async fn idle(bench: &Bench) -> Result<()> {
    let mut resident = Vec::new();
    let mut private = Vec::new();
    for _ in 0..RUNS {
        let (home, telegram, discord) = (scratch()?, Telegram::start()?, Discord::start().await);
        let (url, token) = (discord.url(), Discord::TOKEN);
        let tables = telegram.table(&[USER])
            + &format!("channels.discord = {{ token = '{token}', api_base = '{url}' }}");
        let gateway =
            Gateway::start(home.path(), &bench.provider, Script::Instant, &tables).await?;
        telegram.first_poll().await?;
        eventually("Discord's login", || discord.is_connected().then_some(())).await;
        sleep(SETTLE).await;
        let health: serde_json::Value =
            serde_json::from_slice(&gateway.api.get("/api/health").await?)?;
        ensure!(health["status"] == "ok", "a channel is down: {health}");
        resident.push(gateway.process.resident_mib()?);
        private.push(gateway.process.private_mib()?);
        gateway.process.kill().await?;
    }
    show(
        "resident memory with Telegram and Discord",
        &Samples::of("MiB", resident),
    );
    compare(
        "private memory; the bound",
        &Samples::of("MiB", private),
        &Samples::of("MiB", [IDLE_PRIVATE_MIB]),
        Some(1.0),
    );
    Ok(())
}

/// Gives the figures of a gateway that has just been started, and ends it.
async fn visit(bench: &Bench, gateway: Process, api: &Telegram) -> Result<[f64; 5]> {
    let start = millis(api.first_poll().await? - gateway.started);
    sleep(SETTLE).await;
    let resident = gateway.resident_mib()?;
    let private = gateway.private_mib()?;
    let mut asked = bench.provider.asked.clone();
    let mut id = 0;
    let mut message = async || {
        id += 1;
        asked.mark_unchanged();
        let written = Instant::now();
        let first_request = async { Ok(asked.changed().await.map(|()| *asked.borrow())?) };
        let (requested, ()) = tokio::try_join!(first_request, api.converse(id, "Good morning"))?;
        sleep(BETWEEN_MESSAGES).await;
        Ok(requested - written)
    };
    let figures = [
        start,
        resident,
        private,
        typical(1, &mut message).await?,
        typical(LATER_MESSAGES, &mut message).await?,
    ];
    gateway.kill().await?;
    Ok(figures)
}
