//! The real binary in a folder of its own: its configuration, process, API, command line and log.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    time::Duration,
};

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use super::{
    eventually, merged,
    model::{Model, member},
};

pub const API_TOKEN: &str = "api-token-that-no-log-may-hold";
pub const MODEL_KEY: &str = "sk-key-that-no-log-may-hold";
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Gateway {
    /// `config.toml`, which is written before each start and each command.
    pub config: Value,
    /// All of the environment, beside `HOME` and `PATH`.
    pub env: Vec<(&'static str, String)>,
    /// Changes with each start.
    pub url: String,
    folder: TempDir,
    server: Option<Child>,
    http: reqwest::Client,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ended {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails_with(self, words: &str) {
        assert!(
            self.code != Some(0) && self.err.contains(words),
            "no failure with {words:?}: {self:#?}"
        );
    }

    pub async fn of(command: tokio::process::Child) -> Self {
        let ended = tokio::time::timeout(PATIENCE, command.wait_with_output()).await;
        let ended = ended.expect("the command never ended").unwrap();
        let [out, err] =
            [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!err.contains("panicked"), "{err}");
        Self {
            code: ended.status.code(),
            out,
            err,
        }
    }
}

impl Gateway {
    /// Not yet started, with no model and no channel.
    pub fn dry() -> Self {
        let http = json!({"listen": "127.0.0.1:0", "token": API_TOKEN});
        Self {
            config: json!({"data_dir": "data", "language": "en", "http": http}),
            env: Vec::new(),
            url: String::new(),
            folder: TempDir::new().unwrap(),
            server: None,
            http: reqwest::Client::builder()
                .no_proxy()
                .timeout(PATIENCE)
                .build()
                .unwrap(),
        }
    }

    /// Not yet started. Its model is `scripted/usual`, over OpenAI's protocol.
    pub fn new(model: &Model) -> Self {
        let mut gateway = Self::dry();
        gateway.config["model"] = json!({"provider": "scripted", "model": "usual"});
        gateway.config["providers"]["scripted"] =
            json!({"protocol": "openai", "api_base": model.url, "api_key": MODEL_KEY});
        gateway
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub async fn start(&mut self) {
        assert!(self.server.is_none(), "it is already serving");
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.path("log"))
            .unwrap();
        let mut command = self.command(&["serve"]);
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        self.server = Some(command.spawn().unwrap());
        self.find_address().await;
    }

    pub fn process(&self) -> u32 {
        self.server.as_ref().unwrap().id()
    }

    /// A number from the server's `/proc/PID/status`.
    pub fn status_of(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process())).unwrap();
        let value = status
            .lines()
            .find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
        value.unwrap().parse().unwrap()
    }

    /// Waits until the server listens.
    pub async fn find_address(&mut self) {
        let note = self
            .path(self.config["data_dir"].as_str().unwrap())
            .join("holder.json");
        let server = self.server.as_mut().unwrap();
        let address = eventually("the gateway listens", || {
            assert_eq!(server.try_wait().unwrap(), None, "the gateway has exited");
            let note: Value = serde_json::from_slice(&fs::read(&note).ok()?).ok()?;
            (note["process"] == server.id()).then(|| note["address"].as_str().unwrap().to_owned())
        });
        self.url = format!("http://{}", address.await);
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.kill().unwrap();
            server.wait().unwrap();
        }
    }

    pub async fn crash_and_restart(&mut self) {
        self.kill();
        self.start().await;
    }

    /// Sends SIGTERM, and waits for the end.
    pub async fn terminate(&mut self) -> ExitStatus {
        let server = self.server.as_mut().unwrap();
        signal(server.id(), "TERM");
        let status = eventually("the gateway exits", || server.try_wait().unwrap()).await;
        self.server = None;
        status
    }

    /// Of every start so far.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    pub async fn cli(&self, arguments: &[&str]) -> Ended {
        self.cli_with_input(arguments, "").await
    }

    pub async fn cli_with_input(&self, arguments: &[&str], input: &str) -> Ended {
        let mut command = self.spawn_cli(arguments);
        // A command may end without reading.
        let _ = command
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .await;
        let ended = Ended::of(command).await;
        self.assert_no_secret(&format!("{ended:?}"));
        ended
    }

    /// For [`Ended::of`].
    pub fn spawn_cli(&self, arguments: &[&str]) -> tokio::process::Child {
        let mut command = tokio::process::Command::from(self.command(arguments));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.kill_on_drop(true).spawn().unwrap()
    }

    /// A request without the token.
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.http.request(
            Method::from_bytes(method.as_bytes()).unwrap(),
            format!("{}{path}", self.url),
        )
    }

    /// The status, and the reply as JSON or else as a string. A null `body` sends none.
    pub async fn api(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let request = self.request(method, path).bearer_auth(API_TOKEN);
        let response = if body.is_null() {
            request
        } else {
            request.json(&body)
        }
        .send()
        .await
        .unwrap();
        let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
        (
            status,
            serde_json::from_str(&text).unwrap_or(Value::String(text)),
        )
    }

    pub async fn get(&self, path: &str) -> Value {
        self.expect(200, "GET", path, Value::Null).await
    }

    pub async fn expect(&self, status: u16, method: &str, path: &str, body: Value) -> Value {
        let (found, reply) = self.api(method, path, body).await;
        assert_eq!(found, status, "{method} {path}: {reply}");
        reply
    }

    /// Stores a pipeline of plain members. `fields` can replace its `mode`, its `agents` or anything else.
    pub async fn team(&self, name: &str, members: &[&str], fields: Value) -> Value {
        let agents: Vec<_> = members.iter().map(|id| member(id, json!({}))).collect();
        self.expect(
            201,
            "POST",
            "/api/agent-teams/",
            merged(json!({"name": name, "agents": agents}), fields),
        )
        .await
    }

    /// Starts a run, and gives its id.
    pub async fn begin(&self, team: &str, goal: &str) -> String {
        let run = self
            .expect(
                202,
                "POST",
                "/api/runs",
                json!({"team_name": team, "goal": goal}),
            )
            .await;
        run["id"].as_str().unwrap().into()
    }

    /// The run, once it has ended or needs a person.
    pub async fn at_rest(&self, id: &str) -> Value {
        let waiting = async {
            loop {
                let run = self.get(&format!("/api/runs/{id}")).await;
                if run["status"] != "queued" && run["status"] != "running" {
                    return run;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(PATIENCE, waiting)
            .await
            .expect("the run never came to rest")
    }

    /// Waits until no chat is owed anything.
    pub async fn has_delivered_all(&self) {
        let waiting = async {
            while !self
                .get("/metrics")
                .await
                .to_string()
                .contains("teamgate_outbox_depth 0")
            {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::time::timeout(4 * PATIENCE, waiting)
            .await
            .expect("the outbox never got empty");
    }

    fn command(&self, arguments: &[&str]) -> Command {
        // By renaming, since a command that is just starting may be reading the file.
        fs::write(
            self.path("config.new"),
            toml::to_string(&self.config).unwrap(),
        )
        .unwrap();
        fs::rename(self.path("config.new"), self.path("config.toml")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_teamgate"));
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env_clear()
            .envs(self.env.clone());
        command
            .env("HOME", self.folder.path())
            .env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    fn assert_no_secret(&self, text: &str) {
        let channels = self.config["channels"]
            .as_object()
            .into_iter()
            .flat_map(|channels| channels.values());
        for secret in channels
            .filter_map(|channel| channel["token"].as_str())
            .chain([API_TOKEN, MODEL_KEY])
            .chain(super::services::SECRETS)
        {
            assert!(
                !text.contains(secret),
                "the secret {secret} was shown:\n{text}"
            );
        }
    }
}

/// Sends a signal, such as `INT`, to a process that the test has started.
pub fn signal(process: u32, name: &str) {
    let sent = Command::new("sh")
        .args(["-c", &format!("kill -{name} {process}")])
        .status();
    assert!(sent.unwrap().success());
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.kill();
        let log = self.log();
        if std::thread::panicking() {
            eprintln!("The gateway's log:\n{log}");
        } else {
            self.assert_no_secret(&log);
            assert!(!log.contains("panicked"), "{log}");
        }
    }
}
