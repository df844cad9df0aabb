//! On PostgreSQL: pipelines a second beside two peers, and how soon another node goes on with a run.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use crate::{
    Bench,
    gateway::Gateway,
    peers::Runner,
    provider::{Script, TOKEN},
    report::{Samples, compare, show},
    rig::{gateway::signal, postgres::Database},
    scratch,
};

const RUNS: usize = 3;
const AT_ONCE: usize = 50;
const TIMED_FOR: Duration = Duration::from_secs(5);

fn has_server() -> bool {
    let has_server = std::env::var_os("TEAMGATE_TEST_POSTGRES").is_some();
    if !has_server {
        println!("not run: start the benchmark through scripts/with-postgres");
    }
    has_server
}

async fn start_node(bench: &Bench, url: &str, script: Script) -> Result<(Gateway, TempDir)> {
    let home = scratch()?;
    let store = format!("store.url = '{url}'");
    let node = Gateway::start(home.path(), &bench.provider, script, &store).await?;
    Ok((node, home))
}

pub async fn throughput(bench: &Bench) -> Result<()> {
    if !has_server() {
        return Ok(());
    }
    let mut ours = Vec::new();
    let mut theirs = [Vec::new(), Vec::new()];
    for run in 0..RUNS {
        let url = Database::create().await.url();
        ours.push(our_figures(bench, &url).await?);
        if run >= bench.peers.runs(RUNS) {
            continue;
        }
        let runners = [Runner::Dbos(&url), Runner::LangGraphOnPostgres(&url)];
        for (runner, rates) in runners.into_iter().zip(&mut theirs) {
            let home = scratch()?;
            let mut peer = bench
                .peers
                .pipelines(runner, home.path(), &bench.provider, Script::Instant)
                .await?;
            let (rate, _) =
                rate_of(async || peer.run(AT_ONCE, TOKEN.len()).await.map(drop)).await?;
            rates.push(rate);
            peer.process.kill().await?;
        }
    }
    let column = |unit, index: usize| Samples::of(unit, ours.iter().map(|run| run[index]));
    let times = |rates: &[f64]| Samples::of("ms", rates.iter().map(|rate| 1000.0 / rate));
    let our_rates: Vec<_> = ours.iter().map(|run| run[0]).collect();
    show("pipelines a second", &column("", 0));
    for (peer, rates) in ["DBOS", "LangGraph"].into_iter().zip(&theirs) {
        show(
            &format!("the same of {peer}"),
            &Samples::of("", rates.clone()),
        );
        let what = format!("time for each; {peer}");
        compare(&what, &times(&our_rates), &times(rates), Some(1.0 / 3.0));
    }
    show("transactions for each", &column("", 1));
    show("those that write", &column("", 2));
    Ok(())
}

/// Pipelines a second, and for each of them the transactions and those that write.
async fn our_figures(bench: &Bench, url: &str) -> Result<[f64; 3]> {
    let (Gateway { process, api }, _home) = start_node(bench, url, Script::Instant).await?;
    api.add_teams().await?;
    let before = transactions(url).await?;
    let batch = async || {
        let asks = (0..AT_ONCE).map(|_| api.ask("pipeline", TOKEN.len()));
        try_join_all(asks).await.map(drop)
    };
    let (rate, pipelines) = rate_of(batch).await?;
    // A connection reports its counts at the latest when it ends.
    process.kill().await?;
    sleep(Duration::from_secs(1)).await;
    let after = transactions(url).await?;
    let for_each = |index: usize| (after[index] - before[index]) as f64 / pipelines as f64;
    Ok([rate, for_each(0), for_each(1)])
}

/// Pipelines a second after one batch to warm up, and how many were run in all.
async fn rate_of(mut batch: impl AsyncFnMut() -> Result<()>) -> Result<(f64, usize)> {
    batch().await?;
    let began = Instant::now();
    let mut timed = 0;
    while began.elapsed() < TIMED_FOR {
        batch().await?;
        timed += AT_ONCE;
    }
    Ok((
        timed as f64 / began.elapsed().as_secs_f64(),
        timed + AT_ONCE,
    ))
}

/// Those of the database so far, and those on the server that have written.
async fn transactions(url: &str) -> Result<[i64; 2]> {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await?;
    tokio::spawn(connection);
    let query = "SELECT xact_commit + xact_rollback, txid_current() FROM pg_stat_database \
                 WHERE datname = current_database()";
    let counts = client.query_one(query, &[]).await?;
    Ok([counts.get(0), counts.get(1)])
}

pub async fn takeover(bench: &Bench) -> Result<()> {
    if !has_server() {
        return Ok(());
    }
    for (name, most_seconds) in [("TERM", 2.0), ("KILL", 15.0), ("STOP", 45.0)] {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            times.push(time_to_go_on(bench, name).await?.as_secs_f64());
        }
        let bound = Samples::of("s", [most_seconds]);
        compare(
            &format!("after SIG{name}; the bound"),
            &Samples::of("s", times),
            &bound,
            Some(1.0),
        );
    }
    Ok(())
}

/// From a signal to the node that has just made a call, until the other one makes it again.
async fn time_to_go_on(bench: &Bench, signal_name: &str) -> Result<Duration> {
    let url = Database::create().await.url();
    let mut asked = bench.provider.asked.clone();
    let mut next_call = async || {
        asked.mark_unchanged();
        let call = timeout(Duration::from_mins(1), asked.changed()).await;
        anyhow::Ok(call.context("no node has made a call")??)
    };
    let (first, _first_home) = start_node(bench, &url, Script::Paced).await?;
    first.api.add_teams().await?;
    tokio::try_join!(next_call(), first.api.start_pipeline())?;
    let (second, _second_home) = start_node(bench, &url, Script::Paced).await?;
    next_call().await?;
    let began = Instant::now();
    tokio::try_join!(next_call(), async {
        signal(first.process.id, signal_name);
        Ok(())
    })?;
    let time = began.elapsed();
    first.process.kill().await?;
    second.process.kill().await?;
    Ok(time)
}
