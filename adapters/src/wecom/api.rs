//! WeCom's commands, and what their failures mean.

use parking_lot::Mutex;
use reqwest::Url;
use serde_json::{Value, json};

use crate::{Finding, SendError, Settings, json::Lenient, line::Line, outgoing::clip};

pub const WRONG_CREDENTIALS: i64 = 853000;
const NOT_SUBSCRIBED: i64 = 846609;
/// Also the answer in a chat where nobody has written to the bot yet.
const TOO_FAST: i64 = 846607;
const CHAT_GONE: [i64; 3] = [93001, 93006, 93008];

pub struct Api {
    pub settings: Settings,
    pub url: Url,
    pub line: Line,
    /// Why the listener's last subscription was refused or taken away.
    pub refusal: Mutex<Option<Finding>>,
}

impl Api {
    pub fn new(settings: Settings) -> Result<Self, Finding> {
        Ok(Self {
            url: settings.base_url()?,
            settings,
            line: Line::default(),
            refusal: Mutex::default(),
        })
    }

    /// Gives the answer's `body`.
    pub async fn call(&self, command: &str, body: Value) -> Result<Value, SendError> {
        let answer = self.line.call(|id| frame(command, id, body)).await?;
        let reason = reason(&answer);
        match answer["errcode"].whole() {
            Some(0) => Ok(answer["body"].clone()),
            Some(TOO_FAST) => Err(SendError::NotSent(reason)),
            // It comes on a socket that still looks open.
            Some(NOT_SUBSCRIBED) => {
                self.line.hang_up();
                Err(SendError::NotSent(reason))
            }
            Some(WRONG_CREDENTIALS) => Err(SendError::Unauthorized(reason)),
            Some(code) if CHAT_GONE.contains(&code) => Err(SendError::ChatGone(reason)),
            _ => Err(SendError::Refused(reason)),
        }
    }
}

pub fn frame(command: &str, id: &str, body: Value) -> Value {
    json!({"cmd": command, "headers": {"req_id": id}, "body": body})
}

/// The id of the call that a frame answers. An answer is the only frame without a command.
pub fn answered_call(frame: &Value) -> Option<&str> {
    let id = frame["headers"]["req_id"].as_str();
    id.filter(|_| frame["cmd"].is_null())
}

pub fn reason(answer: &Value) -> String {
    let words = clip(answer["errmsg"].text(), 200);
    format!("{words} ({})", answer["errcode"].id())
}
