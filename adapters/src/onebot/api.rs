//! OneBot's actions, and what their failures mean.

use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::Url;
use serde_json::{Value, json};

use super::chat::Chat;
use crate::{Finding, SendError, Settings, json::Lenient, line::Line, outgoing::clip};

pub const BAD_TOKEN: i64 = 1403;
/// The code of nearly every failure. Only its message tells more.
const FAILED: i64 = 1200;
const HISTORY_LENGTH: usize = 100;

pub struct Api {
    pub settings: Settings,
    pub url: Url,
    pub line: Line,
    /// The server has said that QQ has signed the account out.
    pub is_signed_out: AtomicBool,
}

impl Api {
    pub fn new(settings: Settings) -> Result<Self, Finding> {
        Ok(Self {
            url: settings.base_url()?,
            settings,
            line: Line::default(),
            is_signed_out: AtomicBool::default(),
        })
    }

    /// Gives the answer's `data`.
    pub async fn call(&self, action: &str, params: Value) -> Result<Value, SendError> {
        // The call would fail in a way that looks final.
        if self.is_signed_out.load(Ordering::Relaxed) {
            return Err(SendError::NotSent("QQ has signed the account out".into()));
        }
        let frame = |id: &str| json!({"action": action, "params": params, "echo": id});
        let answer = self.line.call(frame).await?;
        let reason = clip(answer["message"].text(), 200).to_owned();
        match answer["retcode"].whole() {
            Some(0) => Ok(answer["data"].clone()),
            Some(BAD_TOKEN) => Err(SendError::Unauthorized(reason)),
            // A send that times out has often arrived.
            Some(FAILED) if reason.starts_with("Timeout") => Err(SendError::TryAgain(reason)),
            Some(FAILED) if reason.contains("消息") && reason.contains("不存在") => {
                Err(SendError::MessageGone)
            }
            _ => Err(SendError::Refused(reason)),
        }
    }

    /// The chat's latest messages, the oldest first.
    pub async fn history(&self, chat: Chat) -> Result<Vec<Value>, SendError> {
        let action = match chat {
            Chat::Group(_) => "get_group_msg_history",
            Chat::Private(_) => "get_friend_msg_history",
        };
        let mut params = chat.params();
        params["count"] = json!(HISTORY_LENGTH);
        match self.call(action, params).await {
            Ok(found) => Ok(found["messages"].items().to_vec()),
            Err(SendError::MessageGone) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }
}
