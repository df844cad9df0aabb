//! The long connection's frames, which are Protocol Buffers, and the joining of an event that comes in parts.

use std::{collections::BTreeMap, time::Duration};

use prost::Message;

const CONTROL: i32 = 0;
const MOST_PARTS: usize = 1000;

/// `required` has a field written even when it is 0, as the server demands.
#[derive(Clone, PartialEq, Message)]
pub struct Frame {
    #[prost(uint64, required, tag = "1")]
    sequence: u64,
    #[prost(uint64, required, tag = "2")]
    log_id: u64,
    #[prost(int32, required, tag = "3")]
    service: i32,
    #[prost(int32, required, tag = "4")]
    method: i32,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = "8")]
    payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = "9")]
    new_log_id: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
struct Header {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(string, required, tag = "2")]
    value: String,
}

impl Frame {
    /// `None` for a pong, and for what is no frame.
    pub fn with_data(bytes: &[u8]) -> Option<Self> {
        Self::decode(bytes)
            .ok()
            .filter(|frame| frame.method != CONTROL)
    }

    pub fn ping(service: i32) -> Vec<u8> {
        let ping = Self {
            service,
            method: CONTROL,
            ..Self::default()
        };
        ping.with_header("type", "ping".into()).encode_to_vec()
    }

    /// The frame that says that this one was handled, in so much time.
    pub fn acknowledgement(mut self, time: Duration) -> Vec<u8> {
        self.payload = Some(br#"{"code":200}"#.into());
        self.with_header("biz_rt", time.as_millis().to_string())
            .encode_to_vec()
    }

    fn with_header(mut self, key: &str, value: String) -> Self {
        self.headers.push(Header {
            key: key.into(),
            value,
        });
        self
    }

    fn header(&self, key: &str) -> &str {
        let found = self.headers.iter().find(|header| header.key == key);
        found.map_or("", |header| &header.value)
    }
}

/// The parts that have come of each event, by their numbers.
#[derive(Default)]
pub struct Parts(BTreeMap<String, BTreeMap<usize, Vec<u8>>>);

impl Parts {
    /// Takes the frame's payload. Gives the whole event once this was its last missing part.
    pub fn add(&mut self, frame: &mut Frame) -> Option<Vec<u8>> {
        let payload = frame.payload.take().unwrap_or_default();
        let count = frame.header("sum").parse().unwrap_or(1);
        if count <= 1 {
            return Some(payload);
        }
        // An event that never gets whole is not acknowledged, and so comes again.
        if self.0.values().map(BTreeMap::len).sum::<usize>() >= MOST_PARTS {
            self.0.clear();
        }
        let event = frame.header("message_id");
        let parts = self.0.entry(event.into()).or_default();
        parts.insert(frame.header("seq").parse().ok()?, payload);
        if parts.len() < count {
            return None;
        }
        Some(self.0.remove(event)?.into_values().flatten().collect())
    }
}
