//! Allow, Remove and Dismiss.

use axum::Form;
use serde::Deserialize;

use crate::{
    console::visit::{Answer, Visit, done},
    service::Admit,
};

#[derive(Deserialize)]
pub struct Change {
    channel: String,
    #[serde(flatten)]
    button: Button,
}

/// Each names the person or the chat that it stood beside.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Button {
    User(String),
    Chat(String),
    Remove(String),
    Dismiss(String),
}

pub async fn change(visit: Visit, Form(Change { channel, button }): Form<Change>) -> Answer {
    let access = &visit.services().access;
    if !visit.services().config().channels.contains_key(&channel) {
        return Err(visit.missing());
    }
    match button {
        Button::User(id) => access.admit(&channel, Admit::User(id), None).await?,
        Button::Chat(id) => access.admit(&channel, Admit::Chat(id), None).await?,
        Button::Remove(id) => {
            // Their request from before they were admitted is not to come back.
            access.dismiss(&channel, &id).await?;
            access.revoke(&channel, vec![id], None).await?;
        }
        Button::Dismiss(id) => access.dismiss(&channel, &id).await?,
    }
    done()
}
