//! The message-content intent, which the bot's owner must switch on.

use serde_json::Value;
use serenity::all::ApplicationFlags;

use super::{rest::Rest, route::Route};
use crate::Finding;

/// Whether the intent is switched on. In doubt it says yes, and a login finds out.
pub async fn may_read_content(rest: &Rest) -> bool {
    let switches = ApplicationFlags::GATEWAY_MESSAGE_CONTENT
        | ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED;
    let application: Value = rest
        .get(Route::CurrentApplication)
        .await
        .unwrap_or_default();
    application["flags"]
        .as_u64()
        .is_none_or(|flags| flags & switches.bits() != 0)
}

pub fn switched_off() -> Finding {
    Finding::new(
        "Discord's message-content intent is off, so in servers only slash commands and mentions reach the bot, \
         and `@NAME` does not",
        "switch on Message Content Intent on the Bot page of the Developer Portal, then restart",
    )
}
