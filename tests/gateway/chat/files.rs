//! What is shown and spoken in a chat.

use std::sync::{Arc, Mutex};

use axum::{Json, Router, extract::Multipart, http::StatusCode, routing::post};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::*;
use crate::{
    rig::telegram::{OWNER as OWNER_ID, chat, user},
    samples::{OGG, PNG, encoded, pdf},
};

on_both! {
    documents_and_images_reach_the_team
    an_unread_file_costs_nothing_until_its_sender_says_to_go_on
}

/// A transcription server that hears the same words in everything, once it is `ready`.
struct Transcriber {
    /// The name of each file.
    uploads: Arc<Mutex<Vec<String>>>,
    ready: CancellationToken,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Transcriber {
    async fn serving(gate: &mut Gateway) -> Self {
        Self::overloaded_for(0, gate).await
    }

    /// It answers so many uploads with a 503 first.
    async fn overloaded_for(refusals: usize, gate: &mut Gateway) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let api_base = format!("http://{}/v1", listener.local_addr().unwrap());
        gate.config["providers"]["speech"] = json!({"protocol": "openai", "api_base": api_base});
        gate.config["model"]["transcribe"] = json!("speech/ears");
        let uploads = Arc::<Mutex<Vec<String>>>::default();
        let ready = CancellationToken::new();
        let (names, may_answer) = (uploads.clone(), ready.clone());
        let transcribe = move |mut form: Multipart| async move {
            while let Some(field) = form.next_field().await.unwrap() {
                names
                    .lock()
                    .unwrap()
                    .extend(field.file_name().map(String::from));
            }
            if names.lock().unwrap().len() <= refusals {
                return Err(StatusCode::SERVICE_UNAVAILABLE);
            }
            may_answer.cancelled().await;
            Ok(Json(
                json!({"text": "SPOKEN WORDS", "usage": {"input_tokens": 40, "output_tokens": 2}}),
            ))
        };
        let routes = Router::new().route("/v1/audio/transcriptions", post(transcribe));
        let task = tokio::spawn(axum::serve(listener, routes).into_future());
        Self {
            uploads,
            ready,
            _task: AbortOnDropHandle::new(task),
        }
    }

    async fn has_had(&self, uploads: usize) {
        until("an upload", || {
            self.uploads.lock().unwrap().len() == uploads
        })
        .await;
    }
}

/// Puts the bytes on Telegram's server, and gives what a message says of them.
fn stored(platform: &Telegram, id: &str, bytes: &[u8]) -> Value {
    platform.desk().files.insert(id.into(), bytes.into());
    json!({"file_id": id, "file_size": bytes.len()})
}

fn speak_in_private(platform: &Telegram) {
    let voice = stored(platform, "voice.oga", OGG);
    platform.write(json!({"voice": voice, "chat": chat(OWNER_ID)}));
}

async fn documents_and_images_reach_the_team<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner"]).await;
    let (gb18030, ..) = encoding_rs::GB18030.encode("姓名,金额\r\n张三,100");
    let files = [
        ("change.diff", "\u{feff}补丁\r\n".into(), "补丁".into()),
        ("账目.csv", gb18030.to_vec(), "张三,100".into()),
        ("deal.pdf", pdf("CLAUSE"), "CLAUSE".into()),
        ("cat.png", PNG.to_vec(), encoded(PNG)),
    ];
    for ((name, bytes, told), nth) in files.into_iter().zip(1..) {
        platform.attach("@crew look", name, &bytes);
        let call = model.called("planner", nth).await;
        assert!(call.was_told(&told) && call.was_told(name), "{name}");
    }
}

async fn an_unread_file_costs_nothing_until_its_sender_says_to_go_on<P: Venue>() {
    let (mut gate, model, platform) = scene::<P>(&["planner"]).await;
    let owner = Person::in_group(&platform, OWNER);
    platform.attach("@crew look", "logo.png", &[0x89, 0, 0xff]);
    let notice = owner.button("anyway").await;
    has(&notice.text, &["logo.png is unread", "damaged"]);
    restart(&mut gate).await;
    Person::in_group(&platform, STRANGER).press(&notice, "anyway");
    owner.sees("Only the person").await;
    assert!(model.calls().is_empty());
    owner.press(&notice, "anyway");
    let call = model.called("planner", 1).await;
    assert!(call.was_told("logo.png is unread"));
}

#[tokio::test]
async fn a_sender_who_is_no_approver_decides_about_their_own_file() {
    let (_gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let friend = Person::in_group(&platform, FRIEND);
    let huge = json!({"file_id": "1", "file_name": "big.pdf", "file_size": 21 << 20});
    platform.write(json!({"caption": "@crew look", "document": huge, "from": user(12)}));
    let notice = friend.button("anyway").await;
    has(&notice.text, &["20 MB"]);
    friend.press(&notice, "anyway");
    model.called("planner", 1).await;
    assert!(platform.calls("getfile").is_empty());
}

#[tokio::test]
async fn an_album_is_one_request_and_a_sticker_is_none() {
    let (gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let other = [PNG, b"more"].concat();
    platform.write(json!({"photo": [stored(&platform, "1", PNG)], "media_group_id": "1"}));
    let last = stored(&platform, "2", &other);
    platform.write(json!({"photo": [last], "media_group_id": "1", "caption": "@crew compare"}));
    let call = model.called("planner", 1).await;
    assert!(call.was_told("compare") && call.was_told(&encoded(&other)));
    assert_eq!(call.body.to_string().matches("data:image/png").count(), 2);

    let earlier = json!({"message_id": 1, "date": 1, "chat": chat(OWNER_ID), "text": "hello"});
    platform.write(json!({"sticker": {}, "chat": chat(OWNER_ID), "reply_to_message": earlier}));
    let owner = Person::in_private(&platform, OWNER);
    assert!(owner.sees("sticker is unread").await.buttons.is_empty());
    assert_eq!(gate.api("GET", "/api/runs/r2", Value::Null).await.0, 404);
}

#[tokio::test]
async fn a_team_that_the_assistant_starts_gets_its_files() {
    let (_gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let workflow = json!({"team_name": "crew", "goal": "judge it"});
    model.script(BUILT_IN, [Reply::tool("workflow_run", workflow)]);
    platform.attach("@GateBot have this checked", "deal.pdf", &pdf("CLAUSE"));
    assert!(model.called("planner", 1).await.was_told("CLAUSE"));
}

#[tokio::test]
async fn a_transcription_holds_up_no_command_survives_a_kill_and_counts() {
    let (mut gate, model, platform) = prepare::<Telegram>().await;
    let transcriber = Transcriber::serving(&mut gate).await;
    restart(&mut gate).await;
    let owner = Person::in_private(&platform, OWNER);
    speak_in_private(&platform);
    transcriber.has_had(1).await;
    has(&owner.ask("/id").await, &["Your id"]);
    restart(&mut gate).await;
    transcriber.has_had(2).await;
    transcriber.ready.cancel();

    owner.sees("Heard: SPOKEN WORDS").await;
    owner.sees(&result_of(BUILT_IN)).await;
    assert_eq!(*transcriber.uploads.lock().unwrap(), ["voice.ogg"; 2]);
    assert_eq!(platform.calls("getfile").len(), 1);
    has(&owner.ask("/usage").await, &["calls 3", "142"]);
    owner.say("and then?");
    assert!(model.called(BUILT_IN, 2).await.was_told("SPOKEN WORDS"));
}

#[tokio::test]
async fn a_transcription_waits_out_an_outage_that_outlasts_its_retries() {
    let (mut gate, _model, platform) = prepare::<Telegram>().await;
    let transcriber = Transcriber::overloaded_for(6, &mut gate).await;
    transcriber.ready.cancel();
    restart(&mut gate).await;
    speak_in_private(&platform);
    Person::in_private(&platform, OWNER)
        .sees("Heard: SPOKEN WORDS")
        .await;
    assert_eq!(transcriber.uploads.lock().unwrap().len(), 7);
}

#[tokio::test]
async fn a_transcription_waits_at_a_cap() {
    let (mut gate, model, platform) = prepare::<Telegram>().await;
    let transcriber = Transcriber::serving(&mut gate).await;
    let free = json!({"usual": {"input": 0.0, "output": 0.0}});
    gate.config["providers"]["scripted"]["prices"] = free;
    gate.config["limits"] = json!({"daily_cost": 0.0});
    restart(&mut gate).await;
    speak_in_private(&platform);
    Person::in_private(&platform, OWNER)
        .sees("r1 is paused")
        .await;
    assert!(transcriber.uploads.lock().unwrap().is_empty() && model.calls().is_empty());
}

#[tokio::test]
async fn a_spoken_message_answers_the_open_question() {
    let (mut gate, model, platform) = prepare::<Telegram>().await;
    let transcriber = Transcriber::serving(&mut gate).await;
    transcriber.ready.cancel();
    restart(&mut gate).await;
    let asker = member("a", json!({"tools": ["ask_user"]}));
    gate.team("desk", &[], json!({"agents": [asker]})).await;
    model.script(
        "a",
        [Reply::tool("ask_user", json!({"question": "Which?"}))],
    );
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@desk go");
    owner.sees("Which?").await;
    speak_in_private(&platform);
    assert!(model.called("a", 2).await.was_told("SPOKEN WORDS"));
}
