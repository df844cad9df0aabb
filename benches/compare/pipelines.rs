//! A three-stage pipeline beside LangGraph's: one at a time, and many at once.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::task::JoinSet;

use crate::{
    Bench,
    gateway::{Gateway, STAGES},
    peers::Runner,
    process::Process,
    provider::{PACE, PACED_TOKENS, Script, TOKEN},
    report::{Samples, compare, show, typical},
    scratch,
};

const RUNS: usize = 3;
const WARM_UP: usize = 20;
const TIMED: usize = 200;
const CROWDS: [usize; 3] = [1000, 2000, 3000];
const KEEP_THE_PACE: usize = 3000;
const BEST: Duration = PACE.saturating_mul((PACED_TOKENS * STAGES.len()) as u32);

pub async fn instant(bench: &Bench) -> Result<()> {
    let mut asked = Vec::new();
    let mut watched = Vec::new();
    for _ in 0..RUNS {
        let home = scratch()?;
        let gateway = Gateway::with_teams(home.path(), &bench.provider, Script::Instant).await?;
        let ask = async || gateway.api.ask("pipeline", TOKEN.len()).await;
        let watch = async || {
            let began = Instant::now();
            gateway.api.watch_pipeline().await?;
            Ok(began.elapsed())
        };
        typical(WARM_UP, ask).await?;
        asked.push(typical(TIMED, ask).await?);
        watched.push(typical(TIMED, watch).await?);
        gateway.process.kill().await?;
    }
    let asked = Samples::of("ms", asked);
    let watched = Samples::of("ms", watched);
    let on_sqlite = langgraph_instant(bench, Runner::LangGraphOnSqlite).await?;
    let in_memory = langgraph_instant(bench, Runner::LangGraph).await?;
    compare(
        "time; LangGraph with SQLite",
        &asked,
        &on_sqlite,
        Some(1.0 / 8.0),
    );
    compare("time; LangGraph storing nothing", &asked, &in_memory, None);
    compare(
        "watched; LangGraph storing nothing",
        &watched,
        &in_memory,
        Some(0.5),
    );
    Ok(())
}

async fn langgraph_instant(bench: &Bench, runner: Runner<'_>) -> Result<Samples> {
    let mut times = Vec::new();
    for _ in 0..bench.peers.runs(RUNS) {
        let home = scratch()?;
        let mut peer = bench
            .peers
            .pipelines(runner, home.path(), &bench.provider, Script::Instant)
            .await?;
        typical(WARM_UP, async || peer.run(1, TOKEN.len()).await).await?;
        times.push(typical(TIMED, async || peer.run(1, TOKEN.len()).await).await?);
        peer.process.kill().await?;
    }
    Ok(Samples::of("ms", times))
}

pub async fn hundred(bench: &Bench) -> Result<()> {
    let (ours, theirs) = (crowd(bench, 100).await?, langgraph_crowd(bench, 100).await?);
    compare("time; the best possible", &ours.time, &best(), Some(1.1));
    compare("time; LangGraph", &ours.time, &theirs.time, None);
    compare("CPU; LangGraph", &ours.cpu, &theirs.cpu, Some(1.0 / 20.0));
    compare("peak memory; LangGraph", &ours.memory, &theirs.memory, None);
    Ok(())
}

pub async fn capacity(bench: &Bench) -> Result<()> {
    let (files, _) = rlimit::Resource::NOFILE.get()?;
    println!("a process may open {files} files, and a watched run holds two");
    for count in CROWDS
        .into_iter()
        .filter(|&count| 2 * count < files as usize)
    {
        let ours = crowd(bench, count).await?;
        compare(
            &format!("{count} at once: time; the best possible"),
            &ours.time,
            &best(),
            (count <= KEEP_THE_PACE).then_some(1.5),
        );
        show(&format!("{count} at once: CPU"), &ours.cpu);
        show(&format!("{count} at once: peak memory"), &ours.memory);
    }
    Ok(())
}

struct Costs {
    time: Samples,
    cpu: Samples,
    memory: Samples,
}

impl Costs {
    fn of(runs: &[[f64; 3]]) -> Self {
        let column = |unit, index: usize| Samples::of(unit, runs.iter().map(|run| run[index]));
        Self {
            time: column("s", 0),
            cpu: column("s", 1),
            memory: column("MiB", 2),
        }
    }
}

/// Ends the process, and gives one run for [`Costs::of`].
async fn cost(process: Process, time: Duration, cpu_before: f64) -> Result<[f64; 3]> {
    let cost = [
        time.as_secs_f64(),
        process.cpu_seconds()? - cpu_before,
        process.peak_mib()?,
    ];
    process.kill().await?;
    Ok(cost)
}

fn best() -> Samples {
    Samples::of("s", [BEST.as_secs_f64()])
}

async fn crowd(bench: &Bench, count: usize) -> Result<Costs> {
    let mut costs = Vec::new();
    for _ in 0..RUNS {
        let home = scratch()?;
        let Gateway { process, api } =
            Gateway::with_teams(home.path(), &bench.provider, Script::Paced).await?;
        let (began, cpu_before) = (Instant::now(), process.cpu_seconds()?);
        let watchers =
            std::iter::repeat_n(api, count).map(|api| async move { api.watch_pipeline().await });
        for answer in JoinSet::from_iter(watchers).join_all().await {
            ensure!(
                answer? == TOKEN.repeat(PACED_TOKENS),
                "an answer is not what the provider sent"
            );
        }
        costs.push(cost(process, began.elapsed(), cpu_before).await?);
    }
    Ok(Costs::of(&costs))
}

async fn langgraph_crowd(bench: &Bench, count: usize) -> Result<Costs> {
    let mut costs = Vec::new();
    for _ in 0..bench.peers.runs(RUNS) {
        let home = scratch()?;
        let mut peer = bench
            .peers
            .pipelines(
                Runner::LangGraph,
                home.path(),
                &bench.provider,
                Script::Paced,
            )
            .await?;
        let cpu_before = peer.process.cpu_seconds()?;
        let time = peer.run(count, TOKEN.len() * PACED_TOKENS).await?;
        costs.push(cost(peer.process, time, cpu_before).await?);
    }
    Ok(Costs::of(&costs))
}
