//! Providers that are down, busy, or not what the configuration says.

mod catalogue;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use super::*;
use crate::rig::model::Call;

/// The member's calls get a 503 until the switch is set.
fn outage(model: &Model, member: &'static str) -> Arc<AtomicBool> {
    let is_over = Arc::new(AtomicBool::new(false));
    let seen = is_over.clone();
    model.rule(member, move |_| {
        if seen.load(SeqCst) {
            Reply::text(result_of(member))
        } else {
            Reply::error(503, "overloaded")
        }
    });
    is_over
}

#[tokio::test]
async fn runs_wait_out_an_outage_together_and_can_be_stopped() {
    let (gate, model, telegram) = scene::<Telegram>(&[]).await;
    gate.team("slow", &["x"], json!({"limits": {"minutes": 0.1}}))
        .await;
    let is_over = outage(&model, "x");
    let owner = Person::in_private(&telegram, OWNER);
    owner.say("/team slow go");
    owner
        .sees("waiting for scripted: the provider is unavailable")
        .await;
    let mut runs = Vec::new();
    for _ in 0..20 {
        runs.push(gate.begin("slow", "go").await);
    }
    // By then the first run's retries have run out.
    tokio::time::sleep(std::time::Duration::from_secs(11)).await;
    assert!(
        model.calls().len() < 21 + 15,
        "{} requests",
        model.calls().len()
    );
    assert_eq!(gate.get("/api/runs/r1").await["status"], "running");
    owner.ask("/stop r1").await;

    is_over.store(true, SeqCst);
    for run in runs {
        assert_eq!(gate.at_rest(&run).await["answer"], result_of("x"));
    }
    assert_eq!(gate.get("/api/runs/r1").await["status"], "stopped");
}

#[tokio::test]
async fn without_patience_or_at_an_address_that_never_answered_a_run_fails() {
    let model = Model::start().await;
    outage(&model, "a");
    let mut impatient = Gateway::new(&model);
    impatient.config["model"]["patience"] = json!("0s");
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut misdirected = Gateway::new(&model);
    misdirected.config["providers"]["scripted"]["api_base"] =
        json!(format!("http://{closed_port}"));
    let fails = async |mut gate: Gateway| {
        gate.start().await;
        gate.team("t", &["a"], json!({})).await;
        assert_eq!(
            gate.at_rest(&gate.begin("t", "go").await).await["status"],
            "failed"
        );
    };
    tokio::join!(fails(impatient), fails(misdirected));
    assert_eq!(model.calls().len(), 5);
}

#[tokio::test]
async fn the_notice_of_an_unknown_model_names_it_and_its_setting() {
    let (_gate, model, telegram) = scene::<Telegram>(&[]).await;
    model.rule(BUILT_IN, |_| {
        Reply::error(404, "The model does not exist. PROVIDER WORDS")
    });
    let owner = Person::in_private(&telegram, OWNER);
    owner.say("hello");
    let notice = owner.sees("scripted/usual").await.text;
    assert!(
        notice.contains("[model]") && !notice.contains("PROVIDER WORDS"),
        "{notice}"
    );
    assert_eq!(model.calls().len(), 1);
}

#[tokio::test]
async fn the_assistant_answers_on_a_model_that_refuses_tools() {
    let (_gate, model, telegram) = scene::<Telegram>(&[]).await;
    model.rule(BUILT_IN, |call: &Call| {
        if !call.tools().is_empty() {
            Reply::error(400, "gemma does not support tools")
        } else if call.was_told("again") {
            Reply::text("Second answer.")
        } else {
            Reply::text("First answer.")
        }
    });
    let owner = Person::in_private(&telegram, OWNER);
    owner.say("hello");
    owner.sees("First answer.").await;
    owner.say("again");
    owner.sees("Second answer.").await;
    assert_eq!(model.calls().len(), 3, "the refusal is remembered");
    assert!(model.calls()[2].was_told("Today is"));
}

#[tokio::test]
async fn a_session_goes_on_in_a_context_that_nobody_configured() {
    let (_gate, model, telegram) = scene::<Telegram>(&[]).await;
    model.rule(BUILT_IN, |call: &Call| {
        if call.body.to_string().len() / 4 > 2000 {
            return Reply::error(400, "This model's maximum context length is 2000 tokens.");
        }
        if call.was_told("You condense") {
            return Reply::text("They sent long messages.");
        }
        let latest = (1..=5).rfind(|number| call.was_told(&format!("Message {number}")));
        Reply::text(format!("Answer {}.", latest.unwrap()))
    });
    let owner = Person::in_private(&telegram, OWNER);
    for number in 1..=5 {
        owner.say(&format!("Message {number}: {}", "word ".repeat(580)));
        owner.sees(&format!("Answer {number}.")).await;
    }
    assert!(
        model
            .calls()
            .last()
            .unwrap()
            .was_told("They sent long messages.")
    );
}
