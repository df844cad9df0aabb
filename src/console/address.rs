//! Addresses within the console that hold people's text.

use url::form_urlencoded;

/// `path` with those of `fields` that have a value.
pub fn with_query(path: &str, fields: &[(&str, &str)]) -> String {
    let given = fields.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(given)
        .finish();
    if query.is_empty() {
        path.into()
    } else {
        format!("{path}?{query}")
    }
}

/// Any text as one part of a path, or as the value of a header's parameter.
pub fn escaped(text: &str) -> String {
    let escaped: String = form_urlencoded::byte_serialize(text.as_bytes()).collect();
    escaped.replace('+', "%20").replace('*', "%2A")
}
