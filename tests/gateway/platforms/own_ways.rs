//! What only some platforms do.

use serde_json::json;

use super::{restart, scene};
use crate::rig::{
    Fault, eventually,
    gateway::Gateway,
    model::{BUILT_IN, member, result_of},
    services::{DingTalk, Feishu, Matrix, OneBot, Said, Scripted, Slack, WeCom},
};

#[tokio::test]
async fn what_was_written_while_the_gateway_was_down_is_fetched_from_the_history() {
    for script in [
        Feishu::SCRIPT,
        Slack::SCRIPT,
        Matrix::SCRIPT,
        OneBot::SCRIPT,
    ] {
        let (mut gate, model, service) = scene(script).await;
        service.write(service.in_private(script.owner, "BEFORE"));
        service.sees(&result_of(BUILT_IN)).await;
        gate.kill();
        service.stage().hang_up();
        service.write(service.in_private(script.owner, "MISSED"));
        // The platform has given up serving it again.
        service.stage().unacknowledged.clear();
        restart(&mut gate, &service).await;
        assert!(model.called(BUILT_IN, 2).await.was_told("MISSED"));
        gate.has_delivered_all().await;
        assert_eq!(model.calls().len(), 2, "{}", script.kind);
    }
}

#[tokio::test]
async fn an_event_that_was_never_acknowledged_is_taken_when_it_comes_again() {
    for script in [Feishu::SCRIPT, Slack::SCRIPT, DingTalk::SCRIPT] {
        let (mut gate, _model, service) = scene(script).await;
        gate.kill();
        service.write(service.in_group(&"a long message ".repeat(200)));
        restart(&mut gate, &service).await;
        service.sees(&result_of(BUILT_IN)).await;
        let all_acknowledged = || service.stage().unacknowledged.is_empty().then_some(());
        eventually("the acknowledgement", all_acknowledged).await;
    }
}

#[tokio::test]
async fn a_message_in_a_thread_is_answered_there() {
    for script in [Feishu::SCRIPT, Slack::SCRIPT, Matrix::SCRIPT] {
        let (_gate, model, service) = scene(script).await;
        let root = service.write(Said {
            mentions_bot: false,
            ..service.in_group("ROOTWORDS")
        });
        service.write(Said {
            thread: Some(root.clone()),
            ..service.in_group("sum this up")
        });
        assert_eq!(service.sees(&result_of(BUILT_IN)).await.topic, Some(root));
        assert!(model.called(BUILT_IN, 1).await.was_told("ROOTWORDS"));
    }
}

#[tokio::test]
async fn on_feishu_a_reply_counts_though_its_quote_cannot_be_fetched() {
    let (_gate, model, feishu) = scene(Feishu::SCRIPT).await;
    let _held = model.hold("a");
    feishu.write(feishu.in_group("@crew go"));
    let card = feishu.sees("crew").await;
    feishu.is_quiet().await;
    let fault = ("GET /open-apis/im/v1/messages/".into(), Fault::ServerError);
    feishu.stage().desk.faults.push(fault);
    feishu.write(Said {
        reply_to: Some(card),
        ..feishu.in_group("faster")
    });
    feishu.sees("Noted").await;
}

#[tokio::test]
async fn on_slack_a_mention_and_a_commands_word_stand_for_the_command() {
    let (_gate, model, slack) = scene(Slack::SCRIPT).await;
    slack.write(Said {
        mentions_bot: false,
        ..slack.in_group("/team crew go")
    });
    slack.sees("r1 · done").await;
    slack.write(slack.in_group("status"));
    slack.sees("done · go").await;
    slack.write(slack.in_group("help"));
    slack.sees("@GateBot status").await;
    slack.write(slack.in_group("clear up this paragraph"));
    assert!(
        model
            .called(BUILT_IN, 1)
            .await
            .was_told("clear up this paragraph")
    );
}

#[tokio::test]
async fn on_matrix_an_invitation_waits_until_its_sender_is_admitted() {
    let script = Matrix::SCRIPT;
    let (mut gate, model, matrix) = scene(script).await;
    let room = (script.private_chat)(script.stranger);
    let earlier =
        json!({"type": "m.room.message", "content": {"msgtype": "m.text", "body": "OLD"}});
    Matrix::emit(&mut matrix.stage(), &room, script.stranger, earlier);
    matrix.write(matrix.in_private(script.stranger, "WAITING"));
    matrix.write(matrix.in_group("/id"));
    matrix.sees("Your id").await;
    restart(&mut gate, &matrix).await;
    assert_eq!(Matrix::membership(&matrix.stage(), &room), "invite");

    matrix.write(matrix.in_group(&format!("/allow {}", script.stranger)));
    assert_eq!(matrix.sees(&result_of(BUILT_IN)).await.chat, room);
    let calls = model.calls();
    assert!(calls.len() == 1 && calls[0].was_told("WAITING") && !calls[0].was_told("OLD"));
}

#[tokio::test]
async fn on_matrix_an_unpaired_bot_accepts_any_invitation() {
    let script = Matrix::SCRIPT;
    let (mut gate, _model, matrix) = scene(script).await;
    gate.config["channels"]["work"]["owners"] = json!([]);
    restart(&mut gate, &matrix).await;
    let log = gate.log();
    let pairing = log[log.rfind("/pair ").unwrap()..].lines().next().unwrap();
    matrix.write(matrix.in_private(script.stranger, pairing));
    matrix.sees("You own this bot").await;
}

#[tokio::test]
async fn on_matrix_an_encrypted_room_gets_one_notice() {
    let script = Matrix::SCRIPT;
    let (mut gate, _model, matrix) = scene(script).await;
    let room = (script.private_chat)(script.owner);
    let encrypted = json!({"type": "m.room.encrypted", "content": {"ciphertext": "AwgA"}});
    Matrix::emit(&mut matrix.stage(), &room, script.owner, encrypted.clone());
    Matrix::emit(&mut matrix.stage(), &room, script.owner, encrypted.clone());
    matrix.sees("is encrypted").await;
    restart(&mut gate, &matrix).await;
    Matrix::emit(&mut matrix.stage(), &room, script.owner, encrypted);
    matrix.write(matrix.in_private(script.owner, "/id"));
    matrix.sees("Your id").await;
    assert_eq!(matrix.messages().len(), 2);
}

#[tokio::test]
async fn on_wecom_the_doctor_knocks_no_gateway_off() {
    let (gate, model, wecom) = scene(WeCom::SCRIPT).await;
    let mut elsewhere = Gateway::new(&model);
    elsewhere.config["channels"]["work"] = wecom.settings();
    assert!(
        elsewhere
            .cli(&["doctor"])
            .await
            .out
            .contains("the secret was not tried")
    );
    let report = gate.cli(&["doctor"]).await.out;
    assert!(report.contains("channels.work") && !report.contains("not tried"));
    assert_eq!(wecom.stage().connections, 1);
}

#[tokio::test]
async fn on_qq_a_groups_admission_is_not_that_of_the_person_with_its_number() {
    let script = OneBot::SCRIPT;
    let (_gate, model, qq) = scene(script).await;
    qq.write(qq.in_private(script.stranger, "hello"));
    let refusal = qq.sees("You are not admitted").await;
    assert_eq!(refusal.chat, (script.private_chat)(script.stranger));
    assert!(model.calls().is_empty());
}

#[tokio::test]
async fn on_qq_revoking_a_person_leaves_the_group_with_their_number() {
    let script = OneBot::SCRIPT;
    let (mut gate, _model, qq) = scene(script).await;
    gate.config["channels"]["work"]["allow_chats"] = json!([]);
    restart(&mut gate, &qq).await;
    for command in ["/allow group-", "/allow ", "/revoke "] {
        qq.write(qq.in_private(script.owner, &format!("{command}{}", script.group)));
    }
    qq.sees("no longer admitted").await;
    qq.write(Said {
        by: script.stranger.into(),
        ..qq.in_group("hello")
    });
    assert_eq!(qq.sees(&result_of(BUILT_IN)).await.chat, script.group);
    qq.write(qq.in_private(script.stranger, "hello"));
    qq.sees("You are not admitted").await;
}

#[tokio::test]
async fn on_dingtalk_a_question_does_without_the_permission_for_cards() {
    let (gate, _model, dingtalk) = scene(DingTalk::SCRIPT).await;
    let agents = [member("a", json!({"approval": true}))];
    gate.team("desk", &[], json!({"agents": agents})).await;
    let denial = json!({"code": "Forbidden.AccessDenied.AccessTokenPermissionDenied"});
    let fault = ("POST /v1.0/card".to_owned(), Fault::Refuse(403, denial));
    dingtalk.stage().desk.faults = vec![fault; 5];
    dingtalk.write(dingtalk.in_group("@desk go"));
    dingtalk.sees("/approve r1").await;
    gate.has_delivered_all().await;
    assert!(
        dingtalk
            .messages()
            .iter()
            .all(|it| !it.text.contains("refused"))
    );
}
