//! DingTalk's Stream mode and both its hosts. The app has no card template of its own.

use chrono::Utc;
use serde_json::{Value, json};
use teamgate_adapters::{Button, File};

use super::{
    script::{ACCESS_TOKEN, Answer, Call, Media, SECRET, Said, Script, Scripted, inner, text},
    stage::Stage,
};
use crate::rig::{APP_ID, Shown, items, merged};

const BOT: &str = "$:LWCP_v1:$bot==";
const OWNER: &str = "0114";
const GROUP: &str = "cidGroup+0123456789/aQ==";
const PUBLIC_TEMPLATE: &str = "1366a1eb-bc54-4859-ac88-517c56a9acb1.schema";

pub struct DingTalk;

impl Scripted for DingTalk {
    const SCRIPT: &'static Script = &Script {
        kind: "dingtalk",
        scheme: "http",
        send: "POST /v1.0/robot/groupMessages/send",
        owner: OWNER,
        stranger: "Manager42",
        group: GROUP,
        private_chat: str::to_owned,
        write,
        press: Some(press),
        opens: |stage, call| {
            let has_ticket = stage.notes.remove(call.parameter("ticket")).is_some();
            has_ticket.then(|| stage.subscribe()).is_some()
        },
        hears: |stage, bytes| {
            let acknowledgement: Value = serde_json::from_slice(bytes).unwrap();
            let is_whole = acknowledgement["code"] == 200 && acknowledgement["data"].is_string();
            stage.demand(is_whole, "an acknowledgement's data is a string");
            stage
                .unacknowledged
                .remove(text(&acknowledgement["headers"]["messageId"]));
            None
        },
        answers,
        asks_to_wait: |_, _| refusal(403, "Forbidden.AccessDenied.QpsLimitForAppkeyAndApi"),
    };
}

fn emit(stage: &mut Stage, topic: &str, data: Value) {
    let id = format!("frame{}", stage.number());
    let headers = json!({"messageId": id, "topic": topic, "contentType": "application/json"});
    let frame = json!({"specVersion": "1.0", "type": "CALLBACK", "headers": headers, "data": data.to_string()});
    stage.push_until_acknowledged(id, frame.to_string());
}

fn write(stage: &mut Stage, said: &Said) -> String {
    let id = format!("msg{}", stage.number());
    let code = said.media.as_ref().map(|media| stage.keep(media.bytes()));
    let mut held = match &said.media {
        None => json!({"msgtype": "text", "text": {"content": format!(" {}", said.text)}}),
        Some(Media::File(name, _)) => {
            json!({"msgtype": "file", "content": {"fileName": name, "downloadCode": code}})
        }
        Some(Media::Image(_)) => {
            let pieces = json!([{"text": said.text}, {"type": "picture", "downloadCode": code}]);
            json!({"msgtype": "richText", "content": {"richText": pieces}})
        }
        Some(Media::Voice(_, words)) => {
            json!({"msgtype": "audio", "content": {"recognition": words, "downloadCode": code}})
        }
    };
    if let Some(to) = &said.reply_to {
        held["originalProcessQueryKey"] = json!(to.id);
        held["text"]["isReplyMsg"] = json!(true);
        held["text"]["repliedMsg"] = json!({"msgId": "msgOfTheBot", "msgType": "text", "senderId": BOT, "content": {"text": to.text}});
    }
    let message = json!({
        "msgId": id, "createAt": Utc::now().timestamp_millis(), "chatbotUserId": BOT, "robotCode": APP_ID,
        "conversationId": if said.is_private { "cidPrivate0123456789==" } else { &said.chat },
        "conversationType": if said.is_private { "1" } else { "2" },
        "senderId": "$:LWCP_v1:$person==", "senderStaffId": said.by, "senderNick": "User 11",
        "sessionWebhook": format!("{}/robot/sendBySession?session=SECRET-session", stage.url),
    });
    if said.is_private || said.mentions_bot {
        emit(stage, "/v1.0/im/bot/messages/get", merged(message, held));
    }
    id
}

fn press(stage: &mut Stage, message: &Shown, data: &str) {
    let press = json!({
        "outTrackId": stage.notes[&message.id], "userId": OWNER,
        "spaceId": if message.chat == GROUP { GROUP } else { "cidPrivate0123456789==" },
        "content": json!({"cardPrivateData": {"actionIds": [data]}}).to_string(),
    });
    emit(stage, "/v1.0/card/instances/callback", press);
}

fn refusal(status: u16, code: &str) -> Answer {
    Answer::Json(status, json!({"code": code, "message": "refused"}))
}

fn answers(stage: &mut Stage, call: &Call) -> Answer {
    let body = &call.body;
    match call
        .name
        .trim_start_matches("POST /")
        .trim_start_matches("v1.0/")
    {
        "oauth2/accessToken" if body["appKey"] == APP_ID && body["appSecret"] == SECRET => {
            json!({"accessToken": ACCESS_TOKEN, "expireIn": 7200}).into()
        }
        "oauth2/accessToken" => refusal(400, "invalidClientIdOrSecret"),
        "gateway/connections/open" if body["clientSecret"] == SECRET => {
            json!({"endpoint": stage.socket_url(), "ticket": stage.ticket()}).into()
        }
        "robot/sendBySession" => {
            let shown = Shown {
                text: text(&body["text"]["content"]).into(),
                ..Shown::default()
            };
            stage.desk.shown.push(shown);
            json!({"errcode": 0}).into()
        }
        "media/upload" if call.parameter("access_token") == ACCESS_TOKEN => {
            let content = &call.file.as_ref().unwrap().content;
            json!({"errcode": 0, "media_id": stage.keep(content.as_bytes())}).into()
        }
        _ if call.header("x-acs-dingtalk-access-token") != ACCESS_TOKEN => {
            refusal(400, "InvalidAuthentication")
        }
        "robot/messageFiles/download" => {
            json!({"downloadUrl": format!("{}/files/{}", stage.url, text(&body["downloadCode"]))})
                .into()
        }
        "robot/groupMessages/send" if body["openConversationId"] == GROUP => {
            send(stage, GROUP, body)
        }
        "robot/groupMessages/send" => refusal(400, "invalid.openConversationId"),
        "robot/oToMessages/batchSend" => send(stage, text(&body["userIds"][0]), body),
        "card/instances/createAndDeliver" => deliver_card(stage, body),
        other => panic!("DingTalk has no {other}"),
    }
}

fn send(stage: &mut Stage, chat: &str, body: &Value) -> Answer {
    if text(&body["msgParam"]).len() > 15_000 {
        return refusal(400, "invalidParameter.msgParam.tooLong");
    }
    stage.demand(
        body["robotCode"] == APP_ID,
        "the robot's code is the client's id",
    );
    let values = inner(&body["msgParam"]);
    let id = format!("sent{}", stage.number());
    let mut shown = Shown {
        id: id.clone(),
        chat: chat.into(),
        ..Shown::default()
    };
    match text(&body["msgKey"]) {
        "sampleFile" => {
            let content = String::from_utf8_lossy(&stage.desk.files[text(&values["mediaId"])]);
            shown.file = Some(File {
                name: text(&values["fileName"]).into(),
                content: content.into(),
            });
        }
        "sampleText" => shown.text = stage.read(text(&values["content"]), &[]),
        _ => {
            stage.demand(!text(&values["title"]).is_empty(), "Markdown needs a title");
            shown.text = stage.read(text(&values["text"]), &[]).replace("  \n", "\n");
        }
    }
    stage.desk.shown.push(shown);
    json!({"processQueryKey": id}).into()
}

fn deliver_card(stage: &mut Stage, body: &Value) -> Answer {
    let values = &body["cardData"]["cardParamMap"];
    let (space, chat) = text(&body["openSpaceId"])["dtv1.card//".len()..]
        .split_once('.')
        .unwrap();
    let model = if space == "IM_GROUP" {
        "imGroupOpenDeliverModel"
    } else {
        "imRobotOpenDeliverModel"
    };
    stage.demand(
        body["cardTemplateId"] == PUBLIC_TEMPLATE && body[model].is_object(),
        "a card's template or model",
    );
    let id = format!("carrier{}", stage.number());
    stage.notes.insert(id.clone(), body["outTrackId"].clone());
    let layout = inner(&values["sys_full_json_obj"]);
    let buttons = items(&layout["msgButtons"]).map(|button| Button {
        label: text(&button["text"]).into(),
        data: text(&button["id"]).into(),
    });
    stage.desk.shown.push(Shown {
        id: id.clone(),
        chat: chat.into(),
        text: text(&values["title"]).into(),
        buttons: buttons.collect(),
        ..Shown::default()
    });
    json!({"success": true, "result": {"deliverResults": [{"success": true, "carrierId": id}]}})
        .into()
}
