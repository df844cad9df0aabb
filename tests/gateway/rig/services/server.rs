//! Serves a script over HTTP and a websocket, with the faults that a test has asked for.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use axum::{
    Json, Router,
    extract::{
        FromRequestParts, Request, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::Value;
use tokio::sync::mpsc;

use super::{
    script::{Answer, Call, Script},
    stage::{Stage, World},
};
use crate::rig::{Desk, Fault, read_body};

pub struct Server {
    script: &'static Script,
    desk: Mutex<Desk>,
    world: Mutex<World>,
}

impl Server {
    pub fn new(script: &'static Script) -> Self {
        Self {
            script,
            desk: Mutex::default(),
            world: Mutex::default(),
        }
    }

    pub fn router(self: Arc<Self>) -> Router {
        Router::new().fallback(handle).with_state(self)
    }

    pub fn stage(&self) -> Stage<'_> {
        Stage {
            desk: self.desk.lock().unwrap_or_else(PoisonError::into_inner),
            world: self.world.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// `None` for a call that is never answered.
    fn answer(&self, stage: &mut Stage, call: &Call) -> Option<Answer> {
        let script = self.script;
        let is_frame = script.scheme == "ws";
        Some(match stage.desk.receive(&call.name, &call.body) {
            None => (script.answers)(stage, call),
            Some(Fault::Wait(seconds)) => (script.asks_to_wait)(call, seconds),
            Some(Fault::ServerError) if is_frame => (script.asks_to_wait)(call, 1),
            Some(Fault::ServerError) => Answer::Json(502, Value::Null),
            Some(Fault::Refuse(status, body)) => Answer::Json(status, body),
            Some(Fault::Hang) => {
                (script.answers)(stage, call);
                return None;
            }
        })
    }

    async fn converse(
        &self,
        mut socket: WebSocket,
        mut outgoing: mpsc::UnboundedReceiver<Message>,
        own: mpsc::UnboundedSender<Message>,
    ) {
        loop {
            tokio::select! {
                Some(frame) = outgoing.recv() => {
                    if matches!(frame, Message::Close(_)) || socket.send(frame).await.is_err() {
                        return;
                    }
                }
                heard = socket.recv() => match heard {
                    Some(Ok(frame @ (Message::Text(_) | Message::Binary(_)))) => self.hear(&frame.into_data(), &own),
                    Some(Ok(_)) => {}
                    _ => return,
                },
            }
        }
    }

    fn hear(&self, frame: &[u8], own: &mpsc::UnboundedSender<Message>) {
        let mut stage = self.stage();
        stage.caller = Some(own.clone());
        if let Some(call) = (self.script.hears)(&mut stage, frame)
            && let Some(Answer::Json(_, answer)) = self.answer(&mut stage, &call)
        {
            let _ = own.send(answer.to_string().into());
        }
    }
}

async fn handle(State(server): State<Arc<Server>>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let upgrade = WebSocketUpgrade::from_request_parts(&mut head, &()).await;
    let call = call_of(Request::from_parts(head, body)).await;
    if let Ok(upgrade) = upgrade {
        let (own, outgoing) = mpsc::unbounded_channel();
        let is_let_in = {
            let mut stage = server.stage();
            stage.caller = Some(own.clone());
            (server.script.opens)(&mut stage, &call)
        };
        if !is_let_in {
            return StatusCode::FORBIDDEN.into_response();
        }
        return upgrade
            .on_upgrade(|socket| async move { server.converse(socket, outgoing, own).await });
    }
    if let Some(key) = call.name.strip_prefix("GET /files/") {
        return server.stage().desk.files[key].clone().into_response();
    }
    let Some(mut answer) = server.answer(&mut server.stage(), &call) else {
        return std::future::pending().await;
    };
    let status = |code| StatusCode::from_u16(code).unwrap();
    loop {
        match answer {
            Answer::Json(code, body) => return (status(code), Json(body)).into_response(),
            Answer::Wait(code, body, header, seconds) => {
                return (status(code), [(header, seconds.to_string())], Json(body)).into_response();
            }
            Answer::Bytes(bytes) => return bytes.into_response(),
            Answer::NotYet => tokio::time::sleep(Duration::from_millis(20)).await,
        }
        answer = (server.script.answers)(&mut server.stage(), &call);
    }
}

async fn call_of(request: Request) -> Call {
    let headers = request.headers().iter();
    let headers = headers.map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()));
    let mut call = Call {
        name: format!("{} {}", request.method(), request.uri().path()),
        query: serde_urlencoded::from_str(request.uri().query().unwrap_or_default()).unwrap(),
        headers: headers.collect(),
        ..Call::default()
    };
    if call.header("content-type").starts_with("multipart/") {
        let (fields, file) = read_body(request).await;
        call.body = fields;
        call.file = file;
        return call;
    }
    let bytes = axum::body::to_bytes(request.into_body(), usize::MAX).await;
    call.bytes = bytes.unwrap_or_default().into();
    call.body = if call.header("content-type").contains("form-urlencoded") {
        let form: HashMap<String, String> = serde_urlencoded::from_bytes(&call.bytes).unwrap();
        Value::from_iter(form)
    } else {
        serde_json::from_slice(&call.bytes).unwrap_or_default()
    };
    call
}
