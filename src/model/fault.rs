//! Why an attempt failed, read from the many ways in which providers say it.

use std::time::Duration;

use serde_json::Value;

use crate::run::Cause;

pub const WEB_PAGE: &str = "the reply is a web page; check `api_base`";

/// It may quote a key, so it leaves this module only through [`super::redact`].
#[derive(Debug, PartialEq)]
pub struct Fault {
    pub cause: Cause,
    /// Of the response, where that was no success.
    pub status: Option<u16>,
    pub message: String,
    /// The provider's message, type, code and parameter, in lower case.
    pub clues: String,
    /// As the provider stated it.
    pub wait: Option<Duration>,
    pub recourse: Recourse,
}

/// What sending the same request again can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recourse {
    /// It would fail in the same way.
    None,
    /// The model may do better next time.
    Retry,
    /// The provider is down or busy, which passes.
    Wait,
    /// Nothing took the connection. That passes only at an address that has answered before.
    WaitIfKnown,
}

impl Recourse {
    fn usual_for(cause: Cause) -> Self {
        match cause {
            Cause::RateLimit | Cause::Unavailable => Self::Wait,
            Cause::Timeout | Cause::Empty | Cause::CutOff => Self::Retry,
            _ => Self::None,
        }
    }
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
    "--enable-auto-tool-choice",
    "requires --jinja",
    "no endpoints found that support tool use",
    "does not support function calling",
    "does not support tool",
    "tools are not supported",
    "tools with reasoning_effort are not supported",
    "tools is not supported",
    "tool use is not supported",
    "tool calling is not supported",
    "tool calling` is not supported",
    "function calling is not supported",
    "function calling is not enabled",
];
const NO_SUCH_MODEL: &[&str] = &[
    "model_not_found",
    "model_decommissioned",
    "model_not_available",
    "supported api model names are",
    "is not found for api version",
    "is not a valid model id",
    "no endpoints found for",
    "not found the model",
    "unknown model",
    "invalid model",
    "模型不存在",
];
/// Zhipu's and SiliconFlow's codes for a model that they do not have.
const NO_SUCH_MODEL_CODES: [&str; 2] = ["1211", "20012"];
/// Zhipu's code for a prompt that is too long.
const OVERFLOW_CODE: &str = "1261";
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
    "reduce the length of the messages",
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
    "violating our usage policy",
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
            status: None,
            message: message.into(),
            clues: String::new(),
            wait: None,
            recourse: Recourse::usual_for(cause),
        }
    }

    /// Whether the provider's error holds these words, given in lower case.
    pub fn says(&self, words: &str) -> bool {
        self.clues.contains(words)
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
        let mut clues = format!("{message} {}", labels.join(" ")).to_lowercase();
        // llama.cpp states its context in a field.
        if let Some(context) = error["n_ctx"].as_u64() {
            clues += &format!(" n_ctx {context}");
        }
        let code = text(&error["code"]).unwrap_or_default();
        let status_in_code = code.parse().ok().filter(|code| (400..600).contains(code));
        let cause = match code.as_str() {
            OVERFLOW_CODE => Cause::ContextOverflow,
            code if NO_SUCH_MODEL_CODES.contains(&code) => Cause::NoSuchModel,
            _ => classify(status.or(status_in_code), &clues),
        };
        let recourse = match cause {
            // The provider's own time-out is its outage, where ours may be a slow model.
            Cause::Timeout => Recourse::Wait,
            _ => Recourse::usual_for(cause),
        };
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
            status,
            message,
            clues,
            wait: wait_in_body(error),
            recourse,
        }
    }
}

pub fn another_model_may_help(cause: Cause) -> bool {
    Recourse::usual_for(cause) != Recourse::None
        || matches!(
            cause,
            Cause::Auth
                | Cause::Quota
                | Cause::Filtered
                | Cause::NoSuchModel
                | Cause::NoToolSupport
        )
}

/// Gemini states its wait as `retryDelay`, such as `"40s"` or `"1.5s"`, and sends no header.
fn wait_in_body(error: &Value) -> Option<Duration> {
    let details = error["details"].as_array()?;
    let delay = details
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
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
    // So does Qwen, with the same code, and only its link tells them apart.
    let is_qwens_rate_limit =
        says(&["#token-limit", "allocated quota exceeded"]) && !says(&["free allocated"]);
    let lacks_model = says(NO_SUCH_MODEL)
        || says(&["model"]) && says(&["does not exist", "not found", "not_found_error"]);
    match status {
        Some(401) => Cause::Auth,
        Some(402) => Cause::Quota,
        _ if is_qwens_rate_limit => Cause::RateLimit,
        _ if says(&["free allocated quota"]) => Cause::Quota,
        _ if over_quota || says(NO_MONEY) => Cause::Quota,
        Some(429) => Cause::RateLimit,
        _ if says(NO_TOOLS) => Cause::NoToolSupport,
        _ if says(OVERFLOW) => Cause::ContextOverflow,
        _ if says(FILTERED) => Cause::Filtered,
        Some(400..500) | None if lacks_model => Cause::NoSuchModel,
        Some(500..) if says(&["model_not_found"]) => Cause::NoSuchModel,
        Some(408 | 504) => Cause::Timeout,
        Some(409 | 500..) => Cause::Unavailable,
        Some(403) => Cause::Auth,
        Some(413) => Cause::ContextOverflow,
        _ if says(WRONG_KEY) => Cause::Auth,
        Some(_) => Cause::Rejected,
        None if says(&["rate_limit"]) => Cause::RateLimit,
        None if says(&[
            "invalid_request_error",
            "invalid_prompt",
            "invalid_encrypted_content",
            "not_found_error",
        ]) =>
        {
            Cause::Rejected
        }
        None => Cause::Unavailable,
    }
}

#[cfg(test)]
mod tests {
    use super::{Cause::*, *};

    #[test]
    fn a_wait_in_the_body_is_read() {
        for (delay, millis) in [
            ("40s", Some(40_000)),
            ("1.5s", Some(1500)),
            ("-1s", None),
            ("soon", None),
        ] {
            let body = format!(r#"[{{"error":{{"details":[{{}},{{"retryDelay":"{delay}"}}]}}}}]"#);
            assert_eq!(
                Fault::reported(Some(429), &body).wait,
                millis.map(Duration::from_millis)
            );
        }
    }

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
            (
                429,
                r#"{"error":{"message":"You exceeded your current quota, see error-code#token-limit","code":"insufficient_quota"}}"#,
                RateLimit,
            ),
            (
                429,
                r#"{"error":{"message":"Free allocated quota exceeded."}}"#,
                Quota,
            ),
            (
                404,
                r#"{"error":{"message":"gone","code":"model_not_found"}}"#,
                NoSuchModel,
            ),
            (
                404,
                r#"{"type":"error","error":{"type":"not_found_error","message":"model: x"}}"#,
                NoSuchModel,
            ),
            (
                400,
                r#"{"error":{"message":"The supported API model names are a, b, but you passed x"}}"#,
                NoSuchModel,
            ),
            (
                404,
                r#"{"error":{"message":"model 'x' not found"}}"#,
                NoSuchModel,
            ),
            (
                404,
                r#"{"error":{"message":"The model or endpoint x does not exist"}}"#,
                NoSuchModel,
            ),
            (400, r#"{"error":{"code":"1211"}}"#, NoSuchModel),
            (400, r#"{"code":20012}"#, NoSuchModel),
            (400, r#"{"error":{"code":"1261"}}"#, ContextOverflow),
            (
                404,
                r#"{"error":{"message":"No endpoints found that support tool use"}}"#,
                NoToolSupport,
            ),
            (
                404,
                r#"{"error":{"message":"Item with id 'rs_1' not found."}}"#,
                Rejected,
            ),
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
