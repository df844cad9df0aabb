//! A chat completion's messages as a team's goal.

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    api::{Error, Result, uploads::upload},
    run::shorten,
    service::{Material, Upload},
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

    /// The files in the user's messages. A client sends the earlier ones again with each request.
    pub fn files(&self) -> Result<Material> {
        let mut by_user = self.messages.iter().filter(|it| it.role == "user").rev();
        let of_last = by_user.next().into_iter().flat_map(ChatMessage::files);
        let uploads = of_last.collect::<Option<_>>().ok_or_else(|| {
            refuse("the last message has a part that is neither text nor a file in base64; no address is fetched")
        })?;
        Ok(Material {
            uploads,
            earlier_uploads: by_user.flat_map(ChatMessage::files).flatten().collect(),
            ..Material::default()
        })
    }

    /// The user's last message, with the others as its context.
    pub fn goal(&self) -> Result<String> {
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
        let goal = self.messages[last].text_by("user").unwrap_or_default();
        let has_files = self.messages[last].texts().any(|text| text.is_none());
        if goal.trim().is_empty() && !has_files {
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

fn refuse(message: &str) -> Error {
    Error::bad_value(&["body", "messages"], message)
}

fn text_in(part: &Value) -> Option<&str> {
    part.as_str().or(part["text"].as_str())
}

fn file_in(part: &Value) -> Option<Upload> {
    match part["type"].as_str()? {
        "image_url" => {
            let image = &part["image_url"];
            let address = image["url"].as_str().or(image.as_str())?;
            upload("image", Some(address).filter(|it| it.starts_with("data:"))?)
        }
        "file" => {
            let name = part["file"]["filename"].as_str().unwrap_or("file");
            upload(name, part["file"]["file_data"].as_str()?)
        }
        "input_audio" => {
            let audio = &part["input_audio"];
            let name = format!("audio.{}", audio["format"].as_str()?);
            upload(&name, audio["data"].as_str()?)
        }
        _ => None,
    }
}

impl ChatMessage {
    fn parts(&self) -> &[Value] {
        match &self.content {
            Value::Null => &[],
            Value::Array(parts) => &parts[..],
            whole => std::slice::from_ref(whole),
        }
    }

    /// `None` for a part that is not text.
    fn texts(&self) -> impl Iterator<Item = Option<&str>> {
        self.parts().iter().map(text_in)
    }

    /// One for each part that is not text. `None` where that holds no file either.
    fn files(&self) -> impl Iterator<Item = Option<Upload>> {
        let others = self.parts().iter().filter(|part| text_in(part).is_none());
        others.map(file_in)
    }

    fn text_by(&self, role: &str) -> Option<String> {
        let texts: Vec<_> = self.texts().flatten().collect();
        (self.role == role).then(|| texts.join("\n"))
    }

    fn quoted(&self) -> Option<String> {
        let parts: Vec<_> = self
            .texts()
            .map(|part| part.unwrap_or("(a file)"))
            .collect();
        let text = parts.join("\n");
        (!text.trim().is_empty()).then(|| format!("\n\n[{}]\n{text}", self.role))
    }
}
