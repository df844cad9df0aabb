//! Each due time is served once.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_time_that_the_clocks_skip_comes_once_just_after() {
    let scene = Scene::new().await;
    scene
        .standing("30 2 * * *", Job::Reminder, "03-27 01:00")
        .await;
    // 2:30 in winter, 3:00 on the day of the change, and 2:30 in summer.
    let expected = [
        "03-27 01:30 Reminder",
        "03-28 01:00 Reminder",
        "03-29 00:30 Reminder",
    ];
    assert_eq!(
        scene.keep_time("03-27 01:00", "03-29 01:45").await,
        expected
    );
}

#[tokio::test(start_paused = true)]
async fn a_time_that_the_clocks_repeat_comes_once_even_across_a_restart() {
    let scene = Scene::new().await;
    scene
        .standing("30 2 * * *", Job::Reminder, "10-30 00:00")
        .await;
    let before = ["10-30 00:30 Reminder", "10-31 00:30 Reminder"];
    assert_eq!(scene.keep_time("10-30 00:00", "10-31 01:10").await, before);
    // The clocks show 2:10 for the second time.
    assert_eq!(
        scene.keep_time("10-31 01:10", "11-01 02:00").await,
        ["11-01 01:30 Reminder"]
    );
}

#[tokio::test]
async fn after_downtime_only_the_latest_time_counts_and_only_for_an_hour() {
    let scene = Scene::new().await;
    let schedule = scene
        .standing("0 9 * * *", Job::Reminder, "01-01 00:00")
        .await;
    assert_eq!(scene.look("01-05 08:59").await, ["01-05 08:59 Reminder"]);
    assert!(scene.look("01-05 08:59").await.is_empty());
    assert_eq!(
        scene.look("01-09 09:00").await,
        ["01-09 09:00 Missed(2027-01-09T08:00:00Z)"]
    );
    assert_eq!(
        scene.stored(&schedule).await.next_at,
        Some(at("01-10 08:00"))
    );
}

#[tokio::test]
async fn a_kill_just_after_a_start_neither_repeats_it_nor_loses_its_answer() {
    let mut scene = Scene::new().await;
    let mut at_the_kill = scene.standing("0 9 * * *", crew(), "01-01 00:00").await;
    scene.look("01-01 08:00").await;
    at_the_kill.track = scene.stored(&at_the_kill).await.track;
    at_the_kill.track.last_run = None;
    scene.put(&at_the_kill).await;
    scene.rig.call(&["GOAL"]).await.say("FIRST");
    scene.end_of(1).await;

    assert!(scene.look("01-01 11:00").await.is_empty());
    assert_eq!(scene.runs().await, 1);
    scene.look("01-02 08:00").await;
    scene
        .rig
        .call(&["GOAL", "FIRST"])
        .await
        .say("NOTHING_TO_REPORT");
    scene.end_of(2).await;
    scene.look("01-03 08:00").await;
    scene.rig.call(&["GOAL", "FIRST"]).await;
}

#[tokio::test]
async fn a_due_time_waits_for_the_run_before_it() {
    let mut scene = Scene::new().await;
    let schedule = scene.standing("*/10 * * * *", crew(), "01-01 07:59").await;
    scene.look("01-01 08:00").await;
    let first = scene.rig.call(&["GOAL"]).await;
    assert!(scene.look("01-01 08:35").await.is_empty());
    let by = operator();
    let by_hand = scene
        .schedules()
        .run_now(&by, schedule.id, None, &scene.listener)
        .await;
    assert!(matches!(
        by_hand,
        Err(ScheduleError::StillRunning(RunId(1)))
    ));
    first.say("FIRST");
    scene.end_of(1).await;

    scene.look("01-01 08:36").await;
    let _second = scene.rig.call(&["FIRST"]).await;
    assert_eq!(
        scene.look("01-01 09:40").await,
        ["01-01 09:40 HeldUp(RunId(2))"]
    );
    assert!(scene.look("01-01 12:00").await.is_empty());
    assert_eq!(scene.runs().await, 2);
}

#[tokio::test]
async fn the_assistants_digest_includes_the_answer_of_the_team_that_it_ran() {
    let mut scene = Scene::new().await;
    let schedule = scene
        .standing("0 9 * * *", Job::Assistant, "01-01 00:00")
        .await;
    scene.look("01-01 08:00").await;
    let turn = scene.rig.call(&["GOAL"]).await;
    assert!(
        !turn.text.contains("in_minutes"),
        "a schedule sets no schedules"
    );
    turn.tool("workflow_run", json!({"team_name": "crew", "goal": "PART"}));
    scene.rig.call(&["PART"]).await.say("NEWS");
    scene.rig.call(&["NEWS"]).await.say("That is all.");
    scene.end_of(1).await;
    scene.look("01-01 08:01").await;
    let previous = scene.stored(&schedule).await.track.previous_answer;
    assert_eq!(previous.as_deref(), Some("That is all.\n\nNEWS"));
}

#[tokio::test]
async fn one_moment_is_gone_once_it_is_served() {
    let scene = Scene::new().await;
    let timing = Timing::At(at("01-02 08:00").fixed_offset());
    scene
        .create(&operator(), timing, Job::Reminder)
        .await
        .unwrap();
    assert!(scene.look("01-02 07:59").await.is_empty());
    assert_eq!(scene.look("01-02 08:00").await, ["01-02 08:00 Reminder"]);
    assert_eq!(scene.schedules().list(&operator()).await.unwrap(), []);
}
