//! Slack's Socket Mode and Web API. A mention in a channel comes as two events.

use chrono::Utc;
use serde_json::{Value, json};
use teamgate_adapters::{Button, File};

use super::{
    script::{Answer, BOT_NAME, Call, SECRET, Said, Script, Scripted, text},
    stage::Stage,
};
use crate::rig::{Shown, items, merged};

const BOT: &str = "U0BOT";
const OWNER: &str = "U0OWNER";
const CODES: [&str; 3] = ["<!", "<@", "@channel"];
const FORM_ONLY: [&str; 3] = [
    "users.info",
    "conversations.replies",
    "files.getUploadURLExternal",
];

pub struct Slack;

impl Scripted for Slack {
    const SCRIPT: &'static Script = &Script {
        kind: "slack",
        scheme: "http",
        send: "POST /api/chat.postMessage",
        owner: OWNER,
        stranger: "U0STRANGER",
        group: "C0GROUP",
        private_chat,
        write,
        press: Some(press),
        opens: |stage, call| {
            let has_ticket = stage.notes.remove(call.parameter("ticket")).is_some();
            has_ticket.then(|| stage.subscribe()).is_some()
        },
        hears: |stage, bytes| {
            let acknowledgement: Value = serde_json::from_slice(bytes).unwrap();
            stage
                .unacknowledged
                .remove(text(&acknowledgement["envelope_id"]));
            None
        },
        answers,
        asks_to_wait: |_, seconds| {
            Answer::Wait(
                429,
                json!({"ok": false, "error": "ratelimited"}),
                "retry-after",
                seconds,
            )
        },
    };
}

fn private_chat(person: &str) -> String {
    person.replacen('U', "D", 1)
}

fn new_ts(stage: &mut Stage) -> String {
    format!("{}.{}", Utc::now().timestamp(), stage.number())
}

fn emit(stage: &mut Stage, kind: &str, payload: Value) {
    let id = format!("envelope{}", stage.number());
    let envelope = json!({"envelope_id": id, "type": kind, "payload": payload});
    stage.push_until_acknowledged(id, envelope.to_string());
}

fn write(stage: &mut Stage, said: &Said) -> String {
    let ts = new_ts(stage);
    let escaped = said
        .text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    if !said.mentions_bot
        && let Some(words) = escaped.strip_prefix("/team")
    {
        let command = json!({
            "command": "/team", "text": words.trim(), "user_id": said.by, "channel_id": said.chat, "trigger_id": ts,
        });
        emit(stage, "slash_commands", command);
        return ts;
    }
    let files = said.media.as_ref().map(|media| {
        let key = stage.keep(media.bytes());
        let url = format!("{}/files-pri/{key}", stage.url);
        json!([{"name": media.name(), "size": media.bytes().len(), "url_private_download": url}])
    });
    let replied_root = said
        .reply_to
        .as_ref()
        .map(|to| to.topic.as_ref().unwrap_or(&to.id));
    let mention = if said.mentions_bot {
        format!("<@{BOT}> ")
    } else {
        String::new()
    };
    let message = merged(
        json!({}),
        json!({
            "type": "message", "channel": said.chat, "user": said.by, "ts": ts, "text": mention + &escaped,
            "thread_ts": said.thread.as_ref().or(replied_root),
            "subtype": files.as_ref().map(|_| "file_share"), "files": files,
        }),
    );
    stage.history.push(message.clone());
    emit(stage, "events_api", json!({"event": message}));
    if said.mentions_bot && !said.is_private {
        emit(
            stage,
            "events_api",
            json!({"event": merged(message, json!({"type": "app_mention"}))}),
        );
    }
    ts
}

fn press(stage: &mut Stage, message: &Shown, data: &str) {
    let press = json!({
        "type": "block_actions", "user": {"id": OWNER}, "channel": {"id": message.chat},
        "message": {"ts": message.id, "thread_ts": message.topic},
        "actions": [{"value": data, "action_ts": new_ts(stage)}],
    });
    emit(stage, "interactive", press);
}

fn refusal(code: &str) -> Answer {
    json!({"ok": false, "error": code}).into()
}

fn ok(fields: Value) -> Answer {
    merged(json!({"ok": true}), fields).into()
}

fn answers(stage: &mut Stage, call: &Call) -> Answer {
    let token = call.header("authorization").trim_start_matches("Bearer ");
    if let Some(key) = call.name.strip_prefix("GET /files-pri/") {
        let page = || b"<!DOCTYPE html>".into();
        return Answer::Bytes(if token == SECRET {
            stage.desk.files[key].clone()
        } else {
            page()
        });
    }
    if let Some(id) = call.name.strip_prefix("POST /upload/") {
        stage.desk.files.insert(id.into(), call.bytes.clone());
        return Answer::Bytes(b"OK".into());
    }
    let method = call.name.trim_start_matches("POST /api/");
    let prefix = if method == "apps.connections.open" {
        "app-"
    } else {
        ""
    };
    if token != format!("{prefix}{SECRET}") {
        return refusal("invalid_auth");
    }
    let is_json = call.header("content-type").contains("json");
    stage.demand(
        !(is_json && FORM_ONLY.contains(&method)),
        "this method takes only a form",
    );
    let body = &call.body;
    match method {
        "apps.connections.open" => {
            ok(json!({"url": format!("{}?ticket={}", stage.socket_url(), stage.ticket())}))
        }
        "auth.test" => ok(json!({"user_id": BOT, "user": "gatebot"})),
        "users.info" => {
            let name = if body["user"] == BOT {
                BOT_NAME
            } else {
                "User 11"
            };
            ok(json!({"user": {"profile": {"display_name": "", "real_name": name}}}))
        }
        "conversations.info" => ok(json!({"channel": {"name": "Group"}})),
        "conversations.open" => ok(json!({"channel": {"id": private_chat(text(&body["users"]))}})),
        "conversations.history" | "conversations.replies" => {
            ok(json!({"messages": history(stage, body)}))
        }
        "files.getUploadURLExternal" => {
            let id = format!("F{}", stage.number());
            ok(json!({"file_id": id, "upload_url": format!("{}/upload/{id}", stage.url)}))
        }
        "files.completeUploadExternal" => {
            let upload = &body["files"][0];
            let content = String::from_utf8(stage.desk.files[text(&upload["id"])].clone()).unwrap();
            let file = File {
                name: text(&upload["title"]).into(),
                content: content.into(),
            };
            let shown = Shown {
                file: Some(file),
                ..Shown::default()
            };
            post(
                stage,
                merged(body.clone(), json!({"channel": body["channel_id"]})),
                shown,
            );
            ok(json!({"files": body["files"]}))
        }
        "chat.postMessage" => match read(stage, body) {
            Some(shown) => ok(json!({"ts": post(stage, body.clone(), shown)})),
            None => refusal("msg_blocks_too_long"),
        },
        "chat.update" => {
            stage.demand(
                text(&body["text"]).chars().count() <= 4000,
                "an edit's text is too long",
            );
            let new = read(stage, body).unwrap();
            let Some(shown) = stage.shown_mut(text(&body["ts"])) else {
                return refusal("message_not_found");
            };
            shown.text = new.text;
            shown.buttons = new.buttons;
            ok(json!({}))
        }
        "chat.delete" if stage.remove(text(&body["ts"])) => ok(json!({})),
        "chat.delete" => refusal("message_not_found"),
        _ => panic!("Slack has no {method}"),
    }
}

/// A thread's is oldest first and has its root. A channel's is newest first.
fn history(stage: &Stage, query: &Value) -> Vec<Value> {
    let root = &query["ts"];
    let is_in_span = |ts: &str| {
        ts.split('.').next() >= text(&query["oldest"]).split('.').next()
            && query["latest"].as_str().is_none_or(|latest| ts < latest)
    };
    let is_found = |message: &&Value| {
        let is_there = message["thread_ts"] == *root && is_in_span(text(&message["ts"]));
        message["channel"] == query["channel"] && (is_there || message["ts"] == *root)
    };
    let mut found: Vec<_> = stage.history.iter().filter(is_found).cloned().collect();
    if query["include_all_metadata"] != "true" {
        found
            .iter_mut()
            .for_each(|message| message["metadata"] = Value::Null);
    }
    if root.is_null() {
        found.reverse();
    }
    found
}

/// The bot's own message comes back to it as an event. Gives its id.
fn post(stage: &mut Stage, body: Value, shown: Shown) -> String {
    let ts = new_ts(stage);
    stage.demand(
        !text(&body["channel"]).starts_with('U'),
        "a person's id is no channel",
    );
    stage.desk.shown.push(Shown {
        id: ts.clone(),
        chat: text(&body["channel"]).into(),
        topic: body["thread_ts"].as_str().map(String::from),
        ..shown
    });
    let message = merged(
        body,
        json!({"type": "message", "ts": ts, "user": BOT, "bot_id": "B0BOT"}),
    );
    stage.history.push(message.clone());
    emit(stage, "events_api", json!({"event": message}));
    ts
}

/// `None` if it is too long.
fn read(stage: &mut Stage, body: &Value) -> Option<Shown> {
    let mut shown = Shown::default();
    let notification = stage.read(text(&body["text"]), &CODES);
    for block in items(&body["blocks"]) {
        shown.text += &stage.read(text(&block["text"]), &CODES);
        shown.text += &stage.read(text(&block["text"]["text"]), &[]);
        shown
            .buttons
            .extend(items(&block["elements"]).map(|button| Button {
                label: text(&button["text"]["text"]).into(),
                data: text(&button["value"]).into(),
            }));
    }
    if body["blocks"].is_null() {
        shown.text = notification;
    }
    (shown.text.chars().count() <= 12_000).then_some(shown)
}
