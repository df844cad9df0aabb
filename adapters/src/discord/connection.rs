//! One connection to Discord's gateway: its frames, its heartbeats and why it ends.
//! A session outlives its connections; [`super::session`] decides what follows an end.

use std::{pin::pin, time::Duration};

use reqwest::{
    Url,
    header::{self, HeaderMap, HeaderValue},
};
use serde::Deserialize;
use serde_json::{Value, json};
use serenity::{all::GatewayIntents, constants::USER_AGENT};
use tokio::time::{Instant, sleep_until, timeout};
use tracing::warn;

use crate::{
    Network,
    websocket::{SocketError, WebSocket},
};

const DISPATCH: u64 = 0;
const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;
const RECONNECT: u64 = 7;
const INVALID_SESSION: u64 = 9;
const HELLO: u64 = 10;
const HEARTBEAT_ACK: u64 = 11;

/// Closing with 1000 or 1001 would end the session. Any other code keeps it.
const CLOSE_TO_RESUME: u16 = 4000;
const HELLO_TIME: Duration = Duration::from_secs(20);

pub struct Connection {
    socket: WebSocket,
    /// The number of the session's last event.
    pub sequence: Option<u64>,
    heartbeat_every: Duration,
    next_heartbeat: Instant,
    awaits_ack: bool,
}

pub enum Signal {
    Event {
        name: String,
        data: Value,
    },
    /// Discord has acknowledged a heartbeat.
    Alive,
}

/// Why a connection ended.
#[derive(Debug, PartialEq)]
pub enum End {
    /// For this reason. The session can be resumed.
    Interrupted(String),
    /// Only a new login helps.
    SessionLost,
    WrongToken,
    IntentRefused,
    /// With this close code. The same login would be refused again.
    LoginRefused(u16),
}

impl From<SocketError> for End {
    fn from(error: SocketError) -> Self {
        match error {
            SocketError::Closed(4004) => Self::WrongToken,
            SocketError::Closed(4007 | 4009) => Self::SessionLost,
            SocketError::Closed(code @ 4010..=4013) => Self::LoginRefused(code),
            SocketError::Closed(4014) => Self::IntentRefused,
            other => Self::Interrupted(other.to_string()),
        }
    }
}

#[derive(Deserialize)]
struct Frame {
    op: u64,
    #[serde(default, rename = "d")]
    data: Value,
    #[serde(rename = "s")]
    sequence: Option<u64>,
    #[serde(rename = "t")]
    event: Option<String>,
}

impl Connection {
    /// Connects and waits for Discord's Hello. [`Self::identify`] or [`Self::resume`] comes next.
    pub async fn open(network: &dyn Network, url: &str) -> Result<Self, End> {
        let mut url = Url::parse(url)
            .map_err(|error| End::Interrupted(format!("its address is not valid: {error}")))?;
        url.set_query(Some("v=10&encoding=json"));
        let mut headers = HeaderMap::new();
        headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        let mut socket = WebSocket::open(network, &url, headers).await?;

        let no_hello = || End::Interrupted("Discord sent no Hello".into());
        let hello = timeout(HELLO_TIME, read_frame(&mut socket))
            .await
            .map_err(|_| no_hello())??;
        let (HELLO, Some(millis)) = (hello.op, hello.data["heartbeat_interval"].as_f64()) else {
            return Err(no_hello());
        };
        let heartbeat_every = Duration::from_secs_f64(millis.clamp(50.0, 3_600_000.0) / 1000.0);
        Ok(Self {
            socket,
            sequence: None,
            heartbeat_every,
            // Discord asks for a random first pause, so that bots that reconnect together spread out.
            next_heartbeat: Instant::now() + heartbeat_every.mul_f64(fastrand::f64()),
            awaits_ack: false,
        })
    }

    /// Logs in, which starts a new session.
    pub async fn identify(&mut self, token: &str, intents: GatewayIntents) -> Result<(), End> {
        let properties =
            json!({"os": std::env::consts::OS, "browser": "teamgate", "device": "teamgate"});
        let login = json!({"token": token, "intents": intents.bits(), "properties": properties});
        self.send(IDENTIFY, login).await
    }

    /// Asks for the session's events after `sequence`.
    pub async fn resume(&mut self, token: &str, session: &str, sequence: u64) -> Result<(), End> {
        self.sequence = Some(sequence);
        self.send(
            RESUME,
            json!({"token": token, "session_id": session, "seq": sequence}),
        )
        .await
    }

    /// The next signal, in Discord's order. Heartbeats are sent on the way.
    pub async fn next(&mut self) -> Result<Signal, End> {
        loop {
            let frame = tokio::select! {
                frame = read_frame(&mut self.socket) => frame?,
                () = sleep_until(self.next_heartbeat) => {
                    if self.awaits_ack {
                        return Err(End::Interrupted("a heartbeat was not acknowledged".into()));
                    }
                    self.next_heartbeat = Instant::now() + self.heartbeat_every;
                    self.awaits_ack = true;
                    self.send_heartbeat().await?;
                    continue;
                }
            };
            match frame.op {
                DISPATCH => {
                    self.sequence = frame.sequence.or(self.sequence);
                    return Ok(Signal::Event {
                        name: frame.event.unwrap_or_default(),
                        data: frame.data,
                    });
                }
                HEARTBEAT => self.send_heartbeat().await?,
                HEARTBEAT_ACK => {
                    self.awaits_ack = false;
                    return Ok(Signal::Alive);
                }
                // Its data says whether the session can be resumed.
                INVALID_SESSION if frame.data != true => return Err(End::SessionLost),
                INVALID_SESSION | RECONNECT => {
                    return Err(End::Interrupted(
                        "Discord asked for a new connection".into(),
                    ));
                }
                _ => {}
            }
        }
    }

    /// Keeps up the heartbeats while `work` holds up the reading, as when the store is slow.
    pub async fn keep_alive_during(&mut self, work: impl Future<Output = ()>) {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                () = &mut work => return,
                () = sleep_until(self.next_heartbeat) => {
                    self.next_heartbeat = Instant::now() + self.heartbeat_every;
                    // Nothing is read meanwhile, so a missing acknowledgement would prove nothing.
                    self.awaits_ack = false;
                    // The next read finds a broken connection.
                    let _ = self.send_heartbeat().await;
                }
            }
        }
    }

    /// Closes the connection in a way that keeps its session.
    pub async fn close(self) {
        self.socket.close(CLOSE_TO_RESUME).await;
    }

    async fn send_heartbeat(&mut self) -> Result<(), End> {
        self.send(HEARTBEAT, json!(self.sequence)).await
    }

    async fn send(&mut self, op: u64, data: Value) -> Result<(), End> {
        let frame = json!({"op": op, "d": data});
        Ok(self.socket.send(frame.to_string()).await?)
    }
}

/// Skips what is not a frame, since a resume would only bring it again.
async fn read_frame(socket: &mut WebSocket) -> Result<Frame, End> {
    loop {
        match serde_json::from_slice(&socket.receive().await?) {
            Ok(frame) => return Ok(frame),
            Err(_) => warn!("ignored a frame of an unknown shape from Discord"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn close_codes_say_what_may_follow() {
        for code in [1000, 1001, 4000, 4001, 4002, 4003, 4005, 4008] {
            let end = End::from(SocketError::Closed(code));
            assert!(matches!(end, End::Interrupted(_)), "{code}");
        }
        for (code, end) in [
            (4004, End::WrongToken),
            (4007, End::SessionLost),
            (4009, End::SessionLost),
            (4010, End::LoginRefused(4010)),
            (4013, End::LoginRefused(4013)),
            (4014, End::IntentRefused),
        ] {
            assert_eq!(End::from(SocketError::Closed(code)), end);
        }
    }
}
