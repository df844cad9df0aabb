//! The websocket. It announces no server, so the bot has to look up what it needs.

use std::sync::Arc;

use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket},
    },
    response::Response,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{Account, BOT, Discord, MESSAGE_CONTENT, Server, user};
use crate::rig::Platform;

pub(super) async fn open(State(server): State<Arc<Server>>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(async move |socket| drop(talk(&server, socket).await))
}

async fn talk(server: &Server, mut socket: WebSocket) -> Result<(), axum::Error> {
    let text = |frame: Value| Message::Text(frame.to_string().into());
    socket
        .send(text(json!({"op": 10, "d": {"heartbeat_interval": 5000}})))
        .await?;
    let (sender, mut frames) = mpsc::unbounded_channel();
    let mut sender = Some(sender);
    loop {
        let heard = tokio::select! {
            heard = socket.recv() => heard,
            frame = frames.recv() => {
                let Some(frame) = frame else { return Ok(()) };
                socket.send(text(frame)).await?;
                continue;
            }
        };
        let Some(Ok(Message::Text(heard))) = heard else {
            return Ok(());
        };
        let heard: Value = serde_json::from_str(&heard).unwrap();
        if heard["op"] == 1 {
            socket.send(text(json!({"op": 11}))).await?;
            continue;
        }
        let admitted = admit(&mut server.account.lock().unwrap(), &heard, sender.take());
        if let Err(code) = admitted {
            return socket
                .send(Message::Close(Some(CloseFrame {
                    code,
                    reason: "".into(),
                })))
                .await;
        }
    }
}

/// Handles an Identify or a Resume. The error is a close code.
fn admit(
    account: &mut Account,
    frame: &Value,
    socket: Option<mpsc::UnboundedSender<Value>>,
) -> Result<(), u16> {
    let intents = frame["d"]["intents"].as_u64();
    account.logins.extend(intents);
    if frame["d"]["token"]
        .as_str()
        .unwrap()
        .trim_start_matches("Bot ")
        != Discord::TOKEN
    {
        return Err(4004);
    }
    if account.content_intent_off && intents.is_some_and(|intents| intents & MESSAGE_CONTENT != 0) {
        return Err(4014);
    }
    account.socket = Some(socket.ok_or(4005u16)?);
    if let Some(heard) = frame["d"]["seq"].as_u64() {
        account.events[heard as usize..]
            .iter()
            .for_each(|missed| account.send(missed.clone()));
        account.dispatch("RESUMED", json!({}));
    } else {
        account.events.clear();
        let ready = json!({
            "v": 10, "user": user(BOT), "guilds": [], "session_id": "session", "application": {"id": BOT, "flags": 0},
            "resume_gateway_url": account.url.replace("http", "ws") + "/ws",
        });
        account.dispatch("READY", ready);
    }
    Ok(())
}
