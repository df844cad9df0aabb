//! Who the bot is, as `getMe` tells it.

use serde::Deserialize;

use crate::Finding;

/// The bot itself.
#[derive(Deserialize)]
pub struct Me {
    pub id: i64,
    pub username: String,
    #[serde(default)]
    can_read_all_group_messages: bool,
}

impl Me {
    /// The settings at @BotFather that keep messages from the bot.
    pub fn warnings(&self) -> Vec<Finding> {
        if self.can_read_all_group_messages {
            return Vec::new();
        }
        let privacy = Finding::new(
            "Telegram's privacy mode is on, so `@NAME` and plain `/team` do not reach the bot in groups",
            "send /setprivacy to @BotFather, choose Disable and add the bot to the group again; or make it an admin",
        );
        vec![privacy]
    }
}
