//! The contract suite on a real server, and what only this backend has.
//!
//! They are ignored unless asked for. `TEAMGATE_TEST_POSTGRES` names a server on which they may create databases.

use std::sync::Arc;

use super::{PostgresStore, column::args};
use crate::{
    secret::Secret,
    store::{Store, StoreError, contract::contract_tests},
};

contract_tests!(
    #[ignore = "needs PostgreSQL"]
    new_store
);

/// The address of an empty database.
async fn new_database() -> Secret {
    let server = std::env::var("TEAMGATE_TEST_POSTGRES").expect("scripts/with-postgres sets it");
    let (client, connection) =
        tokio_postgres::connect(&format!("{server}/postgres"), tokio_postgres::NoTls)
            .await
            .unwrap();
    tokio::spawn(connection);
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    client
        .batch_execute(&format!("CREATE DATABASE {name}"))
        .await
        .unwrap();
    Secret::new(format!("{server}/{name}"))
}

async fn node(url: &Secret, name: &str) -> Arc<PostgresStore> {
    let store = PostgresStore::connect(url).await.unwrap();
    store.presence.join(name, true).await.unwrap();
    store
}

async fn new_store() -> (Store, ()) {
    (Store::on(node(&new_database().await, "only").await), ())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_lease_has_one_holder_and_a_node_that_is_gone_writes_nothing() {
    let url = new_database().await;
    let (first, second) = tokio::join!(node(&url, "first"), node(&url, "second"));
    let first_id = first.presence.node();
    let first = Store::on(first).cluster().unwrap();
    let database = second.read().await.unwrap();
    let second = Store::on(second).cluster().unwrap();
    assert!(first.take_lease("bot").await.unwrap());
    assert!(!second.take_lease("bot").await.unwrap());

    database
        .execute("DELETE FROM nodes WHERE id = $1", args![first_id])
        .await
        .unwrap();
    assert!(second.take_lease("bot").await.unwrap());
    assert!(matches!(
        first.write_on_lease("bot", 1.into()).await,
        Err(StoreError::Io(_))
    ));
    assert!(first.replaced().is_cancelled());
}
