//! A Discord message as an [`Incoming`].

use chrono::DateTime;
use serenity::all::{Message, MessageType, User};

use super::{directory::Directory, embed::with_embeds};
use crate::{Attachment, Body, Incoming, Place, Quoted, Sender, Written};

/// Some apps cut a paste near 2000 characters, where others attach it as a file.
const NEARLY_FULL: usize = 1800;

pub fn reason_to_ignore(message: &Message) -> Option<&'static str> {
    if !matches!(
        message.kind,
        MessageType::Regular | MessageType::InlineReply
    ) {
        Some("it is a notice from Discord")
    } else if message.content.is_empty()
        && message.attachments.is_empty()
        && message.message_snapshots.is_empty()
    {
        Some("it has no text or file that the bot may read")
    } else {
        None
    }
}

pub fn translate(message: &Message, place: Place, directory: &Directory) -> Incoming {
    let (bot, bot_name) = directory.bot();
    let replied = message.referenced_message.as_ref().map(|replied| Quoted {
        by_this_bot: replied.author.id == bot,
        ..as_seen(replied, directory)
    });
    let mut sender = sender(
        &message.author,
        message
            .member
            .as_ref()
            .and_then(|member| member.nick.as_deref()),
        None,
    );
    sender.is_bot |= message.webhook_id.is_some();
    Incoming {
        id: message.id.to_string(),
        chat_title: directory.title(&place),
        place,
        sender,
        sent_at: DateTime::from_timestamp(message.timestamp.unix_timestamp(), 0)
            .unwrap_or_default(),
        message: Some(message.id.to_string()),
        body: Body::Written(Written {
            text: with_names(&message.content, &message.mentions, directory),
            bot_name,
            reply_to: replied,
            attachments: attachments(&message.attachments),
            may_continue: message.content.chars().count() >= NEARLY_FULL,
            forwards: forwards(message, directory),
            follows: Vec::new(),
        }),
    }
}

/// The message with its embeds and with what it forwards.
fn as_seen(message: &Message, directory: &Directory) -> Quoted {
    let text = with_embeds(&message.content, &message.embeds);
    let mut seen = Quoted {
        message: message.id.to_string(),
        author: shown_name(&message.author).into(),
        text: with_names(&text, &message.mentions, directory),
        attachments: attachments(&message.attachments),
        ..Quoted::default()
    };
    for forward in forwards(message, directory) {
        if !seen.text.is_empty() {
            seen.text += "\n\n";
        }
        seen.text += &format!("(forwarded)\n{}", forward.text);
        seen.attachments.extend(forward.attachments);
    }
    seen
}

/// Discord does not say who wrote a forwarded message.
fn forwards(message: &Message, directory: &Directory) -> Vec<Quoted> {
    let mut forwards = Vec::new();
    for snapshot in &message.message_snapshots {
        let text = with_embeds(&snapshot.content, &snapshot.embeds);
        forwards.push(Quoted {
            message: message.id.to_string(),
            text: with_names(&text, &snapshot.mentions, directory),
            attachments: attachments(&snapshot.attachments),
            ..Quoted::default()
        });
    }
    forwards
}

/// The name that the person chose to be shown, or else their username.
fn shown_name(user: &User) -> &str {
    user.global_name.as_deref().unwrap_or(&user.name)
}

pub fn sender(user: &User, nick: Option<&str>, language: Option<&str>) -> Sender {
    Sender {
        id: user.id.to_string(),
        name: nick.unwrap_or(shown_name(user)).into(),
        language: language.map(str::to_lowercase),
        is_bot: user.bot,
    }
}

fn attachments(files: &[serenity::all::Attachment]) -> Vec<Attachment> {
    let attachment = |file: &serenity::all::Attachment| {
        let is_video = file
            .content_type
            .as_ref()
            .is_some_and(|kind| kind.starts_with("video/"));
        Attachment {
            name: file.filename.clone(),
            size: Some(file.size.into()),
            source: (!is_video).then(|| file.url.clone()),
        }
    };
    files.iter().map(attachment).collect()
}

/// Turns `<@id>`, `<@!id>` and `<@&id>` back into the `@name` that was typed.
pub fn with_names(content: &str, users: &[User], directory: &Directory) -> String {
    let (bot, bot_name) = directory.bot();
    let name_of = |target: &str| match target.strip_prefix('&') {
        Some(role) => directory.role_name(role.parse().ok()?),
        None => match target.trim_start_matches('!').parse::<u64>().ok()? {
            id if id == bot.get() => Some(bot_name.clone()),
            id => users.iter().find(|user| user.id == id).map(|user| {
                user.member
                    .as_ref()
                    .and_then(|member| member.nick.as_deref())
                    .unwrap_or(shown_name(user))
                    .into()
            }),
        },
    };
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let mut pieces = content.split("<@");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece
            .split_once('>')
            .and_then(|(target, rest)| Some((name_of(target)?, rest)))
        {
            // A mention stands apart on the screen even where no space was typed.
            Some((name, rest)) => {
                let space = |needed| if needed { " " } else { "" };
                text.extend([
                    space(text.ends_with(is_word)),
                    "@",
                    &name,
                    space(rest.starts_with(is_word)),
                    rest,
                ]);
            }
            None => text.extend(["<@", piece]),
        }
    }
    text
}
