//! Feishu and Lark, by the long connection and the open API.

mod api;
mod card;
mod content;
mod frame;
mod message;
mod session;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use self::api::Api;
use crate::{
    ApiBase, Attachment, Channel, Credential, Finding, Host, Kind, Limits, Named, Outgoing, Place,
    Rate, Repeats, SendError, Words,
    json::Lenient,
    kind::{WEB, is_id_with},
    listening::Outage,
    markdown::{Dialect, Escaping, Markup},
    network,
};

pub static KIND: Kind = Kind {
    name: "feishu",
    title: Words {
        english: "Feishu / Lark",
        chinese: "飞书",
    },
    how_to: Words {
        english: "Create a custom app with the Bot capability, and copy its App ID and App Secret. \
                  For Lark, the address is https://open.larksuite.com.",
        chinese: "创建企业自建应用并添加机器人能力，复制 App ID 和 App Secret。",
    },
    credentials: &[
        Credential {
            key: "app_id",
            variable: "FEISHU_APP_ID",
            label: "App ID",
            is_secret: false,
        },
        Credential {
            key: "app_secret",
            variable: "FEISHU_APP_SECRET",
            label: "App Secret",
            is_secret: true,
        },
    ],
    api_base: ApiBase::Usual("https://open.feishu.cn"),
    schemes: WEB,
    requests_per_second: 16,
    has_numbered_topics: false,
    id_form: "an id that starts with ou_ or oc_",
    read_id,
    connect: |settings| {
        let api = Api::new(settings)?;
        Ok(Arc::new(Feishu { api }))
    },
};

static MARKDOWN: Dialect = Dialect {
    escaping: Escaping::References,
    codes: &["<at", "<person"],
    line_break: "\n",
    counts_bytes: true,
};
/// Five a second, of which a group's other bots need some.
const CHAT: Rate = Rate {
    requests: 4,
    per: Duration::from_millis(1100),
};
const PERSON: &str = "ou_";
const GROUP: &str = "oc_";

/// One Feishu app.
struct Feishu {
    api: Api,
}

impl Feishu {
    /// A thread is entered by a reply to its root.
    async fn post(
        &self,
        place: &Place,
        parent: Option<&str>,
        mut body: Value,
    ) -> Result<Value, SendError> {
        if let Some(parent) = parent {
            body["reply_in_thread"] = json!(place.topic.is_some());
            let path = format!("im/v1/messages/{parent}/reply");
            return self.api.write(Method::POST, &path, &body).await;
        }
        let id_type = if place.chat.starts_with(PERSON) {
            "open_id"
        } else {
            "chat_id"
        };
        body["receive_id"] = json!(place.chat);
        let path = format!("im/v1/messages?receive_id_type={id_type}");
        self.api.write(Method::POST, &path, &body).await
    }
}

#[async_trait]
impl Channel for Feishu {
    fn limits(&self, place: &Place) -> Limits {
        Limits {
            markup: Markup::Dialect(&MARKDOWN),
            // A request holds 30 KB, and 25 buttons may take 9 of them.
            max_length: 20_000,
            rates: &[CHAT],
            // Every edit counts against the month's calls of a free tenant.
            progress_every: Duration::from_secs(if place.private { 2 } else { 4 }),
            repeats: Repeats::MergedFor(Duration::from_hours(1)),
            files_in_messages: false,
            threads: !place.private && place.topic.is_none(),
            ..Limits::EDITABLE
        }
    }

    async fn listen(&self, host: Arc<dyn Host>) {
        session::listen(&self.api, &*host).await;
    }

    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError> {
        let (kind, content) = match &message.file {
            Some(file) => {
                let key = self
                    .api
                    .upload(file)
                    .await
                    .map_err(SendError::before_send)?;
                ("file", json!({"file_key": key}))
            }
            None => ("interactive", card::of(place, message)),
        };
        let mut body = json!({"msg_type": kind, "content": content.to_string()});
        if !message.nonce.is_empty() {
            body["uuid"] = json!(message.nonce);
        }
        let root = place.topic.as_deref();
        let parent = message.reply_to.as_deref().or(root);
        let sent = match self.post(place, parent, body.clone()).await {
            Err(SendError::MessageGone) if parent != root => self.post(place, root, body).await,
            sent => sent,
        };
        match sent {
            Err(SendError::MessageGone) => Err(SendError::TopicGone),
            sent => Ok(sent?["message_id"].id()),
        }
    }

    async fn edit(&self, place: &Place, id: &str, message: &Outgoing) -> Result<(), SendError> {
        let body = json!({"content": card::of(place, message).to_string()});
        let path = format!("im/v1/messages/{id}");
        self.api.write(Method::PATCH, &path, &body).await.map(drop)
    }

    async fn delete(&self, _place: &Place, id: &str) -> Result<(), SendError> {
        let path = format!("im/v1/messages/{id}");
        match self.api.write(Method::DELETE, &path, &json!({})).await {
            Ok(_) | Err(SendError::MessageGone) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn open_thread(&self, place: &Place, id: &str, _title: &str) -> Result<Place, SendError> {
        Ok(place.thread_under(id))
    }

    async fn download(&self, file: &Attachment, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        let path = file.source.as_deref().ok_or_else(network::no_source)?;
        network::fetch(self.api.request(Method::GET, path).await?, max_bytes).await
    }

    async fn check(&self) -> Result<Vec<Finding>, Finding> {
        session::sign_in(&self.api).await.map_err(Outage::finding)?;
        Ok(Vec::new())
    }
}

fn read_id(text: &str) -> Option<Named> {
    if !is_id_with("_-", text) {
        None
    } else if text.starts_with(PERSON) {
        Some(Named::Person(text.into()))
    } else {
        text.starts_with(GROUP).then(|| Named::Chat(text.into()))
    }
}
