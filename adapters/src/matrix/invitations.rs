//! The invitations that the bot has had. One is accepted once its sender is admitted.

use std::collections::VecDeque;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::{info, warn};

use super::api::Api;
use crate::{Host, NotStored, Place, json::Lenient};

const NOTE: &str = "invitations";
/// Anyone on any server can invite the bot, so the oldest are forgotten.
const MOST_WAITING: usize = 100;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Invitation {
    room: String,
    inviter: String,
}

/// Those that are not accepted yet, the oldest first. A sync tells of each only once.
pub struct Invitations(VecDeque<Invitation>);

impl Invitations {
    pub async fn load(host: &dyn Host) -> Self {
        let note = host.note(NOTE).await.unwrap_or_default();
        Self(serde_json::from_str(&note).unwrap_or_default())
    }

    /// Takes in a sync's `rooms`, joins where it may, and stores the rest.
    pub async fn follow(
        &mut self,
        rooms: &Value,
        me: &str,
        api: &Api,
        host: &dyn Host,
    ) -> Result<(), NotStored> {
        let before = self.0.clone();
        self.take_in(rooms, me);
        for invitation in self.0.clone() {
            let place = Place {
                chat: invitation.room.clone(),
                ..Place::default()
            };
            if host.welcomes(&place, &invitation.inviter).await?
                && is_settled_by_joining(api, &place).await
            {
                self.0.retain(|other| *other != invitation);
            }
        }
        if self.0 == before {
            return Ok(());
        }
        let note = serde_json::to_string(&self.0).expect("an invitation has only text keys");
        host.save_note(NOTE, note).await
    }

    fn take_in(&mut self, rooms: &Value, me: &str) {
        let has_news = |room: &str| {
            let mut states = ["invite", "join", "leave"].iter();
            states.any(|state| rooms[state].get(room).is_some())
        };
        self.0.retain(|invitation| !has_news(&invitation.room));
        for (room, news) in rooms["invite"].as_object().into_iter().flatten() {
            let mut events = news["invite_state"]["events"].items().iter();
            let own =
                events.find(|event| event["type"] == "m.room.member" && event["state_key"] == me);
            let Some(inviter) = own.and_then(|event| event["sender"].filled()) else {
                continue;
            };
            info!(
                sender = inviter,
                chat = room,
                "invited; the bot joins if either is admitted"
            );
            self.0.push_back(Invitation {
                room: room.clone(),
                inviter: inviter.into(),
            });
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_WAITING));
    }
}

/// Whether the bot has joined, or never can.
async fn is_settled_by_joining(api: &Api, place: &Place) -> bool {
    let path = ["rooms", &place.chat, "join"];
    let Err(error) = api.write(Method::POST, &path, &json!({})).await else {
        return true;
    };
    warn!("the bot has not joined {}: {error}", place.chat);
    !error.may_pass()
}
