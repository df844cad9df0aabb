//! The YAML block at the top of a skill's or an agent's Markdown file.

use serde_json::{Map, Value};

/// The fields between the two `---` lines at the top, if there are any, and the text after them.
pub fn front_matter(text: &str) -> Result<(Map<String, Value>, &str), String> {
    let text = text.trim_start_matches('\u{feff}');
    let Some(("", rest)) = split_at_rule(text.trim_start()) else {
        return Ok((Map::new(), text));
    };
    let (yaml, body) = split_at_rule(rest).ok_or("the front matter has no closing `---` line")?;
    let fields = serde_saphyr::from_str(yaml)
        .or_else(|error| serde_saphyr::from_str(&quote_colons(yaml)).map_err(|_| error))
        .map_err(|error| {
            format!(
                "the front matter is not valid YAML: {}",
                error.without_snippet()
            )
        })?;
    match fields {
        Value::Object(fields) => Ok((fields, body)),
        Value::Null => Ok((Map::new(), body)),
        _ => Err("the front matter must be `key: value` lines".into()),
    }
}

/// The text before and after the first `---` line.
fn split_at_rule(text: &str) -> Option<(&str, &str)> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if line.trim_end() == "---" {
            return Some((&text[..start], &text[start + line.len()..]));
        }
        start += line.len();
    }
    None
}

/// `description: Use when: asked` is not YAML, but many skills are written so.
fn quote_colons(yaml: &str) -> String {
    let quote = |line: &str| match line.trim_end().split_once(": ") {
        Some((key, value))
            if !key.starts_with([' ', '\t', '#'])
                && (value.contains(": ") || value.ends_with(':'))
                && !value
                    .trim_start()
                    .starts_with(['"', '\'', '[', '{', '|', '>']) =>
        {
            format!("{key}: {}\n", Value::from(value.trim()))
        }
        _ => format!("{line}\n"),
    };
    yaml.lines().map(quote).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_front_matter_as_people_save_it() {
        for (text, fields, body) in [
            ("---\nname: a\n---\nBody\n", json!({"name": "a"}), "Body\n"),
            (
                "\u{feff}--- \r\nname: 写作\r\n---\r\nBody",
                json!({"name": "写作"}),
                "Body",
            ),
            (
                "---\nabout: Use when: \"asked\"\nn: 1\n---",
                json!({"about": "Use when: \"asked\"", "n": 1}),
                "",
            ),
            (
                "---\nabout: >-\n  one\n  two\n---\na\n---\nb",
                json!({"about": "one two"}),
                "a\n---\nb",
            ),
            ("---\n---\nBody", json!({}), "Body"),
            ("Body\n---\nMore", json!({}), "Body\n---\nMore"),
        ] {
            let (found, rest) = front_matter(text).unwrap();
            assert_eq!((Value::Object(found), rest), (fields, body), "{text:?}");
        }
    }

    #[test]
    fn names_what_is_wrong() {
        for (text, cause) in [
            ("---\nname: a\n", "no closing"),
            ("---\nname: [a\n---\n", "not valid YAML"),
            ("---\n- a\n---\n", "key: value"),
        ] {
            assert!(front_matter(text).unwrap_err().contains(cause), "{text:?}");
        }
    }
}
