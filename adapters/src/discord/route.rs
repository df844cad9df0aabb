//! The addresses of Discord's REST API that the bot uses.

use serenity::all::{ApplicationId, ChannelId, GuildId, InteractionId, MessageId};

use crate::{Place, SendError, outgoing::parse_id};

#[derive(Clone, Copy)]
pub enum Route<'a> {
    GatewayBot,
    CurrentUser,
    PrivateChannels,
    CurrentApplication,
    Commands {
        application_id: ApplicationId,
    },
    GuildRoles {
        guild_id: GuildId,
    },
    Channel {
        channel_id: ChannelId,
    },
    ChannelMessages {
        channel_id: ChannelId,
    },
    MessagesAfter {
        channel_id: ChannelId,
        after: u64,
        limit: usize,
    },
    ChannelMessage {
        channel_id: ChannelId,
        message_id: MessageId,
    },
    ChannelMessageThreads {
        channel_id: ChannelId,
        message_id: MessageId,
    },
    InteractionResponse {
        interaction_id: InteractionId,
        token: &'a str,
    },
    OriginalResponse {
        application_id: ApplicationId,
        token: &'a str,
    },
}

impl Route<'_> {
    /// What follows `/api/v10/`. It may hold an interaction's token, so it is never logged.
    pub fn path(self) -> String {
        match self {
            Self::GatewayBot => "gateway/bot".into(),
            Self::CurrentUser => "users/@me".into(),
            Self::PrivateChannels => "users/@me/channels".into(),
            Self::CurrentApplication => "oauth2/applications/@me".into(),
            Self::Commands { application_id } => format!("applications/{application_id}/commands"),
            Self::GuildRoles { guild_id } => format!("guilds/{guild_id}/roles"),
            Self::Channel { channel_id } => format!("channels/{channel_id}"),
            Self::ChannelMessages { channel_id } => format!("channels/{channel_id}/messages"),
            Self::MessagesAfter {
                channel_id,
                after,
                limit,
            } => format!("channels/{channel_id}/messages?after={after}&limit={limit}"),
            Self::ChannelMessage {
                channel_id,
                message_id,
            } => format!("channels/{channel_id}/messages/{message_id}"),
            Self::ChannelMessageThreads {
                channel_id,
                message_id,
            } => format!("channels/{channel_id}/messages/{message_id}/threads"),
            Self::InteractionResponse {
                interaction_id,
                token,
            } => format!("interactions/{interaction_id}/{token}/callback"),
            Self::OriginalResponse {
                application_id,
                token,
            } => format!("webhooks/{application_id}/{token}/messages/@original"),
        }
    }
}

/// The channel that messages at `place` stand in. A thread is a channel of its own.
pub fn channel_of(place: &Place) -> Result<ChannelId, SendError> {
    parse_id(place.topic.as_ref().unwrap_or(&place.chat))
}
