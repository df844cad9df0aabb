//! What ten times as much costs: stored runs, remembered facts, a member's output and a mesh's mail.

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::{
    Bench,
    gateway::Gateway,
    provider::{Script, TOKEN},
    report::{Samples, compare, millis, typical},
    scratch,
};

const RUNS: usize = 5;
const TIMED: usize = 50;
const STORED_RUNS: [usize; 2] = [10_000, 100_000];
const FILLING_AT_ONCE: usize = 64;
const MOST_FACTS: usize = 5000;
const STORE_MIB: f64 = 150.0;

pub async fn store(bench: &Bench) -> Result<()> {
    let homes = [scratch()?, scratch()?];
    let mut filling = Vec::new();
    for (home, count) in homes.iter().zip(STORED_RUNS) {
        filling.push(fill(bench, home.path(), count).await?);
    }
    // In turns, so that a change in the machine's load meets both alike.
    let mut visits = [Vec::new(), Vec::new()];
    for _ in 0..=RUNS {
        for (home, visits) in homes.iter().zip(&mut visits) {
            visits.push(visit(bench, home.path()).await?);
        }
    }
    let column = |visits: &[[f64; 4]], unit, index: usize| {
        Samples::of(unit, visits.iter().map(|it| it[index]))
    };
    let [(small_first, small), (large_first, large)] =
        visits.each_ref().map(|visits| visits.split_at(1));
    compare(
        "first start since filling; 10,000",
        &column(large_first, "ms", 0),
        &column(small_first, "ms", 0),
        Some(1.5),
    );
    for (index, what) in ["start; 10,000", "listing; 10,000", "a new run; 10,000"]
        .into_iter()
        .enumerate()
    {
        compare(
            what,
            &column(large, "ms", index),
            &column(small, "ms", index),
            Some(1.5),
        );
    }
    for (what, memory) in [
        (
            "peak memory while filling; the bound",
            Samples::of("MiB", [filling[1]]),
        ),
        (
            "peak memory at the first start; the bound",
            column(large_first, "MiB", 3),
        ),
        ("peak memory; the bound", column(large, "MiB", 3)),
    ] {
        compare(what, &memory, &Samples::of("MiB", [STORE_MIB]), Some(1.0));
    }
    Ok(())
}

/// Runs the pipeline `count` times, and gives the peak memory.
async fn fill(bench: &Bench, home: &Path, count: usize) -> Result<f64> {
    let Gateway { process, api } =
        Gateway::with_teams(home, &bench.provider, Script::Instant).await?;
    let runs = stream::iter(0..count)
        .map(|_| api.ask("pipeline", TOKEN.len()))
        .buffer_unordered(FILLING_AT_ONCE);
    runs.try_for_each(async |_| Ok(())).await?;
    let (time, memory) = (process.started.elapsed().as_secs_f64(), process.peak_mib()?);
    let disk = std::fs::metadata(home.join("data/store/db"))?.len() >> 20;
    println!(
        "{count} runs stored at {:.0} a second, in {disk} MiB",
        count as f64 / time
    );
    process.kill().await?;
    Ok(memory)
}

/// The times of the start, a listing and a new run, and the peak memory.
async fn visit(bench: &Bench, home: &Path) -> Result<[f64; 4]> {
    let Gateway { process, api } =
        Gateway::start(home, &bench.provider, Script::Instant, "").await?;
    let start = millis(process.started.elapsed());
    let list = async || {
        let began = Instant::now();
        let (page, time) = (api.get("/api/runs?limit=100").await?, began.elapsed());
        ensure!(
            serde_json::from_slice::<Vec<Value>>(&page)?.len() == 100,
            "a short list of runs"
        );
        Ok(time)
    };
    let listing = typical(TIMED, list).await?;
    let new_run = typical(TIMED, async || api.ask("pipeline", TOKEN.len()).await).await?;
    let figures = [start, listing, new_run, process.peak_mib()?];
    process.kill().await?;
    Ok(figures)
}

/// What finding the best among a full memory adds to a run.
pub async fn facts(bench: &Bench) -> Result<()> {
    let home = scratch()?;
    let Gateway { process, api } =
        Gateway::with_teams(home.path(), &bench.provider, Script::Instant).await?;
    let ask = async || api.ask("pipeline", TOKEN.len()).await;
    let without = typical(TIMED, ask).await?;
    for number in 0..MOST_FACTS {
        let text = format!(
            "Service {number} has a retry limit of {}，每周二发布。",
            number % 9
        );
        api.post("/api/memories", json!({"text": text})).await?;
    }
    let added = Samples::of("ms", [typical(TIMED, ask).await? - without]);
    compare(
        "added by 5,000 facts; the bound",
        &added,
        &Samples::of("ms", [20.0]),
        Some(1.0),
    );
    process.kill().await
}

pub async fn size(bench: &Bench) -> Result<()> {
    let mail = |count, kb: usize| {
        (
            format!("{count} mails of {kb} kB"),
            Script::Mail {
                count,
                bytes: kb * 1000,
            },
        )
    };
    let series = [
        &[10, 100, 1000].map(|kb| (format!("outputs of {kb} kB"), Script::Long(kb * 1000)))[..],
        &[mail(8, 1), mail(8, 10), mail(8, 100)],
        &[mail(6, 10), mail(60, 10)],
    ];
    for sizes in series {
        let mut tenth = one_run(bench, sizes[0].1).await?;
        for (what, script) in &sizes[1..] {
            let (time, memory) = one_run(bench, *script).await?;
            compare(
                &format!("{what}: time; a tenth"),
                &time,
                &tenth.0,
                Some(12.0),
            );
            compare(
                &format!("{what}: added memory; a tenth"),
                &memory,
                &tenth.1,
                Some(12.0),
            );
            tenth = (time, memory);
        }
    }
    Ok(())
}

/// The time of a new gateway's first run, and how far that raises its peak memory.
async fn one_run(bench: &Bench, script: Script) -> Result<(Samples, Samples)> {
    let (mut times, mut memory) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let home = scratch()?;
        let Gateway { process, api } =
            Gateway::with_teams(home.path(), &bench.provider, script).await?;
        let idle = process.peak_mib()?;
        times.push(millis(match script {
            Script::Long(bytes) => api.ask("pipeline", bytes - 1).await?,
            _ => api.ask("mesh", TOKEN.len()).await?,
        }));
        memory.push(process.peak_mib()? - idle);
        if let Script::Mail { count, .. } = script {
            let trace = String::from_utf8(api.get("/api/runs/r1/events").await?)?;
            ensure!(
                trace.matches("Sent to reader").count() >= count,
                "some mail was not sent"
            );
        }
        process.kill().await?;
    }
    Ok((Samples::of("ms", times), Samples::of("MiB", memory)))
}
