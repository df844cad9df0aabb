//! WeCom's AI bot, over its one websocket.

mod api;
mod media;
mod message;
mod session;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::{Value, json};

use self::api::Api;
use crate::{
    ApiBase, Attachment, Buttons, Channel, Credential, Finding, Host, Kind, Limits, Named,
    Outgoing, Place, Rate, SendError, Words,
    kind::{WEBSOCKET, is_id_with},
    line,
    markdown::{Dialect, Escaping, Markup},
    outgoing::clip,
};

pub static KIND: Kind = Kind {
    name: "wecom",
    title: Words {
        english: "WeCom",
        chinese: "企业微信",
    },
    how_to: Words {
        english: "In the admin console, create an AI bot in API mode with a long connection, \
                  and copy its Bot ID and Secret.",
        chinese: "在管理后台创建智能机器人，选择 API 模式和长连接，复制 Bot ID 和 Secret。",
    },
    credentials: &[
        Credential {
            key: "bot_id",
            variable: "WECOM_BOT_ID",
            label: "Bot ID",
            is_secret: false,
        },
        Credential {
            key: "secret",
            variable: "WECOM_SECRET",
            label: "Secret",
            is_secret: true,
        },
    ],
    api_base: ApiBase::Usual("wss://openws.work.weixin.qq.com"),
    schemes: WEBSOCKET,
    requests_per_second: 20,
    has_numbered_topics: false,
    id_form: "a userid or a group's chatid",
    read_id,
    connect: |settings| {
        let api = Api::new(settings)?;
        Ok(Arc::new(WeCom { api }))
    },
};

static MARKDOWN: Dialect = Dialect {
    escaping: Escaping::Backslash,
    codes: &["<@", "<think", "</think"],
    line_break: "\n",
    counts_bytes: true,
};
/// Thirty a minute and a thousand an hour, with room for requests that bunch up on their way.
const CHAT: [Rate; 2] = [
    Rate {
        requests: 30,
        per: Duration::from_secs(62),
    },
    Rate {
        requests: 1000,
        per: Duration::from_secs(3602),
    },
];
const CARD_TEXT_CHARS: usize = 112;

/// One WeCom bot.
struct WeCom {
    api: Api,
}

#[async_trait]
impl Channel for WeCom {
    fn limits(&self, _place: &Place) -> Limits {
        Limits {
            markup: Markup::Dialect(&MARKDOWN),
            max_length: 20_480,
            rates: &CHAT,
            buttons: Buttons::Apart(6),
            ..Limits::LEAST
        }
    }

    async fn listen(&self, host: Arc<dyn Host>) {
        session::listen(&self.api, &*host).await;
    }

    /// Everything is pushed. A reply would need its request's id, which dies with the connection.
    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError> {
        let (kind, content) = if let Some(file) = &message.file {
            let uploaded = media::upload(&self.api, file).await;
            let id = uploaded.map_err(SendError::before_send)?;
            ("file", json!({"media_id": id}))
        } else if message.buttons.is_empty() {
            ("markdown", json!({"content": message.text}))
        } else {
            ("template_card", card(message))
        };
        let chat_type = if place.private { 1 } else { 2 };
        let body = json!({
            "chatid": place.chat, "chat_type": chat_type, "msgtype": kind, kind: content,
        });
        self.api.call("aibot_send_msg", body).await?;
        Ok(String::new())
    }

    async fn download(&self, file: &Attachment, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        media::download(&self.api.settings, file, max_bytes).await
    }

    async fn check(&self) -> Result<Vec<Finding>, Finding> {
        session::check(&self.api).await
    }
}

fn card(message: &Outgoing) -> Value {
    let buttons = message.buttons.iter();
    let buttons = buttons.map(|button| json!({"text": button.label, "key": button.data}));
    json!({
        "card_type": "button_interaction",
        "main_title": {"title": clip(&message.text, CARD_TEXT_CHARS)},
        // One that was used before is refused.
        "task_id": line::new_id(),
        "button_list": Value::from_iter(buttons),
    })
}

fn read_id(text: &str) -> Option<Named> {
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
    if !starts_well || !is_id_with("_-.@", text) {
        None
    } else if is_group(text) {
        Some(Named::Chat(text.into()))
    } else {
        Some(Named::Person(text.into()))
    }
}

/// A group's id is long and starts with `wr`. The administrator chooses a person's, which may be `wright`.
fn is_group(id: &str) -> bool {
    id.starts_with("wr") && id.len() >= 24
}
