//! Slack, by Socket Mode and the Web API.

mod api;
mod blocks;
mod message;
mod session;
mod text;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use self::api::Api;
use crate::{
    ApiBase, Attachment, Channel, Credential, File, Finding, Host, Kind, Limits, Named, Outgoing,
    Place, Rate, Repeats, SendError, Words,
    json::Lenient,
    kind::WEB,
    listening::Outage,
    markdown::{Dialect, Escaping, Markup},
};

pub static KIND: Kind = Kind {
    name: "slack",
    title: Words {
        english: "Slack",
        chinese: "Slack",
    },
    how_to: Words {
        english: "Create an app from deploy/slack-app.yaml and install it. Copy its bot token (xoxb-), \
                  and make an app-level token (xapp-) with connections:write. \
                  In Slack, a mention stands for a command's slash: @teamgate pair CODE.",
        chinese: "用 deploy/slack-app.yaml 创建并安装应用，复制 Bot 令牌（xoxb-），\
                  再生成一个带 connections:write 的应用级令牌（xapp-）。\
                  在 Slack 里用提及代替命令的斜杠：@teamgate pair 配对码。",
    },
    credentials: &[
        Credential {
            key: "token",
            variable: "SLACK_BOT_TOKEN",
            label: "Bot User OAuth Token",
            is_secret: true,
        },
        Credential {
            key: "app_token",
            variable: "SLACK_APP_TOKEN",
            label: "App-Level Token",
            is_secret: true,
        },
    ],
    api_base: ApiBase::Usual("https://slack.com"),
    schemes: WEB,
    requests_per_second: 10,
    has_numbered_topics: false,
    id_form: "a member's or a channel's id",
    read_id,
    connect: |settings| {
        let api = Api::new(settings)?;
        Ok(Arc::new(Slack { api }))
    },
};

static MARKDOWN: Dialect = Dialect {
    escaping: Escaping::Backslash,
    codes: &["<@", "<!", "<#", "@channel", "@here", "@everyone"],
    line_break: "\n",
    counts_bytes: false,
};
/// One a second, with short bursts.
const CHANNEL: Rate = Rate {
    requests: 4,
    per: Duration::from_millis(4400),
};
/// A workspace takes fifty edits a minute. Progress, which is nearly all of them, uses three fifths of this.
const WORKSPACE: Rate = Rate {
    requests: 70,
    per: Duration::from_secs(60),
};
/// By this much, Slack's clock may be behind ours.
const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(5);

/// One Slack app in one workspace.
struct Slack {
    api: Api,
}

impl Slack {
    /// Slack tells no message's id for it.
    async fn send_file(&self, place: &Place, file: &File) -> Result<String, SendError> {
        let id = self
            .api
            .upload(file)
            .await
            .map_err(SendError::before_send)?;
        let mut body = json!({"files": [{"id": id, "title": file.name}], "channel_id": place.chat});
        add_thread(&mut body, place);
        self.api
            .write("files.completeUploadExternal", &body)
            .await?;
        Ok(String::new())
    }
}

#[async_trait]
impl Channel for Slack {
    fn limits(&self, place: &Place) -> Limits {
        Limits {
            markup: Markup::Dialect(&MARKDOWN),
            max_length: 11_000,
            rates: &[CHANNEL],
            account_rates: &[WORKSPACE],
            progress_every: Duration::from_secs(if place.private { 2 } else { 4 }),
            repeats: Repeats::InHistory,
            files_in_messages: false,
            threads: !place.private && place.topic.is_none(),
            reserves_slash: true,
            ..Limits::EDITABLE
        }
    }

    async fn listen(&self, host: Arc<dyn Host>) {
        session::listen(&self.api, &*host).await;
    }

    /// Slack has no reply to one message, so `reply_to` shows nowhere.
    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError> {
        if let Some(file) = &message.file {
            return self.send_file(place, file).await;
        }
        let mut body = blocks::body(place, message);
        body["unfurl_links"] = json!(false);
        body["unfurl_media"] = json!(false);
        body["metadata"] =
            json!({"event_type": "teamgate_post", "event_payload": {"nonce": message.nonce}});
        add_thread(&mut body, place);
        Ok(self.api.write("chat.postMessage", &body).await?["ts"].id())
    }

    async fn edit(&self, place: &Place, id: &str, message: &Outgoing) -> Result<(), SendError> {
        let mut body = blocks::body(place, message);
        body["ts"] = json!(id);
        self.api.write("chat.update", &body).await.map(drop)
    }

    async fn delete(&self, place: &Place, id: &str) -> Result<(), SendError> {
        let body = json!({"channel": place.chat, "ts": id});
        match self.api.write("chat.delete", &body).await {
            Ok(_) | Err(SendError::MessageGone) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn find_sent(
        &self,
        place: &Place,
        message: &Outgoing,
        since: DateTime<Utc>,
    ) -> Result<Option<String>, SendError> {
        let is_it = |sent: &&Value| match &message.file {
            Some(file) => sent["bot_id"].is_string() && sent["files"][0]["title"] == *file.name,
            None => sent["metadata"]["event_payload"]["nonce"] == *message.nonce,
        };
        let history = self.api.history(place, since - CLOCK_SKEW).await?;
        Ok(history.iter().find(is_it).map(|sent| sent["ts"].id()))
    }

    async fn open_thread(&self, place: &Place, id: &str, _title: &str) -> Result<Place, SendError> {
        Ok(place.thread_under(id))
    }

    async fn open_private_chat(&self, person: &str) -> Result<Option<String>, SendError> {
        let body = json!({"users": person});
        let opened = self.api.write("conversations.open", &body).await?;
        Ok(opened["channel"]["id"].filled().map(String::from))
    }

    async fn download(&self, file: &Attachment, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        self.api.download(file, max_bytes).await
    }

    async fn check(&self) -> Result<Vec<Finding>, Finding> {
        // An address that is never connected to takes no event away.
        session::sign_in(&self.api).await.map_err(Outage::finding)?;
        Ok(Vec::new())
    }
}

fn add_thread(body: &mut Value, place: &Place) {
    if let Some(root) = &place.topic {
        body["thread_ts"] = json!(root);
    }
}

fn read_id(text: &str) -> Option<Named> {
    let is_id = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit();
    if !(3..=32).contains(&text.len()) || !text.chars().all(is_id) {
        None
    } else if text.starts_with(['U', 'W']) {
        Some(Named::Person(text.into()))
    } else {
        text.starts_with(['C', 'G', 'D'])
            .then(|| Named::Chat(text.into()))
    }
}
