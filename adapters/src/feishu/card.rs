//! Every message of the bot is a card, which alone can be edited often and have buttons.

use serde_json::{Value, json};

use crate::{Outgoing, Place, json::Lenient};

pub fn of(place: &Place, message: &Outgoing) -> Value {
    let text = if message.plain {
        json!({"tag": "div", "text": {"tag": "plain_text", "content": message.text}})
    } else {
        json!({"tag": "markdown", "content": message.text})
    };
    let buttons = message.buttons.iter().map(|button| {
        // A press tells neither the kind of its chat nor its thread, so its value does.
        let value = json!({"data": button.data, "private": place.private, "topic": place.topic});
        json!({
            "tag": "button",
            "text": {"tag": "plain_text", "content": button.label},
            "behaviors": [{"type": "callback", "value": value}],
        })
    });
    let elements: Value = [text].into_iter().chain(buttons).collect();
    json!({"schema": "2.0", "config": {"update_multi": true}, "body": {"elements": elements}})
}

/// The place and the data of a press in `chat`, from the value of its button.
pub fn read_press(value: &Value, chat: &str) -> Option<(Place, String)> {
    let place = Place {
        chat: chat.into(),
        topic: value["topic"].filled().map(String::from),
        server: None,
        private: value["private"] == true,
    };
    Some((place, value["data"].filled()?.into()))
}
