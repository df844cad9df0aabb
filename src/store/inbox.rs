//! Input that has been acknowledged and not yet acted on, and the ids of all recent input.

use serde::{Deserialize, Serialize};
use teamgate_adapters::Incoming;

use super::{Notice, Result, Store, outbox, table::padded};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub number: u64,
    pub channel: String,
    pub incoming: Incoming,
}

fn input_key(number: u64) -> String {
    format!("input/{}", padded(number))
}

impl Store {
    /// `None` for input that has been stored before.
    pub async fn store_input(&self, channel: String, incoming: Incoming) -> Result<Option<Input>> {
        self.write(move |tx| {
            let seen = format!(
                "seen/{}/{channel}/{}",
                incoming.sent_at.date_naive(),
                incoming.id
            );
            if tx.has(&seen)? {
                return Ok(None);
            }
            let input = Input {
                number: tx.count("meta/inputs")?,
                channel,
                incoming,
            };
            tx.put(&seen, &());
            tx.put(&input_key(input.number), &input);
            Ok(Some(input))
        })
        .await
    }

    /// The oldest first.
    pub async fn inputs(&self) -> Result<Vec<Input>> {
        self.db.readable("input/").collect()
    }

    /// Takes input out of the inbox and puts its reply into the outbox, so that a crash leaves one or the other.
    pub async fn finish_inputs(&self, numbers: Vec<u64>, replies: Vec<Notice>) -> Result<()> {
        self.write(move |tx| {
            numbers
                .into_iter()
                .for_each(|number| tx.remove(&input_key(number)));
            outbox::add_notices(tx, replies)
        })
        .await
    }
}
