//! Keeps the Socket Mode connection. Each envelope is stored before it is acknowledged.

use reqwest::{Url, header::HeaderMap};
use serde_json::json;
use tracing::warn;

use super::{
    api::Api,
    message::{Me, Reader, name_of_user},
};
use crate::{
    Host, Status,
    bookmarks::Bookmarks,
    directory::look_up,
    json::{self, Lenient},
    listening::{Outage, Session, keep_connected, socket_url},
    websocket::{Heard, WebSocket},
};

pub async fn listen(api: &Api, host: &dyn Host) {
    keep_connected(&*api.settings.network, host, || session(api, host)).await;
}

/// Tries both tokens. Gives the bot, and the address for one connection.
pub async fn sign_in(api: &Api) -> Result<(Me, Url), Outage> {
    let bot = api.read("auth.test", &[]).await.map_err(|error| {
        let fix = "copy the one that starts with xoxb- from the app's page OAuth & Permissions";
        Outage::of_sign_in(error, "the bot token", fix)
    })?;
    let address = api.socket_address().await.map_err(|error| {
        let fix = "make one with connections:write on the app's page Basic Information, and switch Socket Mode on";
        Outage::of_sign_in(error, "the app token", fix)
    })?;
    let id = bot["user_id"].text();
    let user = look_up(api.read("users.info", &[("user", id)])).await;
    let name = match name_of_user(&user) {
        "" => bot["user"].text(),
        name => name,
    };
    let me = Me {
        id: id.into(),
        name: name.into(),
    };
    Ok((me, socket_url(&address)?))
}

async fn session(api: &Api, host: &dyn Host) -> Session {
    let (me, url) = sign_in(api).await?;
    let mut socket = WebSocket::open(&*api.settings.network, &url, HeaderMap::new()).await?;
    host.report(Status::Connected {
        bot_name: me.name.clone(),
        warnings: Vec::new(),
    });
    let mut reader = Reader::new(api, me);
    let mut bookmarks = Bookmarks::load(host).await;
    catch_up(api, &mut reader, &mut bookmarks).await;

    loop {
        let Heard::Message(bytes) = socket.hear().await? else {
            host.report(Status::Alive);
            continue;
        };
        let envelope = json::parse(bytes);
        if envelope["type"] == "disconnect" {
            return Err(Outage::Renewed);
        }
        if let Some(incoming) = reader.envelope(&envelope).await {
            bookmarks.hand_over(incoming).await;
        }
        if let Some(id) = envelope["envelope_id"].filled() {
            socket.send(json!({"envelope_id": id}).to_string()).await?;
        }
    }
}

/// Slack itself serves a missed event again for five minutes only.
async fn catch_up(api: &Api, reader: &mut Reader<'_>, bookmarks: &mut Bookmarks<'_>) {
    for gap in bookmarks.gaps() {
        let chat = &gap.place.chat;
        let history = api
            .history(&gap.place, gap.at)
            .await
            .unwrap_or_else(|error| {
                warn!("what was missed in {chat} is not read: {error}");
                Vec::new()
            });
        for message in &history {
            let is_root = message["ts"].filled() == gap.place.topic.as_deref();
            if !is_root && let Some(incoming) = reader.message(message, chat).await {
                bookmarks.hand_over(incoming).await;
            }
        }
    }
}
