//! Puts a channel's input into the store, which knows no channel's types, and reads it back.

use teamgate_adapters::Incoming;

use crate::store::{NewInput, Result, Store};

/// Input that is stored, and has not been acted on.
#[derive(Debug, Clone)]
pub struct Input {
    /// Counts up across all channels.
    pub number: u64,
    pub channel: String,
    pub incoming: Incoming,
}

/// `None` for input that has been stored before.
pub async fn store_input(
    store: &Store,
    channel: &str,
    incoming: Incoming,
) -> Result<Option<Input>> {
    let new = NewInput {
        channel: channel.into(),
        id: incoming.id.clone(),
        sent_at: incoming.sent_at,
        incoming: serde_json::to_value(&incoming).expect("input has only text keys"),
    };
    let number = store.store_input(new).await?;
    Ok(number.map(|number| Input {
        number,
        channel: channel.into(),
        incoming,
    }))
}

/// The oldest first. Damaged input is logged and left out, so that it holds up no other.
pub async fn unfinished_inputs(store: &Store) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for stored in store.inputs().await? {
        match serde_json::from_value(stored.incoming) {
            Ok(incoming) => inputs.push(Input {
                number: stored.number,
                channel: stored.channel,
                incoming,
            }),
            // serde's message may quote what a person wrote.
            Err(_) => tracing::error!("the stored input {} is damaged", stored.number),
        }
    }
    Ok(inputs)
}
