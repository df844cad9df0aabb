//! Keeps the Stream connection. Each message is stored before it is acknowledged.

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{
    api::{Api, MESSAGES, PRESSES},
    message::{self, BOT_NAME},
};
use crate::{
    Finding, Host, Status,
    json::{self, Lenient},
    listening::{Outage, Session, hand_over, keep_connected, socket_url},
    websocket::{Heard, WebSocket},
};

/// A message then comes without its text.
const QUOTA_USED_UP: i64 = 20001;

pub async fn listen(api: &Api, host: &dyn Host) {
    keep_connected(&*api.settings.network, host, || session(api, host)).await;
}

pub async fn sign_in(api: &Api) -> Result<(), Outage> {
    let fix = "copy the Client ID and Client Secret again, and publish the app";
    let token = api.token().await.map(drop);
    token.map_err(|error| Outage::of_sign_in(error, "the client's id or secret", fix))
}

async fn session(api: &Api, host: &dyn Host) -> Session {
    sign_in(api).await?;
    let opened = api.open_connection().await;
    let opened = opened.map_err(|error| Outage::Broken(error.to_string()))?;
    let mut url = socket_url(opened["endpoint"].text())?;
    url.query_pairs_mut()
        .append_pair("ticket", opened["ticket"].text());
    let mut socket = WebSocket::open(&*api.settings.network, &url, HeaderMap::new()).await?;
    report_connected(host, Vec::new());

    loop {
        let Heard::Message(bytes) = socket.hear().await? else {
            host.report(Status::Alive);
            continue;
        };
        let frame = json::parse(bytes);
        let Some(id) = frame["headers"]["messageId"].filled() else {
            continue;
        };
        let data = json::parse(frame["data"].text());
        let mut response = json!({"response": null});
        let incoming = match frame["headers"]["topic"].text() {
            "disconnect" => return Err(Outage::Renewed),
            "ping" => {
                response = data;
                None
            }
            MESSAGES if data["errorCode"].whole() == Some(QUOTA_USED_UP) => {
                report_connected(host, vec![quota_used_up()]);
                None
            }
            MESSAGES => message::read_message(&data),
            PRESSES => message::read_press(&data, id),
            _ => None,
        };
        if let Some(incoming) = incoming {
            hand_over(host, incoming).await;
        }
        socket.send(acknowledgement(id, &response)).await?;
    }
}

fn acknowledgement(id: &str, response: &Value) -> String {
    let headers = json!({"messageId": id, "contentType": "application/json"});
    json!({"code": 200, "message": "OK", "headers": headers, "data": response.to_string()})
        .to_string()
}

fn report_connected(host: &dyn Host, warnings: Vec<Finding>) {
    host.report(Status::Connected {
        bot_name: BOT_NAME.into(),
        warnings,
    });
}

fn quota_used_up() -> Finding {
    Finding::new(
        "the organisation has used up this month's calls, so messages come without their text",
        "buy more calls, or wait for the next month",
    )
}
