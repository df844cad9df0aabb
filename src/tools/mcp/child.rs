//! The process of a stdio server.

use std::{
    collections::{BTreeMap, VecDeque},
    env, io,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use futures_util::StreamExt;
use tokio::{
    process::{self, ChildStderr, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};
use tokio_util::{
    codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead},
    sync::{CancellationToken, DropGuard},
};

use super::Context;
use crate::{finding::Finding, secret::Secret};

/// The time to leave after its input has closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_millis(500);
const MAX_LINE_BYTES: usize = 16 << 10;
const LINES_KEPT: usize = 5;
/// What launchers such as `npx` need. The gateway's other variables may hold keys.
const INHERITED: [&str; 2] = ["PATH", "HOME"];

/// Dropping it ends the process, and whatever that has started.
pub struct Child {
    stop: DropGuard,
    last_lines: JoinHandle<VecDeque<String>>,
}

impl Child {
    pub fn start(
        context: &Arc<Context>,
        program: &Path,
        args: &[Secret],
        env: &BTreeMap<String, Secret>,
        folder: &Path,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), Finding> {
        let failed = |error: io::Error| {
            let problem = format!("`{}` could not be started: {error}", program.display());
            Finding::new(problem, "install it, or give its full path as `command`")
        };
        let mut command = Command::new(locate(program));
        command
            .args(args.iter().map(Secret::expose))
            .current_dir(folder)
            .kill_on_drop(true);
        let inherited = INHERITED
            .iter()
            .filter_map(|name| Some((name, env::var_os(name)?)));
        command
            .env_clear()
            .envs(inherited)
            .envs(env.iter().map(|(key, value)| (key, value.expose())));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let watchdog = watch(&mut command);
        let mut process = command.spawn().map_err(failed)?;
        let (Some(input), Some(output), Some(log)) = (
            process.stdin.take(),
            process.stdout.take(),
            process.stderr.take(),
        ) else {
            return Err(failed(io::ErrorKind::BrokenPipe.into()));
        };
        let stop = context.closing.child_token();
        let owner = context.clone();
        let stopped = stop.clone();
        let last_lines = context.children.spawn(async move {
            let mut lines = VecDeque::new();
            let mut ended = std::pin::pin!(supervise(process, watchdog, stopped));
            {
                let mut relayed = std::pin::pin!(relay(&owner, log, &mut lines));
                tokio::select! {
                    () = &mut relayed => ended.await,
                    () = &mut ended => drop(timeout(GRACE, relayed).await),
                }
            }
            lines
        });
        Ok((
            Self {
                stop: stop.drop_guard(),
                last_lines,
            },
            (output, input),
        ))
    }

    /// Ends the process, and gives the end of its log as a clause for an error.
    pub async fn last_words(self) -> String {
        drop(self.stop);
        match Vec::from(self.last_lines.await.unwrap_or_default()).join(" | ") {
            lines if lines.is_empty() => lines,
            lines => format!(" and last wrote: {lines}"),
        }
    }
}

/// `Command` would search only the child's `PATH`, which `env` may have narrowed.
fn locate(program: &Path) -> PathBuf {
    which::which(program).unwrap_or(program.into())
}

/// Puts the server in the process group of a shell that ends the whole group when its input closes. The kernel
/// closes that even after `kill -9`, and the group holds what a launcher such as `npx` has started.
#[cfg(unix)]
fn watch(server: &mut Command) -> Option<process::Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args([
        "-c",
        "trap '' TERM; read _; kill -TERM 0; sleep 1; kill -KILL 0",
    ]);
    shell
        .env_clear()
        .envs(env::var_os("PATH").map(|path| ("PATH", path)));
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let watchdog = shell.process_group(0).spawn().ok()?;
    server.process_group(watchdog.id()?.cast_signed());
    Some(watchdog)
}

#[cfg(not(unix))]
fn watch(_: &mut Command) -> Option<process::Child> {
    None
}

async fn supervise(
    mut process: process::Child,
    watchdog: Option<process::Child>,
    stop: CancellationToken,
) {
    stop.run_until_cancelled(process.wait()).await;
    // Each step fails only if the process is still there, which the next one mends, or is gone already.
    let _ = timeout(GRACE, process.wait()).await;
    drop(watchdog);
    let _ = timeout(GRACE, process.wait()).await;
    let _ = process.kill().await;
}

/// Logs the server's standard error, and keeps its last lines.
async fn relay(context: &Context, log: ChildStderr, kept: &mut VecDeque<String>) {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\r\n".into(), Vec::new(), MAX_LINE_BYTES);
    let mut lines = FramedRead::new(log, codec);
    loop {
        match lines.next().await {
            Some(Ok(line)) if line.trim_ascii().is_empty() => {}
            Some(Ok(line)) => {
                let line = format!(
                    "{:.300}",
                    context.mask.apply(&String::from_utf8_lossy(&line))
                );
                tracing::debug!("mcp.{}: {line}", context.name);
                kept.push_back(line);
                kept.drain(..kept.len().saturating_sub(LINES_KEPT));
            }
            // An overlong line is left out whole, since cutting it could split a secret. The stream pauses
            // with one `None` after an error, and then goes on.
            Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => drop(lines.next().await),
            Some(Err(_)) | None => return,
        }
    }
}
