//! Speech against whisper.cpp's server, and images against llama.cpp's with SmolVLM.

use std::{
    net::{TcpListener, TcpStream},
    process::Stdio,
};

use serde_json::json;
use tokio::process::Command;

use super::{events, server::Server};
use crate::{
    rig::{eventually, gateway::Gateway, model::Model},
    samples::attachment,
};

/// Squares of one colour, as PNG.
const SQUARES: [(&str, &str); 2] = [
    (
        "red",
        "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAIAAABLbSncAAAAEUlEQVR42mP4z8CAFTEMLQkAKP8/wc53yE8AAAAASUVORK5CYII=",
    ),
    (
        "blue",
        "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAIAAABLbSncAAAAEElEQVR42mNgYPiPAw0pCQCpcD/B/MtF/AAAAABJRU5ErkJggg==",
    ),
];

async fn run_with(gateway: &Gateway, goal: &str, file: serde_json::Value) -> serde_json::Value {
    let body = json!({"team_name": "crew", "goal": goal, "attachments": [file]});
    let started = gateway.expect(202, "POST", "/api/runs", body).await;
    let id = started["id"].as_str().unwrap();
    events(gateway, id).await.text().await.unwrap();
    let run = gateway.at_rest(id).await;
    println!("{} {} {}", run["status"], run["answer"], run["usage"]);
    run
}

#[tokio::test]
#[ignore = "needs espeak-ng, whisper-server and a model"]
async fn whisper_hears_speech() {
    let weights = std::env::var("WHISPER").expect("WHISPER names the model's file");
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let port = address.port().to_string();
    let _server = Command::new("whisper-server")
        .args([
            "-m",
            &weights,
            "-t",
            "1",
            "--host",
            "127.0.0.1",
            "--port",
            &port,
        ])
        .args(["--inference-path", "/v1/audio/transcriptions"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .expect("whisper-server is on the PATH");
    eventually("the server listens", || TcpStream::connect(address).ok()).await;

    let model = Model::start().await;
    let mut gateway = Gateway::new(&model);
    gateway.config["model"]["transcribe"] = json!("whisper/tiny");
    gateway.config["providers"]["whisper"] =
        json!({"protocol": "openai", "api_base": format!("http://{address}/v1")});
    gateway.start().await;
    gateway.team("crew", &["a"], json!({})).await;

    let recording = gateway.path("speech.wav");
    let mut speaker = Command::new("espeak-ng");
    speaker
        .args(["-v", "en-us", "-s", "130", "-w"])
        .arg(&recording);
    speaker.arg("Please send the report to the team before Friday.");
    assert!(speaker.status().await.unwrap().success());
    let file = attachment("speech.wav", &std::fs::read(recording).unwrap());
    assert_eq!(run_with(&gateway, "Do it.", file).await["status"], "done");
    let call = model.called("a", 1).await;
    println!("{}", call.body["messages"][1]["content"]);
    assert!(call.was_told("report") && call.was_told("Friday"));
}

#[tokio::test]
#[ignore = "needs llama-server and a model that sees"]
async fn smolvlm_sees_an_image() {
    let projector = std::env::var("MMPROJ").expect("MMPROJ names the projector's file");
    let server = Server::start(2048, &["--mmproj", &projector]).await;
    for protocol in ["openai", "responses", "anthropic"] {
        let mut gateway = Gateway::dry();
        gateway.config["model"] =
            json!({"provider": "llama", "model": "smolvlm", "max_tokens": 16, "temperature": 0.0});
        gateway.config["providers"]["llama"] =
            json!({"protocol": protocol, "api_base": format!("{}/v1", server.url)});
        gateway.start().await;
        let viewer = json!({"id": "viewer", "task": "What colour is the image?"});
        gateway.team("crew", &[], json!({"agents": [viewer]})).await;
        for (colour, data) in SQUARES {
            let file = json!({"name": "image.png", "data": data});
            let run = run_with(&gateway, "Name the colour.", file).await;
            let answer = run["answer"].to_string().to_lowercase();
            assert!(answer.contains(colour), "{protocol}: {run}");
        }
    }
}
