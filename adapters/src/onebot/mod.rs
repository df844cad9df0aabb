//! QQ, through the OneBot 11 websocket server of a program such as NapCat.

mod api;
mod chat;
mod message;
mod session;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use self::{api::Api, chat::Chat};
use crate::{
    ApiBase, Attachment, Channel, Credential, Finding, Host, Kind, Limits, Outgoing, Place, Rate,
    Repeats, SendError, Words,
    json::{self, Lenient},
    kind::WEBSOCKET,
    listening::Outage,
    network,
};

pub static KIND: Kind = Kind {
    name: "onebot",
    title: Words {
        english: "QQ (OneBot)",
        chinese: "QQ（OneBot）",
    },
    how_to: Words {
        english: "Run NapCat with a spare QQ account, and add a WebSocket server with a token. \
                  NapCat is unofficial, and Tencent may freeze the account.",
        chinese: "用备用 QQ 号运行 NapCat，添加一个 WebSocket 服务器并设置令牌。\
                  NapCat 是非官方程序，账号可能被腾讯冻结。",
    },
    credentials: &[Credential {
        key: "token",
        variable: "ONEBOT_ACCESS_TOKEN",
        label: "Token",
        is_secret: true,
    }],
    api_base: ApiBase::Variable("ONEBOT_URL"),
    schemes: WEBSOCKET,
    requests_per_second: 5,
    has_numbered_topics: false,
    id_form: "a QQ number",
    read_id: chat::read_id,
    connect: |settings| {
        let api = Api::new(settings)?;
        Ok(Arc::new(OneBot { api }))
    },
};

/// QQ publishes no rate, and restricts accounts that write faster than a person could.
const CHAT: Rate = Rate {
    requests: 4,
    per: Duration::from_secs(4),
};
/// By this much, the clock of QQ may be behind ours.
const CLOCK_SKEW_SECONDS: i64 = 5;

/// One QQ account.
struct OneBot {
    api: Api,
}

#[async_trait]
impl Channel for OneBot {
    fn limits(&self, _place: &Place) -> Limits {
        Limits {
            rates: &[CHAT],
            repeats: Repeats::InHistory,
            ..Limits::LEAST
        }
    }

    async fn listen(&self, host: Arc<dyn Host>) {
        session::listen(&self.api, &*host).await;
    }

    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError> {
        let chat = Chat::of(place)?;
        let mut params = chat.params();
        if let Some(file) = &message.file {
            params["name"] = json!(file.name);
            params["file"] = json!(format!(
                "base64://{}",
                BASE64_STANDARD.encode(&*file.content)
            ));
            let action = format!("upload_{}_file", chat.word());
            self.api.call(&action, params).await?;
            return Ok(String::new());
        }
        // Only a string is searched for `[CQ:…]` codes, so text always goes as a segment.
        let reply = message.reply_to.iter();
        let reply = reply.map(|id| json!({"type": "reply", "data": {"id": id}}));
        let text = json!({"type": "text", "data": {"text": message.text}});
        params["message"] = reply.chain([text]).collect();
        let action = format!("send_{}_msg", chat.word());
        Ok(self.api.call(&action, params).await?["message_id"].id())
    }

    async fn find_sent(
        &self,
        place: &Place,
        message: &Outgoing,
        since: DateTime<Utc>,
    ) -> Result<Option<String>, SendError> {
        let history = self.api.history(Chat::of(place)?).await?;
        let earliest = Some(since.timestamp() - CLOCK_SKEW_SECONDS);
        let found = history.iter().rfind(|sent| {
            message::is_own(sent) && sent["time"].whole() >= earliest && shows(sent, message)
        });
        Ok(found.map(|sent| sent["message_id"].id()))
    }

    async fn open_private_chat(&self, person: &str) -> Result<Option<String>, SendError> {
        Ok(Some(chat::private_place(person).chat))
    }

    async fn download(&self, file: &Attachment, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        let source = json::parse(file.source.as_ref().ok_or_else(network::no_source)?);
        let located = match source["action"].filled() {
            Some(action) if self.api.line.is_open() => {
                self.api.call(action, source["params"].clone()).await?
            }
            // Another node may be the one that listens.
            Some(action) => {
                session::call_on_own_connection(&self.api, action, source["params"].clone()).await?
            }
            None => source,
        };
        network::fetch(self.api.settings.get(located["url"].text())?, max_bytes).await
    }

    async fn check(&self) -> Result<Vec<Finding>, Finding> {
        // The server gives each event to every connection, so this one takes nothing away.
        session::sign_in(&self.api).await.map_err(Outage::finding)?;
        Ok(Vec::new())
    }
}

/// Whether a message of the history has the text or the file of `message`.
fn shows(sent: &Value, message: &Outgoing) -> bool {
    let mut segments = sent["message"].items().iter();
    match &message.file {
        Some(file) => segments.any(|segment| segment["data"]["file"] == *file.name),
        None => {
            let text: String = segments
                .map(|segment| segment["data"]["text"].text())
                .collect();
            text.trim() == message.text.trim()
        }
    }
}
