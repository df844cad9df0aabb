//! Which settings are secret, and what is shown in their place.

use reqwest::Url;
use serde_json::Value;

use crate::{
    config::Key,
    secret::{MASK, Secret},
};

/// A text is secret if its name ends in one of these, in whichever table it stands.
const SECRET_ENDINGS: [&str; 5] = ["key", "token", "secret", "password", "authorization"];
/// A part of a path that is this long, and holds a digit, may be a key.
const SHORTEST_KEY_IN_A_PATH: usize = 16;

enum Secrecy {
    Whole,
    /// An address, which may carry credentials.
    InParts,
    None,
}

/// The value at `key`, as it may leave the gateway.
pub fn masked(key: &Key, value: &Value) -> Value {
    match value {
        Value::Object(table) => {
            let entries = table.iter();
            let entries =
                entries.map(|(name, inner)| (name.clone(), masked(&key.child(name), inner)));
            Value::Object(entries.collect())
        }
        Value::Array(items) => items.iter().map(|item| masked(key, item)).collect(),
        Value::String(text) => match secrecy(key) {
            Secrecy::Whole => Secret::new(text.trim()).masked().into(),
            Secrecy::InParts => masked_address(text).into(),
            Secrecy::None => value.clone(),
        },
        _ => value.clone(),
    }
}

/// Whether a value for a secret holds a mask, and so cannot be the secret itself.
pub fn is_masked(key: &Key, value: &Value) -> bool {
    !matches!(secrecy(key), Secrecy::None) && value.as_str().is_some_and(|text| text.contains(MASK))
}

fn secrecy(key: &Key) -> Secrecy {
    let is_secret_name = |name: &str| {
        let name = name.to_ascii_lowercase();
        SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    match key.parts()[..] {
        ["mcp", _, "headers" | "env" | "args", ..] => Secrecy::Whole,
        [.., "api_base" | "proxy" | "url"] => Secrecy::InParts,
        [.., name] if is_secret_name(name) => Secrecy::Whole,
        _ => Secrecy::None,
    }
}

/// An address without credentials is shown as it was written.
fn masked_address(text: &str) -> String {
    let Ok(url) = Url::parse(text.trim()) else {
        return Secret::new(text.trim()).masked();
    };
    let has_user = !url.username().is_empty() || url.password().is_some();
    let may_be_key = |part: &str| {
        part.len() >= SHORTEST_KEY_IN_A_PATH && part.contains(|c: char| c.is_ascii_digit())
    };
    if !has_user && url.query().is_none() && !url.path().split('/').any(may_be_key) {
        return text.into();
    }

    let mut shown = format!("{}://", url.scheme());
    if has_user {
        shown += &format!("{MASK}@");
    }
    shown += &url[url::Position::BeforeHost..url::Position::AfterPort];
    for part in url.path().split('/').skip(1) {
        shown.push('/');
        shown += if may_be_key(part) { MASK } else { part };
    }
    if url.query().is_some() {
        shown += &format!("?{MASK}");
    }
    shown
}
