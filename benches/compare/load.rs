//! Loads that could starve others, or cost more than their size: many workers, chats and watchers, and huge teams.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpStream, time::sleep};

use crate::{
    Bench,
    gateway::{API_TOKEN, Gateway},
    provider::{Script, TOKEN},
    report::{Samples, compare, millis, show},
    scratch,
    telegram::Telegram,
};

const RUNS: usize = 3;
const CHATS: u64 = 500;
const WATCHERS: usize = 300;
/// Three of these and the answer are more than the system buffers for a connection.
const OUTPUT_BYTES: usize = 1_000_000;

pub async fn workers(bench: &Bench) -> Result<()> {
    let few = cpu_for_workers(bench, 100).await?;
    let many = cpu_for_workers(bench, 1000).await?;
    compare("CPU for 1,000 workers; 100", &many, &few, Some(15.0));
    Ok(())
}

async fn cpu_for_workers(bench: &Bench, count: usize) -> Result<Samples> {
    // CPU time is counted in hundredths of a second, so small runs are repeated.
    let repeats = 1000 / count;
    let mut seconds = Vec::new();
    for _ in 0..RUNS {
        let home = scratch()?;
        let Gateway { process, api } =
            Gateway::with_teams(home.path(), &bench.provider, Script::Workers(count)).await?;
        let before = process.cpu_seconds()?;
        for _ in 0..repeats {
            api.ask("supervisor", TOKEN.len()).await?;
        }
        seconds.push((process.cpu_seconds()? - before) / repeats as f64);
        let run: Value = serde_json::from_slice(&api.get("/api/runs/r1").await?)?;
        ensure!(
            run["steps"].as_array().map(Vec::len) == Some(count + 1),
            "not every worker was started"
        );
        process.kill().await?;
    }
    Ok(Samples::of("s", seconds))
}

pub async fn chats(bench: &Bench) -> Result<()> {
    let home = scratch()?;
    let telegram = Telegram::start()?;
    let people: Vec<_> = (1..=CHATS).collect();
    let gateway = Gateway::start(
        home.path(),
        &bench.provider,
        Script::Instant,
        &telegram.table(&people),
    )
    .await?;
    gateway.api.add_teams().await?;
    let began = Instant::now();
    for &person in &people {
        telegram.write(person, person, "/team pipeline Good morning");
    }
    let mut sent = telegram.messages_sent();
    let has_every_chat = |chats: &Vec<u64>| HashSet::<&u64>::from_iter(chats).len() == people.len();
    let messages = sent.wait_for(has_every_chat).await?.len();
    show(
        "until each of 500 chats has its card",
        &Samples::of("s", [began.elapsed().as_secs_f64()]),
    );
    show(
        "other messages sent before that",
        &Samples::of("", [(messages - people.len()) as f64]),
    );
    gateway.process.kill().await
}

pub async fn watchers(bench: &Bench) -> Result<()> {
    let home = scratch()?;
    let Gateway { process, api } =
        Gateway::with_teams(home.path(), &bench.provider, Script::Long(OUTPUT_BYTES)).await?;
    api.watch_pipeline().await?;
    let memory_before = process.peak_mib()?;
    let files_before = process.open_files()?;
    let run = api.start_pipeline().await?;
    let host = api.url.trim_start_matches("http://");
    let request = format!(
        "GET /api/runs/{run}/events HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {API_TOKEN}\r\n\r\n"
    );
    let mut connections = Vec::new();
    for _ in 0..WATCHERS {
        let mut connection = TcpStream::connect(host).await?;
        connection.write_all(request.as_bytes()).await?;
        connections.push(connection);
    }
    sleep(Duration::from_secs(30)).await;
    let added = Samples::of("MiB", [process.peak_mib()? - memory_before]);
    compare(
        "300 that read nothing: added memory; the bound",
        &added,
        &Samples::of("MiB", [64.0]),
        Some(1.0),
    );
    let still_open = process.open_files()?.saturating_sub(files_before);
    show(
        "their connections after 30 s",
        &Samples::of("", [still_open as f64]),
    );
    process.kill().await
}

pub async fn teams(bench: &Bench) -> Result<()> {
    let home = scratch()?;
    let Gateway { process, api } =
        Gateway::with_teams(home.path(), &bench.provider, Script::Instant).await?;
    let save = async |team| api.post("/api/agent-teams/", team).await;

    let before = process.peak_mib()?;
    let names: Vec<_> = (0..200_000).map(|number| format!("m{number}")).collect();
    let members: Vec<_> = names.iter().map(|id| json!({"id": id})).collect();
    for team in [
        json!({"name": "crowd", "agents": members}),
        json!({"name": "crowd", "aliases": names}),
    ] {
        let refusal = save(team).await.err().context("a huge team was saved")?;
        ensure!(refusal.to_string().starts_with("422"), "{refusal}");
    }
    show(
        "200,000 members or aliases: added memory",
        &Samples::of("MiB", [process.peak_mib()? - before]),
    );

    let condition = json!({"type": "output_matches", "node": "m0", "text": r"\w{200}"});
    let mut members: Vec<_> = names[..50]
        .iter()
        .map(|id| json!({"id": id, "condition": condition}))
        .collect();
    members[0]["condition"].take();
    let began = Instant::now();
    let mut slowest = Duration::ZERO;
    let others = async {
        loop {
            slowest = slowest.max(api.ask("pipeline", TOKEN.len()).await?);
        }
    };
    tokio::select! {
        saved = save(json!({"name": "patterns", "mode": "graph", "agents": members})) => saved,
        failed = others => failed,
    }?;
    show(
        "saving 49 large patterns",
        &Samples::of("ms", [millis(began.elapsed())]),
    );
    show(
        "the slowest pipeline meanwhile",
        &Samples::of("ms", [millis(slowest)]),
    );
    process.kill().await
}
