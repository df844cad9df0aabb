//! WeCom's AI bot socket. A new subscription evicts the one before it.

use aes::cipher::{BlockEncryptMut, KeyIvInit, block_padding::NoPadding};
use base64::{Engine, prelude::*};
use serde_json::{Value, json};
use teamgate_adapters::{Button, File};

use super::{
    script::{Answer, BOT_NAME, Call, Media, SECRET, Said, Script, Scripted, text},
    stage::Stage,
};
use crate::rig::{APP_ID, Shown, items, merged};

const OWNER: &str = "wright";
const GROUP: &str = "wrGroup-0123456789_0123456789";
const KEY: &[u8; 32] = b"0123456789abcdefFEDCBA9876543210";

pub struct WeCom;

impl Scripted for WeCom {
    const SCRIPT: &'static Script = &Script {
        kind: "wecom",
        scheme: "ws",
        send: "aibot_send_msg",
        owner: OWNER,
        stranger: "ZhangSan",
        group: GROUP,
        private_chat: str::to_owned,
        write,
        press: Some(press),
        opens: |_, _| true,
        hears: |_, bytes| {
            let frame: Value = serde_json::from_slice(bytes).unwrap();
            Some(Call {
                name: text(&frame["cmd"]).into(),
                body: frame,
                ..Call::default()
            })
        },
        answers,
        asks_to_wait: |call, _| answer(call, 846607, Value::Null),
    };
}

fn emit(stage: &mut Stage, command: &str, chat: &str, body: Value) {
    let id = stage.number();
    let place = if chat == GROUP {
        json!({"chattype": "group", "chatid": GROUP})
    } else {
        json!({"chattype": "single"})
    };
    let body = merged(
        merged(body, place),
        json!({"msgid": format!("msg{id}"), "aibotid": APP_ID}),
    );
    stage.push(
        json!({"cmd": command, "headers": {"req_id": format!("callback{id}")}, "body": body})
            .to_string(),
    );
}

/// The padding is to 32 bytes, and the key lacks its `=`.
fn encrypted(stage: &mut Stage, bytes: &[u8]) -> Value {
    let padding = 32 - bytes.len() % 32;
    let mut padded = [bytes, &vec![padding as u8; padding]].concat();
    let cipher = cbc::Encryptor::<aes::Aes256>::new_from_slices(KEY, &KEY[..16]).unwrap();
    let sealed = cipher.encrypt_padded_mut::<NoPadding>(&mut padded, bytes.len() + padding);
    json!({"url": stage.public_url(sealed.unwrap()), "aeskey": BASE64_STANDARD_NO_PAD.encode(KEY)})
}

/// No message has an id that a reply could name.
fn write(stage: &mut Stage, said: &Said) -> String {
    let mention = if said.mentions_bot {
        format!("@{BOT_NAME} ")
    } else {
        String::new()
    };
    let words = json!({"msgtype": "text", "text": {"content": mention + &said.text}});
    let held = match &said.media {
        None => words,
        Some(Media::File(_, bytes)) => json!({"msgtype": "file", "file": encrypted(stage, bytes)}),
        Some(Media::Image(bytes)) => {
            let image = json!({"msgtype": "image", "image": encrypted(stage, bytes)});
            json!({"msgtype": "mixed", "mixed": {"msg_item": [words, image]}})
        }
        Some(Media::Voice(_, transcript)) => {
            json!({"msgtype": "voice", "voice": {"content": transcript}})
        }
    };
    let quote = said
        .reply_to
        .as_ref()
        .map(|to| json!({"msgtype": "text", "text": {"content": to.text}}));
    if said.is_private || said.mentions_bot {
        let body = merged(held, json!({"from": {"userid": said.by}, "quote": quote}));
        emit(stage, "aibot_msg_callback", &said.chat, body);
    }
    String::new()
}

fn press(stage: &mut Stage, message: &Shown, data: &str) {
    let event =
        json!({"eventtype": "template_card_event", "template_card_event": {"event_key": data}});
    let body = json!({"msgtype": "event", "from": {"userid": OWNER}, "event": event});
    emit(stage, "aibot_event_callback", &message.chat, body);
}

fn answer(call: &Call, code: u64, body: Value) -> Answer {
    json!({"headers": call.body["headers"], "errcode": code, "errmsg": "", "body": body}).into()
}

fn answers(stage: &mut Stage, call: &Call) -> Answer {
    let body = &call.body["body"];
    let upload = text(&body["upload_id"]);
    let result = match &*call.name {
        "ping" => Value::Null,
        "aibot_subscribe" if body["bot_id"] == APP_ID && body["secret"] == SECRET => {
            let eviction =
                json!({"msgtype": "event", "event": {"eventtype": "disconnected_event"}});
            emit(stage, "aibot_event_callback", "", eviction);
            stage.subscribe();
            Value::Null
        }
        "aibot_subscribe" => return answer(call, 853000, Value::Null),
        "aibot_upload_media_init" => {
            stage.demand(
                body["total_size"].as_u64() >= Some(5),
                "a file has at least 5 bytes",
            );
            let key = stage.keep(&[]);
            stage.notes.insert(key.clone(), body["filename"].clone());
            json!({"upload_id": key})
        }
        "aibot_upload_media_chunk" => {
            let chunk = BASE64_STANDARD.decode(text(&body["base64_data"])).unwrap();
            stage.desk.files.get_mut(upload).unwrap().extend(chunk);
            Value::Null
        }
        "aibot_upload_media_finish" => json!({"media_id": upload}),
        "aibot_send_msg" => return answer(call, send(stage, body), Value::Null),
        other => panic!("WeCom has no {other}"),
    };
    answer(call, 0, result)
}

/// Gives the `errcode`.
fn send(stage: &mut Stage, body: &Value) -> u64 {
    let chat = text(&body["chatid"]);
    let chat_type = if chat == GROUP { 2 } else { 1 };
    stage.demand(
        body["chat_type"].is_null() || body["chat_type"] == chat_type,
        "the wrong chat_type",
    );
    let kind = text(&body["msgtype"]);
    let held = &body[kind];
    let mut shown = Shown {
        chat: chat.into(),
        ..Shown::default()
    };
    match kind {
        "markdown" if text(&held["content"]).len() > 20_480 => return 40058,
        "markdown" => shown.text = stage.read(text(&held["content"]), &["<@", "<think>"]),
        "file" => {
            let key = text(&held["media_id"]);
            let content = String::from_utf8_lossy(&stage.desk.files[key]);
            shown.file = Some(File {
                name: text(&stage.notes[key]).into(),
                content: content.into(),
            });
        }
        _ => {
            shown.text = text(&held["main_title"]["title"]).into();
            shown
                .buttons
                .extend(items(&held["button_list"]).map(|button| Button {
                    label: text(&button["text"]).into(),
                    data: text(&button["key"]).into(),
                }));
            let is_new = stage
                .notes
                .insert(text(&held["task_id"]).into(), Value::Null)
                .is_none();
            stage.demand(
                is_new && shown.buttons.len() <= 6,
                "a card has a new task_id and at most 6 buttons",
            );
        }
    }
    stage.desk.shown.push(shown);
    0
}
