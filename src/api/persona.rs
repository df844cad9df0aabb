//! A session's persona, with CountBot's keys and `tone`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Error, Result};
use crate::team::from_json;

/// The texts shape the assistant. The other keys are stored and returned, but not used.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Persona {
    ai_name: String,
    user_name: String,
    user_address: String,
    output_language: String,
    personality: String,
    custom_personality: String,
    tone: String,
    max_history_messages: i64,
    enable_short_context_summary: bool,
    heartbeat: Heartbeat,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Map<String, Value>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(default)]
struct Heartbeat {
    enabled: bool,
    channel: String,
    account_id: String,
    chat_id: String,
    schedule: String,
    idle_threshold_hours: u32,
    quiet_start: u32,
    quiet_end: u32,
    max_greets_per_day: u32,
}

impl Default for Heartbeat {
    fn default() -> Self {
        Self {
            enabled: false,
            channel: String::new(),
            account_id: "default".into(),
            chat_id: String::new(),
            schedule: "0 * * * *".into(),
            idle_threshold_hours: 4,
            quiet_start: 21,
            quiet_end: 8,
            max_greets_per_day: 2,
        }
    }
}

impl Persona {
    /// What is stored of a block that a caller sent.
    pub fn checked(mut given: Map<String, Value>) -> Result<Map<String, Value>> {
        given.retain(|_, value| !value.is_null());
        let block = Value::from(given.clone());
        from_json::<Self>(&block).map_err(|invalid| Error::from(invalid).quoting(&block))?;
        Ok(given)
    }

    pub fn in_effect(stored: Option<Map<String, Value>>) -> Self {
        stored
            .and_then(|stored| from_json(&stored.into()).ok())
            .unwrap_or_default()
    }
}
