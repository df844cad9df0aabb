//! Slash commands, their completion, and buttons.

use std::{pin::pin, time::Duration};

use chrono::Utc;
use reqwest::Method;
use serde_json::{Value, json};
use serenity::all::{
    ApplicationId, ChannelId, CommandInteraction, ComponentInteraction, GuildId, Interaction,
    InteractionId, MessageFlags, PartialChannel,
};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::{
    directory,
    listener::{Job, Listener},
    message::{sender, with_names},
    route::Route,
};
use crate::{
    Acceptance, Body, Incoming, MenuEntry, Place, Written, markdown::escape_for_discord,
    outgoing::clip,
};

/// Leaves half of Discord's 3 s for the answer to travel.
const PATIENCE: Duration = Duration::from_millis(1500);

const MESSAGE: u8 = 4;
const DEFERRED_MESSAGE: u8 = 5;
const DEFERRED_UPDATE: u8 = 6;
const CHOICES: u8 = 8;

/// Replaces the bot's slash commands with the host's menu, trying until that is done or refused.
pub async fn register(listener: &Listener<'_>, application_id: ApplicationId) {
    let commands = listener.host.menu().iter().map(definition).collect();
    let rest = listener.rest;
    while let Err(failure) = rest
        .write(
            Method::PUT,
            Route::Commands { application_id },
            &commands,
            None,
        )
        .await
    {
        warn!(
            "Discord's slash commands were not registered: {}",
            failure.description
        );
        if !failure.may_pass() {
            break;
        }
        sleep(failure.wait.unwrap_or(Duration::from_secs(15))).await;
    }
}

fn definition(entry: &MenuEntry) -> Value {
    let described = |name: &str, english: &str, chinese: &str| {
        json!({
            "name": name, "description": clip(english, 100),
            "description_localizations": {"zh-CN": clip(chinese, 100)},
        })
    };
    let option = |name, english, chinese| {
        let mut option = described(name, english, chinese);
        option["type"] = json!(3);
        option["autocomplete"] = json!(name == "name");
        option
    };
    let mut command = described(entry.command, &entry.english, &entry.chinese);
    command["options"] = match entry.command {
        "team" => json!([
            option("name", "The team", "团队"),
            option("task", "What it should do", "任务")
        ]),
        _ => json!([option("text", "What follows the command", "命令的参数")]),
    };
    command
}

/// Hands the interaction to the host, and answers it within Discord's 3 s.
pub async fn answer(listener: &Listener<'_>, interaction: Box<Interaction>) {
    match &*interaction {
        Interaction::Command(command) => run(listener, command).await,
        Interaction::Autocomplete(command) => complete(listener, command).await,
        Interaction::Component(press) => pressed(listener, press).await,
        _ => info!("ignored a Discord interaction: its kind is unknown"),
    }
}

async fn run(listener: &Listener<'_>, command: &CommandInteraction) {
    let place = place(
        listener,
        command.channel_id,
        command.channel.as_ref(),
        command.guild_id,
    )
    .await;
    // Options arrive in the order in which they were filled in.
    let value = |name| {
        command
            .data
            .options
            .iter()
            .find(|option| option.name == name)?
            .value
            .as_str()
    };
    let words = [
        Some(&*command.data.name),
        value("name"),
        value("task"),
        value("text"),
    ];
    let text = format!(
        "/{}",
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    );
    let users: Vec<_> = command.data.resolved.users.values().cloned().collect();
    let text = with_names(&text, &users, &listener.directory);
    let mut echo = json!({
        "content": escape_for_discord(clip(&text, 950)) + if clip(&text, 950) == text { "" } else { "…" },
        "allowed_mentions": {"parse": []},
    });
    let nick = command
        .member
        .as_ref()
        .and_then(|member| member.nick.as_deref());
    let incoming = Incoming {
        id: command.id.to_string(),
        place: place.clone(),
        chat_title: listener.directory.title(&place),
        sender: sender(&command.user, nick, Some(&command.locale)),
        sent_at: Utc::now(),
        message: None,
        body: Body::Written(Written {
            text,
            bot_name: listener.directory.bot().1,
            ..Written::default()
        }),
    };
    let mut delivery = pin!(listener.hand_over(incoming));
    let reception = if let Ok(reception) = timeout(PATIENCE, &mut delivery).await {
        let mut flags = MessageFlags::SUPPRESS_EMBEDS;
        flags.set(MessageFlags::EPHEMERAL, reception == Acceptance::Ignored);
        echo["flags"] = json!(flags);
        respond(
            listener,
            command.id,
            &command.token,
            json!({"type": MESSAGE, "data": echo}),
        )
        .await;
        reception
    } else {
        let thinking =
            json!({"type": DEFERRED_MESSAGE, "data": {"flags": MessageFlags::EPHEMERAL}});
        let ((), reception) = tokio::join!(
            respond(listener, command.id, &command.token, thinking),
            delivery
        );
        let route = Route::OriginalResponse {
            application_id: command.application_id,
            token: &command.token,
        };
        write(listener, Method::PATCH, route, echo).await;
        reception
    };
    mark_if_taken(listener, reception, place, command.id).await;
}

async fn complete(listener: &Listener<'_>, command: &CommandInteraction) {
    let place = place(
        listener,
        command.channel_id,
        command.channel.as_ref(),
        command.guild_id,
    )
    .await;
    let typed = command
        .data
        .autocomplete()
        .map_or("", |option| option.value);
    let sender = command.user.id.to_string();
    let names = timeout(PATIENCE, listener.host.complete(&place, &sender, typed))
        .await
        .unwrap_or_default();
    let names = names
        .iter()
        .filter(|name| name.chars().count() <= 100)
        .take(25);
    let choices: Value = names
        .map(|name| json!({"name": name, "value": name}))
        .collect();
    respond(
        listener,
        command.id,
        &command.token,
        json!({"type": CHOICES, "data": {"choices": choices}}),
    )
    .await;
}

async fn pressed(listener: &Listener<'_>, press: &ComponentInteraction) {
    let place = place(
        listener,
        press.channel_id,
        press.channel.as_ref(),
        press.guild_id,
    )
    .await;
    let nick = press
        .member
        .as_ref()
        .and_then(|member| member.nick.as_deref());
    let incoming = Incoming {
        id: press.id.to_string(),
        place: place.clone(),
        chat_title: listener.directory.title(&place),
        sender: sender(&press.user, nick, Some(&press.locale)),
        sent_at: Utc::now(),
        message: Some(press.message.id.to_string()),
        body: Body::Pressed(press.data.custom_id.clone()),
    };
    let acknowledge = || {
        respond(
            listener,
            press.id,
            &press.token,
            json!({"type": DEFERRED_UPDATE}),
        )
    };
    let mut delivery = pin!(listener.hand_over(incoming));
    let reception = if let Ok(reception) = timeout(PATIENCE, &mut delivery).await {
        acknowledge().await;
        reception
    } else {
        tokio::join!(delivery, acknowledge()).0
    };
    mark_if_taken(listener, reception, place, press.id).await;
}

async fn place(
    listener: &Listener<'_>,
    id: ChannelId,
    channel: Option<&PartialChannel>,
    server: Option<GuildId>,
) -> Place {
    if let Some(channel) = channel {
        listener
            .directory
            .add_channel(id, channel.kind, channel.parent_id);
    }
    let found = timeout(PATIENCE / 2, listener.directory.place(id, server)).await;
    found
        .ok()
        .and_then(Result::ok)
        .unwrap_or_else(|| directory::place(id, None, server))
}

async fn mark_if_taken(
    listener: &Listener<'_>,
    reception: Acceptance,
    place: Place,
    id: InteractionId,
) {
    if reception == Acceptance::Taken {
        let _ = listener.jobs.send(Job::Taken(place, id.get())).await;
    }
}

async fn respond(listener: &Listener<'_>, interaction_id: InteractionId, token: &str, body: Value) {
    write(
        listener,
        Method::POST,
        Route::InteractionResponse {
            interaction_id,
            token,
        },
        body,
    )
    .await;
}

async fn write(listener: &Listener<'_>, method: Method, route: Route<'_>, body: Value) {
    if let Err(failure) = listener.rest.write(method, route, &body, None).await {
        warn!(
            "a Discord interaction was not answered: {}",
            failure.description
        );
    }
}
