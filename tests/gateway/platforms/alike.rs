//! What works alike on every platform, whatever it lacks.

use serde_json::json;

use super::{on_each, restart, scene};
use crate::rig::{
    Fault, Shown, eventually,
    gateway::Gateway,
    model::{BUILT_IN, Model, Reply, member, result_of},
    services::{Said, Script, Service},
};

on_each! {
    a_run_in_a_group_ends_with_its_answer_and_its_trace_comes_as_a_file
    a_question_takes_a_number_in_reply_and_an_approval_its_button_or_command
    a_reply_steers_a_run_and_later_asks_its_author
    a_schedule_posts_unprompted_in_a_group_and_in_private
    an_id_in_the_platforms_own_form_admits_its_person
    a_kill_before_the_answer_is_confirmed_neither_loses_nor_silently_doubles_it
    a_models_text_pings_nobody
}

fn can_edit(script: &Script) -> bool {
    ["feishu", "slack", "matrix"].contains(&script.kind)
}

/// The owner replies in the group, once the gateway has surely recorded the message.
async fn reply(service: &Service, to: &Shown, text: &str) {
    service.is_quiet().await;
    service.write(Said {
        reply_to: Some(to.clone()),
        ..service.in_group(text)
    });
}

async fn a_run_in_a_group_ends_with_its_answer_and_its_trace_comes_as_a_file(
    script: &'static Script,
) {
    let (_gate, model, service) = scene(script).await;
    service.write(service.in_group("@crew 看看 1 < 2"));
    let answer = service.sees(&result_of("b")).await;
    assert_eq!((&*answer.chat, answer.topic), (script.group, None));
    assert!(model.called("a", 1).await.was_told("看看 1 < 2"));
    if can_edit(script) {
        let card = service.sees("r1 · done").await;
        assert_eq!(service.sees(&result_of("a")).await.topic, Some(card.id));
    } else {
        let messages = service.messages();
        assert!(messages[0].text.contains("has started · r1"));
        assert_eq!(messages.len(), 2);
    }

    service.write(service.in_group("/details r1"));
    let file = eventually("the file", || service.messages().pop()?.file).await;
    assert!(file.name == "r1.md" && file.content.contains(&result_of("a")));
}

async fn asking_team(gate: &Gateway, model: &Model) {
    let boss = member("boss", json!({"tools": ["ask_user"], "approval": true}));
    let agents = [boss, member("b", json!({}))];
    gate.team("desk", &[], json!({"agents": agents})).await;
    let question = json!({"question": "Which pets?", "options": ["Cats", "Dogs"]});
    model.script("boss", [Reply::tool("ask_user", question)]);
}

async fn a_question_takes_a_number_in_reply_and_an_approval_its_button_or_command(
    script: &'static Script,
) {
    let (gate, model, service) = scene(script).await;
    asking_team(&gate, &model).await;
    service.write(service.in_group("@desk go"));
    let question = service.sees("Which pets?").await;
    assert!(question.text.contains("2. Dogs") || question.buttons.len() == 2);
    reply(&service, &question, "2").await;
    let told = model.called("boss", 2).await.body.to_string();
    assert_eq!(
        told.matches("Dogs").count(),
        told.matches("Cats").count() + 1
    );

    if script.press.is_some() {
        let with_button = || {
            let mut messages = service.messages().into_iter();
            messages.find(|it| it.buttons.iter().any(|button| button.label == "Approve"))
        };
        let approval = eventually("the button", with_button).await;
        service.click(&approval, &approval.buttons[0].data);
    } else {
        service.sees("/approve r1").await;
        service.write(service.in_group("/approve r1"));
    }
    service.sees(&result_of("b")).await;
}

async fn a_reply_steers_a_run_and_later_asks_its_author(script: &'static Script) {
    let (_gate, model, service) = scene(script).await;
    let gate = model.hold("a");
    service.write(service.in_group("@crew go"));
    let card = service.sees("crew").await;
    reply(&service, &card, "STEERING").await;
    service.sees("Noted").await;
    gate.open();
    let answer = service.sees(&result_of("b")).await;
    assert!(model.called("b", 1).await.was_told("STEERING"));

    reply(&service, &answer, "thanks").await;
    reply(&service, &answer, "why FOLLOWUP?").await;
    assert!(model.called("b", 2).await.was_told("FOLLOWUP"));
}

async fn a_schedule_posts_unprompted_in_a_group_and_in_private(script: &'static Script) {
    let (gate, _model, service) = scene(script).await;
    let private_chat = (script.private_chat)(script.owner);
    for (named, chat) in [(script.group, script.group), (script.owner, &private_chat)] {
        let schedule = json!({
            "cron": "0 9 1 1 *", "team_name": "crew", "goal": "report", "deliver_to": format!("work:{named}"),
        });
        let schedule = gate.expect(201, "POST", "/api/schedules", schedule).await;
        let path = format!("/api/schedules/{}/run", schedule["id"].as_str().unwrap());
        gate.expect(202, "POST", &path, json!({})).await;
        let is_answer = |it: &Shown| it.chat == chat && it.text.contains(&result_of("b"));
        eventually("the answer", || {
            service.messages().into_iter().find(is_answer)
        })
        .await;
    }
    assert_eq!(service.messages().len(), 2);
}

async fn an_id_in_the_platforms_own_form_admits_its_person(script: &'static Script) {
    let (_gate, _model, service) = scene(script).await;
    service.write(service.in_private(script.owner, "/allow 张三"));
    service.sees("the person's id").await;
    service.write(service.in_private(script.owner, &format!("/allow {}", script.stranger)));
    service.sees("is admitted").await;
    service.write(service.in_private(script.stranger, "hello"));
    let answer = service.sees(&result_of(BUILT_IN)).await;
    assert_eq!(answer.chat, (script.private_chat)(script.stranger));
}

async fn a_kill_before_the_answer_is_confirmed_neither_loses_nor_silently_doubles_it(
    script: &'static Script,
) {
    let (mut gate, _model, service) = scene(script).await;
    // A schedule's answer has no draft, so it is sent whole on every platform.
    service
        .stage()
        .desk
        .faults
        .push((script.send.into(), Fault::Hang));
    let chat = format!("work:{}", script.group);
    let schedule =
        json!({"cron": "0 9 1 1 *", "team_name": "crew", "goal": "report", "deliver_to": chat});
    let schedule = gate.expect(201, "POST", "/api/schedules", schedule).await;
    let path = format!("/api/schedules/{}/run", schedule["id"].as_str().unwrap());
    gate.expect(202, "POST", &path, json!({})).await;
    service.sees(&result_of("b")).await;

    restart(&mut gate, &service).await;
    gate.has_delivered_all().await;
    let messages = service.messages();
    let marks = messages
        .iter()
        .map(|it| it.text.contains("may be a repeat"));
    let is_blind = ["dingtalk", "wecom"].contains(&script.kind);
    let expected: &[bool] = if is_blind { &[false, true] } else { &[false] };
    assert_eq!(marks.collect::<Vec<_>>(), expected);
}

/// The stand-in notes each code that would ping as a mistake.
async fn a_models_text_pings_nobody(script: &'static Script) {
    let (_gate, model, service) = scene(script).await;
    let codes = "<!channel> @channel <@all> <at id=all></at> <think>x</think> [CQ:at,qq=all] @room";
    let text = format!("{codes}\n\n`{codes}`\n\n```\n{codes}\n```\n\nTHEEND");
    model.script(BUILT_IN, [Reply::text(text)]);
    service.write(service.in_group("hello"));
    let answer = service.sees("THEEND").await;
    assert_eq!(answer.text.matches("<at id=all>").count(), 3);
}
