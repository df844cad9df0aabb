//! A chat gateway at rest and at its first messages, beside nanobot.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::{
    Bench,
    gateway::Gateway,
    process::Process,
    provider::Script,
    report::{Samples, compare, millis, show, typical},
    rig::{Platform, discord::Discord, eventually},
    scratch,
    telegram::{self, Telegram},
};

const RUNS: usize = 3;
const LATER_MESSAGES: usize = 7;
const SETTLE: Duration = Duration::from_secs(3);
/// Keeps the replies within Telegram's rate for one chat.
const BETWEEN_MESSAGES: Duration = Duration::from_millis(1100);
const IDLE_PRIVATE_MIB: f64 = 8.0;

pub async fn telegram(bench: &Bench) -> Result<()> {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let (home, api) = (scratch()?, Telegram::start()?);
        let gateway = Gateway::start(
            home.path(),
            &bench.provider,
            Script::Instant,
            &telegram_table(&api),
        )
        .await?;
        ours.push(visit(bench, gateway.process, &api).await?);
    }
    for _ in 0..bench.peers.runs(RUNS) {
        let (home, api) = (scratch()?, Telegram::start()?);
        theirs.push(
            visit(
                bench,
                bench
                    .peers
                    .nanobot(home.path(), &bench.provider, &api)
                    .await?,
                &api,
            )
            .await?,
        );
    }
    let figures = [
        ("start to first poll; nanobot", "ms", 20.0),
        ("idle memory; nanobot", "MiB", 5.0),
        ("idle private memory; nanobot", "MiB", 5.0),
        ("first message to the model; nanobot", "ms", 20.0),
        ("a later message to the model; nanobot", "ms", 20.0),
    ];
    for (index, (what, unit, part)) in figures.into_iter().enumerate() {
        let [ours, theirs] =
            [&ours, &theirs].map(|runs| Samples::of(unit, runs.iter().map(|run| run[index])));
        compare(what, &ours, &theirs, Some(1.0 / part));
    }
    Ok(())
}

pub async fn idle(bench: &Bench) -> Result<()> {
    let mut resident = Vec::new();
    let mut private = Vec::new();
    for _ in 0..RUNS {
        let (home, telegram, discord) = (scratch()?, Telegram::start()?, Discord::start().await);
        let (url, token) = (discord.url(), Discord::TOKEN);
        let tables = telegram_table(&telegram)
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

fn telegram_table(api: &Telegram) -> String {
    let (url, token, user) = (&api.url, telegram::TOKEN, telegram::USER);
    format!("channels.telegram = {{ token = '{token}', api_base = '{url}', owners = [{user}] }}\n")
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
