//! The YAML block at the top of a skill's or an agent's Markdown file.

use serde_json::{Map, Value};

/// Words that open a line of an example dialogue, and are no keys within a description.
const DIALOGUE: [&str; 6] = [
    "user",
    "assistant",
    "context",
    "commentary",
    "example",
    "examples",
];

/// The fields between the two `---` lines at the top, if there are any, and the text after them.
///
/// Much front matter is not quite YAML, so each field is read by itself, and one that is not YAML is its text.
pub fn front_matter(text: &str) -> Result<(Map<String, Value>, &str), String> {
    let text = text.trim_start_matches('\u{feff}');
    let Some(("", rest)) = split_at_rule(text.trim_start()) else {
        return Ok((Map::new(), text));
    };
    let (yaml, body) = split_at_rule(rest).ok_or("the front matter has no closing `---` line")?;
    let mut fields = Map::new();
    for entry in entries(yaml)? {
        fields.insert(entry.key.into(), entry.value()?);
    }
    Ok((fields, body))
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

/// One field: its key, and all that stands between its colon and the next key.
struct Entry<'a> {
    key: &'a str,
    written: String,
}

impl Entry<'_> {
    fn value(&self) -> Result<Value, String> {
        let yaml = serde_saphyr::from_str::<Map<String, Value>>(&format!("value:{}", self.written));
        let text = self.written.trim();
        let is_unclosed_list = text.starts_with('[') && !text.contains(']');
        match yaml {
            Ok(mut field) if field.len() == 1 => Ok(field.remove("value").unwrap_or_default()),
            _ if is_unclosed_list => Err(format!(
                "the front matter is not valid YAML: `{}` has no closing `]`",
                self.key
            )),
            _ => Ok(text.trim_start_matches(['|', '>']).trim_start().into()),
        }
    }

    /// Whether a line that looks like `key:rest` is a part of this field. Only a description runs on unindented.
    fn goes_on_with(&self, key: &str, rest: &str) -> bool {
        let is_spaced = rest.is_empty() || rest.starts_with(char::is_whitespace);
        let is_within_example = self.written.rfind("<example>") > self.written.rfind("</example>");
        self.key == "description"
            && (!is_spaced || is_within_example || DIALOGUE.contains(&key.to_lowercase().as_str()))
    }
}

fn entries(yaml: &str) -> Result<Vec<Entry<'_>>, String> {
    let mut entries: Vec<Entry> = Vec::new();
    for line in yaml.lines() {
        let opened = split_key(line).filter(|(key, rest)| {
            !entries
                .last()
                .is_some_and(|last| last.goes_on_with(key, rest))
        });
        if let Some((key, rest)) = opened {
            entries.push(Entry {
                key,
                written: format!(" {}\n", rest.trim_start()),
            });
        } else if let Some(last) = entries.last_mut() {
            last.written.extend([line, "\n"]);
        } else if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            return Err("the front matter must be `key: value` lines".into());
        }
    }
    Ok(entries)
}

/// The key that opens an unindented line, and what follows its colon.
fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_word = key.starts_with(char::is_alphanumeric)
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
    is_word.then_some((key, rest))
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
            (
                "---\nargument-hint: [file] [tone]\ntools:\n- Read\n---\n",
                json!({"argument-hint": "[file] [tone]", "tools": ["Read"]}),
                "",
            ),
            (
                "---\ndescription: Files.\nuser: \"go\"\nassistant: \"ok\"\nmodel: x\n---\n",
                json!({"description": "Files.\nuser: \"go\"\nassistant: \"ok\"", "model": "x"}),
                "",
            ),
            (
                "---\ndescription: See:\n<example>\nname: b\n</example>\nname: a\n---\n",
                json!({"description": "See:\n<example>\nname: b\n</example>", "name": "a"}),
                "",
            ),
            (
                "---\nname:\u{a0}a\nmodel:x\ndescription: See\nhttps://b\ntools:\u{3000}Read\n---\n",
                json!({"name": "a", "model": "x", "description": "See\nhttps://b", "tools": "Read"}),
                "",
            ),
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
