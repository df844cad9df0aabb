//! Feishu's long connection and open API. An event of over 2 kB comes in two parts.

use chrono::Utc;
use prost::Message as _;
use regex::{Captures, Regex};
use serde_json::{Value, json};
use teamgate_adapters::{Button, File};

use super::{
    script::{
        ACCESS_TOKEN, Answer, BOT_NAME, Call, Media, SECRET, Said, Script, Scripted, inner, text,
    },
    stage::Stage,
};
use crate::rig::{APP_ID, Shown, items, merged};

const BOT: &str = "ou_bot";
const OWNER: &str = "ou_owner";
const GROUP: &str = "oc_group";
const SERVICE: i32 = 7;

pub struct Feishu;

impl Scripted for Feishu {
    const SCRIPT: &'static Script = &Script {
        kind: "feishu",
        scheme: "http",
        send: "POST /open-apis/im/v1/messages",
        owner: OWNER,
        stranger: "ou_Stranger",
        group: GROUP,
        private_chat,
        write,
        press: Some(press),
        opens: |stage, call| {
            let has_ticket = stage.notes.remove(call.parameter("ticket")).is_some();
            has_ticket.then(|| stage.subscribe()).is_some()
        },
        hears,
        answers,
        asks_to_wait: |_, seconds| {
            Answer::Wait(
                400,
                json!({"code": 99991400}),
                "x-ogw-ratelimit-reset",
                seconds,
            )
        },
    };
}

/// The fields that the server demands are optional here, so that a missing one shows.
#[derive(prost::Message)]
struct Frame {
    #[prost(uint64, optional, tag = "1")]
    sequence: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    log: Option<u64>,
    #[prost(int32, optional, tag = "3")]
    service: Option<i32>,
    #[prost(int32, optional, tag = "4")]
    method: Option<i32>,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(bytes = "vec", tag = "8")]
    payload: Vec<u8>,
}

#[derive(prost::Message)]
struct Header {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

fn private_chat(person: &str) -> String {
    person.replace("ou_", "oc_with_")
}

fn emit(stage: &mut Stage, kind: &str, event: Value) {
    let id = format!("event{}", stage.number());
    let header = json!({"event_id": id, "event_type": kind, "token": "", "app_id": APP_ID});
    let payload = json!({"schema": "2.0", "header": header, "event": event}).to_string();
    let part_length = if payload.len() > 2000 {
        payload.len().div_ceil(2)
    } else {
        payload.len()
    };
    let parts = payload.as_bytes().chunks(part_length);
    let count = parts.len().to_string();
    for (number, part) in parts.enumerate() {
        let number = number.to_string();
        let headers = [
            ("type", "event"),
            ("message_id", &id),
            ("trace_id", &id),
            ("sum", &count),
            ("seq", &number),
        ];
        let headers = headers.map(|(key, value)| Header {
            key: key.into(),
            value: value.into(),
        });
        let frame = Frame {
            sequence: Some(0),
            log: Some(0),
            service: Some(SERVICE),
            method: Some(1),
            headers: headers.into(),
            payload: part.into(),
        };
        stage.push_until_acknowledged(format!("{id}/{number}"), frame.encode_to_vec());
    }
}

fn write(stage: &mut Stage, said: &Said) -> String {
    let id = format!("om_{}", stage.number());
    let mention = if said.mentions_bot { "@_user_1 " } else { "" };
    let key = said.media.as_ref().map(|media| stage.keep(media.bytes()));
    let (kind, content) = match &said.media {
        None => ("text", json!({"text": format!("{mention}{}", said.text)})),
        Some(Media::File(name, _)) => ("file", json!({"file_key": key, "file_name": name})),
        Some(Media::Image(_)) => {
            let line =
                json!([{"tag": "text", "text": said.text}, {"tag": "img", "image_key": key}]);
            ("post", json!({"title": "", "content": [line]}))
        }
        Some(Media::Voice(..)) => ("audio", json!({"file_key": key, "duration": 2000})),
    };
    let parent = said
        .reply_to
        .as_ref()
        .map(|to| &to.id)
        .or(said.thread.as_ref());
    let message = merged(
        json!({}),
        json!({
            "message_id": id, "chat_id": said.chat, "create_time": Utc::now().timestamp_millis().to_string(),
            "parent_id": parent, "root_id": said.thread.as_ref().or(parent),
            "thread_id": said.thread.as_ref().map(|root| format!("omt_{root}")),
        }),
    );
    let mentions = |id: Value| {
        said.mentions_bot
            .then(|| json!([{"key": "@_user_1", "id": id, "name": BOT_NAME}]))
    };
    stage.history.push(merged(message.clone(), json!({
        "msg_type": kind, "body": {"content": content.to_string()}, "mentions": mentions(json!(BOT)),
        "sender": {"id": said.by, "sender_type": "user"},
    })));
    let message = merged(
        message,
        json!({
            "chat_type": if said.is_private { "p2p" } else { "group" }, "message_type": kind,
            "content": content.to_string(), "mentions": mentions(json!({"open_id": BOT})),
        }),
    );
    let sender = json!({"sender_id": {"open_id": said.by}, "sender_type": "user"});
    emit(
        stage,
        "im.message.receive_v1",
        json!({"sender": sender, "message": message}),
    );
    id
}

fn press(stage: &mut Stage, message: &Shown, data: &str) {
    let card = stage.notes[&message.id].clone();
    let mut values =
        items(&card["body"]["elements"]).map(|element| &element["behaviors"][0]["value"]);
    let event = json!({
        "operator": {"open_id": OWNER},
        "action": {"tag": "button", "value": values.find(|value| value["data"] == data)},
        "context": {"open_message_id": message.id, "open_chat_id": message.chat},
    });
    emit(stage, "card.action.trigger", event);
}

fn hears(stage: &mut Stage, bytes: &[u8]) -> Option<Call> {
    let frame = Frame::decode(bytes).unwrap();
    let is_whole = frame.sequence.is_some() && frame.log.is_some() && frame.method.is_some();
    stage.demand(
        is_whole && frame.service == Some(SERVICE),
        "a frame lacks a field",
    );
    let event = frame
        .headers
        .iter()
        .find(|header| header.key == "message_id")?;
    if serde_json::from_slice::<Value>(&frame.payload).unwrap()["code"] == 200 {
        stage
            .unacknowledged
            .retain(|id, _| !id.starts_with(&event.value));
    }
    None
}

fn refusal(code: u64) -> Answer {
    Answer::Json(400, json!({"code": code, "msg": "refused"}))
}

fn data(data: Value) -> Answer {
    json!({"code": 0, "msg": "success", "data": data}).into()
}

fn answers(stage: &mut Stage, call: &Call) -> Answer {
    let body = &call.body;
    let route = call.name.replace("/open-apis/", "").replace("im/v1/", "");
    if route == "POST /callback/ws/endpoint" && body["AppSecret"] == SECRET {
        let url = format!("{}?device_id=1&service_id={SERVICE}", stage.socket_url());
        let config = json!({"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 1, "PingInterval": 120});
        return data(
            json!({"URL": format!("{url}&ticket={}", stage.ticket()), "ClientConfig": config}),
        );
    }
    if route == "POST auth/v3/tenant_access_token/internal" {
        if body["app_id"] != APP_ID || body["app_secret"] != SECRET {
            return json!({"code": 10014, "msg": "app secret invalid"}).into();
        }
        return json!({"code": 0, "msg": "ok", "tenant_access_token": ACCESS_TOKEN, "expire": 7200}).into();
    }
    if call.header("authorization") != format!("Bearer {ACCESS_TOKEN}") {
        return refusal(99991663);
    }
    match route.split('/').collect::<Vec<_>>()[..] {
        ["GET bot", "v3", "info"] => {
            json!({"code": 0, "bot": {"open_id": BOT, "app_name": BOT_NAME}}).into()
        }
        ["GET chats", _] => data(json!({"name": "Group"})),
        ["GET chats", _, "members"] => {
            data(json!({"items": [{"member_id": OWNER, "name": "User 11"}]}))
        }
        ["GET messages"] if call.parameter("container_id") == GROUP => refusal(230027),
        ["GET messages"] => {
            let history = stage.history.iter().rev();
            let found = history.filter(|item| item["chat_id"] == call.parameter("container_id"));
            data(json!({"items": Vec::from_iter(found)}))
        }
        ["GET messages", id] => match stage.history.iter().find(|item| item["message_id"] == id) {
            Some(item) => data(json!({"items": [item]})),
            None => refusal(230011),
        },
        ["GET messages", _, "resources", key] => Answer::Bytes(stage.desk.files[key].clone()),
        ["POST files"] => {
            let file = call.file.as_ref().unwrap();
            let key = format!("file_{}", stage.number());
            stage
                .notes
                .insert(key.clone(), json!([body["file_name"], file.content]));
            data(json!({"file_key": key}))
        }
        ["POST messages"] => {
            let id = text(&body["receive_id"]);
            let is_person = call.parameter("receive_id_type") == "open_id";
            stage.demand(
                is_person == id.starts_with("ou_"),
                "the wrong receive_id_type",
            );
            let shown = Shown {
                chat: private_chat(id),
                ..Shown::default()
            };
            send(stage, call, shown)
        }
        ["POST messages", parent, "reply"] => {
            let Some(item) = stage
                .history
                .iter()
                .find(|item| item["message_id"] == parent)
            else {
                return refusal(230011);
            };
            let root = item["root_id"]
                .as_str()
                .filter(|_| item["thread_id"].is_string());
            let shown = Shown {
                chat: text(&item["chat_id"]).into(),
                topic: (body["reply_in_thread"] == true).then(|| root.unwrap_or(parent).into()),
                reply_to: Some(parent.into()),
                ..Shown::default()
            };
            send(stage, call, shown)
        }
        ["PATCH messages", id] => {
            let Some(mut shown) = stage.shown_mut(id).cloned() else {
                return refusal(230011);
            };
            stage.demand(shown.file.is_none(), "only a card can be edited");
            show_card(stage, &mut shown, inner(&body["content"]));
            *stage.shown_mut(id).unwrap() = shown;
            data(json!({}))
        }
        ["DELETE messages", id] if stage.remove(id) => data(json!({})),
        ["DELETE messages", _] => refusal(230011),
        _ => panic!("Feishu has no {route}"),
    }
}

fn send(stage: &mut Stage, call: &Call, mut shown: Shown) -> Answer {
    let body = &call.body;
    if let Some(earlier) = stage.notes.get(text(&body["uuid"])) {
        return data(json!({"message_id": earlier}));
    }
    if call.bytes.len() > 30 << 10 {
        return refusal(230025);
    }
    shown.id = format!("om_{}", stage.number());
    let content = inner(&body["content"]);
    match text(&body["msg_type"]) {
        "file" => {
            let upload = &stage.notes[text(&content["file_key"])];
            shown.file = Some(File {
                name: text(&upload[0]).into(),
                content: text(&upload[1]).into(),
            });
        }
        "text" => shown.text = stage.read(text(&content["text"]), &["<at"]),
        _ => show_card(stage, &mut shown, content.clone()),
    }
    if let Some(uuid) = body["uuid"].as_str() {
        stage.notes.insert(uuid.into(), json!(shown.id));
    }
    stage.history.push(json!({
        "message_id": shown.id, "chat_id": shown.chat, "msg_type": body["msg_type"],
        "sender": {"id": APP_ID, "sender_type": "app"},
        "body": {"content": json!({"json_card": content.to_string()}).to_string()},
    }));
    let answer = data(json!({"message_id": shown.id}));
    stage.desk.shown.push(shown);
    answer
}

fn show_card(stage: &mut Stage, shown: &mut Shown, card: Value) {
    stage.demand(
        card["schema"] == "2.0" && card["config"]["update_multi"] == true,
        "a card's schema",
    );
    let reference = Regex::new("&#([0-9]+);").unwrap();
    shown.buttons.clear();
    for element in items(&card["body"]["elements"]) {
        let label = text(&element["text"]["content"]);
        match text(&element["tag"]) {
            "markdown" => {
                let source = stage.read(text(&element["content"]), &["<at"]);
                let sign =
                    |found: &Captures| char::from(found[1].parse::<u8>().unwrap()).to_string();
                shown.text = reference.replace_all(&source, sign).into();
            }
            "button" => shown.buttons.push(Button {
                label: label.into(),
                data: text(&element["behaviors"][0]["value"]["data"]).into(),
            }),
            _ => shown.text = stage.read(label, &[]),
        }
    }
    stage.notes.insert(shown.id.clone(), card);
}
