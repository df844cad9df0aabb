//! A homeserver. The bot is in the group and in the owner's room, and anyone else invites it.
//! A sync's token is a position in the history.

use chrono::Utc;
use regex::Regex;
use serde_json::{Value, json};
use teamgate_adapters::File;

use super::{
    script::{Answer, BOT_NAME, Call, Media, SECRET, Said, Script, Scripted, text},
    stage::Stage,
};
use crate::rig::{Shown, merged};

const BOT: &str = "@gate:hs.test";
const OWNER: &str = "@owner:hs.test";
const STRANGER: &str = "@Stranger:hs.test:8448";
const GROUP: &str = "!group";
/// Of a room in one sync. More leave a gap.
const MOST_EVENTS: usize = 50;

pub struct Matrix;

impl Scripted for Matrix {
    const SCRIPT: &'static Script = &Script {
        kind: "matrix",
        scheme: "http",
        send: "PUT /_matrix/client/v3/rooms",
        owner: OWNER,
        stranger: STRANGER,
        group: GROUP,
        private_chat,
        write,
        press: None,
        opens: |_, _| false,
        hears: |_, _| None,
        answers,
        asks_to_wait: |_, seconds| {
            Answer::Json(
                429,
                json!({"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": seconds * 1000}),
            )
        },
    };
}

impl Matrix {
    /// Adds an event to a room, and gives its id. `fields` has its `type` and `content`.
    pub fn emit(stage: &mut Stage, room: &str, sender: &str, fields: Value) -> String {
        let id = format!("$event{}", stage.number());
        let time = Utc::now().timestamp_millis();
        let event =
            json!({"event_id": id, "room_id": room, "sender": sender, "origin_server_ts": time});
        stage.history.push(merged(event, fields));
        id
    }

    pub fn invite(stage: &mut Stage, room: &str, by: &str) {
        Self::emit(stage, room, by, member(BOT, "invite"));
    }

    /// The bot's.
    pub fn membership(stage: &Stage, room: &str) -> String {
        membership_among(&stage.history, room)
    }
}

fn private_chat(person: &str) -> String {
    person.replace('@', "!with-")
}

fn member(person: &str, membership: &str) -> Value {
    json!({"type": "m.room.member", "state_key": person, "content": {"membership": membership}})
}

fn membership_among(events: &[Value], room: &str) -> String {
    let own = events
        .iter()
        .rfind(|event| event["room_id"] == room && event["state_key"] == BOT);
    let at_first = if room == GROUP || room == private_chat(OWNER) {
        "join"
    } else {
        "leave"
    };
    own.map_or(at_first, |event| text(&event["content"]["membership"]))
        .into()
}

fn write(stage: &mut Stage, said: &Said) -> String {
    if Matrix::membership(stage, &said.chat) == "leave" {
        Matrix::invite(stage, &said.chat, &said.by);
    }
    let mut content = json!({"msgtype": "m.text", "body": said.text});
    if said.mentions_bot {
        content["body"] = json!(format!("{BOT_NAME} {}", said.text));
        content["m.mentions"] = json!({"user_ids": [BOT]});
    }
    if let Some(media) = &said.media {
        let kind = match media {
            Media::File(..) => "m.file",
            Media::Image(_) => "m.image",
            Media::Voice(..) => "m.audio",
        };
        content = json!({
            "msgtype": kind, "filename": media.name(), "info": {"size": media.bytes().len()},
            "body": if said.text.is_empty() { media.name() } else { &said.text },
            "url": format!("mxc://hs.test/{}", stage.keep(media.bytes())),
        });
    }
    if let Some(root) = &said.thread {
        content["m.relates_to"] =
            json!({"rel_type": "m.thread", "event_id": root, "is_falling_back": true});
    } else if let Some(to) = &said.reply_to {
        content["m.relates_to"] = json!({"m.in_reply_to": {"event_id": to.id}});
        content["body"] = json!(format!("> <{BOT}> quoted\n\n{}", text(&content["body"])));
    }
    Matrix::emit(
        stage,
        &said.chat,
        &said.by,
        json!({"type": "m.room.message", "content": content}),
    )
}

fn refusal(status: u16, code: &str) -> Answer {
    Answer::Json(status, json!({"errcode": code, "error": "refused"}))
}

fn answers(stage: &mut Stage, call: &Call) -> Answer {
    if call.header("authorization") != format!("Bearer {SECRET}") {
        return refusal(401, "M_UNKNOWN_TOKEN");
    }
    let route = call.name.replace("/_matrix/", "").replace("client/v3/", "");
    match route.split('/').collect::<Vec<_>>()[..] {
        ["GET account", "whoami"] => json!({"user_id": BOT}).into(),
        ["GET profile", _, "displayname"] => json!({"displayname": BOT_NAME}).into(),
        ["GET sync"] => sync(stage, call),
        ["GET joined_rooms"] => json!({"joined_rooms": [GROUP, private_chat(OWNER)]}).into(),
        ["GET client", "v1", "media", "download", _, key] => Answer::Bytes(stage.desk.files[key].clone()),
        ["POST media", "v3", "upload"] => {
            json!({"content_uri": format!("mxc://hs.test/{}", stage.keep(&call.bytes))}).into()
        }
        ["POST rooms", room, "join"] if Matrix::membership(stage, room) == "invite" => {
            Matrix::emit(stage, room, BOT, member(BOT, "join"));
            json!({"room_id": room}).into()
        }
        [_, room, ..] if Matrix::membership(stage, room) != "join" => refusal(403, "M_FORBIDDEN"),
        ["GET rooms", room, "joined_members"] => {
            let name = |person: &str| if person == BOT { BOT_NAME } else { "User 11" };
            let joined = members(room).into_iter();
            let joined = joined.map(|person| (person.clone(), json!({"display_name": name(&person)})));
            json!({"joined": Value::from_iter(joined)}).into()
        }
        ["GET rooms", room, "members"] => {
            json!({"chunk": Value::from_iter(members(room).iter().map(|person| member(person, "join")))}).into()
        }
        ["GET rooms", GROUP, "state", "m.room.name", ""] => json!({"name": "Group"}).into(),
        ["GET rooms", _, "state", ..] => refusal(404, "M_NOT_FOUND"),
        ["GET rooms", _, "event", id] => match stage.history.iter().find(|event| event["event_id"] == id) {
            Some(event) => event.clone().into(),
            None => refusal(404, "M_NOT_FOUND"),
        },
        ["GET rooms", room, "messages"] => page(stage, room, call),
        ["PUT rooms", room, "send", "m.room.message", _] => send(stage, room, call),
        ["PUT rooms", _, "redact", id, _] => {
            stage.remove(id);
            let event = stage.history.iter_mut().find(|event| event["event_id"] == id);
            event.unwrap()["content"] = json!({});
            json!({"event_id": "$redaction"}).into()
        }
        _ => panic!("Matrix has no {route}"),
    }
}

fn members(room: &str) -> Vec<String> {
    if room == GROUP {
        vec![BOT.into(), OWNER.into(), STRANGER.into()]
    } else {
        vec![BOT.into(), room.replace("!with-", "@")]
    }
}

fn positions(stage: &Stage, room: &str, span: std::ops::Range<usize>) -> Vec<usize> {
    span.filter(|&at| stage.history[at]["room_id"] == room)
        .collect()
}

fn sync(stage: &mut Stage, call: &Call) -> Answer {
    let end = stage.history.len();
    let since = call.parameter("since").parse().unwrap_or(0);
    if call.parameter("timeout") == "0" {
        stage.connections += 1;
    } else if since == end {
        return Answer::NotYet;
    }
    let mut rooms = json!({});
    for room in stage.history[since..]
        .iter()
        .map(|event| text(&event["room_id"]))
    {
        if Matrix::membership(stage, room) == "invite" {
            let own = stage
                .history
                .iter()
                .rfind(|event| event["room_id"] == room && event["state_key"] == BOT);
            rooms["invite"][room] = json!({"invite_state": {"events": [own]}});
        } else if Matrix::membership(stage, room) == "join" && rooms["join"][room].is_null() {
            let was_in = membership_among(&stage.history[..since], room) == "join";
            let new = positions(stage, room, if was_in { since } else { 0 }..end);
            let latest = &new[new.len().saturating_sub(MOST_EVENTS)..];
            rooms["join"][room] = json!({"timeline": {
                "events": Vec::from_iter(latest.iter().map(|&at| &stage.history[at])),
                "limited": latest.len() < new.len(), "prev_batch": latest[0].to_string(),
            }});
        }
    }
    json!({"next_batch": end.to_string(), "rooms": rooms}).into()
}

fn page(stage: &Stage, room: &str, call: &Call) -> Answer {
    let number = |name| call.parameter(name).parse::<usize>().unwrap();
    let mut found = if call.parameter("dir") == "f" {
        positions(stage, room, number("from")..number("to"))
    } else {
        positions(stage, room, 0..number("from"))
            .into_iter()
            .rev()
            .collect()
    };
    found.truncate(number("limit"));
    let chunk = Vec::from_iter(found.iter().map(|&at| &stage.history[at]));
    json!({"chunk": chunk, "end": found.last().map(|last| (last + 1).to_string())}).into()
}

fn send(stage: &mut Stage, room: &str, call: &Call) -> Answer {
    if let Some(earlier) = stage.notes.get(&call.name) {
        return json!({"event_id": earlier}).into();
    }
    if call.bytes.len() > 64_800 {
        return refusal(413, "M_TOO_LARGE");
    }
    let content = &call.body;
    stage.demand(
        content["m.mentions"] == json!({}),
        "without m.mentions, the words decide who is pinged",
    );
    let id = Matrix::emit(
        stage,
        room,
        BOT,
        json!({"type": "m.room.message", "content": content}),
    );
    stage.notes.insert(call.name.clone(), json!(id));
    let relation = &content["m.relates_to"];
    if relation["rel_type"] == "m.replace" {
        if let Some(shown) = stage.shown_mut(text(&relation["event_id"])) {
            shown.text = visible(&content["m.new_content"]);
        }
        return json!({"event_id": id}).into();
    }
    let file = content["url"].as_str().map(|url| File {
        name: text(&content["filename"]).into(),
        content: String::from_utf8_lossy(&stage.desk.files[url.rsplit('/').next().unwrap()]).into(),
    });
    let replied = relation["m.in_reply_to"]["event_id"].as_str();
    stage.desk.shown.push(Shown {
        id: id.clone(),
        chat: room.into(),
        topic: relation["event_id"].as_str().map(String::from),
        reply_to: replied
            .filter(|_| relation["is_falling_back"] != true)
            .map(String::from),
        text: if file.is_some() {
            String::new()
        } else {
            visible(content)
        },
        buttons: Vec::new(),
        file,
    });
    json!({"event_id": id}).into()
}

fn visible(content: &Value) -> String {
    let Some(html) = content["formatted_body"].as_str() else {
        return text(&content["body"]).into();
    };
    let lines = html.replace("<br>", "\n");
    let words = Regex::new("</?[a-z][^<>]*>")
        .unwrap()
        .replace_all(&lines, "");
    words
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}
