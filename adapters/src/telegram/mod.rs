//! Telegram, by long polling.

mod api;
mod entity;
mod files;
mod me;
mod origin;
mod poll;
mod update;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use teloxide_core::{
    payloads::{DeleteMessage, EditMessageText, GetFile, GetMe, GetWebhookInfo, SendMessage},
    types::{
        ChatId, FileId, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageId,
        ParseMode, ReplyParameters, ThreadId,
    },
};
use unicode_width::UnicodeWidthStr;

use self::{
    api::{Api, Failure},
    me::Me,
};
use crate::{
    ApiBase, Attachment, Channel, Credential, Finding, Host, Kind, Limits, Named, Outgoing, Place,
    Rate, SendError, Settings, Words, kind::WEB, markdown::Markup, outgoing::parse_id,
};

pub static KIND: Kind = Kind {
    name: "telegram",
    title: Words {
        english: "Telegram",
        chinese: "Telegram",
    },
    how_to: Words {
        english: "Send /newbot to @BotFather, and copy the token.",
        chinese: "向 @BotFather 发送 /newbot，复制得到的令牌。",
    },
    credentials: &[Credential {
        key: "token",
        variable: "TELEGRAM_BOT_TOKEN",
        label: "Token",
        is_secret: true,
    }],
    api_base: ApiBase::Usual("https://api.telegram.org"),
    schemes: WEB,
    requests_per_second: 30,
    has_numbered_topics: true,
    id_form: "a numeric id",
    read_id,
    connect: |settings| Ok(Arc::new(Telegram::new(settings)?)),
};

const BURST: Rate = Rate {
    requests: 4,
    per: Duration::from_secs(4),
};
/// Twenty a minute, with room for requests that bunch up on their way.
const GROUP: Rate = Rate {
    requests: 20,
    per: Duration::from_secs(62),
};

const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

/// One Telegram bot.
struct Telegram {
    api: Api,
    settings: Settings,
}

impl Telegram {
    fn new(settings: Settings) -> Result<Self, Finding> {
        Ok(Self {
            api: Api::new(&settings)?,
            settings,
        })
    }

    async fn post(
        &self,
        chat: ChatId,
        topic: Option<ThreadId>,
        reply: Option<ReplyParameters>,
        message: &Outgoing,
    ) -> Result<Sent, Failure> {
        if let Some(file) = &message.file {
            let fields = json!({
                "chat_id": chat, "message_thread_id": topic, "reply_parameters": reply,
                "caption": message.text, "parse_mode": parse_mode(message), "reply_markup": keyboard(message),
            });
            return self.api.upload("sendDocument", fields, file).await;
        }
        let request = SendMessage {
            message_thread_id: topic,
            reply_parameters: reply,
            parse_mode: parse_mode(message),
            link_preview_options: Some(NO_PREVIEW),
            reply_markup: keyboard(message).map(Into::into),
            ..SendMessage::new(chat, &message.text)
        };
        self.api.call(&request).await
    }
}

#[derive(Deserialize)]
struct Sent {
    message_id: i64,
}

#[async_trait]
impl Channel for Telegram {
    fn limits(&self, place: &Place) -> Limits {
        Limits {
            markup: Markup::TelegramHtml,
            max_length: 4096,
            rates: if place.private {
                &[BURST]
            } else {
                &[BURST, GROUP]
            },
            progress_every: Duration::from_millis(if place.private { 1500 } else { 5000 }),
            ..Limits::EDITABLE
        }
    }

    async fn listen(&self, host: Arc<dyn Host>) {
        poll::listen(&self.api, &self.settings, &*host).await;
    }

    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError> {
        let chat = ChatId(parse_id(&place.chat)?);
        let topic = place
            .topic
            .as_deref()
            .map(parse_id)
            .transpose()?
            .map(|id| ThreadId(MessageId(id)));
        let reply = message.reply_to.as_deref().and_then(|id| id.parse().ok());
        let reply =
            reply.map(|id| ReplyParameters::new(MessageId(id)).allow_sending_without_reply());
        let sent = match self.post(chat, topic, reply, message).await {
            // A reply to a lost message is forgiven only within the same topic.
            Err(failure) if failure.says(&["replied not found"]) => {
                self.post(chat, topic, None, message).await
            }
            sent => sent,
        };
        Ok(sent?.message_id.to_string())
    }

    async fn edit(&self, place: &Place, id: &str, message: &Outgoing) -> Result<(), SendError> {
        let chat = ChatId(parse_id(&place.chat)?);
        let id = parse_id(id)?;
        let result: Result<IgnoredAny, _> = if let Some(file) = &message.file {
            let mut media =
                json!({"type": "document", "media": "attach://document", "caption": message.text});
            if let Some(mode) = parse_mode(message) {
                media["parse_mode"] = json!(mode);
            }
            let fields = json!({"chat_id": chat, "message_id": id, "media": media, "reply_markup": keyboard(message)});
            self.api.upload("editMessageMedia", fields, file).await
        } else {
            let request = EditMessageText {
                parse_mode: parse_mode(message),
                link_preview_options: Some(NO_PREVIEW),
                reply_markup: keyboard(message),
                ..EditMessageText::new(chat, MessageId(id), &message.text)
            };
            self.api.call(&request).await
        };
        match result {
            Err(failure) if !failure.says(&["not modified"]) => Err(failure.into()),
            _ => Ok(()),
        }
    }

    async fn delete(&self, place: &Place, id: &str) -> Result<(), SendError> {
        let request = DeleteMessage::new(ChatId(parse_id(&place.chat)?), MessageId(parse_id(id)?));
        match self.api.call::<_, IgnoredAny>(&request).await {
            Err(failure) if !failure.says(&["to delete not found"]) => Err(failure.into()),
            _ => Ok(()),
        }
    }

    async fn download(&self, file: &Attachment, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        let missing = || SendError::Refused("this attachment cannot be downloaded".into());
        let found: Value = self
            .api
            .call(&GetFile::new(FileId(
                file.source.clone().ok_or_else(missing)?,
            )))
            .await?;
        self.api
            .download(found["file_path"].as_str().ok_or_else(missing)?, max_bytes)
            .await
    }

    async fn check(&self) -> Result<Vec<Finding>, Finding> {
        let me: Me = self
            .api
            .call(&GetMe::new())
            .await
            .map_err(|failure| failure.finding())?;
        let webhook: Value = self
            .api
            .call(&GetWebhookInfo::new())
            .await
            .map_err(|failure| failure.finding())?;
        match webhook["url"].as_str() {
            None | Some("") => Ok(me.warnings()),
            Some(_) => Err(api::webhook_finding()),
        }
    }
}

/// Only a group has a negative id.
fn read_id(text: &str) -> Option<Named> {
    let id: i64 = text.parse().ok()?;
    if id < 0 {
        Some(Named::Chat(id.to_string()))
    } else {
        Some(Named::Person(id.to_string()))
    }
}

fn parse_mode(message: &Outgoing) -> Option<ParseMode> {
    (!message.plain).then_some(ParseMode::Html)
}

/// Short labels share a row. The apps cut long ones off unless they stand alone.
fn keyboard(message: &Outgoing) -> Option<InlineKeyboardMarkup> {
    let widest = message
        .buttons
        .iter()
        .map(|button| button.label.width())
        .max()?;
    let rows = message.buttons.chunks((36 / widest.max(1)).clamp(1, 3));
    let rows = rows.map(|row| {
        row.iter()
            .map(|button| InlineKeyboardButton::callback(&button.label, &button.data))
    });
    Some(InlineKeyboardMarkup::new(rows))
}
