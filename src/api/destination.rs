//! The fields `deliver_to` and `topic`, which name the chat that shows a run.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{App, Error, Result};
use crate::{run::Origin, service::AddressError};

/// The id of a forum topic or a thread.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a topic's id, as a whole number or a text")]
pub enum Topic {
    Number(u64),
    Text(String),
}

impl Topic {
    /// As the platform's id. A blank text is none.
    pub fn id(&self) -> Option<String> {
        match self {
            Self::Number(number) => Some(number.to_string()),
            Self::Text(text) => Some(text.trim().to_owned()).filter(|id| !id.is_empty()),
        }
    }

    /// Whether it was given as a JSON number.
    pub fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }
}

/// The caller, with the run shown in the chat `deliver_to` if that is given.
pub async fn posting_to(
    app: &App,
    caller: Origin,
    deliver_to: Option<&str>,
    topic: Option<&Topic>,
) -> Result<Origin> {
    let topic = topic.and_then(Topic::id);
    match deliver_to {
        Some(chat) => {
            Ok(caller.posting_to(app.services.chats.admitted_address(chat, topic).await?))
        }
        None if topic.is_some() => Err(Error::bad_value(
            &["body", "topic"],
            "a topic needs `deliver_to`",
        )),
        None => Ok(caller),
    }
}

impl From<AddressError> for Error {
    fn from(error: AddressError) -> Self {
        match error {
            AddressError::Store(error) => error.into(),
            _ => Self::bad_value(&["body", "deliver_to"], error),
        }
    }
}
