//! A llama-server of the test's own, with the model that `GGUF` names.

use std::{
    net::TcpListener,
    process::Stdio,
    time::{Duration, Instant},
};

use tokio::process::{Child, Command};

pub struct Server {
    pub url: String,
    http: reqwest::Client,
    _process: Child,
}

impl Server {
    /// `more_options` are llama-server's.
    pub async fn start(context_tokens: usize, more_options: &[&str]) -> Self {
        let model = std::env::var("GGUF").expect("GGUF names the model's file");
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let options = format!(
            "--host 127.0.0.1 --port {port} -c {context_tokens} -np 1 -t 1 --metrics --slots"
        );
        let mut command = Command::new("llama-server");
        command
            .args(["-m", &model])
            .args(options.split(' '))
            .args(more_options)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = Self {
            url: format!("http://127.0.0.1:{port}"),
            http: reqwest::Client::builder().no_proxy().build().unwrap(),
            _process: command
                .kill_on_drop(true)
                .spawn()
                .expect("llama-server is on the PATH"),
        };
        server.until_idle().await;
        server
    }

    async fn get(&self, path: &str) -> reqwest::Result<String> {
        self.http
            .get(format!("{}{path}", self.url))
            .send()
            .await?
            .error_for_status()?
            .text()
            .await
    }

    pub async fn until_idle(&self) {
        let began = Instant::now();
        while !self
            .get("/slots")
            .await
            .is_ok_and(|slots| slots.contains(r#""is_processing":false"#))
        {
            assert!(
                began.elapsed() < Duration::from_secs(60),
                "the server is never idle"
            );
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// By the server's own count.
    pub async fn tokens_written(&self) -> u64 {
        let metrics = self.get("/metrics").await.unwrap();
        let count = metrics
            .lines()
            .find_map(|line| line.strip_prefix("llamacpp:tokens_predicted_total "));
        count.unwrap().parse().unwrap()
    }
}
