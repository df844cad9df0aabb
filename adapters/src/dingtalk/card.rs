//! Buttons, which only a card can have. The card's template is the public one of DingTalk's own SDK.

use serde_json::{Value, json};

use super::api::Api;
use crate::{
    Outgoing, Place, SendError,
    json::{self, Lenient},
    line,
};

const TEMPLATE: &str = "1366a1eb-bc54-4859-ac88-517c56a9acb1.schema";
/// Opens the id of a card in a private chat, since a press does not tell the kind of its chat.
const PRIVATE: &str = "private-";

/// Gives the id by which a quote names the card.
pub async fn send(api: &Api, place: &Place, message: &Outgoing) -> Result<String, SendError> {
    let buttons = message.buttons.iter().map(
        |button| json!({"text": button.label, "id": button.data, "color": "blue", "request": true}),
    );
    let buttons = json!({"msgButtons": Value::from_iter(buttons)});
    let values =
        json!({"title": message.text, "markdown": "", "sys_full_json_obj": buttons.to_string()});
    let mut body = json!({
        "cardTemplateId": TEMPLATE, "callbackType": "STREAM", "cardData": {"cardParamMap": values},
    });
    if place.private {
        body["outTrackId"] = json!(format!("{PRIVATE}{}", line::new_id()));
        body["openSpaceId"] = json!(format!("dtv1.card//IM_ROBOT.{}", place.chat));
        body["imRobotOpenSpaceModel"] = json!({"supportForward": false});
        body["imRobotOpenDeliverModel"] = json!({"spaceType": "IM_ROBOT"});
    } else {
        body["outTrackId"] = json!(line::new_id());
        body["openSpaceId"] = json!(format!("dtv1.card//IM_GROUP.{}", place.chat));
        body["imGroupOpenSpaceModel"] = json!({"supportForward": false});
        body["imGroupOpenDeliverModel"] = json!({"robotCode": api.robot_code()});
    }
    let answer = api.call("card/instances/createAndDeliver", &body).await?;
    let delivery = &answer["result"]["deliverResults"][0];
    if delivery["success"] != true {
        return Err(SendError::Refused("the card was not delivered".into()));
    }
    Ok(delivery["carrierId"].id())
}

/// Where a button was pressed, and its data.
pub fn read_press(press: &Value) -> Option<(Place, String)> {
    let is_private = press["outTrackId"].text().starts_with(PRIVATE);
    let chat = &press[if is_private { "userId" } else { "spaceId" }];
    let place = Place {
        chat: chat.filled()?.into(),
        private: is_private,
        ..Place::default()
    };
    let content = json::parse(press["content"].text());
    let data = content["cardPrivateData"]["actionIds"][0].filled()?;
    Some((place, data.into()))
}
