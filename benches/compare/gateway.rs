//! The teamgate binary, driven over its HTTP API.

use std::{
    fs,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::{
    process::{self, Process},
    provider::{Provider, Script},
};

pub const GOAL: &str = "Add a retry limit to the uploader.";
pub const STAGES: [(&str, &str); 3] = [
    ("planner", "Plan the work."),
    ("coder", "Write the code."),
    ("reviewer", "Review the code."),
];
pub const API_TOKEN: &str = "the-benchmark-api-token";
/// Well above the two minutes that the largest crowd takes on two cores.
const PATIENCE: Duration = Duration::from_mins(5);

pub struct Gateway {
    pub process: Process,
    pub api: Arc<Api>,
}

pub struct Api {
    client: Client,
    pub url: String,
}

impl Gateway {
    /// Starts on the store in `home`, with `more` added to its configuration, and waits until it is healthy.
    pub async fn start(
        home: &Path,
        provider: &Provider,
        script: Script,
        more: &str,
    ) -> Result<Self> {
        let (port, model, api_base) = (crate::free_port()?, script.model(), &provider.api_base);
        // Only the limits that would queue the load, or shorten its texts, differ from the defaults.
        let config = format!(
            "data_dir = 'data'
             http = {{ listen = '127.0.0.1:{port}', token = '{API_TOKEN}' }}
             model = {{ provider = 'bench', model = '{model}' }}
             providers.bench = {{ api_base = '{api_base}', max_concurrent = 100000, context_tokens = 10000000 }}
             limits = {{ runs = 100000, tokens = 1000000000, calls = 100000, agents = 10000 }}
             {more}"
        );
        fs::write(home.join("config.toml"), config)?;
        let client = Client::builder().no_proxy().timeout(PATIENCE).build()?;
        let api = Arc::new(Api {
            client,
            url: format!("http://127.0.0.1:{port}"),
        });
        let mut process =
            Process::start(&mut process::command(env!("CARGO_BIN_EXE_teamgate"), home)?)?;
        while api.get("/api/health").await.is_err() {
            if process.child.try_wait()?.is_some() || process.started.elapsed() > PATIENCE {
                bail!(
                    "teamgate did not start: {}",
                    fs::read_to_string(home.join("log"))?
                );
            }
            tokio::time::sleep(Duration::from_micros(500)).await;
        }
        Ok(Self { process, api })
    }

    /// Starts on a new store that has the teams of [`Api::add_teams`].
    pub async fn with_teams(home: &Path, provider: &Provider, script: Script) -> Result<Self> {
        let gateway = Self::start(home, provider, script, "").await?;
        gateway.api.add_teams().await?;
        Ok(gateway)
    }
}

impl Api {
    pub async fn get(&self, path: &str) -> Result<Vec<u8>> {
        send(self.client.get(format!("{}{path}", self.url))).await
    }

    /// Adds `pipeline`, `mesh` and `supervisor`.
    pub async fn add_teams(&self) -> Result<()> {
        let stages = STAGES.map(|(id, prompt)| json!({"id": id, "system_prompt": prompt}));
        for (mode, agents) in [
            ("pipeline", json!(stages)),
            ("mesh", json!([{"id": "reader"}])),
            ("supervisor", json!([{"id": "worker"}])),
        ] {
            let team = json!({"name": mode, "mode": mode, "agents": agents});
            self.post("/api/agent-teams/", team).await?;
        }
        Ok(())
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        Ok(serde_json::from_slice(
            &send(self.client.post(format!("{}{path}", self.url)).json(&body)).await?,
        )?)
    }

    /// The time from the request to the team's answer, which must be `bytes` long at least.
    pub async fn ask(&self, team: &str, bytes: usize) -> Result<Duration> {
        let (began, messages) = (Instant::now(), json!([{"role": "user", "content": GOAL}]));
        let reply = self
            .post(
                "/v1/chat/completions",
                json!({"model": team, "messages": messages}),
            )
            .await?;
        let time = began.elapsed();
        let answer = reply["choices"][0]["message"]["content"]
            .as_str()
            .unwrap_or_default();
        ensure!(answer.len() >= bytes, "a short answer: {answer}");
        Ok(time)
    }

    /// Gives the run's id.
    pub async fn start_pipeline(&self) -> Result<String> {
        let run = self
            .post("/api/runs", json!({"team_name": "pipeline", "goal": GOAL}))
            .await?;
        Ok(run["id"].as_str().context("a run without an id")?.into())
    }

    /// Starts the pipeline and reads its live events to the end. Gives its answer.
    pub async fn watch_pipeline(&self) -> Result<String> {
        let id = self.start_pipeline().await?;
        let events = String::from_utf8(self.get(&format!("/api/runs/{id}/events")).await?)?;
        let (_, end) = events
            .rsplit_once("event: end\ndata:")
            .context("the events broke off")?;
        let end: Value = serde_json::from_str(end)?;
        ensure!(end["status"] == "done", "a run failed: {}", end["error"]);
        Ok(end["answer"].as_str().unwrap_or_default().into())
    }
}

async fn send(request: RequestBuilder) -> Result<Vec<u8>> {
    let response = request.bearer_auth(API_TOKEN).send().await?;
    let (status, body) = (response.status(), response.bytes().await?);
    ensure!(
        status.is_success(),
        "{status}: {}",
        String::from_utf8_lossy(&body)
    );
    Ok(body.into())
}
