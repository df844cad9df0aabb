//! Calls over the websocket that also brings a platform's events. The listener owns the socket, and
//! any task can call through it.

use std::{collections::HashMap, time::Duration};

use serde_json::Value;
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::timeout,
};

use crate::{
    SendError, json,
    websocket::{Heard, SocketError, WebSocket},
};

/// At a start, the first send comes before the connection.
const WAIT_FOR_CONNECTION: Duration = Duration::from_secs(3);
const ANSWER_TIME: Duration = Duration::from_secs(20);
const WAITING_CALLS: usize = 64;

/// Reads, from a frame, the id of the call that it answers.
pub type Answers = fn(&Value) -> Option<&str>;

struct Call {
    id: String,
    frame: String,
    /// Dropped unanswered if the connection ends after the frame went out.
    answer: oneshot::Sender<Result<Value, SendError>>,
}

/// The callers' end.
#[derive(Default)]
pub struct Line(watch::Sender<Option<mpsc::Sender<Call>>>);

/// The listener's end. Calls go through for as long as it is held and heard.
pub struct OpenLine<'a> {
    line: &'a Line,
    socket: WebSocket,
    answers: Answers,
    calls: mpsc::Receiver<Call>,
    unanswered: HashMap<String, oneshot::Sender<Result<Value, SendError>>>,
}

/// What the listener has to deal with itself.
pub enum Event {
    /// A frame that answers no waiting call.
    Frame(Value),
    /// See [`Heard::Pulse`].
    Pulse,
}

impl Line {
    /// Lets calls through `socket`, on which the bot has signed in.
    pub fn open(&self, socket: WebSocket, answers: Answers) -> OpenLine<'_> {
        let (sender, calls) = mpsc::channel(WAITING_CALLS);
        self.0.send_replace(Some(sender));
        OpenLine {
            line: self,
            socket,
            answers,
            calls,
            unanswered: HashMap::new(),
        }
    }

    /// Has the listener drop its connection and make a new one.
    pub fn hang_up(&self) {
        self.0.send_replace(None);
    }

    pub fn is_open(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// Sends the frame that `frame_with` makes for a new id, and gives the frame that answers it.
    pub async fn call(&self, frame_with: impl FnOnce(&str) -> Value) -> Result<Value, SendError> {
        let id = new_id();
        let (answer, answered) = oneshot::channel();
        let call = Call {
            frame: frame_with(&id).to_string(),
            id,
            answer,
        };
        let placing = async {
            let mut line = self.0.subscribe();
            let calls = line.wait_for(Option::is_some).await.ok()?.clone()?;
            calls.send(call).await.ok()
        };
        let Ok(Some(())) = timeout(WAIT_FOR_CONNECTION, placing).await else {
            return Err(not_connected());
        };
        match timeout(ANSWER_TIME, answered).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(_)) => Err(SendError::TryAgain("the connection ended".into())),
            Err(_) => Err(SendError::TryAgain("no answer came".into())),
        }
    }
}

impl OpenLine<'_> {
    /// Carries calls and their answers until something else comes.
    pub async fn hear(&mut self) -> Result<Event, SocketError> {
        loop {
            let heard = tokio::select! {
                heard = self.socket.hear() => heard?,
                call = self.calls.recv() => {
                    let call = call.ok_or(SocketError::Broken("it takes no more calls".into()))?;
                    self.place(call).await?;
                    continue;
                }
            };
            let Heard::Message(bytes) = heard else {
                self.unanswered.retain(|_, answer| !answer.is_closed());
                return Ok(Event::Pulse);
            };
            let frame = json::parse(bytes);
            match (self.answers)(&frame).and_then(|id| self.unanswered.remove(id)) {
                Some(answer) => drop(answer.send(Ok(frame))),
                None => return Ok(Event::Frame(frame)),
            }
        }
    }

    /// Sends a frame whose answer comes as an [`Event::Frame`].
    pub async fn send(&mut self, frame: &Value) -> Result<(), SocketError> {
        self.socket.send(frame.to_string()).await
    }

    async fn place(&mut self, call: Call) -> Result<(), SocketError> {
        // A caller that has given up may have sent its message another way since.
        if call.answer.is_closed() {
            return Ok(());
        }
        self.unanswered.insert(call.id, call.answer);
        self.socket.send(call.frame).await
    }
}

impl Drop for OpenLine<'_> {
    fn drop(&mut self) {
        self.line.hang_up();
        while let Ok(call) = self.calls.try_recv() {
            let _ = call.answer.send(Err(not_connected()));
        }
    }
}

/// An id for a call, which no other has.
pub fn new_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

fn not_connected() -> SendError {
    SendError::NotSent("the bot is not connected".into())
}
