//! The inbox, and the ids of recent input by the day on which it was sent.

use async_trait::async_trait;

use super::{database::SledStore, keys, outbox};
use crate::store::{
    error::Result,
    inbox::{InboxStore, NewInput, StoredInput},
    outbox::Notice,
};

#[async_trait]
impl InboxStore for SledStore {
    async fn store_input(&self, input: NewInput) -> Result<Option<u64>> {
        let seen = keys::seen(input.sent_at.date_naive(), &input.channel, &input.id);
        self.write(move |tx| {
            if tx.has(&seen)? {
                return Ok(None);
            }
            let number = tx.count(keys::INPUT_COUNTER)?;
            let stored = StoredInput {
                number,
                channel: input.channel,
                incoming: input.incoming,
            };
            tx.put(&seen, &());
            tx.put(&keys::input(number), &stored);
            Ok(Some(number))
        })
        .await
    }

    async fn inputs(&self) -> Result<Vec<StoredInput>> {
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
