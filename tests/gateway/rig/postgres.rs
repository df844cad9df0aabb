//! A database on the server that `scripts/with-postgres` has started.

use std::env;

use serde_json::json;
use tokio::{
    process::Command,
    sync::{RwLock, RwLockReadGuard},
};

use super::gateway::Gateway;

static SERVER_IS_UP: RwLock<()> = RwLock::const_new(());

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

/// No test crashes the server until this is dropped. A node whose start loses the database exits.
pub async fn keep_server_up() -> RwLockReadGuard<'static, ()> {
    SERVER_IS_UP.read().await
}

/// Kills the whole server, and returns once it has recovered.
pub async fn crash_server() {
    let _alone = SERVER_IS_UP.write().await;
    let program = env::var("TEAMGATE_TEST_POSTGRES_CRASH").unwrap();
    assert!(Command::new(program).status().await.unwrap().success());
}

fn server() -> String {
    env::var("TEAMGATE_TEST_POSTGRES").expect("scripts/with-postgres sets it")
}

async fn run_sql(sql: &str) {
    let address = format!("{}/postgres", server());
    let _up = keep_server_up().await;
    let (client, connection) = tokio_postgres::connect(&address, tokio_postgres::NoTls)
        .await
        .unwrap();
    tokio::spawn(connection);
    client.batch_execute(sql).await.unwrap();
}
