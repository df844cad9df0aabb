//! Matrix, by long polling an ordinary account. It reads and writes unencrypted rooms only.

mod api;
mod content;
mod invitations;
mod message;
mod session;
mod timeline;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use self::api::Api;
use crate::{
    ApiBase, Attachment, Buttons, Channel, Credential, Finding, Host, Kind, Limits, Named,
    Outgoing, Place, Rate, Repeats, SendError, Words, json::Lenient, kind::WEB, line,
    listening::Outage, markdown::Markup, network,
};

pub static KIND: Kind = Kind {
    name: "matrix",
    title: Words {
        english: "Matrix",
        chinese: "Matrix",
    },
    how_to: Words {
        english: "Register an account for the bot, and log in through the API to get its access token. \
                  The address is the homeserver's.",
        chinese: "为机器人注册一个账号，通过 API 登录取得访问令牌。地址填写主服务器的地址。",
    },
    credentials: &[Credential {
        key: "token",
        variable: "MATRIX_ACCESS_TOKEN",
        label: "Access token",
        is_secret: true,
    }],
    api_base: ApiBase::Variable("MATRIX_HOMESERVER"),
    schemes: WEB,
    requests_per_second: 10,
    has_numbered_topics: false,
    id_form: "an id such as @ann:example.org or !room:example.org",
    read_id,
    connect: |settings| {
        let api = Api::new(settings)?;
        Ok(Arc::new(Matrix { api }))
    },
};

/// Synapse lets an account send a burst of ten events, and then twelve a minute. Progress uses three
/// fifths of these rates, so it stays within that, and results wait only when the server says so.
const ACCOUNT: [Rate; 2] = [
    Rate {
        requests: 10,
        per: Duration::from_secs(10),
    },
    Rate {
        requests: 20,
        per: Duration::from_secs(60),
    },
];

/// One Matrix account.
struct Matrix {
    api: Api,
}

impl Matrix {
    async fn put(
        &self,
        room: &str,
        transaction: &str,
        content: &Value,
    ) -> Result<String, SendError> {
        let path = ["rooms", room, "send", "m.room.message", transaction];
        Ok(self.api.write(Method::PUT, &path, content).await?["event_id"].id())
    }

    /// A room of the bot and this person alone.
    async fn room_with(&self, person: &str) -> Result<Option<String>, SendError> {
        let joined = self.api.read(&["joined_rooms"], &[]).await?;
        for room in joined["joined_rooms"].items() {
            let members = self
                .api
                .read(&["rooms", room.text(), "members"], &[])
                .await?;
            let is_present = |member: &&Value| {
                matches!(member["content"]["membership"].text(), "join" | "invite")
            };
            let present: Vec<_> = members["chunk"].items().iter().filter(is_present).collect();
            if present.len() == 2 && present.iter().any(|member| member["state_key"] == person) {
                return Ok(Some(room.id()));
            }
        }
        Ok(None)
    }
}

#[async_trait]
impl Channel for Matrix {
    fn limits(&self, place: &Place) -> Limits {
        Limits {
            markup: Markup::Html,
            // An event holds 64 KiB, and has the text twice.
            max_length: 28_000,
            account_rates: &ACCOUNT,
            progress_every: Duration::from_secs(10),
            repeats: Repeats::MergedFor(Duration::from_hours(24)),
            buttons: Buttons::None,
            files_in_messages: false,
            threads: !place.private && place.topic.is_none(),
            ..Limits::EDITABLE
        }
    }

    async fn listen(&self, host: Arc<dyn Host>) {
        session::listen(&self.api, &*host).await;
    }

    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError> {
        let content = match &message.file {
            Some(file) => {
                let address = self
                    .api
                    .upload(file)
                    .await
                    .map_err(SendError::before_send)?;
                content::of_file(file, &address)
            }
            None => content::of_text(message),
        };
        let transaction = match &*message.nonce {
            "" => line::new_id(),
            nonce => nonce.into(),
        };
        let content = content::placed(content, place, message.reply_to.as_deref());
        match self.put(&place.chat, &transaction, &content).await {
            // Only a thread's root has to exist.
            Err(SendError::MessageGone) => Err(SendError::TopicGone),
            sent => sent,
        }
    }

    async fn edit(&self, place: &Place, id: &str, message: &Outgoing) -> Result<(), SendError> {
        // The server would take an edit of a deleted message, and no client would show it.
        let original = self
            .api
            .read(&["rooms", &place.chat, "event", id], &[])
            .await;
        if original.map_err(SendError::before_send)?["content"]["msgtype"].is_null() {
            return Err(SendError::MessageGone);
        }
        let content = content::of_edit(id, message);
        self.put(&place.chat, &line::new_id(), &content)
            .await
            .map(drop)
    }

    async fn delete(&self, place: &Place, id: &str) -> Result<(), SendError> {
        let path = ["rooms", &place.chat, "redact", id, &line::new_id()];
        match self.api.write(Method::PUT, &path, &json!({})).await {
            Ok(_) | Err(SendError::MessageGone) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn open_thread(&self, place: &Place, id: &str, _title: &str) -> Result<Place, SendError> {
        Ok(place.thread_under(id))
    }

    async fn open_private_chat(&self, person: &str) -> Result<Option<String>, SendError> {
        if let Some(room) = self.room_with(person).await? {
            return Ok(Some(room));
        }
        let room = json!({"preset": "trusted_private_chat", "is_direct": true, "invite": [person]});
        let created = self.api.write(Method::POST, &["createRoom"], &room).await?;
        Ok(Some(created["room_id"].id()))
    }

    async fn download(&self, file: &Attachment, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        let request = file
            .source
            .as_deref()
            .and_then(|address| self.api.media(address));
        network::fetch(request.ok_or_else(network::no_source)?, max_bytes).await
    }

    async fn check(&self) -> Result<Vec<Finding>, Finding> {
        session::sign_in(&self.api).await.map_err(Outage::finding)?;
        Ok(Vec::new())
    }
}

/// A room's id may have no server's name.
fn read_id(text: &str) -> Option<Named> {
    if !(2..=255).contains(&text.len()) || !text.chars().all(|c| c.is_ascii_graphic()) {
        None
    } else if text.starts_with('@') && text.contains(':') {
        Some(Named::Person(text.into()))
    } else {
        text.starts_with('!').then(|| Named::Chat(text.into()))
    }
}
