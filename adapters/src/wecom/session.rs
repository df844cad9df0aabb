//! Keeps the bot's one subscription. WeCom neither waits for an acknowledgement nor serves an event again.

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{
    api::{self, Api, WRONG_CREDENTIALS},
    message::Reader,
};
use crate::{
    Finding, Host, Status,
    json::{self, Lenient},
    line::{self, Event},
    listening::{Outage, Session, hand_over, keep_connected},
    websocket::{Heard, WebSocket},
};

pub async fn listen(api: &Api, host: &dyn Host) {
    keep_connected(&*api.settings.network, host, || async {
        let Err(outage) = session(api, host).await;
        if let Outage::Refused(finding) = &outage {
            *api.refusal.lock() = Some(finding.clone());
        }
        Err(outage)
    })
    .await;
}

/// It never subscribes, since that would knock off whichever gateway serves the bot.
pub async fn check(api: &Api) -> Result<Vec<Finding>, Finding> {
    if api.line.is_open() {
        return Ok(Vec::new());
    }
    if let Some(refusal) = api.refusal.lock().clone() {
        return Err(refusal);
    }
    open(api).await.map_err(Outage::finding)?;
    Ok(vec![Finding::new(
        "the secret was not tried, as that would disconnect a gateway that serves this bot",
        "start the gateway, and check again",
    )])
}

async fn open(api: &Api) -> Result<WebSocket, Outage> {
    Ok(WebSocket::open(&*api.settings.network, &api.url, HeaderMap::new()).await?)
}

async fn session(api: &Api, host: &dyn Host) -> Session {
    let mut reader = Reader::new(host).await;
    let mut socket = open(api).await?;
    let early = subscribe(api, &mut socket).await?;
    *api.refusal.lock() = None;
    let mut line = api.line.open(socket, api::answered_call);
    host.report(Status::Connected {
        bot_name: reader.bot_name().into(),
        warnings: Vec::new(),
    });

    let mut early = early.into_iter().map(Event::Frame);
    loop {
        let event = match early.next() {
            Some(event) => event,
            None => line.hear().await?,
        };
        let Event::Frame(frame) = event else {
            let ping = json!({"cmd": "ping", "headers": {"req_id": line::new_id()}});
            line.send(&ping).await?;
            host.report(Status::Alive);
            continue;
        };
        if frame["body"]["event"]["eventtype"] == "disconnected_event" {
            return Err(Outage::Refused(Finding::new(
                "another program has connected as this bot, and WeCom allows only one",
                "stop that program, or give it a bot of its own",
            )));
        }
        if let Some(incoming) = reader.read(&frame).await {
            hand_over(host, incoming).await;
        }
    }
}

/// Gives the events that came before the answer.
async fn subscribe(api: &Api, socket: &mut WebSocket) -> Result<Vec<Value>, Outage> {
    let id = line::new_id();
    let credentials = json!({
        "bot_id": api.settings.credential("bot_id"),
        "secret": api.settings.credential("secret"),
    });
    let request = api::frame("aibot_subscribe", &id, credentials);
    socket.send(request.to_string()).await?;
    let mut early = Vec::new();
    while let Heard::Message(bytes) = socket.hear().await? {
        let frame = json::parse(bytes);
        if api::answered_call(&frame) != Some(&id) {
            early.push(frame);
            continue;
        }
        return match frame["errcode"].whole() {
            Some(0) => Ok(early),
            Some(WRONG_CREDENTIALS) => Err(Outage::Refused(Finding::new(
                "WeCom refuses the bot's id or secret",
                "copy both again from the bot's page in the admin console",
            ))),
            _ => Err(Outage::Broken(api::reason(&frame))),
        };
    }
    Err(Outage::Broken("the subscription got no answer".into()))
}
