//! The peers. Those in Python are installed into an environment of their own.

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

/// What runs the pipeline, and where it stores its steps.
#[derive(Clone, Copy)]
pub enum Runner<'a> {
    LangGraph,
    LangGraphOnSqlite,
    LangGraphOnPostgres(&'a str),
    Dbos(&'a str),
}

/// A peer that runs pipelines when it is told to.
pub struct Pipelines {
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

    pub async fn pipelines(
        &self,
        runner: Runner<'_>,
        home: &Path,
        provider: &Provider,
        script: Script,
    ) -> Result<Pipelines> {
        let (program, store) = match runner {
            Runner::LangGraph => ("langgraph_pipeline.py", None),
            Runner::LangGraphOnSqlite => ("langgraph_pipeline.py", Some("checkpoints.db")),
            Runner::LangGraphOnPostgres(url) => ("langgraph_pipeline.py", Some(url)),
            Runner::Dbos(url) => ("dbos_pipeline.py", Some(url)),
        };
        let settings = json!({
            "api_base": provider.api_base, "model": script.model(), "goal": GOAL, "stages": STAGES,
            "live": matches!(script, Script::Paced), "store": store,
        });
        let mut command = self.script(program, home).await?;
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
        let mut peer = Pipelines {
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

/// `None` unless `ZEROCLAW` names its binary.
pub fn zeroclaw(home: &Path, provider: &Provider, telegram: &Telegram) -> Result<Option<Process>> {
    let Some(program) = std::env::var_os("ZEROCLAW") else {
        return Ok(None);
    };
    let config = json!({
        "schema_version": 3,
        "gateway": {"port": crate::free_port()?},
        "providers": {"models": {"custom": {"main": {
            "uri": provider.api_base, "model": Script::Instant.model(), "api_key": "unused",
        }}}},
        "risk_profiles": {"main": {}},
        "agents": {"main": {"model_provider": "custom.main", "risk_profile": "main", "channels": ["telegram.main"]}},
        "channels": {"telegram": {"main": {"enabled": true, "bot_token": telegram::TOKEN, "api_base_url": telegram.url}}},
        "peer_groups": {"main": {
            "channel": "telegram.main", "agents": ["main"], "external_peers": [telegram::USER.to_string()],
        }},
    });
    fs::create_dir_all(home.join(".zeroclaw"))?;
    fs::write(
        home.join(".zeroclaw/config.toml"),
        toml::to_string(&config)?,
    )?;
    Process::start(process::command(program, home)?.arg("daemon")).map(Some)
}

impl Pipelines {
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
            "the peer gave {reply:?} bytes: {}",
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
