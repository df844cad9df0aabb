//! Polls for news. A sync's token is stored after its events, so downtime loses nothing.

use serde_json::Value;
use tracing::warn;

use super::{
    api::Api,
    invitations::Invitations,
    message::{Me, Reader},
    timeline,
};
use crate::{
    Body, Host, NotStored, SendError, Status,
    directory::look_up,
    json::Lenient,
    listening::{Outage, Session, hand_over, keep_connected},
};

pub async fn listen(api: &Api, host: &dyn Host) {
    keep_connected(&*api.settings.network, host, || session(api, host)).await;
}

pub async fn sign_in(api: &Api) -> Result<Me, Outage> {
    let account = api.read(&["account", "whoami"], &[]).await;
    let id = account.map_err(outage)?["user_id"].id();
    let profile = look_up(api.read(&["profile", &id, "displayname"], &[])).await;
    let local_part = id.trim_start_matches('@').split(':').next();
    let name = profile["displayname"].filled().or(local_part);
    Ok(Me {
        name: name.unwrap_or_default().into(),
        id,
    })
}

async fn session(api: &Api, host: &dyn Host) -> Session {
    let mut reader = Reader::new(api, sign_in(api).await?);
    let mut invitations = Invitations::load(host).await;
    let note = format!("since/{}", reader.me.id);
    let mut since = host.note(&note).await;
    let mut is_connected = false;
    loop {
        let news = match api.sync(since.as_deref(), is_connected).await {
            Err(SendError::Refused(reason)) if since.is_some() => {
                warn!("the homeserver refuses the bot's place in its history: {reason}");
                since = None;
                continue;
            }
            news => news.map_err(outage)?,
        };
        let rooms = &news["rooms"];
        // The first sync holds only what was written before the bot's time.
        if let Some(since) = &since {
            for (room, news) in rooms["join"].as_object().into_iter().flatten() {
                match read_room(api, host, &mut reader, room, news, since).await {
                    Err(error) if error.may_pass() => return Err(outage(error)),
                    Err(error) => warn!("{room} is not read: {error}"),
                    Ok(()) => {}
                }
            }
        }
        let following = invitations.follow(rooms, &reader.me.id, api, host);
        following.await.map_err(store_outage)?;

        let next = news["next_batch"].filled();
        let next = next.ok_or_else(|| Outage::Broken("its answer is no sync".into()))?;
        if since.as_deref() != Some(next) {
            host.save_note(&note, next.into())
                .await
                .map_err(store_outage)?;
            since = Some(next.into());
        }
        host.report(if is_connected {
            Status::Alive
        } else {
            Status::Connected {
                bot_name: reader.me.name.clone(),
                warnings: Vec::new(),
            }
        });
        is_connected = true;
    }
}

async fn read_room(
    api: &Api,
    host: &dyn Host,
    reader: &mut Reader<'_>,
    room: &str,
    news: &Value,
    since: &str,
) -> Result<(), SendError> {
    let events = timeline::new_events(api, room, &news["timeline"], since, &reader.me.id).await?;
    if events.iter().any(|event| event["state_key"].is_string()) {
        reader.forget(room);
    }
    for event in &events {
        let Some(incoming) = reader.read(room, event).await? else {
            continue;
        };
        if incoming.body != Body::Encrypted {
            hand_over(host, incoming).await;
            continue;
        }
        let note = format!("encrypted/{room}");
        if host.note(&note).await.is_none() {
            hand_over(host, incoming).await;
            let noted = host.save_note(&note, String::new()).await;
            noted.map_err(|error| SendError::NotSent(error.to_string()))?;
        }
    }
    Ok(())
}

fn outage(error: SendError) -> Outage {
    let fix =
        "log in through the API for a new one, since one that is copied from a client expires";
    Outage::of_sign_in(error, "the access token", fix)
}

fn store_outage(error: NotStored) -> Outage {
    Outage::Broken(error.to_string())
}
