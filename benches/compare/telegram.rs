//! A Bot API that accepts every call of any library, and notes when it was first polled.

use std::{
    sync::{Arc, Mutex, OnceLock},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, State},
    routing::any,
};
use chrono::Utc;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

pub const TOKEN: &str = "500:the-token-of-the-benchmark-bot-00001";
pub const USER: u64 = 11;
const UPDATES_IN_A_POLL: usize = 100;
const LONG_POLL: Duration = Duration::from_secs(8);
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Telegram {
    pub url: String,
    bot: Arc<Bot>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

#[derive(Default)]
struct Bot {
    first_poll: OnceLock<Instant>,
    polled: Notify,
    /// Each is handed out once.
    updates: Mutex<Vec<Value>>,
    written: Notify,
    /// The chat of each message that the bot has sent.
    messages_sent: watch::Sender<Vec<u64>>,
}

impl Telegram {
    pub fn start() -> Result<Self> {
        let bot = Arc::<Bot>::default();
        let (url, _server) = crate::serve(
            Router::new()
                .route("/{bot}/{method}", any(call))
                .with_state(bot.clone()),
        )?;
        Ok(Self { url, bot, _server })
    }

    /// The configuration of a gateway whose bot this is.
    pub fn table(&self, owners: &[u64]) -> String {
        let url = &self.url;
        format!(
            "channels.telegram = {{ token = '{TOKEN}', api_base = '{url}', owners = {owners:?} }}\n"
        )
    }

    pub async fn first_poll(&self) -> Result<Instant> {
        timeout(PATIENCE, self.bot.polled.notified())
            .await
            .context("the bot never polled")?;
        self.bot
            .first_poll
            .get()
            .copied()
            .context("the bot never polled")
    }

    /// Writes to the bot in private.
    pub fn write(&self, id: u64, user: u64, text: &str) {
        let from = json!({"id": user, "is_bot": false, "first_name": "User"});
        let update = json!({"update_id": id, "message": message(id, user, from, text)});
        self.bot.updates.lock().unwrap().push(update);
        self.bot.written.notify_waiters();
    }

    /// The chat of each message that the bot has sent, in order.
    pub fn messages_sent(&self) -> watch::Receiver<Vec<u64>> {
        self.bot.messages_sent.subscribe()
    }

    /// Writes to the bot in private, and waits for its reply.
    pub async fn converse(&self, id: u64, text: &str) -> Result<()> {
        let mut sent = self.bot.messages_sent.subscribe();
        self.write(id, USER, text);
        Ok(timeout(PATIENCE, sent.changed())
            .await
            .context("the bot did not reply")??)
    }
}

async fn call(
    State(bot): State<Arc<Bot>>,
    Path((_, method)): Path<(String, String)>,
    body: Bytes,
) -> Json<Value> {
    let me = json!({"id": 500, "is_bot": true, "first_name": "Bot", "username": "BenchBot"});
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let chat = body["chat_id"].as_u64().unwrap_or(USER);
    let result = match &*method.to_lowercase() {
        "getme" => me,
        "getupdates" => {
            bot.first_poll.get_or_init(Instant::now);
            bot.polled.notify_one();
            let written = bot.written.notified();
            if body["timeout"] != 0 && bot.updates.lock().unwrap().is_empty() {
                timeout(LONG_POLL, written).await.ok();
            }
            let mut updates = bot.updates.lock().unwrap();
            let count = updates.len().min(UPDATES_IN_A_POLL);
            updates.drain(..count).collect()
        }
        "sendmessage" => {
            bot.messages_sent.send_modify(|chats| chats.push(chat));
            let id = 1_000_000 + bot.messages_sent.borrow().len() as u64;
            message(id, chat, me, "sent")
        }
        "editmessagetext" => message(1_000_000, chat, me, "edited"),
        _ => json!(true),
    };
    Json(json!({"ok": true, "result": result}))
}

fn message(id: u64, chat: u64, from: Value, text: &str) -> Value {
    let chat = json!({"id": chat, "type": "private"});
    json!({"message_id": id, "date": Utc::now().timestamp(), "chat": chat, "from": from, "text": text})
}
