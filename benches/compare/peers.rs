//! LangGraph and nanobot, installed from PyPI into an environment of their own.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{ChildStdin, ChildStdout, Command},
    sync::OnceCell,
};

use crate::{
    gateway::{GOAL, STAGES},
    process::{self, Process},
    provider::{Provider, Script},
    telegram::{self, Telegram},
};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/compare/peers");

pub struct Peers {
    wanted: bool,
    python: OnceCell<PathBuf>,
}

pub struct LangGraph {
    pub process: Process,
    orders: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    log: PathBuf,
}

impl Peers {
    pub fn new(wanted: bool) -> Self {
        Self {
            wanted,
            python: OnceCell::new(),
        }
    }

    /// `runs`, or none if the peers are left out.
    pub fn runs(&self, runs: usize) -> usize {
        if self.wanted { runs } else { 0 }
    }

    pub async fn langgraph(
        &self,
        home: &Path,
        provider: &Provider,
        script: Script,
        durable: bool,
    ) -> Result<LangGraph> {
        let settings = json!({
            "api_base": provider.api_base, "model": script.model(), "goal": GOAL, "stages": STAGES,
            "live": matches!(script, Script::Paced), "durable": durable,
        });
        let mut command = self.script("langgraph_pipeline.py", home).await?;
        command
            .arg(settings.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = Process::start(&mut command)?;
        let (orders, replies) = process
            .child
            .stdin
            .take()
            .zip(process.child.stdout.take())
            .context("no pipes")?;
        let mut peer = LangGraph {
            process,
            orders,
            replies: BufReader::new(replies).lines(),
            log: home.join("log"),
        };
        // Its imports are not part of any figure.
        peer.run(0, 0).await?;
        Ok(peer)
    }

    pub async fn nanobot(
        &self,
        home: &Path,
        provider: &Provider,
        telegram: &Telegram,
    ) -> Result<Process> {
        let config = json!({
            "agents": {"defaults": {"provider": "custom", "model": Script::Instant.model()}},
            "providers": {"custom": {"apiBase": provider.api_base, "apiKey": "unused"}},
            "gateway": {"port": crate::free_port()?},
            "channels": {
                "telegram": {"enabled": true, "token": telegram::TOKEN, "allowFrom": [telegram::USER.to_string()]},
                "websocket": {"port": crate::free_port()?},
            },
        });
        fs::create_dir_all(home.join(".nanobot"))?;
        fs::write(home.join(".nanobot/config.json"), config.to_string())?;
        Process::start(
            self.script("nanobot_gateway.py", home)
                .await?
                .arg(&telegram.url),
        )
    }

    async fn script(&self, name: &str, home: &Path) -> Result<Command> {
        let mut command = process::command(self.python.get_or_try_init(install).await?, home)?;
        command.arg(Path::new(SCRIPTS).join(name));
        command.envs([
            ("LANGSMITH_TRACING", "false"),
            ("NANOBOT_SKIP_WEBUI_BUILD", "1"),
            ("PIP_NO_INDEX", "1"),
        ]);
        Ok(command)
    }
}

impl LangGraph {
    /// The time of `count` pipelines at once, each of whose stages must give `bytes` of text.
    pub async fn run(&mut self, count: usize, bytes: usize) -> Result<Duration> {
        let began = Instant::now();
        self.orders
            .write_all(format!("{count}\n").as_bytes())
            .await?;
        let (reply, time) = (self.replies.next_line().await?, began.elapsed());
        let wanted = (count * STAGES.len() * bytes).to_string();
        ensure!(
            reply == Some(wanted),
            "LangGraph gave {reply:?} bytes: {}",
            fs::read_to_string(&self.log)?
        );
        Ok(time)
    }
}

async fn install() -> Result<PathBuf> {
    let environment = Path::new(crate::SCRATCH).join("peers");
    let python = environment.join("bin/python");
    if !python.exists() {
        let made = Command::new("python3")
            .args(["-m", "venv"])
            .arg(&environment)
            .status()
            .await;
        ensure!(
            made.is_ok_and(|made| made.success()),
            "the peers need python3 with venv; --alone leaves them out"
        );
    }
    let pip = "-m pip install --quiet --disable-pip-version-check -r requirements.txt".split(' ');
    let installed = Command::new(&python)
        .args(pip)
        .current_dir(SCRIPTS)
        .status()
        .await?;
    ensure!(
        installed.success(),
        "the peers could not be installed; --alone leaves them out"
    );
    Ok(python)
}
