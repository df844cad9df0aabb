//! The inbox, and the ids of recent input by the day on which it was sent.

use async_trait::async_trait;
use teamgate_adapters::Incoming;

use super::{database::SledStore, keys, outbox};
use crate::store::{
    error::Result,
    inbox::{InboxStore, Input},
    outbox::Notice,
};

#[async_trait]
impl InboxStore for SledStore {
    async fn store_input(&self, channel: String, incoming: Incoming) -> Result<Option<Input>> {
        let seen = keys::seen(incoming.sent_at.date_naive(), &channel, &incoming.id);
        self.write(move |tx| {
            if tx.has(&seen)? {
                return Ok(None);
            }
            let input = Input {
                number: tx.count(keys::INPUT_COUNTER)?,
                channel,
                incoming,
            };
            tx.put(&seen, &());
            tx.put(&keys::input(input.number), &input);
            Ok(Some(input))
        })
        .await
    }

    async fn inputs(&self) -> Result<Vec<Input>> {
        self.scan(|db| db.readable(keys::INPUTS).collect()).await
    }

    async fn finish_inputs(&self, numbers: Vec<u64>, replies: Vec<Notice>) -> Result<()> {
        self.write(move |tx| {
            for number in numbers {
                tx.remove(&keys::input(number));
            }
            outbox::add_notices(tx, replies)
        })
        .await
    }
}
