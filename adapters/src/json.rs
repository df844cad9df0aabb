//! Reads a platform's JSON, in which any field may be missing or of another type than documented.

use serde_json::Value;

/// Each method gives something empty in place of what is not there.
pub trait Lenient {
    fn text(&self) -> &str;

    /// A text that is not empty.
    fn filled(&self) -> Option<&str> {
        Some(self.text()).filter(|text| !text.is_empty())
    }

    /// An id, whether it is written as a number or as a string.
    fn id(&self) -> String;

    /// A whole number, whether it is written as one or as a string.
    fn whole(&self) -> Option<i64>;

    /// The size of a file.
    fn size(&self) -> Option<u64> {
        self.whole()?.try_into().ok()
    }

    fn items(&self) -> &[Value];
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn id(&self) -> String {
        match self {
            Value::Number(number) => number.to_string(),
            other => other.text().into(),
        }
    }

    fn whole(&self) -> Option<i64> {
        self.as_i64().or_else(|| self.text().parse().ok())
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}

/// Null for anything but a JSON object or array.
pub fn parse(json: impl AsRef<[u8]>) -> Value {
    match serde_json::from_slice(json.as_ref()) {
        Ok(value @ (Value::Object(_) | Value::Array(_))) => value,
        _ => Value::Null,
    }
}
