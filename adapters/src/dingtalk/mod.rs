//! DingTalk, by Stream mode and the robot's API.

mod api;
mod card;
mod message;
mod session;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::{Value, json};

use self::api::Api;
use crate::{
    ApiBase, Attachment, Buttons, Channel, Credential, Finding, Host, Kind, Limits, Named,
    Outgoing, Place, Rate, SendError, Words,
    json::Lenient,
    kind::{WEB, is_id_with},
    listening::Outage,
    markdown::{Dialect, Escaping, Markup},
    network,
    outgoing::clip,
};

pub static KIND: Kind = Kind {
    name: "dingtalk",
    title: Words {
        english: "DingTalk",
        chinese: "钉钉",
    },
    how_to: Words {
        english: "Create an internal app with a robot in Stream mode, and copy its Client ID and Client Secret.",
        chinese: "创建企业内部应用，添加机器人并选择 Stream 模式，复制 Client ID 和 Client Secret。",
    },
    credentials: &[
        Credential {
            key: "client_id",
            variable: "DINGTALK_CLIENT_ID",
            label: "Client ID",
            is_secret: false,
        },
        Credential {
            key: "client_secret",
            variable: "DINGTALK_CLIENT_SECRET",
            label: "Client Secret",
            is_secret: true,
        },
    ],
    api_base: ApiBase::Usual(api::USUAL_HOST),
    schemes: WEB,
    requests_per_second: 15,
    has_numbered_topics: false,
    id_form: "a staff id or a group's id",
    read_id,
    connect: |settings| {
        let api = Api::new(settings)?;
        Ok(Arc::new(DingTalk { api }))
    },
};

/// Only a request's own fields mention anyone, so its text has no codes.
static MARKDOWN: Dialect = Dialect {
    escaping: Escaping::Backslash,
    codes: &[],
    line_break: "  \n",
    counts_bytes: true,
};
/// DingTalk publishes no rate for a chat, but has an error for it.
const CHAT: Rate = Rate {
    requests: 4,
    per: Duration::from_secs(2),
};
const TITLE_CHARS: usize = 40;

/// One DingTalk robot.
struct DingTalk {
    api: Api,
}

impl DingTalk {
    /// The kind of message, and its values.
    async fn template(&self, message: &Outgoing) -> Result<(&'static str, Value), SendError> {
        if let Some(file) = &message.file {
            let id = self
                .api
                .upload(file)
                .await
                .map_err(SendError::before_send)?;
            let extension = file.name.rsplit_once('.').map_or("txt", |(_, end)| end);
            let values = json!({"mediaId": id, "fileName": file.name, "fileType": extension});
            return Ok(("sampleFile", values));
        }
        if message.plain {
            return Ok(("sampleText", json!({"content": message.text})));
        }
        let values = json!({"title": title(&message.text), "text": message.text});
        Ok(("sampleMarkdown", values))
    }
}

#[async_trait]
impl Channel for DingTalk {
    /// Only a card can be edited, and each edit would use one of the month's few calls.
    fn limits(&self, _place: &Place) -> Limits {
        Limits {
            markup: Markup::Dialect(&MARKDOWN),
            max_length: 11_000,
            rates: &[CHAT],
            buttons: Buttons::Apart(6),
            ..Limits::LEAST
        }
    }

    async fn listen(&self, host: Arc<dyn Host>) {
        session::listen(&self.api, &*host).await;
    }

    /// A message's own webhook is not used, as it expires before a long run ends.
    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError> {
        if !message.buttons.is_empty() {
            return card::send(&self.api, place, message).await;
        }
        let (key, values) = self.template(message).await?;
        let mut body = json!({
            "robotCode": self.api.robot_code(), "msgKey": key, "msgParam": values.to_string(),
        });
        let path = if place.private {
            body["userIds"] = json!([place.chat]);
            "robot/oToMessages/batchSend"
        } else {
            body["openConversationId"] = json!(place.chat);
            "robot/groupMessages/send"
        };
        let sent = self.api.call(path, &body).await?;
        if !sent["invalidStaffIdList"].items().is_empty() {
            return Err(SendError::ChatGone("there is no such person".into()));
        }
        if !sent["flowControlledStaffIdList"].items().is_empty() {
            return Err(SendError::NotSent(
                "the person has had too many messages".into(),
            ));
        }
        Ok(sent["processQueryKey"].id())
    }

    async fn download(&self, file: &Attachment, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        let code = file.source.as_deref().ok_or_else(network::no_source)?;
        let body = json!({"robotCode": self.api.robot_code(), "downloadCode": code});
        let found = self.api.call("robot/messageFiles/download", &body).await?;
        network::fetch(
            self.api.settings.get(found["downloadUrl"].text())?,
            max_bytes,
        )
        .await
    }

    async fn check(&self) -> Result<Vec<Finding>, Finding> {
        session::sign_in(&self.api).await.map_err(Outage::finding)?;
        Ok(Vec::new())
    }
}

/// What the list of chats and a quote show of a message. It must not be empty.
fn title(text: &str) -> String {
    let mut lines = text.lines().map(|line| line.replace(['*', '`', '\\'], ""));
    let first = lines.find(|line| !line.trim().is_empty());
    clip(first.as_deref().unwrap_or("…").trim(), TITLE_CHARS).into()
}

/// A group's id is `cid` and base64. The administrator chooses a person's, which may be `cindy`.
fn read_id(text: &str) -> Option<Named> {
    if text.starts_with("cid") && text.len() >= 20 && is_id_with("+/=_-", text) {
        Some(Named::Chat(text.into()))
    } else {
        is_id_with("_-.", text).then(|| Named::Person(text.into()))
    }
}
