//! NapCat's OneBot 11 websocket server. The stranger's number is also the group's.

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::Utc;
use serde_json::{Value, json};
use teamgate_adapters::File;

use super::{
    script::{Answer, BOT_NAME, Call, Media, SECRET, Said, Script, Scripted, text},
    stage::Stage,
};
use crate::rig::{Shown, items, merged, string};

const BOT: u64 = 3_900_000_001;
const GROUP: &str = "700100200";
const PRIVATE: &str = "private-";

pub struct OneBot;

impl Scripted for OneBot {
    const SCRIPT: &'static Script = &Script {
        kind: "onebot",
        scheme: "ws",
        send: "send_group_msg",
        owner: "2800000001",
        stranger: GROUP,
        group: GROUP,
        private_chat: |person| format!("{PRIVATE}{person}"),
        write,
        press: None,
        opens,
        hears: |_, bytes| {
            let frame: Value = serde_json::from_slice(bytes).unwrap();
            Some(Call {
                name: text(&frame["action"]).into(),
                body: frame,
                ..Call::default()
            })
        },
        answers,
        asks_to_wait: |call, _| failure(call, "Timeout: NTEvent"),
    };
}

/// A wrong token is told only after the upgrade.
fn opens(stage: &mut Stage, call: &Call) -> bool {
    if call.header("authorization") == format!("Bearer {SECRET}") {
        stage.subscribe();
        stage.push(
            json!({
                "post_type": "meta_event", "meta_event_type": "lifecycle", "sub_type": "connect",
                "self_id": BOT, "time": Utc::now().timestamp(),
            })
            .to_string(),
        );
    } else {
        let refusal = json!({"status": "failed", "retcode": 1403}).to_string();
        stage.caller.as_ref().unwrap().send(refusal.into()).unwrap();
    }
    true
}

/// Adds a message to the history, and gives it as an event.
fn record(stage: &mut Stage, chat: &str, by: u64, segments: Vec<Value>) -> Value {
    let place = match chat.parse::<u64>() {
        Ok(group) => json!({"message_type": "group", "sub_type": "normal", "group_id": group}),
        Err(_) => json!({"message_type": "private", "sub_type": "friend"}),
    };
    let message = merged(
        place,
        json!({
            "post_type": "message", "self_id": BOT, "user_id": by, "message_id": stage.number(),
            "time": Utc::now().timestamp(), "sender": {"user_id": by, "nickname": "User 11", "card": ""},
            "message": segments, "raw_message": "", "font": 14, "chat": chat,
        }),
    );
    stage.history.push(message.clone());
    message
}

fn write(stage: &mut Stage, said: &Said) -> String {
    let segment = |kind: &str, data: Value| json!({"type": kind, "data": data});
    let mut segments = Vec::from_iter(
        said.reply_to
            .iter()
            .map(|to| segment("reply", json!({"id": to.id}))),
    );
    segments.extend(
        said.mentions_bot
            .then(|| segment("at", json!({"qq": BOT.to_string()}))),
    );
    segments.push(segment("text", json!({"text": format!(" {}", said.text)})));
    segments.extend(said.media.as_ref().map(|media| match media {
        Media::File(name, bytes) => {
            let data =
                json!({"file": name, "file_id": stage.keep(bytes), "url": "/a/path/of/the/server"});
            segment(
                "file",
                merged(data, json!({"file_size": bytes.len().to_string()})),
            )
        }
        Media::Image(bytes) => segment(
            "image",
            json!({"file": media.name(), "url": stage.public_url(bytes)}),
        ),
        Media::Voice(_, words) => {
            segment("record", json!({"file": "voice.amr", "transcript": words}))
        }
    }));
    let message = record(stage, &said.chat, said.by.parse().unwrap(), segments);
    stage.push(message.to_string());
    message["message_id"].to_string()
}

fn failure(call: &Call, message: &str) -> Answer {
    json!({"status": "failed", "retcode": 1200, "message": message, "echo": call.body["echo"]})
        .into()
}

fn answers(stage: &mut Stage, call: &Call) -> Answer {
    let params = &call.body["params"];
    let person = string(&params["user_id"]).unwrap_or_default();
    let chat = string(&params["group_id"]).unwrap_or(format!("{PRIVATE}{person}"));
    let is_named =
        |message: &&Value| string(&message["message_id"]) == string(&params["message_id"]);
    let named = stage.history.iter().find(is_named).cloned();
    let data = match (&*call.name, named) {
        ("get_login_info", _) => json!({"user_id": BOT, "nickname": BOT_NAME}),
        ("get_msg", Some(message)) => message,
        ("get_msg", None) => return failure(call, "消息不存在"),
        ("fetch_ptt_text", Some(message)) => {
            json!({"text": message["message"][1]["data"]["transcript"]})
        }
        ("get_private_file_url", _) => {
            json!({"url": format!("{}/files/{}", stage.url, text(&params["file_id"]))})
        }
        ("get_group_msg_history" | "get_friend_msg_history", _) => {
            let found = Vec::from_iter(
                stage
                    .history
                    .iter()
                    .filter(|message| message["chat"] == *chat),
            );
            if found.is_empty() {
                return failure(call, "消息0不存在");
            }
            json!({"messages": found})
        }
        ("upload_group_file" | "upload_private_file", _) => {
            let bytes = BASE64_STANDARD
                .decode(&text(&params["file"])["base64://".len()..])
                .unwrap();
            let file = File {
                name: text(&params["name"]).into(),
                content: String::from_utf8_lossy(&bytes).into(),
            };
            record(
                stage,
                &chat,
                BOT,
                vec![json!({"type": "file", "data": {"file": file.name}})],
            );
            stage.desk.shown.push(Shown {
                chat,
                file: Some(file),
                ..Shown::default()
            });
            json!({"file_id": "file"})
        }
        ("send_group_msg" | "send_private_msg" | "send_msg", _) => {
            let segments = &params["message"];
            stage.demand(segments.is_array(), "a string is searched for codes");
            let words: String = items(segments)
                .map(|segment| text(&segment["data"]["text"]))
                .collect();
            if words.chars().count() > 4500 {
                return failure(call, "too long");
            }
            let id =
                record(stage, &chat, BOT, items(segments).cloned().collect())["message_id"].take();
            let reply_to = string(&segments[0]["data"]["id"]);
            stage.desk.shown.push(Shown {
                id: id.to_string(),
                chat,
                reply_to,
                text: words,
                ..Shown::default()
            });
            json!({"message_id": id})
        }
        (other, _) => panic!("OneBot has no {other}"),
    };
    json!({"status": "ok", "retcode": 0, "data": data, "echo": call.body["echo"]}).into()
}
