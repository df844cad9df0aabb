//! A websocket over the client that the gateway hands over, so it has the same proxy and trusts
//! the same certificates as every other request. All platforms share it.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::{
    StatusCode, Upgraded, Url,
    header::{self, HeaderMap},
};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Bytes, Message,
        handshake::{client::generate_key, derive_accept_key},
        protocol::{CloseFrame, Role, WebSocketConfig},
    },
};

use crate::{Network, network::describe};

const OPEN_TIME: Duration = Duration::from_secs(20);
const SEND_TIME: Duration = Duration::from_secs(10);
const CLOSE_TIME: Duration = Duration::from_secs(1);
const PULSE: Duration = Duration::from_secs(30);
/// A connection on which nothing has come for this many pulses is dead.
const MOST_SILENT_PULSES: u32 = 2;
/// The library's default would hold 128 KiB for each idle socket.
const READ_BUFFER_BYTES: usize = 16 << 10;

/// An open websocket. Dropping it cuts the connection without a close code.
pub struct WebSocket {
    stream: WebSocketStream<Upgraded>,
    next_pulse: Instant,
    silent_pulses: u32,
}

/// What [`WebSocket::hear`] waits for.
pub enum Heard {
    Message(Bytes),
    /// Half a minute has passed, and the connection lives.
    Pulse,
}

/// Why a websocket did not open, or is of no more use. The texts never quote its address, which
/// may hold a ticket.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SocketError {
    #[error("the server closed it with code {0}")]
    Closed(u16),
    #[error("the server answered {0} in place of opening it")]
    Refused(StatusCode),
    #[error("{0}")]
    Broken(String),
}

impl WebSocket {
    /// Connects to a `ws` or `wss` address within 20 s. `headers` go with the opening request.
    pub async fn open(
        network: &dyn Network,
        url: &Url,
        headers: HeaderMap,
    ) -> Result<Self, SocketError> {
        let upgraded = timeout(OPEN_TIME, upgrade(network, url, headers))
            .await
            .map_err(|_| no_answer(OPEN_TIME))??;
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
        let stream = WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await;
        Ok(Self {
            stream,
            next_pulse: Instant::now() + PULSE,
            silent_pulses: 0,
        })
    }

    /// The payload of the next text or binary message. Pings are answered on the way.
    /// It waits without limit, and dropping the future loses no message.
    pub async fn receive(&mut self) -> Result<Bytes, SocketError> {
        loop {
            let next = self.stream.next().await;
            self.silent_pulses = 0;
            match next {
                Some(Ok(Message::Text(text))) => return Ok(text.into()),
                Some(Ok(Message::Binary(bytes))) => return Ok(bytes),
                Some(Ok(Message::Close(Some(frame)))) => {
                    return Err(SocketError::Closed(frame.code.into()));
                }
                Some(Ok(Message::Close(None))) | None => {
                    return Err(SocketError::Broken("the server closed it".into()));
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => return Err(SocketError::Broken(error.to_string())),
            }
        }
    }

    /// Like [`Self::receive`], but it pings the server at each pulse, and fails once that stays silent.
    pub async fn hear(&mut self) -> Result<Heard, SocketError> {
        if Instant::now() < self.next_pulse
            && let Ok(received) = timeout_at(self.next_pulse, self.receive()).await
        {
            return received.map(Heard::Message);
        }
        if self.silent_pulses == MOST_SILENT_PULSES {
            return Err(no_answer(PULSE * MOST_SILENT_PULSES));
        }
        self.silent_pulses += 1;
        self.next_pulse = Instant::now() + PULSE;
        self.send(Message::Ping(Bytes::new())).await?;
        Ok(Heard::Pulse)
    }

    /// Sends a `String` as a text message, or a `Vec<u8>` as a binary one, within 10 s.
    pub async fn send(&mut self, message: impl Into<Message>) -> Result<(), SocketError> {
        timeout(SEND_TIME, self.stream.send(message.into()))
            .await
            .map_err(|_| no_answer(SEND_TIME))?
            .map_err(|error| SocketError::Broken(error.to_string()))
    }

    /// Says goodbye with `code`, if the connection still takes it.
    pub async fn close(mut self, code: u16) {
        let frame = CloseFrame {
            code: code.into(),
            reason: "".into(),
        };
        let _ = timeout(CLOSE_TIME, self.stream.close(Some(frame))).await;
    }
}

/// The opening handshake of RFC 6455.
async fn upgrade(
    network: &dyn Network,
    url: &Url,
    headers: HeaderMap,
) -> Result<Upgraded, SocketError> {
    let broken = |error| SocketError::Broken(describe(error));
    // `ws` becomes `http`, and `wss` becomes `https`.
    let Some(rest) = url.as_str().strip_prefix("ws") else {
        return Err(SocketError::Broken(
            "the address is no ws or wss URL".into(),
        ));
    };
    let url = format!("http{rest}");
    let client = network
        .client_for(&url)
        .map_err(|finding| SocketError::Broken(finding.problem))?;
    let key = generate_key();
    let request = client
        .get(url)
        .headers(headers)
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, &key);
    let response = request.send().await.map_err(broken)?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(SocketError::Refused(response.status()));
    }
    let expected = derive_accept_key(key.as_bytes());
    let accept = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
    if accept.is_none_or(|accept| accept != &expected) {
        return Err(SocketError::Broken(
            "the server's handshake is not valid".into(),
        ));
    }
    response.upgrade().await.map_err(broken)
}

fn no_answer(time: Duration) -> SocketError {
    SocketError::Broken(format!("no answer in {} s", time.as_secs()))
}
