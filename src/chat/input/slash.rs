//! Gives a command its slash, where the platform would have kept a message that had one.

use teamgate_adapters::{Body, Incoming};

use super::bare::{Known, as_slash_command};
use crate::{chat::Bot, service::Services, store::Result};

/// Turns `@Bot status` into `/status`. Anything else stays as it is.
pub async fn restore_slash(services: &Services, bot: &Bot, incoming: &mut Incoming) -> Result<()> {
    let Body::Written(written) = &mut incoming.body else {
        return Ok(());
    };
    if !bot.channel.limits(&incoming.place).reserves_slash {
        return Ok(());
    }
    let teams = services.teams.names().await?;
    let config = services.config();
    let known = Known {
        teams: &teams,
        is_id: &|word| bot.read_id(word).is_some(),
        is_provider: &|word| config.providers.contains_key(word),
    };
    if let Some(command) = as_slash_command(&written.text, &written.bot_name, &known) {
        written.text = command;
    }
    Ok(())
}
