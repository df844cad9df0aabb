//! A Bot API server with one bot. A call is named by its method in lower case.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use axum::{
    Router,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use chrono::Utc;
use serde_json::{Value, json};
use teamgate_adapters::{Button, File, Place};
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::{Desk, Fault, Platform, Shown, items, merged, read_body, respond, serve, string};

pub const BOT: i64 = 500;
pub const OWNER: i64 = 11;
pub const GROUP: i64 = -100_777;

pub struct Telegram {
    url: String,
    server: Arc<Server>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Server {
    desk: Mutex<Desk>,
    account: Mutex<Account>,
    news: Notify,
}

#[derive(Default)]
pub struct Account {
    /// The updates that are not acknowledged yet.
    pub pending: Vec<Value>,
    pub last_update: i64,
    pub privacy_mode: bool,
    pub webhook: String,
    last_message: i64,
}

impl Telegram {
    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.server.account.lock().unwrap()
    }

    pub fn push(&self, update: Value) {
        let mut account = self.account();
        account.last_update += 1;
        let update = merged(json!({"update_id": account.last_update}), update);
        account.pending.push(update);
        self.server.news.notify_waiters();
    }

    /// A message of the owner's in the group, unless `fields` say otherwise.
    pub fn write(&self, fields: Value) -> String {
        let id = self.server.next_id();
        let message = json!({"message_id": id, "date": Utc::now().timestamp(), "chat": chat(GROUP), "from": user(OWNER)});
        self.push(json!({"message": merged(message, fields)}));
        id.to_string()
    }

    pub fn press_as(&self, person: &str, message: &Shown, data: &str) {
        let (id, from) = (
            self.server.next_id().to_string(),
            user(person.parse().unwrap()),
        );
        self.push(
            json!({"callback_query": {"id": id, "from": from, "message": wire(message), "data": data}}),
        );
    }
}

impl Platform for Telegram {
    const KIND: &str = "telegram";
    const TOKEN: &str = "500:SECRET-of-the-telegram-stand-in-0001";
    const SEND: &str = "send";

    async fn start() -> Self {
        let server = Arc::<Server>::default();
        let (url, _task) =
            serve(|_| Router::new().fallback(handle).with_state(server.clone())).await;
        Self { url, server, _task }
    }

    fn url(&self) -> &str {
        &self.url
    }

    fn desk(&self) -> MutexGuard<'_, Desk> {
        self.server.desk.lock().unwrap()
    }

    fn group() -> Place {
        Place {
            chat: GROUP.to_string(),
            ..Place::default()
        }
    }

    fn say(&self, text: &str) -> String {
        self.write(json!({"text": text}))
    }

    fn reply(&self, text: &str, to: &Shown) -> String {
        let replied = wire(to);
        self.write(json!({"text": text, "chat": replied["chat"], "reply_to_message": replied}))
    }

    fn attach(&self, caption: &str, name: &str, content: &[u8]) -> String {
        let id = format!("file{}", self.server.next_id());
        self.desk().files.insert(id.clone(), content.into());
        let document = json!({"file_id": id, "file_name": name, "file_size": content.len()});
        self.write(json!({"caption": caption, "document": document}))
    }

    fn press(&self, message: &Shown, data: &str) {
        self.press_as(&OWNER.to_string(), message, data);
    }
}

pub fn chat(id: i64) -> Value {
    json!({"id": id, "type": if id > 0 { "private" } else { "supergroup" }, "title": (id < 0).then_some("Group")})
}

pub fn user(id: i64) -> Value {
    json!({"id": id, "is_bot": id == BOT, "first_name": format!("User {id}"), "language_code": "en"})
}

/// A refusal in Telegram's shape.
pub fn refusal(code: u16, description: &str) -> Fault {
    Fault::Refuse(code, failure(code, description).1)
}

fn failure(code: u16, description: &str) -> (u16, Value) {
    (
        code,
        json!({"ok": false, "error_code": code, "description": description}),
    )
}

pub fn wire(message: &Shown) -> Value {
    json!({
        "message_id": message.id.parse::<i64>().unwrap(), "date": Utc::now().timestamp(),
        "chat": chat(message.chat.parse().unwrap()), "from": user(BOT), "text": message.text,
        "is_topic_message": message.topic.is_some(),
        "message_thread_id": message.topic.as_ref().map(|id| id.parse::<i64>().unwrap()),
    })
}

async fn handle(State(server): State<Arc<Server>>, request: Request) -> Response {
    let path = request.uri().path().to_owned();
    if let Some(id) = path.strip_prefix(&format!("/file/bot{}/documents/", Telegram::TOKEN)) {
        return server.desk.lock().unwrap().files[id]
            .clone()
            .into_response();
    }
    let (bot, method) = path.rsplit_once('/').unwrap();
    let (method, (body, file)) = (method.to_lowercase(), read_body(request).await);
    let fault = server.desk.lock().unwrap().receive(&method, &body);
    let flood = |seconds| {
        merged(
            failure(429, "Too Many Requests").1,
            json!({"parameters": {"retry_after": seconds}}),
        )
    };
    let apply = async {
        let result = match &*method {
            _ if bot != format!("/bot{}", Telegram::TOKEN) => return failure(401, "Unauthorized"),
            "getupdates" if !server.account.lock().unwrap().webhook.is_empty() => {
                return failure(
                    409,
                    "Conflict: can't use getUpdates method while webhook is active",
                );
            }
            "getupdates" => Ok(server.updates(&body).await),
            _ => server.apply(&method, &body, file),
        };
        match result {
            Ok(result) => (200, json!({"ok": true, "result": result})),
            Err(reason) => failure(400, &format!("Bad Request: {reason}")),
        }
    };
    respond(fault, flood, apply).await
}

impl Server {
    fn next_id(&self) -> i64 {
        let mut account = self.account.lock().unwrap();
        account.last_message += 1;
        account.last_message
    }

    async fn updates(&self, body: &Value) -> Value {
        let news = self.news.notified();
        let is_empty = {
            let pending = &mut self.account.lock().unwrap().pending;
            pending.retain(|update| update["update_id"].as_i64() >= body["offset"].as_i64());
            pending.is_empty()
        };
        if is_empty {
            let _ = tokio::time::timeout(
                Duration::from_secs(body["timeout"].as_u64().unwrap_or(0)),
                news,
            )
            .await;
        }
        self.account
            .lock()
            .unwrap()
            .pending
            .iter()
            .take(100)
            .cloned()
            .collect()
    }

    fn apply(&self, method: &str, body: &Value, file: Option<File>) -> Result<Value, &'static str> {
        let shown = &mut self.desk.lock().unwrap().shown;
        let (chat, id) = (string(&body["chat_id"]), string(&body["message_id"]));
        let target = shown
            .iter()
            .position(|old| Some(&old.chat) == chat.as_ref() && Some(&old.id) == id.as_ref());
        match method {
            "getme" => {
                let sees_all = !self.account.lock().unwrap().privacy_mode;
                Ok(merged(
                    user(BOT),
                    json!({"username": "GateBot", "can_read_all_group_messages": sees_all}),
                ))
            }
            "getwebhookinfo" => Ok(json!({"url": self.account.lock().unwrap().webhook})),
            "getfile" => {
                Ok(json!({"file_path": format!("documents/{}", string(&body["file_id"]).unwrap())}))
            }
            "setmycommands" | "answercallbackquery" => Ok(json!(true)),
            "sendmessage" | "senddocument" => {
                let reply = &body["reply_parameters"];
                if reply.is_object() && reply["allow_sending_without_reply"] != true {
                    return Err("message to be replied not found");
                }
                shown.push(Shown {
                    id: self.next_id().to_string(),
                    chat: chat.ok_or("chat not found")?,
                    topic: string(&body["message_thread_id"]),
                    reply_to: string(&reply["message_id"]),
                    text: visible(body, file.is_some())?,
                    buttons: buttons(body)?,
                    file,
                });
                Ok(wire(&shown[shown.len() - 1]))
            }
            "editmessagetext" | "editmessagemedia" => {
                let old = &mut shown[target.ok_or("message to edit not found")?];
                if old.file.is_some() && file.is_none() {
                    return Err("there is no text in the message to edit");
                }
                let text = visible(body.get("media").unwrap_or(body), file.is_some())?;
                let new = Shown {
                    text,
                    buttons: buttons(body)?,
                    file,
                    ..old.clone()
                };
                if *old == new {
                    return Err("message is not modified");
                }
                *old = new;
                Ok(wire(old))
            }
            "deletemessage" => {
                shown.remove(target.ok_or("message to delete not found")?);
                Ok(json!(true))
            }
            _ => Err("method not found"),
        }
    }
}

fn visible(body: &Value, is_caption: bool) -> Result<String, &'static str> {
    let (field, limit) = if is_caption {
        ("caption", 1024)
    } else {
        ("text", 4096)
    };
    let source = body[field].as_str().unwrap_or_default();
    let text = if body["parse_mode"] == "HTML" {
        without_tags(source).ok_or("can't parse entities")?
    } else {
        source.into()
    };
    match text.chars().count() {
        _ if text.trim().is_empty() && !is_caption => Err("message text is empty"),
        length if length > limit || source.len() > 32768 => Err("message is too long"),
        _ => Ok(text),
    }
}

/// Nothing if a tag is unknown or unbalanced.
fn without_tags(html: &str) -> Option<String> {
    let mut open = Vec::new();
    let mut pieces = html.split('<');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (tag, rest) = piece.split_once('>')?;
        match tag.split(' ').next()? {
            name @ ("a" | "b" | "i" | "s" | "u" | "code" | "pre" | "blockquote") => open.push(name),
            name if name.strip_prefix('/')? == open.pop()? => {}
            _ => return None,
        }
        text += rest;
    }
    open.is_empty().then(|| {
        text.replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&amp;", "&")
    })
}

fn buttons(body: &Value) -> Result<Vec<Button>, &'static str> {
    let button = |button: &Value| {
        let data = string(&button["callback_data"]).filter(|data| (1..=64).contains(&data.len()));
        Some(Button {
            label: string(&button["text"])?,
            data: data?,
        })
    };
    let buttons: Option<_> = items(&body["reply_markup"]["inline_keyboard"])
        .flat_map(items)
        .map(button)
        .collect();
    buttons.ok_or("BUTTON_DATA_INVALID")
}
