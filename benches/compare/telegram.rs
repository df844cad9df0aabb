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
    /// The next update. It is handed out once.
    update: Mutex<Option<Value>>,
    written: Notify,
    messages_sent: watch::Sender<u64>,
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

    /// Writes to the bot in private, and waits for its reply.
    pub async fn converse(&self, id: u64, text: &str) -> Result<()> {
        let mut sent = self.bot.messages_sent.subscribe();
        let from = json!({"id": USER, "is_bot": false, "first_name": "User"});
        *self.bot.update.lock().unwrap() =
            Some(json!({"update_id": id, "message": message(id, from, text)}));
        self.bot.written.notify_waiters();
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
    let result = match &*method.to_lowercase() {
        "getme" => me,
        "getupdates" => {
            bot.first_poll.get_or_init(Instant::now);
            bot.polled.notify_one();
            let written = bot.written.notified();
            let asks_not_to_wait =
                serde_json::from_slice::<Value>(&body).is_ok_and(|body| body["timeout"] == 0);
            if !asks_not_to_wait && bot.update.lock().unwrap().is_none() {
                timeout(LONG_POLL, written).await.ok();
            }
            bot.update.lock().unwrap().take().into_iter().collect()
        }
        "sendmessage" => {
            bot.messages_sent.send_modify(|count| *count += 1);
            message(1_000_000 + *bot.messages_sent.borrow(), me, "sent")
        }
        "editmessagetext" => message(1_000_000, me, "edited"),
        _ => json!(true),
    };
    Json(json!({"ok": true, "result": result}))
}

fn message(id: u64, from: Value, text: &str) -> Value {
    let chat = json!({"id": USER, "type": "private"});
    json!({"message_id": id, "date": Utc::now().timestamp(), "chat": chat, "from": from, "text": text})
}
