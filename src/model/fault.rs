//! Why an attempt failed, read from the many ways in which providers say it.

use std::time::Duration;

use serde_json::Value;

use crate::run::Cause;

/// It may quote a key, so it leaves this module only through [`super::redact`].
#[derive(Debug, PartialEq)]
pub struct Fault {
    pub cause: Cause,
    pub message: String,
    /// The provider's message, type, code and parameter, in lower case.
    pub clues: String,
    /// As the provider stated it.
    pub wait: Option<Duration>,
}

const NO_MONEY: &[&str] = &[
    "insufficient_quota",
    "insufficient_balance",
    "insufficient balance",
    "insufficient_credit",
    "insufficient credit",
    "balance is insufficient",
    "credit balance is too low",
    "exceeded_current_quota",
    "quota_exceeded",
    "quota_exhausted",
    "billing_error",
    "billing_hard_limit",
    "billing_not_active",
    "payment_required",
    "arrearage",
    "余额不足",
    "欠费",
];
const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "--enable-auto-tool-choice",
    "requires --jinja",
    "no endpoints found that support tool use",
    "does not support function calling",
];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "input is too long",
    "exceeded model token limit",
    "exceeds the maximum number of tokens",
    "range of input length",
    "request_too_large",
];
const FILTERED: &[&str] = &[
    "content_filter",
    "content_policy",
    "content management policy",
    "content filtering policy",
    "data_inspection_failed",
    "content exists risk",
    "sensitivecontent",
    "considered high risk",
    "requires moderation",
    "敏感内容",
];
const WRONG_KEY: &[&str] = &[
    "invalid_api_key",
    "api key not valid",
    "valid api key",
    "authentication_error",
    "permission_error",
];

impl Fault {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            message: message.into(),
            clues: String::new(),
            wait: None,
        }
    }

    /// From an error's body. One that came inside a stream has no status.
    pub fn reported(status: Option<u16>, body: &str) -> Self {
        let body = body.trim_start_matches('\u{feff}').trim();
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        let json = json.get(0).unwrap_or(&json);
        let error = json
            .get("error")
            .filter(|error| !error.is_null())
            .unwrap_or(json);
        let message = [&error["message"], &error["detail"], &json["message"], error]
            .into_iter()
            .find_map(text);
        let message = message.unwrap_or_default();
        let labels = ["/type", "/code", "/param", "/status", "/metadata/raw"];
        let labels: Vec<_> = labels
            .iter()
            .filter_map(|path| text(error.pointer(path)?))
            .collect();
        let clues = format!("{message} {}", labels.join(" ")).to_lowercase();
        let code = text(&error["code"]).and_then(|code| code.parse().ok());
        let cause = classify(
            status.or(code.filter(|code| (400..600).contains(code))),
            &clues,
        );
        let message = match status {
            Some(status @ 300..400) => {
                format!("HTTP {status}: redirects are not followed; correct `api_base`")
            }
            Some(status) if message.is_empty() => format!("HTTP {status}"),
            Some(status) => format!("HTTP {status}: {message}"),
            None => format!("an error in the reply: {message}"),
        };
        Self {
            cause,
            message,
            clues,
            wait: None,
        }
    }

    /// The same request may well succeed later.
    pub fn is_passing(&self) -> bool {
        passes(self.cause)
    }
}

fn passes(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::RateLimit | Cause::Unavailable | Cause::Timeout | Cause::Empty | Cause::CutOff
    )
}

pub fn another_model_may_help(cause: Cause) -> bool {
    passes(cause) || matches!(cause, Cause::Auth | Cause::Quota | Cause::Filtered)
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// Words come before the status: an empty account may be a 429, and a missing server flag a 500.
fn classify(status: Option<u16>, clues: &str) -> Cause {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| clues.contains(phrase));
    // Gemini words its limit per minute just as OpenAI words an empty account.
    let over_quota =
        says(&["exceeded your current quota"]) && !says(&["resource_exhausted", "rate_limit"]);
    match status {
        Some(401) => Cause::Auth,
        Some(402) => Cause::Quota,
        _ if over_quota || says(NO_MONEY) => Cause::Quota,
        Some(429) => Cause::RateLimit,
        _ if says(NO_TOOLS) => Cause::NoToolSupport,
        _ if says(OVERFLOW) => Cause::ContextOverflow,
        _ if says(FILTERED) => Cause::Filtered,
        Some(408 | 504) => Cause::Timeout,
        Some(409 | 500..) => Cause::Unavailable,
        Some(403) => Cause::Auth,
        Some(413) => Cause::ContextOverflow,
        _ if says(WRONG_KEY) => Cause::Auth,
        Some(_) => Cause::Rejected,
        None if says(&["rate_limit"]) => Cause::RateLimit,
        None if says(&["invalid_request_error", "not_found_error"]) => Cause::Rejected,
        None => Cause::Unavailable,
    }
}

#[cfg(test)]
mod tests {
    use super::{Cause::*, *};

    #[test]
    fn errors_are_classified() {
        for (status, body, cause) in [
            (
                429,
                r#"{"error":{"message":"Limit reached, see /billing","code":"rate_limit_exceeded"}}"#,
                RateLimit,
            ),
            (
                429,
                r#"{"error":{"message":null,"type":"insufficient_quota"}}"#,
                Quota,
            ),
            (
                429,
                r#"[{"error":{"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED"}}]"#,
                RateLimit,
            ),
            (
                400,
                r#"[{"error":{"code":400,"message":"API key not valid."}}]"#,
                Auth,
            ),
            (
                400,
                r#"{"error":{"message":"Your credit balance is too low"}}"#,
                Quota,
            ),
            (
                400,
                r#"{"error":{"code":"context_length_exceeded"}}"#,
                ContextOverflow,
            ),
            (
                500,
                r#"{"error":{"message":"the request exceeds the available context size"}}"#,
                ContextOverflow,
            ),
            (
                500,
                r#"{"error":{"message":"tools param requires --jinja flag"}}"#,
                NoToolSupport,
            ),
            (
                400,
                r#"{"error":"gemma does not support tools"}"#,
                NoToolSupport,
            ),
            (502, "<html>Bad gateway</html>", Unavailable),
            (409, "", Unavailable),
            (404, r#"{"detail":"Not Found"}"#, Rejected),
            (0, r#"{"error":{"code":402,"message":"no"}}"#, Quota),
            (
                0,
                r#"{"type":"error","error":{"type":"overloaded_error"}}"#,
                Unavailable,
            ),
        ] {
            assert_eq!(
                Fault::reported((status > 0).then_some(status), body).cause,
                cause,
                "{body}"
            );
        }
    }
}
