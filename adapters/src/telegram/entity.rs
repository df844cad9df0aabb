//! The apps turn backticks and links into entities. This puts them back into the text.

use serde::Deserialize;

/// A stretch of a message's text, counted in UTF-16 units.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Entity {
    #[serde(rename = "type")]
    kind: String,
    offset: usize,
    length: usize,
    url: Option<String>,
    language: Option<String>,
}

impl Entity {
    /// What was typed before and after the text that it covers.
    fn marks(&self, covered: &str) -> Option<(String, String)> {
        let longest_run = covered.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let ticks = |least: usize| "`".repeat(least.max(longest_run + 1));
        match (&*self.kind, &self.url) {
            _ if covered.is_empty() => None,
            ("code", _) if longest_run > 0 => Some((ticks(1) + " ", format!(" {}", ticks(1)))),
            ("code", _) => Some((ticks(1), ticks(1))),
            ("pre", _) => {
                let fence = ticks(3);
                let language = self.language.as_deref().unwrap_or_default();
                let line_break = if covered.ends_with('\n') { "" } else { "\n" };
                Some((
                    format!("{fence}{language}\n"),
                    format!("{line_break}{fence}"),
                ))
            }
            ("text_link", Some(url)) if url != covered => {
                Some((String::new(), format!(" ({url})")))
            }
            _ => None,
        }
    }
}

/// The text as it was typed. An entity that does not fit the text is passed over.
pub fn as_typed<'a>(text: &str, entities: impl Iterator<Item = &'a Entity>) -> String {
    let units: Vec<u16> = text.encode_utf16().collect();
    let mut insertions = Vec::new();
    for entity in entities {
        let end = entity.offset.saturating_add(entity.length);
        if let Some(Ok(covered)) = units.get(entity.offset..end).map(String::from_utf16)
            && let Some((before, after)) = entity.marks(&covered)
        {
            insertions.extend([(entity.offset, true, before), (end, false, after)]);
        }
    }
    // Where two entities meet, the first is closed before the second is opened.
    insertions.sort_by_key(|&(at, opens, _)| (at, opens));
    let mut typed = String::new();
    let mut copied = 0;
    for (at, _, inserted) in insertions {
        typed.extend([String::from_utf16_lossy(&units[copied..at]), inserted]);
        copied = at;
    }
    typed + &String::from_utf16_lossy(&units[copied..])
}
