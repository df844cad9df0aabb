//! A [`Host`] that only records, for testing a channel alone.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use teamgate_adapters::{
    Acceptance, Body, Channel, Finding, Host, Incoming, MenuEntry, NotStored, Outgoing, Place,
    Status, Written,
};
use tokio_util::task::AbortOnDropHandle;

use crate::rig::{Platform, eventually};

#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Record>>);

#[derive(Default)]
pub struct Record {
    /// Each id once, as the inbox would keep them.
    pub inputs: Vec<Incoming>,
    pub statuses: Vec<Status>,
    pub store_is_broken: bool,
    pub refusals: usize,
    pub admits_nobody: bool,
    pub kept: HashMap<String, String>,
    listener: Option<Arc<dyn Channel>>,
}

/// A platform, and a channel that listens to it until the handle is dropped.
pub async fn listening<P: Platform>() -> (P, Recorder, AbortOnDropHandle<()>) {
    let (platform, host) = (P::start().await, Recorder::default());
    let task = host.listen(platform.channel());
    host.connected().await;
    (platform, host, task)
}

pub fn text(text: &str) -> Outgoing {
    Outgoing {
        text: text.into(),
        ..Outgoing::default()
    }
}

pub fn written(incoming: &Incoming) -> &Written {
    let Body::Written(written) = &incoming.body else {
        panic!("not a message: {incoming:?}")
    };
    written
}

impl Recorder {
    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap()
    }

    pub fn listen(&self, channel: Arc<dyn Channel>) -> AbortOnDropHandle<()> {
        self.record().statuses.clear();
        self.record().listener = Some(channel.clone());
        let host = Arc::new(self.clone());
        AbortOnDropHandle::new(tokio::spawn(async move { channel.listen(host).await }))
    }

    /// The channel that listens. Some can send only over that connection.
    pub fn channel(&self) -> Arc<dyn Channel> {
        self.record().listener.clone().unwrap()
    }

    /// Waits for the sign-in, and returns its warnings.
    pub async fn connected(&self) -> Vec<Finding> {
        let warnings = |status: &Status| match status {
            Status::Connected { warnings, .. } => Some(warnings.clone()),
            _ => None,
        };
        eventually("the sign-in", || {
            self.record().statuses.iter().find_map(warnings)
        })
        .await
    }

    pub async fn down(&self) -> Finding {
        let finding = |status: &Status| match status {
            Status::Down(finding) => Some(finding.clone()),
            _ => None,
        };
        eventually("a report of trouble", || {
            self.record().statuses.iter().find_map(finding)
        })
        .await
    }

    pub async fn input(&self, index: usize) -> Incoming {
        eventually(&format!("input {index}"), || {
            self.record().inputs.get(index).cloned()
        })
        .await
    }

    /// Waits for so many messages, and returns the texts of all.
    pub async fn texts(&self, count: usize) -> Vec<String> {
        self.input(count - 1).await;
        self.record()
            .inputs
            .iter()
            .map(|input| written(input).text.clone())
            .collect()
    }
}

#[async_trait]
impl Host for Recorder {
    async fn accept(&self, incoming: Incoming) -> Result<Acceptance, NotStored> {
        let mut record = self.record();
        if record.store_is_broken {
            record.refusals += 1;
            return Err(NotStored);
        }
        if record.inputs.iter().all(|known| known.id != incoming.id) {
            record.inputs.push(incoming);
        }
        Ok(if record.admits_nobody {
            Acceptance::Ignored
        } else {
            Acceptance::Taken
        })
    }

    async fn welcomes(&self, _place: &Place, _sender: &str) -> Result<bool, NotStored> {
        Ok(!self.record().admits_nobody)
    }

    fn report(&self, status: Status) {
        self.record().statuses.push(status);
    }

    fn menu(&self) -> Vec<MenuEntry> {
        ["team", "stop"]
            .map(|command| MenuEntry {
                command,
                english: "Does it".into(),
                chinese: "执行".into(),
            })
            .into()
    }

    async fn complete(&self, _place: &Place, _sender: &str, typed: &str) -> Vec<String> {
        (0..30).map(|number| format!("{typed}{number}")).collect()
    }

    async fn note(&self, key: &str) -> Option<String> {
        self.record().kept.get(key).cloned()
    }

    async fn save_note(&self, key: &str, value: String) -> Result<(), NotStored> {
        self.record().kept.insert(key.into(), value);
        Ok(())
    }
}
