//! A chat completion's messages as a team's goal.

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    api::{Error, Result},
    run::shorten,
};

/// Every member reads the goal, so a long conversation is cut to this.
const CONTEXT_TOKENS: u64 = 64_000;

/// Other keys, such as `temperature` and `tools`, are ignored: the team has its own.
#[derive(Deserialize, ToSchema)]
pub struct CompletionRequest {
    /// A team's name or alias.
    pub model: String,
    /// The last one from the user is the goal, and the others are its context.
    messages: Vec<ChatMessage>,
    pub stream: Option<bool>,
    stream_options: Option<StreamOptions>,
}

#[derive(Deserialize, ToSchema)]
struct ChatMessage {
    role: String,
    /// A text, or a list of parts.
    #[serde(default)]
    content: Value,
}

#[derive(Deserialize, ToSchema)]
struct StreamOptions {
    include_usage: Option<bool>,
}

impl CompletionRequest {
    pub fn wants_usage(&self) -> bool {
        self.stream_options
            .as_ref()
            .is_some_and(|options| options.include_usage == Some(true))
    }

    /// The text of the last message, if that is the user's.
    pub fn last_text(&self) -> Option<String> {
        self.messages.last()?.text_by("user")
    }

    /// The texts of the last two messages, if they are the assistant's and then the user's.
    pub fn last_exchange(&self) -> Option<(String, String)> {
        let [.., said, replied] = &self.messages[..] else {
            return None;
        };
        said.text_by("assistant").zip(replied.text_by("user"))
    }

    /// The user's last message, with the others as its context.
    pub fn goal(&self) -> Result<String> {
        let refuse = |message| Error::bad_value(&["body", "messages"], message);
        if self.model.trim().is_empty() {
            return Err(Error::bad_value(
                &["body", "model"],
                "`model` must name a team",
            ));
        }
        let last = self
            .messages
            .iter()
            .rposition(|message| message.role == "user");
        let last = last.ok_or_else(|| refuse("`messages` has no message from the user"))?;
        let parts = self.messages[last].parts().collect::<Option<Vec<_>>>();
        let goal = parts.ok_or_else(|| {
            refuse("a team reads only text, and the last message has other content")
        })?;
        let goal = goal.join("\n");
        if goal.trim().is_empty() {
            return Err(refuse("the user's last message is empty"));
        }
        let others = self.messages[..last]
            .iter()
            .chain(&self.messages[last + 1..]);
        let context: String = others.filter_map(ChatMessage::quoted).collect();
        Ok(if context.is_empty() {
            goal
        } else {
            format!(
                "{goal}\n\n## The conversation that led to this{}",
                shorten(&context, CONTEXT_TOKENS)
            )
        })
    }
}

impl ChatMessage {
    /// `None` for a part that is not text.
    fn parts(&self) -> impl Iterator<Item = Option<&str>> {
        let parts = match &self.content {
            Value::Null => &[],
            Value::Array(parts) => &parts[..],
            whole => std::slice::from_ref(whole),
        };
        parts
            .iter()
            .map(|part| part.as_str().or(part["text"].as_str()))
    }

    fn text_by(&self, role: &str) -> Option<String> {
        let texts: Vec<_> = self.parts().flatten().collect();
        (self.role == role).then(|| texts.join("\n"))
    }

    fn quoted(&self) -> Option<String> {
        let parts: Vec<_> = self
            .parts()
            .map(|part| part.unwrap_or("(something that is not text)"))
            .collect();
        let text = parts.join("\n");
        (!text.trim().is_empty()).then(|| format!("\n\n[{}]\n{text}", self.role))
    }
}
