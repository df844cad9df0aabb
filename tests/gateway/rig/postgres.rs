//! A database on the server that `scripts/with-postgres` has started.

use std::env;

use serde_json::json;
use tokio::process::Command;

use super::gateway::Gateway;

pub struct Database {
    name: String,
}

impl Database {
    /// It is new and empty.
    pub async fn create() -> Self {
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        run_sql(&format!("CREATE DATABASE {name}")).await;
        Self { name }
    }

    pub fn url(&self) -> String {
        format!("{}/{}", server(), self.name)
    }

    /// A node with the settings of `like`, not yet started. It keeps its port, and so its name, across restarts.
    pub fn node(&self, like: &Gateway) -> Gateway {
        let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut node = Gateway::dry();
        node.config = like.config.clone();
        node.config["http"]["listen"] = json!(free.local_addr().unwrap());
        node.config["store"] = json!({"url": self.url()});
        node
    }

    /// Ends every connection to it.
    pub async fn cut_connections(&self) {
        let name = &self.name;
        run_sql(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        ))
        .await;
    }
}

/// Kills the whole server, and returns once it has recovered.
pub async fn crash_server() {
    let program = env::var("TEAMGATE_TEST_POSTGRES_CRASH").unwrap();
    assert!(Command::new(program).status().await.unwrap().success());
}

fn server() -> String {
    env::var("TEAMGATE_TEST_POSTGRES").expect("scripts/with-postgres sets it")
}

async fn run_sql(sql: &str) {
    let address = format!("{}/postgres", server());
    let attempt = async || {
        let (client, connection) = tokio_postgres::connect(&address, tokio_postgres::NoTls).await?;
        tokio::spawn(connection);
        client.batch_execute(sql).await
    };
    // Another lane of the soak may have just crashed the server.
    for _ in 0..120 {
        if attempt().await.is_ok() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(250)).await;
    }
    attempt().await.unwrap();
}
