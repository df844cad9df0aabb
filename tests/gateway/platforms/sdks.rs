//! Each vendor's own Python SDK talks to the stand-in, so the stand-in does not merely agree with the adapter.

use tokio::process::Command;

use crate::rig::{
    eventually,
    services::{DingTalk, Feishu, OneBot, Scripted, Service, Slack, WeCom},
};

#[tokio::test]
#[ignore = "needs Python with the packages that echo_with_sdk.py names"]
async fn each_vendors_sdk_echoes_a_message_through_the_stand_in() {
    let python = std::env::var("PYTHON").unwrap_or("python3".into());
    for script in [
        Feishu::SCRIPT,
        Slack::SCRIPT,
        DingTalk::SCRIPT,
        WeCom::SCRIPT,
        OneBot::SCRIPT,
    ] {
        let service = Service::start(script).await;
        let _bot = Command::new(&python)
            .args(["-c", include_str!("echo_with_sdk.py")])
            .arg(service.settings().to_string())
            .env("no_proxy", "*")
            .kill_on_drop(true)
            .spawn()
            .expect("PYTHON names an interpreter");
        service.connects(0).await;
        // On Feishu, an event of this length comes in parts.
        let words = "你好 ".repeat(300) + "world";
        service.write(service.in_group(&words));
        assert!(service.sees("echo:").await.text.contains(&words));
        let all_acknowledged = || service.stage().unacknowledged.is_empty().then_some(());
        eventually("the acknowledgement", all_acknowledged).await;
    }
}
