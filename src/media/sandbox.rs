//! The reader process: this program started anew for one document, with limits on time and memory.
//!
//! A stack overflow or a failed allocation ends a whole process, and a loop cannot be cancelled in a thread.

use std::{
    io::{self, Read},
    panic::catch_unwind,
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use tokio::{io::AsyncWriteExt, process::Command, sync::Semaphore, time::timeout};

use super::document;
use crate::run::{Content, Unread};

/// The hidden subcommand that runs [`serve_as_reader`].
pub const READER_COMMAND: &str = "read-document";

const TIME_LIMIT: Duration = Duration::from_secs(8);
#[cfg(unix)]
const MEMORY_BYTES: u64 = 512 << 20;

/// Bounds the memory and the cores that documents take together.
static READERS: Semaphore = Semaphore::const_new(2);

/// Parses a PDF or an Office file. Dropping the future ends the process.
pub async fn read(bytes: &[u8]) -> Result<Content, Unread> {
    let _turn = READERS.acquire().await;
    match timeout(TIME_LIMIT, ask_reader(bytes)).await {
        Ok(Ok(Some(outcome))) => outcome,
        Ok(Ok(None)) | Err(_) => Err(Unread::TooComplex),
        Ok(Err(error)) => {
            tracing::error!("the process that reads documents cannot be run: {error}");
            Err(Unread::Internal)
        }
    }
}

/// `None` if the reader died without an answer.
async fn ask_reader(bytes: &[u8]) -> io::Result<Option<Result<Content, Unread>>> {
    let mut reader = Command::new(own_program()?)
        .arg(READER_COMMAND)
        // The environment holds keys.
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    if let Some(mut input) = reader.stdin.take() {
        input.write_all(bytes).await?;
    }
    let output = reader.wait_with_output().await?;
    Ok(serde_json::from_slice(&output.stdout).ok())
}

fn own_program() -> io::Result<PathBuf> {
    // This name still works after an upgrade has replaced the program's file.
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}

/// Reads one document from standard input, and writes what it holds to standard output.
pub fn serve_as_reader() -> io::Result<()> {
    #[cfg(unix)]
    limit_this_process();
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let outcome = catch_unwind(|| document::parse(&bytes)).unwrap_or(Err(Unread::Broken));
    io::Write::write_all(&mut io::stdout(), &serde_json::to_vec(&outcome)?)
}

#[cfg(unix)]
fn limit_this_process() {
    use rlimit::Resource;

    // The limit on CPU time ends a reader whose gateway was killed.
    for (resource, limit) in [
        (Resource::DATA, MEMORY_BYTES),
        (Resource::CPU, TIME_LIMIT.as_secs()),
        (Resource::CORE, 0),
    ] {
        // This fails only where the limit is lower already, or the system has none such.
        let _ = resource.set(limit, limit);
    }
}
