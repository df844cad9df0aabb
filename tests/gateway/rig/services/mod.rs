//! Stand-ins for Feishu, Slack, Matrix, DingTalk, WeCom and QQ. One server does what they share, and
//! each platform's script speaks its protocol.

mod dingtalk;
mod feishu;
mod matrix;
mod onebot;
mod script;
mod server;
mod slack;
mod stage;
mod wecom;

use std::{
    marker::PhantomData,
    ops::Deref,
    sync::{Arc, MutexGuard},
    time::Duration,
};

use serde_json::{Value, json};
use teamgate_adapters::{Place, kind_named};
use tokio_util::task::AbortOnDropHandle;

pub use self::{
    dingtalk::DingTalk,
    feishu::Feishu,
    matrix::Matrix,
    onebot::OneBot,
    script::{Media, SECRET, Said, Script, Scripted},
    slack::Slack,
    wecom::WeCom,
};
use self::{server::Server, stage::Stage};
use super::{Desk, Platform, Shown, credential, eventually};

/// The credential, and the starts of what the stand-ins hand out for it.
pub const SECRETS: [&str; 3] = [SECRET, script::ACCESS_TOKEN, "SECRET-ticket"];

pub const SCRIPTS: [&Script; 6] = [
    Feishu::SCRIPT,
    Slack::SCRIPT,
    Matrix::SCRIPT,
    DingTalk::SCRIPT,
    WeCom::SCRIPT,
    OneBot::SCRIPT,
];

/// One running stand-in. When it is dropped, it fails the test if a request broke the platform's rules.
pub struct Service {
    pub script: &'static Script,
    /// Its `api_base`.
    pub address: String,
    server: Arc<Server>,
    _task: AbortOnDropHandle<()>,
}

impl Service {
    pub async fn start(script: &'static Script) -> Self {
        let server = Arc::new(Server::new(script));
        let (url, _task) = super::serve(|_| server.clone().router()).await;
        server.stage().url = url.clone();
        Self {
            script,
            address: url.replacen("http", script.scheme, 1),
            server,
            _task,
        }
    }

    pub fn stage(&self) -> Stage<'_> {
        self.server.stage()
    }

    /// Its `[channels.NAME]` table, which admits the owner and the group.
    pub fn settings(&self) -> Value {
        let script = self.script;
        let mut table = json!({
            "kind": script.kind, "api_base": self.address,
            "owners": [script.owner], "allow_chats": [script.group],
        });
        for needed in kind_named(script.kind).unwrap().credentials {
            table[needed.key] = json!(credential(needed, SECRET));
        }
        table
    }

    /// What the owner would write in the group, to the bot.
    pub fn in_group(&self, text: &str) -> Said {
        Said {
            by: self.script.owner.into(),
            chat: self.script.group.into(),
            text: text.into(),
            mentions_bot: true,
            ..Said::default()
        }
    }

    /// What the person would write in their private chat.
    pub fn in_private(&self, person: &str, text: &str) -> Said {
        Said {
            by: person.into(),
            chat: (self.script.private_chat)(person),
            is_private: true,
            text: text.into(),
            // A message that starts with a slash reaches a Slack app only after a mention.
            mentions_bot: self.script.kind == "slack" && text.starts_with('/'),
            ..Said::default()
        }
    }

    /// Gives the message's id.
    pub fn write(&self, said: Said) -> String {
        (self.script.write)(&mut self.stage(), &said)
    }

    /// The owner presses the button with this data.
    pub fn click(&self, message: &Shown, data: &str) {
        self.script.press.unwrap()(&mut self.stage(), message, data);
    }

    pub fn messages(&self) -> Vec<Shown> {
        self.stage().desk.shown.clone()
    }

    /// The latest message with this text.
    pub async fn sees(&self, text: &str) -> Shown {
        let what = format!("{} shows {text}", self.script.kind);
        let found = || {
            self.messages()
                .into_iter()
                .rfind(|it| it.text.contains(text))
        };
        eventually(&what, found).await
    }

    /// Waits for one more connection than `earlier`.
    pub async fn connects(&self, earlier: usize) {
        let what = format!("{} gets a connection", self.script.kind);
        eventually(&what, || (self.stage().connections > earlier).then_some(())).await;
    }

    /// Waits until the bot has made no call for a moment, so that it has heard the answer to its last.
    pub async fn is_quiet(&self) {
        loop {
            let calls = self.stage().desk.calls.len();
            tokio::time::sleep(Duration::from_millis(500)).await;
            if self.stage().desk.calls.len() == calls {
                return;
            }
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let stage = self.stage();
        if std::thread::panicking() {
            let kind = self.script.kind;
            eprintln!(
                "{kind} shows {:#?}\nand refused {:#?}",
                stage.desk.shown, stage.mistakes
            );
        } else {
            assert_eq!(stage.mistakes, [""; 0]);
        }
    }
}

/// A stand-in as the conformance suite takes it.
pub struct StandIn<S>(Service, PhantomData<S>);

impl<S> Deref for StandIn<S> {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.0
    }
}

impl<S: Scripted> Platform for StandIn<S> {
    const KIND: &str = S::SCRIPT.kind;
    const TOKEN: &str = SECRET;
    const SEND: &str = S::SCRIPT.send;
    const SENDER: &str = S::SCRIPT.owner;

    async fn start() -> Self {
        Self(Service::start(S::SCRIPT).await, PhantomData)
    }

    fn url(&self) -> &str {
        &self.address
    }

    fn desk(&self) -> MutexGuard<'_, Desk> {
        self.stage().desk
    }

    fn group() -> Place {
        Place {
            chat: S::SCRIPT.group.into(),
            ..Place::default()
        }
    }

    fn say(&self, text: &str) -> String {
        self.write(self.in_group(text))
    }

    fn reply(&self, text: &str, to: &Shown) -> String {
        self.write(Said {
            reply_to: Some(to.clone()),
            ..self.in_group(text)
        })
    }

    /// Several platforms deliver a file only in private, and without a caption.
    fn attach(&self, _caption: &str, name: &str, content: &[u8]) -> String {
        self.write(Said {
            media: Some(Media::File(name.into(), content.into())),
            ..self.in_private(S::SCRIPT.owner, "")
        })
    }

    fn press(&self, message: &Shown, data: &str) {
        self.click(message, data);
    }
}
