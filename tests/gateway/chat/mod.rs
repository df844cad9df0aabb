//! The real binary between a chat platform and a scripted model, as the people in a chat see it.

/// Runs each of these generic functions as one test for each platform.
macro_rules! on_both {
    ($($test:ident)+) => {
        on_both!(@ telegram: crate::rig::telegram::Telegram, $($test)+);
        on_both!(@ discord: crate::rig::discord::Discord, $($test)+);
    };
    (@ $name:ident: $platform:ty, $($test:ident)+) => {
        mod $name {
            $(#[tokio::test]
            async fn $test() {
                super::$test::<$platform>().await;
            })+
        }
    };
}

mod access;
mod assistant;
mod commands;
mod connection;
mod crashes;
mod delivery;
mod files;
mod keys;
mod money;
mod naming;
mod person;
mod providers;
mod replies;
mod rules;
mod settings;
mod standing;
mod talk;
mod venue;

use serde_json::json;

use self::{person::Person, venue::Venue};
use crate::rig::{
    Fault, Platform, eventually,
    gateway::Gateway,
    model::{BUILT_IN, Gate, Model, Reply, member, result_of},
    telegram::Telegram,
};

const OWNER: &str = "11";
const FRIEND: &str = "12";
/// Admitted only as one of the group.
const STRANGER: &str = "13";

/// A gateway that is not started yet. It admits the owner, the friend and the group.
async fn prepare<P: Venue>() -> (Gateway, Model, P) {
    let (model, platform) = (Model::start().await, P::start().await);
    let mut gate = Gateway::new(&model);
    let group = P::group();
    gate.config["language"] = json!("auto");
    gate.config["channels"][P::NAME] = json!({
        "token": P::TOKEN, "api_base": platform.url(),
        "owners": [OWNER], "allow_users": [FRIEND], "allow_chats": [group.server.unwrap_or(group.chat)],
    });
    (gate, model, platform)
}

/// A connected gateway with `crew`, a pipeline of these members.
async fn scene<P: Venue>(members: &[&str]) -> (Gateway, Model, P) {
    let (mut gate, model, platform) = prepare().await;
    restart(&mut gate).await;
    gate.team("crew", members, json!({})).await;
    (gate, model, platform)
}

/// Kills the gateway if it is up, starts it, and waits until a channel is connected.
async fn restart(gate: &mut Gateway) {
    gate.kill();
    let connections = |gate: &Gateway| gate.log().matches("is connected as").count();
    let before = connections(gate);
    gate.start().await;
    until("a channel connects", || connections(gate) > before).await;
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(())).await;
}

async fn logged(gate: &Gateway, text: &str) {
    until(&format!("the log says {text:?}"), || {
        gate.log().contains(text)
    })
    .await;
}

/// Who made each model call so far.
fn callers(model: &Model) -> Vec<String> {
    model.calls().into_iter().map(|call| call.member).collect()
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
