//! Discord, by its gateway and REST API.

mod connection;
mod directory;
mod embed;
mod intent;
mod interaction;
mod listener;
mod logins;
mod message;
mod outage;
mod reader;
mod rest;
mod route;
mod session;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use serenity::model::channel::MessageFlags;

use self::{
    rest::{Failure, Rest},
    route::{Route, channel_of},
};
use crate::{
    ApiBase, Attachment, Button, Channel, Credential, Finding, Host, Kind, Limits, Named, Outgoing,
    Place, Rate, SendError, Settings, Words,
    kind::WEB,
    markdown::{Markup, escape_for_discord},
    network,
    outgoing::{clip, parse_id},
};

pub static KIND: Kind = Kind {
    name: "discord",
    title: Words {
        english: "Discord",
        chinese: "Discord",
    },
    how_to: Words {
        english: "Make an application in the developer portal, and copy its bot's token.",
        chinese: "在开发者后台创建应用，复制其机器人的令牌。",
    },
    credentials: &[Credential {
        key: "token",
        variable: "DISCORD_BOT_TOKEN",
        label: "Token",
        is_secret: true,
    }],
    api_base: ApiBase::Usual("https://discord.com"),
    schemes: WEB,
    requests_per_second: 50,
    has_numbered_topics: true,
    id_form: "a numeric id",
    // A channel's or a server's id looks like a person's.
    read_id: |text| Some(Named::Person(text.parse::<u64>().ok()?.to_string())),
    connect: |settings| Ok(Arc::new(Discord::new(settings)?)),
};

const MAX_LENGTH: usize = 2000;
/// Five in five seconds, with room for requests that bunch up on their way.
const CHANNEL: Rate = Rate {
    requests: 5,
    per: Duration::from_millis(5500),
};

/// One Discord bot.
struct Discord {
    rest: Rest,
    settings: Settings,
}

impl Discord {
    fn new(settings: Settings) -> Result<Self, Finding> {
        Ok(Self {
            rest: Rest::new(&settings)?,
            settings,
        })
    }
}

#[async_trait]
impl Channel for Discord {
    fn limits(&self, place: &Place) -> Limits {
        Limits {
            markup: Markup::Discord,
            max_length: MAX_LENGTH,
            rates: &[CHANNEL],
            progress_every: Duration::from_millis(1500),
            threads: !place.private && place.topic.is_none(),
            ..Limits::EDITABLE
        }
    }

    async fn listen(&self, host: Arc<dyn Host>) {
        session::listen(&self.settings, &self.rest, &*host).await;
    }

    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError> {
        let route = Route::ChannelMessages {
            channel_id: channel_of(place)?,
        };
        let mut body = body(message);
        if !message.nonce.is_empty() {
            body["nonce"] = json!(message.nonce);
            body["enforce_nonce"] = json!(true);
        }
        let mut as_reply = body.clone();
        if let Some(id) = &message.reply_to {
            as_reply["message_reference"] = json!({"message_id": id, "fail_if_not_exists": false});
        }
        let post = |body| {
            self.rest
                .write(Method::POST, route, body, message.file.as_ref())
        };
        let sent = match post(&as_reply).await {
            Err(failure) if failure.reply_refused => post(&body).await,
            sent => sent,
        };
        let sent = sent.map_err(|failure| send_error(failure, place, message))?;
        let id = sent["id"]
            .as_str()
            .ok_or_else(|| SendError::TryAgain("an answer without an id".into()))?;
        // A repeated nonce brings back the earlier message, which may say something else.
        if appearance(&sent) != appearance(&body) {
            self.edit(place, id, message).await?;
        }
        Ok(id.into())
    }

    async fn edit(&self, place: &Place, id: &str, message: &Outgoing) -> Result<(), SendError> {
        let route = Route::ChannelMessage {
            channel_id: channel_of(place)?,
            message_id: parse_id(id)?,
        };
        match self
            .rest
            .write(Method::PATCH, route, &body(message), message.file.as_ref())
            .await
        {
            Ok(_) => Ok(()),
            // An archived thread takes no edit, but a new message opens it again.
            Err(failure) if failure.code == Some(rest::THREAD_ARCHIVED) => {
                Err(SendError::MessageGone)
            }
            Err(failure) => Err(send_error(failure, place, message)),
        }
    }

    async fn delete(&self, place: &Place, id: &str) -> Result<(), SendError> {
        let route = Route::ChannelMessage {
            channel_id: channel_of(place)?,
            message_id: parse_id(id)?,
        };
        match self.rest.delete(route).await {
            Err(failure) if failure.code != Some(rest::UNKNOWN_MESSAGE) => Err(failure.at(place)),
            _ => Ok(()),
        }
    }

    async fn open_thread(&self, place: &Place, id: &str, title: &str) -> Result<Place, SendError> {
        let route = Route::ChannelMessageThreads {
            channel_id: channel_of(place)?,
            message_id: parse_id(id)?,
        };
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        let name = if title.is_empty() {
            id
        } else {
            clip(&title, 100)
        };
        let body = json!({"name": name, "auto_archive_duration": 1440});
        match self.rest.write(Method::POST, route, &body, None).await {
            Err(failure) if failure.may_pass() => Err(failure.at(place)),
            // Not being allowed a thread says nothing about the channel itself.
            Err(failure) if failure.code != Some(rest::THREAD_EXISTS) => {
                Err(SendError::Refused(failure.description))
            }
            // A thread has the id of the message that it hangs under.
            _ => Ok(Place {
                topic: Some(id.into()),
                ..place.clone()
            }),
        }
    }

    async fn open_private_chat(&self, person: &str) -> Result<Option<String>, SendError> {
        let body = json!({"recipient_id": person});
        let opening = self
            .rest
            .write(Method::POST, Route::PrivateChannels, &body, None);
        let channel = opening
            .await
            .map_err(|failure| failure.at(&Place::default()))?;
        match channel["id"].as_str() {
            Some(id) => Ok(Some(id.into())),
            None => Err(SendError::TryAgain("an answer without an id".into())),
        }
    }

    async fn download(&self, file: &Attachment, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        let url = file.source.as_deref().ok_or_else(network::no_source)?;
        network::fetch(self.settings.get(url)?, max_bytes).await
    }

    async fn check(&self) -> Result<Vec<Finding>, Finding> {
        self.rest
            .get::<IgnoredAny>(Route::CurrentUser)
            .await
            .map_err(|failure| failure.finding())?;
        if intent::may_read_content(&self.rest).await {
            return Ok(Vec::new());
        }
        Ok(vec![intent::switched_off()])
    }
}

fn send_error(failure: Failure, place: &Place, message: &Outgoing) -> SendError {
    match failure.code {
        // Attaching files is a permission of its own.
        Some(rest::MISSING_PERMISSION) if message.file.is_some() => {
            SendError::Refused(failure.description)
        }
        _ => failure.at(place),
    }
}

/// Every field is always there: an edit keeps the buttons and files that it does not name, and pings by default.
fn body(message: &Outgoing) -> Value {
    let escaped = message.plain.then(|| escape_for_discord(&message.text));
    let button = |button: &Button| json!({"type": 2, "style": 2, "label": clip(&button.label, 80), "custom_id": button.data});
    let row = |row: &[Button]| json!({"type": 1, "components": row.iter().map(button).collect::<Value>()});
    json!({
        "content": escaped.as_ref().filter(|text| text.chars().count() <= MAX_LENGTH).unwrap_or(&message.text),
        "components": message.buttons.chunks(5).map(row).collect::<Value>(),
        "attachments": message.file.iter().map(|file| json!({"id": 0, "filename": file.name})).collect::<Value>(),
        "allowed_mentions": {"parse": []},
        "flags": MessageFlags::SUPPRESS_EMBEDS,
    })
}

/// The text, the buttons and whether there is a file, of a request or of Discord's copy of it.
fn appearance(message: &Value) -> (Option<&str>, Vec<&Value>, bool) {
    let rows = message["components"].as_array().into_iter().flatten();
    let buttons = rows
        .filter_map(|row| row["components"].as_array())
        .flatten()
        .map(|button| &button["custom_id"]);
    (
        message["content"].as_str().map(str::trim),
        buttons.collect(),
        message["attachments"][0].is_object(),
    )
}
