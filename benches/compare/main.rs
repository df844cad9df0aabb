//! Measures teamgate beside its peers, on loopback and on Linux. `docs/performance.md` has the method.
//!
//! `cargo bench -- [ROW]… [--alone]` runs the named rows, or all. `--alone` leaves the peers out.
//! `ZEROCLAW` names that peer's binary. Two rows need `scripts/with-postgres`.

mod chat;
mod cluster;
mod gateway;
mod growth;
mod load;
mod peers;
mod pipelines;
mod process;
mod provider;
mod report;
#[path = "../../tests/gateway/rig/mod.rs"]
#[expect(
    dead_code,
    reason = "only the Discord stand-in and the database are used here"
)]
mod rig;
mod telegram;

use std::{net::Ipv4Addr, time::Duration};

use anyhow::{Context, Result, ensure};
use axum::{Router, serve::ListenerExt};
use futures_util::{FutureExt, future::LocalBoxFuture};
use tempfile::TempDir;
use tokio::net::TcpSocket;
use tokio_util::task::AbortOnDropHandle;

use crate::{peers::Peers, process::Load, provider::Provider};

/// Beside the build, as a system's temporary folder may be in memory, where a flush costs nothing.
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const LONGEST_ROW: Duration = Duration::from_mins(60);

type Row = for<'a> fn(&'a Bench) -> LocalBoxFuture<'a, Result<()>>;

const ROWS: [(&str, Row); 14] = [
    ("instant", |bench| pipelines::instant(bench).boxed_local()),
    ("hundred", |bench| pipelines::hundred(bench).boxed_local()),
    ("telegram", |bench| chat::telegram(bench).boxed_local()),
    ("idle", |bench| chat::idle(bench).boxed_local()),
    ("size", |bench| growth::size(bench).boxed_local()),
    ("store", |bench| growth::store(bench).boxed_local()),
    ("facts", |bench| growth::facts(bench).boxed_local()),
    ("workers", |bench| load::workers(bench).boxed_local()),
    ("chats", |bench| load::chats(bench).boxed_local()),
    ("watchers", |bench| load::watchers(bench).boxed_local()),
    ("teams", |bench| load::teams(bench).boxed_local()),
    ("postgres", |bench| cluster::throughput(bench).boxed_local()),
    ("takeover", |bench| cluster::takeover(bench).boxed_local()),
    ("capacity", |bench| pipelines::capacity(bench).boxed_local()),
];

struct Bench {
    provider: Provider,
    peers: Peers,
}

#[tokio::main]
async fn main() -> Result<()> {
    let (flags, wanted): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|it| it.starts_with('-'));
    let has = |flag| flags.iter().any(|it| it == flag);
    // `cargo test --all-targets` starts this program too, without the flag.
    if !has("--bench") {
        return Ok(());
    }
    let names = ROWS.map(|(name, _)| name);
    for name in &wanted {
        ensure!(
            names.contains(&name.as_str()),
            "there is no row '{name}'; there are {}",
            names.join(", ")
        );
    }
    rlimit::increase_nofile_limit(u64::MAX)?;
    let bench = Bench {
        provider: Provider::start()?,
        peers: Peers::new(!has("--alone")),
    };
    for (name, row) in ROWS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            report::heading(name);
            let before = Load::now()?;
            tokio::time::timeout(LONGEST_ROW, row(&bench))
                .await
                .context("the row took too long")??;
            println!("{}", before.since()?);
        }
    }
    Ok(())
}

fn scratch() -> Result<TempDir> {
    Ok(TempDir::with_prefix_in("bench-", SCRATCH)?)
}

/// Serves on loopback until the handle is dropped.
fn serve(router: Router) -> Result<(String, AbortOnDropHandle<std::io::Result<()>>)> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let url = format!("http://{}", socket.local_addr()?);
    let listener = socket
        .listen(u16::MAX.into())?
        .tap_io(|socket| drop(socket.set_nodelay(true)));
    Ok((
        url,
        AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future())),
    ))
}

fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?
        .local_addr()?
        .port())
}
