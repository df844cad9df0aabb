//! Files over the API, at `/v1` and on the command line, and going on from a run.

use axum::{Router, routing::get};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    rig::{
        gateway::Gateway,
        model::{BUILT_IN, Model, PROTOCOLS, Reply, member, result_of},
    },
    samples::{OGG, PNG, attachment, encoded, looping_pdf, pdf},
};

async fn crew(configure: impl FnOnce(&mut Value)) -> (Gateway, Model) {
    let model = Model::start().await;
    let mut gateway = Gateway::new(&model);
    configure(&mut gateway.config);
    gateway.start().await;
    gateway.team("crew", &["a", "b"], json!({})).await;
    (gateway, model)
}

fn request(attachments: &[Value]) -> Value {
    json!({"team_name": "crew", "goal": "look", "attachments": attachments})
}

async fn run(gateway: &Gateway, body: Value) -> Value {
    let started = gateway.expect(202, "POST", "/api/runs", body).await;
    gateway.at_rest(started["id"].as_str().unwrap()).await
}

#[tokio::test]
async fn an_image_and_a_scan_go_whole_in_each_protocols_shape() {
    let scan = pdf("");
    let image_url = format!("data:image/png;base64,{}", encoded(PNG));
    let scan_url = format!("data:application/pdf;base64,{}", encoded(&scan));
    let source = |kind: &str, bytes: &[u8]| json!({"type": "base64", "media_type": kind, "data": encoded(bytes)});
    for protocol in PROTOCOLS {
        let (gateway, model) = crew(|config| {
            config["providers"]["scripted"]["protocol"] = json!(protocol);
            config["model"]["model"] = json!("gpt-4o");
        })
        .await;
        let files = [attachment("cat.png", PNG), attachment("scan.pdf", &scan)];
        assert_eq!(run(&gateway, request(&files)).await["status"], "done");
        let (path, expected) = match protocol {
            "openai" => (
                "/messages/1/content",
                [
                    json!({"type": "image_url", "image_url": {"url": image_url}}),
                    json!({"type": "file", "file": {"filename": "scan.pdf", "file_data": scan_url}}),
                ],
            ),
            "responses" => (
                "/input/1/content",
                [
                    json!({"type": "input_image", "image_url": image_url, "detail": "high"}),
                    json!({"type": "input_file", "filename": "scan.pdf", "file_data": scan_url}),
                ],
            ),
            _ => (
                "/messages/0/content",
                [
                    json!({"type": "image", "source": source("image/png", PNG)}),
                    json!({"type": "document", "source": source("application/pdf", &scan)}),
                ],
            ),
        };
        let call = model.called("b", 1).await;
        let parts = call.body.pointer(path).unwrap().as_array().unwrap();
        assert_eq!(parts[..2], expected, "{protocol}");
    }
}

#[tokio::test]
async fn a_refused_image_is_described_once_and_the_refusal_is_remembered() {
    for (status, words) in [
        (400, "unknown variant `image_url`, expected `text`"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported"),
    ] {
        let (gateway, model) =
            crew(|config| config["model"]["vision"] = json!("scripted/eyes")).await;
        model.script("a", [Reply::error(status, words)]);
        model.rule(BUILT_IN, |_| Reply::text("A GREY CAT"));
        let done = run(&gateway, request(&[attachment("cat.png", PNG)])).await;
        assert_eq!(done["status"], "done", "{done}");
        assert_eq!(done["usage"]["calls"], 4);
        let calls = model.calls();
        let callers: Vec<_> = calls.iter().map(|call| &call.member).collect();
        assert_eq!(callers, ["a", BUILT_IN, "a", "b"]);
        assert!(calls[1].body["model"] == "eyes" && calls[1].was_told(&encoded(PNG)));
        for call in &calls[2..] {
            assert!(call.was_told("A GREY CAT") && !call.was_told(&encoded(PNG)));
        }
    }
}

#[tokio::test]
async fn a_fallback_that_cannot_see_is_not_sent_an_image() {
    let (gateway, model) = crew(|config| {
        config["providers"]["deepseek"] = config["providers"]["scripted"].clone();
        config["model"]["fallback"] = json!(["deepseek/deepseek-v3.2", "scripted/spare"]);
    })
    .await;
    model.script("a", [Reply::error(402, "no money")]);
    run(&gateway, request(&[attachment("cat.png", PNG)])).await;
    assert_eq!(model.called("a", 2).await.body["model"], "spare");
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_refused_and_starts_nothing() {
    let (gateway, model) = crew(|config| {
        let blind = config["providers"]["scripted"].clone();
        config["providers"]["deepseek"] = blind;
        config["model"] = json!({"provider": "deepseek", "model": "deepseek-v3.2"});
    })
    .await;
    let note = attachment("note.txt", b"fine");
    for (file, cause) in [
        (attachment("a.pdf", b"%PDF-1.4\nnonsense"), "damaged"),
        (attachment("loop.pdf", &looping_pdf()), "time or memory"),
        (attachment("scan.pdf", &pdf("")), "has no text"),
        (attachment("cat.png", PNG), "cannot see"),
        (attachment("talk.ogg", OGG), "transcribe"),
        (attachment("a.exe", b"MZ\0\0"), "only text"),
        (attachment("a.txt", &vec![b'a'; (20 << 20) + 1]), "20 MB"),
        (json!({"name": "a.txt", "data": "?"}), "base64"),
    ] {
        let body = request(&[note.clone(), file]);
        let refusal = &gateway.expect(422, "POST", "/api/runs", body).await["detail"][0];
        assert!(refusal["msg"].to_string().contains(cause), "{refusal}");
        assert_eq!(refusal["loc"][2], 1);
    }
    let too_many = request(&vec![note; 21]);
    gateway.expect(422, "POST", "/api/runs", too_many).await;
    assert_eq!(gateway.get("/api/runs").await, json!([]));
    assert!(model.calls().is_empty());
}

#[tokio::test]
async fn a_clients_earlier_image_stays_and_an_address_is_not_fetched() {
    let (gateway, model) = crew(|_| {}).await;
    let image = |url: String| json!({"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]});
    let messages = json!([
        image(format!("data:image/png;base64,{}", encoded(PNG))),
        {"role": "assistant", "content": "A cat"},
        {"role": "user", "content": "Which colour?"},
    ]);
    let path = "/v1/chat/completions";
    let body = json!({"model": "crew", "messages": messages});
    gateway.expect(200, "POST", path, body).await;
    assert!(model.called("a", 1).await.was_told(&encoded(PNG)));
    let body = json!({"model": "crew", "messages": [image(model.url.clone())]});
    gateway.expect(400, "POST", path, body).await;
}

#[tokio::test]
async fn the_command_line_attaches_files_and_goes_on_with_them_after_a_restore() {
    let (mut gateway, model) = crew(|_| {}).await;
    std::fs::write(gateway.path("cat.png"), PNG).unwrap();
    std::fs::write(gateway.path("deal.pdf"), pdf("CLAUSE")).unwrap();
    let missing = gateway
        .cli(&["run", "crew", "x", "--attach", "no.pdf"])
        .await;
    missing.fails_with("no.pdf cannot be read");
    let first = "run crew FIRST --attach cat.png --attach deal.pdf";
    gateway.cli(&Vec::from_iter(first.split(' '))).await.ok();
    gateway.cli(&["backup", "all.jsonl"]).await.ok();
    gateway.kill();
    gateway.config["data_dir"] = json!("restored");
    gateway.cli(&["restore", "all.jsonl"]).await.ok();

    gateway
        .cli(&["run", "crew", "SECOND", "--continues", "r1"])
        .await
        .ok();
    let call = model.called("a", 2).await;
    for text in ["FIRST", "SECOND", "CLAUSE", &encoded(PNG), &result_of("b")] {
        assert!(call.was_told(text), "{text}");
    }
}

#[tokio::test]
async fn a_run_goes_on_with_its_own_team_and_a_retry_takes_a_note() {
    let (gateway, model) = crew(|_| {}).await;
    run(&gateway, request(&[])).await;
    let next = run(&gateway, json!({"goal": "more", "continues": "r1"})).await;
    assert_eq!(next["team_name"], "crew");
    assert_eq!(next["continues"], "r1");
    let unknown = json!({"goal": "more", "continues": "r9"});
    gateway.expect(404, "POST", "/api/runs", unknown).await;

    let retry = json!({"member": "b", "note": "SHORTER"});
    gateway
        .expect(200, "POST", "/api/runs/r1/retry", retry)
        .await;
    assert!(model.called("b", 3).await.was_told("SHORTER"));
    gateway
        .cli(&["runs", "retry", "r2", "b", "LONGER"])
        .await
        .ok();
    assert!(model.called("b", 4).await.was_told("LONGER"));
}

#[tokio::test]
async fn web_fetch_reads_a_pdf() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/paper", listener.local_addr().unwrap());
    let site = Router::new().route("/paper", get(async || pdf("FINDINGS")));
    let _site = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, site).into_future()));
    let (gateway, model) =
        crew(|config| config["tools"] = json!({"allow_hosts": ["127.0.0.1"]})).await;
    let reader = member("reader", json!({"tools": ["web_fetch"]}));
    gateway
        .team("library", &[], json!({"agents": [reader]}))
        .await;
    model.script("reader", [Reply::tool("web_fetch", json!({"url": url}))]);
    gateway.begin("library", "read it").await;
    assert!(model.called("reader", 2).await.was_told("FINDINGS"));
}
