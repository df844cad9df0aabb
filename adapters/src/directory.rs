//! Names and other small facts that a message does not carry, each looked up once.

use std::{collections::HashMap, time::Duration};

use serde_json::Value;
use tokio::time::{Instant, timeout};
use tracing::debug;

use crate::SendError;

/// A platform wants its acknowledgement within three seconds.
const LOOK_UP_TIME: Duration = Duration::from_millis(1200);
const KEPT_FOR: Duration = Duration::from_hours(1);
const MOST_NAMES: usize = 2000;

/// Names by id. One that cannot be found is empty.
#[derive(Default)]
pub struct Directory(HashMap<String, (String, Instant)>);

impl Directory {
    /// `None` if it is time to ask the platform.
    pub fn known(&self, id: &str) -> Option<String> {
        let (name, learnt_at) = self.0.get(id)?;
        (learnt_at.elapsed() < KEPT_FOR).then(|| name.clone())
    }

    pub fn learn(&mut self, id: &str, name: &str) {
        if self.0.len() >= MOST_NAMES {
            self.0.clear();
        }
        self.0.insert(id.into(), (name.into(), Instant::now()));
    }
}

/// Null if the call fails or is slow, as a message is worth more than what it would add.
pub async fn look_up(call: impl Future<Output = Result<Value, SendError>>) -> Value {
    match timeout(LOOK_UP_TIME, call).await {
        Ok(Ok(found)) => return found,
        Ok(Err(error)) => debug!("a look-up failed: {error}"),
        Err(_) => debug!("a look-up took too long"),
    }
    Value::Null
}
