//! The REST API. It is stricter than Discord in one way: a message that could ping is refused.

use std::{collections::HashMap, sync::Arc};

use axum::{
    extract::{Query, Request, State},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use teamgate_adapters::{Button, File};

use super::{Account, BOT, BOT_ROLE, CHANNEL, Discord, ROLE, SERVER, Server, channel, user, wire};
use crate::rig::{Platform, Shown, items, read_body, respond, string};

/// A status and one of Discord's error codes.
type Refusal = (u16, u64);

const INVALID: Refusal = (400, 50035);
const UNKNOWN_MESSAGE: Refusal = (404, 10008);

pub(super) async fn handle(
    State(server): State<Arc<Server>>,
    Query(query): Query<HashMap<String, u64>>,
    request: Request,
) -> Response {
    if let Some(id) = request.uri().path().strip_prefix("/files/") {
        return server.desk.lock().unwrap().files[id]
            .clone()
            .into_response();
    }
    let name = format!(
        "{} {}",
        request.method(),
        request.uri().path().trim_start_matches("/api/v10/")
    );
    let authorized = request
        .headers()
        .get("authorization")
        .is_some_and(|given| *given == format!("Bot {}", Discord::TOKEN));
    let (body, file) = read_body(request).await;
    let body = body.get("payload_json").unwrap_or(&body);
    let fault = server.desk.lock().unwrap().receive(&name, body);
    let flood = |seconds| json!({"message": "You are being rate limited.", "retry_after": seconds, "global": false});
    let apply = async {
        let route: Vec<_> = name.split([' ', '/']).collect();
        match if authorized {
            server.apply(&route, &query, body, file)
        } else {
            Err((401, 0))
        } {
            Ok(answer) => (200, answer),
            Err((status, code)) => (status, json!({"code": code, "message": "Refused"})),
        }
    };
    respond(fault, flood, apply).await
}

impl Server {
    fn apply(
        &self,
        route: &[&str],
        query: &HashMap<String, u64>,
        body: &Value,
        file: Option<File>,
    ) -> Result<Value, Refusal> {
        let shown = &mut self.desk.lock().unwrap().shown;
        let account = &mut *self.account.lock().unwrap();
        let find = |channel: &str, id: &str| {
            let is_it =
                |old: &Shown| old.id == id && old.topic.as_ref().unwrap_or(&old.chat) == channel;
            shown.iter().position(is_it).ok_or(UNKNOWN_MESSAGE)
        };
        Ok(match *route {
            ["POST", "users", "@me", "channels"] => {
                let person = body["recipient_id"].as_str().ok_or(INVALID)?;
                json!({"id": format!("{}{person}", super::PRIVATE), "type": 1})
            }
            ["GET", "gateway", "bot"] => json!({
                "url": account.url.replace("http", "ws") + "/ws",
                "session_start_limit": {"remaining": 1000 - account.logins.len(), "reset_after": 60_000},
            }),
            ["GET", "users", "@me"] => user(BOT),
            ["GET", "oauth2", "applications", "@me"] => {
                json!({"id": BOT, "flags": if account.content_intent_off { 0 } else { 1 << 19 }})
            }
            ["GET", "guilds", SERVER, "roles"] => {
                json!([
                    role(BOT_ROLE, "Gate", Some(BOT)),
                    role(ROLE, "Reviewers", None)
                ])
            }
            ["GET", "channels", id] => channel(id, &account.threads),
            ["GET", "channels", id, "messages"] => {
                let is_new = |message: &&Value| {
                    string(&message["id"]).unwrap().parse::<u64>().unwrap() > query["after"]
                };
                let history = account
                    .history
                    .iter()
                    .filter(|message| message["channel_id"] == id)
                    .filter(is_new);
                history
                    .take(query["limit"].min(100) as usize)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .rev()
                    .cloned()
                    .collect()
            }
            ["POST", "channels", id, "messages"] => post(account, shown, id, body, file)?,
            ["PATCH", "channels", channel, "messages", id] => {
                let at = find(channel, id)?;
                shown[at] = changed(shown[at].clone(), body, file)?;
                wire(&shown[at])
            }
            ["DELETE", "channels", channel, "messages", id] => {
                wire(&shown.remove(find(channel, id)?))
            }
            ["POST", "channels", CHANNEL, "messages", id, "threads"] => {
                string(&body["name"])
                    .filter(|name| (1..=100).contains(&name.chars().count()))
                    .ok_or(INVALID)?;
                if account.threads.iter().any(|thread| thread == id) {
                    return Err((400, 160004));
                }
                account.threads.push(id.into());
                channel(id, &account.threads)
            }
            ["PUT", "applications", BOT, "commands"] => body.clone(),
            ["POST", "interactions", _, _, "callback"] | ["PATCH", "webhooks", BOT, ..] => {
                Value::Null
            }
            _ => return Err((404, 0)),
        })
    }
}

fn post(
    account: &mut Account,
    shown: &mut Vec<Shown>,
    channel: &str,
    body: &Value,
    file: Option<File>,
) -> Result<Value, Refusal> {
    let nonce = string(&body["nonce"]).unwrap_or_default();
    let earlier = account
        .nonces
        .get(&nonce)
        .and_then(|id| shown.iter().find(|old| old.id == *id));
    if let Some(earlier) = earlier.filter(|_| body["enforce_nonce"] == true) {
        return Ok(wire(earlier));
    }
    let reference = &body["message_reference"];
    if nonce.len() > 25 || (reference.is_object() && reference["fail_if_not_exists"] != false) {
        return Err(INVALID);
    }
    let topic = account
        .threads
        .iter()
        .find(|thread| *thread == channel)
        .cloned();
    let chat = if topic.is_some() { CHANNEL } else { channel }.into();
    let empty = Shown {
        id: account.next_id(),
        chat,
        topic,
        reply_to: string(&reference["message_id"]),
        ..Shown::default()
    };
    let message = changed(empty, body, file)?;
    let answer = wire(&message);
    account.nonces.insert(nonce, message.id.clone());
    account.announce(answer.clone());
    shown.push(message);
    Ok(answer)
}

/// What a request does not name stays as it was.
fn changed(mut message: Shown, body: &Value, file: Option<File>) -> Result<Shown, Refusal> {
    message.text = string(&body["content"]).unwrap_or(message.text);
    if let Some(rows) = body["components"].as_array() {
        if rows.len() > 5 || rows.iter().any(|row| items(&row["components"]).count() > 5) {
            return Err(INVALID);
        }
        let button = |button: &Value| {
            let label = string(&button["label"]).filter(|label| label.chars().count() <= 80);
            Some(Button {
                label: label?,
                data: string(&button["custom_id"])?,
            })
        };
        let buttons: Option<_> = rows
            .iter()
            .flat_map(|row| items(&row["components"]))
            .map(button)
            .collect();
        message.buttons = buttons.ok_or(INVALID)?;
    }
    if file.is_some() || body["attachments"].is_array() {
        message.file = file;
    }
    if message.text.chars().count() > 2000 || body["allowed_mentions"]["parse"] != json!([]) {
        return Err(INVALID);
    }
    if message.text.trim().is_empty() && message.file.is_none() {
        return Err((400, 50006));
    }
    Ok(message)
}

fn role(id: &str, name: &str, bot: Option<&str>) -> Value {
    json!({
        "id": id, "name": name, "permissions": "0", "position": 1, "color": 0, "colors": {"primary_color": 0},
        "hoist": false, "mentionable": true, "managed": bot.is_some(), "tags": {"bot_id": bot},
    })
}
