//! Who may set a schedule, and what is checked at each start.

use super::*;

#[tokio::test]
async fn refused_starts_are_told_and_three_pause_it_until_it_is_resumed() {
    let scene = Scene::new().await;
    let schedule = scene.standing("0 9 * * *", crew(), "01-01 00:00").await;
    let teams = &scene.rig.services.teams;
    let crew = teams.named("crew").await.unwrap().unwrap();
    teams.delete(&crew.id).await.unwrap();
    for time in ["01-01 08:00", "01-02 08:00", "01-03 08:00"] {
        assert!(!scene.stored(&schedule).await.paused);
        assert!(
            scene
                .look(time)
                .await
                .concat()
                .contains("Refused(Start(NoSuchTeam")
        );
    }
    assert!(scene.look("01-04 08:00").await.is_empty());
    assert_eq!(scene.stored(&schedule).await.due_at(), None);

    teams.create(crew.team).await.unwrap();
    let resume = ScheduleChange {
        paused: Some(false),
        ..ScheduleChange::default()
    };
    let by = operator();
    let resumed = scene
        .schedules()
        .update(&by, schedule.id, resume, None)
        .await
        .unwrap();
    assert_eq!(resumed.track.failures_in_a_row, 0);
    assert!(resumed.due_at().is_some_and(|due| due > Utc::now()));
}

#[tokio::test]
async fn a_chat_that_is_no_longer_admitted_gets_no_run_and_no_word() {
    let scene = Scene::new().await;
    let schedule = scene.standing("0 9 * * *", crew(), "01-01 00:00").await;
    scene
        .standing("0 9 * * *", Job::Reminder, "01-01 00:00")
        .await;
    let revoking = scene
        .rig
        .services
        .access
        .revoke("telegram", vec!["-5".into()], None);
    revoking.await.unwrap();
    assert!(scene.look("01-01 08:00").await.is_empty());
    assert!(scene.rig.store.due(None).await.unwrap().is_empty());
    let why = scene.stored(&schedule).await.track.last_failure.unwrap();
    assert!(why.contains("not admitted"), "{why}");
}

#[tokio::test]
async fn anyone_sets_reminders_and_only_approvers_repeat_work() {
    let scene = Scene::new().await;
    let approver = scene.person("2").await;
    let member = scene.person("3").await;
    let once = || Timing::At((at("01-01 00:00") + TimeDelta::days(1)).fixed_offset());
    for (by, timing, job, refusal) in [
        (&member, once(), Job::Reminder, None),
        (&member, once(), crew(), None),
        (&member, cron("0 * * * *"), Job::Reminder, None),
        (
            &member,
            cron("0,1 9 * * *"),
            Job::Reminder,
            Some("TooOften"),
        ),
        (&member, cron("0 9 * * *"), crew(), Some("RepeatingWork")),
        (
            &member,
            cron("0 9 * * *"),
            Job::Assistant,
            Some("RepeatingWork"),
        ),
        (&approver, cron("* * * * *"), crew(), None),
    ] {
        let error = scene.create(by, timing, job).await.err();
        assert_eq!(error.map(|error| format!("{error:?}")).as_deref(), refusal);
    }

    let schedules = scene.schedules();
    let of_the_approver = ScheduleId(4);
    let refused = schedules.delete(&member, of_the_approver, None).await;
    assert!(matches!(refused, Err(ScheduleError::NotYours)));
    schedules
        .delete(&member, ScheduleId(1), None)
        .await
        .unwrap();
    schedules
        .delete(&approver, ScheduleId(2), None)
        .await
        .unwrap();

    let mut elsewhere = approver.clone();
    elsewhere.address = scene
        .rig
        .services
        .chats
        .admitted_address("telegram:2", None)
        .await
        .ok();
    let unseen = schedules.delete(&elsewhere, of_the_approver, None).await;
    assert!(matches!(unseen, Err(ScheduleError::NotFound(_))));
}
