//! Every refusal, in CountBot's two shapes.

use axum::{
    Extension, Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    run::Refusal,
    service::{OrderError, StartError},
    store::{StoreError, TeamError},
    team::{Invalid, PathPart},
};

const LONGEST_ECHO: usize = 200;

/// What a handler returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal, which becomes the reply to its request.
#[derive(Debug, Clone)]
pub struct Error {
    pub status: StatusCode,
    /// A 422's `type`, and the `code` of the error under `/v1`.
    pub code: &'static str,
    pub message: String,
    /// Where a bad value is, starting with `body`, `query`, `path` or `header`.
    pub loc: Vec<PathPart>,
    input: Option<Box<Value>>,
}

#[derive(Serialize, ToSchema)]
pub struct ErrorReply {
    detail: Detail,
}

/// A list with status 422, else a text.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Detail {
    Text(String),
    Problems(Vec<Problem>),
}

#[derive(Serialize, ToSchema)]
struct Problem {
    r#type: &'static str,
    #[schema(value_type = Vec<Value>)]
    loc: Vec<PathPart>,
    msg: String,
    /// The refused value, if it is short and cannot be a key.
    input: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    ctx: Option<Value>,
}

impl Error {
    /// The client is shown `message`.
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self {
            status,
            code: "error",
            message: message.to_string(),
            loc: Vec::new(),
            input: None,
        }
    }

    /// A 404.
    pub fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message).coded("not_found")
    }

    /// A 422 about the value at `loc`.
    pub fn bad_value(loc: &[&str], message: impl ToString) -> Self {
        let error = Self::new(StatusCode::UNPROCESSABLE_ENTITY, message).coded("value_error");
        Self {
            loc: loc.iter().map(|&part| part.into()).collect(),
            ..error
        }
    }

    /// For a request that a shutdown cuts off.
    pub fn closing() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the gateway is shutting down",
        )
        .coded("shutting_down")
    }

    /// Sets [`Self::code`].
    pub fn coded(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    /// For an error about a part of the body: says where that part is.
    pub fn within(mut self, path: impl IntoIterator<Item = PathPart>) -> Self {
        if !self.loc.is_empty() {
            self.loc.splice(1..1, path);
        }
        self
    }

    /// Quotes the refused value. A list or an object may hold a key, so it is never quoted.
    pub fn quoting(self, body: &Value) -> Self {
        let value = self
            .loc
            .iter()
            .skip(1)
            .try_fold(body, |value, part| match part {
                PathPart::Field(name) if name.starts_with("api_") => None,
                PathPart::Field(name) => value.get(name),
                PathPart::Index(index) => value.get(index),
            });
        let input = value.filter(|value| match value {
            // A text where an object belongs may be that object, encoded twice.
            Value::String(text) => text.len() <= LONGEST_ECHO && self.code.starts_with("string_"),
            other => other.is_number() || other.is_boolean(),
        });
        Self {
            input: input.cloned().map(Box::new),
            ..self
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let Self {
            status,
            code,
            message,
            loc,
            input,
        } = self.clone();
        let detail = if loc.is_empty() {
            Detail::Text(message)
        } else {
            let ctx = (code == "string_too_short").then(|| json!({"min_length": 1}));
            let input = input.map_or(Value::Null, |input| *input);
            Detail::Problems(vec![Problem {
                r#type: code,
                loc,
                msg: message,
                input,
                ctx,
            }])
        };
        // `/v1` finds it there and gives it another shape.
        (status, Extension(self), Json(ErrorReply { detail })).into_response()
    }
}

impl From<Invalid> for Error {
    fn from(
        Invalid {
            path,
            kind,
            message,
        }: Invalid,
    ) -> Self {
        Self::bad_value(&["body"], message).coded(kind).within(path)
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        tracing::error!("a request fails: {error}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error).coded("store_error")
    }
}

impl From<TeamError> for Error {
    fn from(error: TeamError) -> Self {
        match error {
            TeamError::Invalid(invalid) => invalid.into(),
            TeamError::NameTaken(_) | TeamError::AlreadyStored(_) => {
                Self::new(StatusCode::CONFLICT, error)
            }
            TeamError::WouldBeEmptied(_) => Self::bad_value(&["body", "teams"], error),
            TeamError::NotFound(_) => Self::not_found(error),
            TeamError::Store(error) => error.into(),
        }
    }
}

impl From<StartError> for Error {
    fn from(error: StartError) -> Self {
        let field = match error {
            StartError::NoTeam | StartError::NoMembers(_) => "team_name",
            StartError::NoMode => "mode",
            StartError::EmptyGoal | StartError::GoalTooLarge => "goal",
            StartError::Unread(unread) => {
                let place = ["attachments".into(), PathPart::Index(unread.index)];
                let error = Self::bad_value(&["body"], unread).coded("file_unread");
                return error.within(place);
            }
            StartError::NoSuchTeam { .. } => {
                return Self::not_found(error).coded("model_not_found");
            }
            StartError::NotAllowed(_) => {
                return Self::new(StatusCode::FORBIDDEN, error).coded("not_allowed");
            }
            StartError::Cap(_) => {
                return Self::new(StatusCode::TOO_MANY_REQUESTS, error).coded("insufficient_quota");
            }
            StartError::QueueFull => {
                return Self::new(StatusCode::TOO_MANY_REQUESTS, error)
                    .coded("rate_limit_exceeded");
            }
            StartError::Invalid(invalid) => return invalid.into(),
            StartError::Store(error) => return error.into(),
        };
        Self::bad_value(&["body", field], error)
    }
}

impl From<OrderError> for Error {
    fn from(error: OrderError) -> Self {
        match error {
            OrderError::NoSuchRun(_) => Self::not_found(error),
            OrderError::Refused(Refusal::NoSuchMember(_)) => {
                Self::bad_value(&["body", "member"], error)
            }
            OrderError::NotYours | OrderError::NeedsApprover | OrderError::NotAllowed(_) => {
                Self::new(StatusCode::FORBIDDEN, error)
            }
            OrderError::Refused(_) => Self::new(StatusCode::CONFLICT, error),
            OrderError::Cap(_) | OrderError::Busy => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, error)
            }
            OrderError::Store(error) => error.into(),
        }
    }
}
