//! The real binary on Feishu, Slack, Matrix, DingTalk, WeCom and QQ.

mod alike;
mod media;
mod own_ways;
mod sdks;
mod synapse;

use serde_json::json;

use crate::rig::{
    gateway::Gateway,
    model::Model,
    services::{Script, Service},
};

/// Runs each of these functions as one test for each of these platforms.
macro_rules! on_each {
    ($($test:ident)+) => {
        on_each!([feishu: Feishu, slack: Slack, matrix: Matrix, dingtalk: DingTalk, wecom: WeCom, onebot: OneBot] { $($test)+ });
    };
    ([$($name:ident: $platform:ident),+] $tests:tt) => {
        $(on_each!(@ $name: $platform $tests);)+
    };
    (@ $name:ident: $platform:ident { $($test:ident)+ }) => {
        mod $name {
            use crate::rig::services::{Scripted, $platform};
            $(#[tokio::test]
            async fn $test() {
                super::$test($platform::SCRIPT).await;
            })+
        }
    };
}
use on_each;

/// A connected gateway whose channel is `work`, with `crew`, a pipeline of `a` and `b`.
async fn scene(script: &'static Script) -> (Gateway, Model, Service) {
    let model = Model::start().await;
    let service = Service::start(script).await;
    let mut gate = Gateway::new(&model);
    gate.config["channels"]["work"] = service.settings();
    restart(&mut gate, &service).await;
    gate.team("crew", &["a", "b"], json!({})).await;
    (gate, model, service)
}

/// Kills the gateway if it is up, starts it, and waits for its connection.
async fn restart(gate: &mut Gateway, service: &Service) {
    gate.kill();
    service.stage().hang_up();
    let connections = service.stage().connections;
    gate.start().await;
    service.connects(connections).await;
}
