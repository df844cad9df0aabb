//! What several parts need to read from one piece of input: its command, its language and where it is answered.

mod bare;
pub mod place;
pub mod slash;
pub mod stored;

use teamgate_adapters::{Body, Incoming, Sender};

use super::{Bot, texts, view::Press};
use crate::{
    command::{Command, Verb, parse_in_chat},
    config::Language,
    identity::{PersonId, RequestId},
    run::{Address, Order, Origin, excerpt},
    service::{Services, Standing},
    store::Result,
};

/// Of a person's or a file's name.
pub const NAME_CHARS: usize = 60;

/// As the sender is shown to people and models.
pub fn name_of(sender: &Sender) -> String {
    let name = if sender.name.is_empty() {
        &sender.id
    } else {
        &sender.name
    };
    excerpt(name, NAME_CHARS)
}

/// The message as its chat's rules read it: a team that they keep from the sender is not known.
/// `None` for anything but a written message.
pub async fn command_in(
    services: &Services,
    bot: &Bot,
    incoming: &Incoming,
) -> Result<Option<Command>> {
    let Body::Written(written) = &incoming.body else {
        return Ok(None);
    };
    let origin = origin_of(services, bot, incoming).await?;
    let names = services.rules.team_names(&origin).await?;
    let mentions = services.rules.of(&origin).mentions;
    Ok(Some(parse_in_chat(
        &written.text,
        &written.bot_name,
        &names,
        mentions,
    )))
}

/// Who asks, and where. It does not say whether they are admitted.
pub async fn origin_of(services: &Services, bot: &Bot, incoming: &Incoming) -> Result<Origin> {
    let sender = &incoming.sender;
    let address = address_of(services, bot, incoming).await?;
    let standing = services
        .access
        .standing(&bot.name, &address.place, &sender.id)
        .await?;
    Ok(Origin {
        person: PersonId::new(&bot.name, &sender.id),
        name: name_of(sender),
        owner: standing == Standing::Owner,
        language: language_of(services, incoming),
        address: Some(address),
        trigger: None,
    })
}

/// Whether it is `/stop` or a Stop button, which neither waits its turn nor counts against a limit.
pub fn is_stop(incoming: &Incoming, command: Option<&Command>) -> bool {
    match &incoming.body {
        Body::Pressed(data) => Press::read(data).is_some_and(|press| press.order == Order::Stop),
        _ => matches!(
            command,
            Some(Command::Word {
                verb: Verb::Stop,
                ..
            })
        ),
    }
}

/// What follows `/pair`, if that is the command.
pub fn pairing_code(command: Option<&Command>) -> Option<&str> {
    match command {
        Some(Command::Word {
            verb: Verb::Pair,
            words,
        }) => Some(words),
        _ => None,
    }
}

/// The language to answer in.
pub fn language_of(services: &Services, incoming: &Incoming) -> Language {
    let text = match &incoming.body {
        Body::Written(written) => &written.text,
        _ => "",
    };
    texts::language(
        &services.config(),
        text,
        incoming.sender.language.as_deref(),
    )
}

/// Where the replies go.
pub async fn address_of(services: &Services, bot: &Bot, incoming: &Incoming) -> Result<Address> {
    services
        .access
        .address(
            &bot.name,
            &place::from_channel(&incoming.place),
            incoming.message.clone(),
        )
        .await
}

/// Names the input in whatever it changes, so that a replay changes nothing.
pub fn request_id(channel: &str, incoming: &Incoming) -> RequestId {
    RequestId::of_input(channel, &incoming.id)
}
