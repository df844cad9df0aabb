//! Who is served.

use super::*;

on_both! {
    nobody_is_admitted_until_paired
    an_owner_admits_and_revokes
    a_stranger_gets_one_notice_wherever_they_write
}

async fn without_owner<P: Venue>() -> (Gateway, Model, P) {
    let (mut gate, model, platform) = prepare::<P>().await;
    gate.config["channels"][P::NAME] = json!({"token": P::TOKEN, "api_base": platform.url()});
    restart(&mut gate).await;
    gate.team("crew", &["planner"], json!({})).await;
    (gate, model, platform)
}

/// The latest that the log shows.
fn pairing_line(gate: &Gateway) -> String {
    let log = gate.log();
    format!(
        "/pair {}",
        log.rsplit_once("/pair ")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
    )
}

async fn nobody_is_admitted_until_paired<P: Venue>() {
    let (mut gate, model, platform) = without_owner::<P>().await;
    let (owner, stranger) = (
        Person::in_private(&platform, OWNER),
        Person::in_private(&platform, STRANGER),
    );
    has(&owner.ask("@crew go").await, &["not admitted", OWNER]);
    let line = pairing_line(&gate);
    has(
        &owner.ask(&line.to_lowercase()).await,
        &["You own this bot"],
    );
    has(&stranger.ask(&line).await, &["not admitted"]);
    assert!(model.calls().is_empty());

    restart(&mut gate).await;
    assert_eq!(
        pairing_line(&gate),
        line,
        "a bot with an owner offers no new code"
    );
    owner.say("@crew go");
    model.called("planner", 1).await;
}

async fn an_owner_admits_and_revokes<P: Venue>() {
    let (gate, _model, platform) = without_owner::<P>().await;
    let [owner, friend] = [OWNER, FRIEND].map(|id| Person::in_private(&platform, id));
    let [owner_there, member] = [OWNER, STRANGER].map(|id| Person::in_group(&platform, id));
    owner.ask(&pairing_line(&gate)).await;
    has(&owner.ask("/allow @someone").await, &["the person's id"]);
    has(
        &owner.ask(&format!("/allow {FRIEND}")).await,
        &["is admitted"],
    );
    has(
        &friend.ask(&format!("/allow {STRANGER}")).await,
        &["Only an owner"],
    );
    has(
        &owner.ask(&format!("/revoke {FRIEND}")).await,
        &["no longer"],
    );
    has(&friend.ask("/status").await, &["not admitted"]);

    owner_there.ask("/allow").await;
    has(&member.ask("/status").await, &["no run"]);
    owner_there.ask("/revoke").await;
    has(&member.ask("/status").await, &["not admitted"]);
    let group = P::group();
    owner_there.say(&format!("/allow {}", group.server.unwrap_or(group.chat)));
    has(&member.ask("/status").await, &["no run"]);
}

async fn a_stranger_gets_one_notice_wherever_they_write<P: Venue>() {
    let (mut gate, model, platform) = without_owner::<P>().await;
    let (private, group) = (
        Person::in_private(&platform, STRANGER),
        Person::in_group(&platform, STRANGER),
    );
    let ignored = |gate: &Gateway| gate.log().matches("neither is admitted").count();
    for text in ["@crew go", "/help", "/stop"] {
        private.say(text);
        group.say(text);
    }
    until("all are ignored", || {
        ignored(&gate) == 6 && !platform.shown().is_empty()
    })
    .await;
    assert!(gate.terminate().await.success());
    restart(&mut gate).await;
    let before = ignored(&gate);
    private.say("hello?");
    until("it is ignored", || ignored(&gate) > before).await;
    has(
        &private.ask(&pairing_line(&gate)).await,
        &["You own this bot"],
    );
    let mut told: Vec<_> = platform
        .shown()
        .into_iter()
        .filter(|it| it.text.contains("not admitted"))
        .collect();
    // A notice that was in flight at the restart may be sent again.
    told.dedup_by_key(|notice| notice.reply_to.clone());
    assert_eq!((told.len(), model.calls().len()), (1, 0));
}

#[tokio::test]
async fn five_wrong_codes_lock_out_that_sender_only() {
    let (mut gate, _model, platform) = without_owner::<Telegram>().await;
    let (owner, guesser) = (
        Person::in_private(&platform, OWNER),
        Person::in_private(&platform, STRANGER),
    );
    for _ in 0..4 {
        has(&guesser.ask("/pair 1234").await, &["wrong"]);
    }
    has(&guesser.ask("/pair 1234").await, &["in an hour"]);
    restart(&mut gate).await;
    has(&guesser.ask(&pairing_line(&gate)).await, &["not admitted"]);
    has(
        &owner.ask(&pairing_line(&gate)).await,
        &["You own this bot"],
    );
}

#[tokio::test]
async fn a_code_that_was_posted_in_a_group_serves_only_its_sender() {
    let (gate, _model, platform) = without_owner::<Telegram>().await;
    let line = pairing_line(&gate);
    has(
        &Person::in_group(&platform, OWNER).ask(&line).await,
        &["private chat"],
    );
    assert_ne!(pairing_line(&gate), line);
    has(
        &Person::in_private(&platform, STRANGER).ask(&line).await,
        &["wrong"],
    );
    has(
        &Person::in_private(&platform, OWNER).ask(&line).await,
        &["You own this bot"],
    );
}

#[tokio::test]
async fn a_sender_gets_thirty_requests_a_minute_but_can_always_stop() {
    let (gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    model.hold("planner");
    let friend = Person::in_private(&platform, FRIEND);
    friend.say("@crew go");
    model.called("planner", 1).await;
    for _ in 0..32 {
        friend.say("/id");
    }
    friend.say("/stop");
    model.aborted("planner").await;
    assert_eq!(gate.log().matches("over 30 requests a minute").count(), 3);
    has(
        &Person::in_private(&platform, OWNER).ask("/id").await,
        &[OWNER],
    );
}
