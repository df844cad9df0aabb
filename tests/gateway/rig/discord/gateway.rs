//! The websocket. It announces no server, so the bot has to look up what it needs.

use std::sync::Arc;

use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket},
    },
    http::Uri,
    response::Response,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{Account, BOT, Discord, MESSAGE_CONTENT, Server, user};
use crate::rig::Platform;

pub(super) async fn open(
    State(server): State<Arc<Server>>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Response {
    assert_eq!(uri.query(), Some("v=10&encoding=json"));
    let may_resume = uri.path() == "/resume";
    upgrade.on_upgrade(async move |socket| drop(talk(&server, socket, may_resume).await))
}

async fn talk(server: &Server, mut socket: WebSocket, may_resume: bool) -> Result<(), axum::Error> {
    let text = |frame: Value| Message::Text(frame.to_string().into());
    let interval = server
        .account
        .lock()
        .unwrap()
        .heartbeat_interval
        .unwrap_or(5000);
    socket
        .send(text(
            json!({"op": 10, "d": {"heartbeat_interval": interval}}),
        ))
        .await?;
    let (sender, mut frames) = mpsc::unbounded_channel::<Value>();
    let mut sender = Some(sender);
    loop {
        let heard = tokio::select! {
            heard = socket.recv() => heard,
            frame = frames.recv() => {
                let Some(frame) = frame else { return Ok(()) };
                if let Some(code) = frame.as_u64() {
                    return close(socket, code as u16).await;
                }
                socket.send(text(frame)).await?;
                continue;
            }
        };
        if let Some(Ok(Message::Close(Some(frame)))) = &heard {
            server.account.lock().unwrap().close_codes.push(frame.code);
        }
        let Some(Ok(Message::Text(heard))) = heard else {
            return Ok(());
        };
        let heard: Value = serde_json::from_str(&heard).unwrap();
        if heard["op"] == 1 {
            let is_ignored = {
                let mut account = server.account.lock().unwrap();
                account.heartbeats.push(heard["d"].clone());
                account.ignores_heartbeats
            };
            if !is_ignored {
                socket.send(text(json!({"op": 11}))).await?;
            }
            continue;
        }
        assert_eq!(heard["op"], if may_resume { 6 } else { 2 });
        let admitted = admit(&mut server.account.lock().unwrap(), &heard, sender.take());
        if let Err(code) = admitted {
            return close(socket, code).await;
        }
    }
}

async fn close(mut socket: WebSocket, code: u16) -> Result<(), axum::Error> {
    let reason = "".into();
    socket
        .send(Message::Close(Some(CloseFrame { code, reason })))
        .await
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
    // A later login has ended the session.
    let session = format!("session{}", account.logins.len());
    if frame["op"] == 6 && frame["d"]["session_id"] != session {
        return Err(4009);
    }
    account.socket = Some(socket.ok_or(4005u16)?);
    if let Some(heard) = frame["d"]["seq"].as_u64() {
        account.resumes += 1;
        account.events[heard as usize..]
            .iter()
            .for_each(|missed| account.send(missed.clone()));
        account.dispatch("RESUMED", json!({}));
    } else {
        account.events.clear();
        let ready = json!({
            "v": 10, "user": user(BOT), "guilds": [], "session_id": session, "application": {"id": BOT, "flags": 0},
            "resume_gateway_url": account.url.replace("http", "ws") + "/resume",
        });
        account.dispatch("READY", ready);
    }
    Ok(())
}
