//! Which addresses may stand behind a label.

/// How a link is shown.
pub enum LinkForm {
    /// The address would only repeat the label, or could do harm.
    LabelOnly,
    Clickable,
    /// The address follows the label as text.
    SpelledOut,
}

impl LinkForm {
    /// `written` is the whole link in the source.
    pub fn of(address: &str, written: &str, longest: usize) -> Self {
        if address.is_empty() || written.starts_with(&format!("[{address}](")) {
            return Self::LabelOnly;
        }
        let scheme = address.split_once(':').map_or("", |(scheme, _)| scheme);
        match &*scheme.to_ascii_lowercase() {
            "tg" | "javascript" | "data" => Self::LabelOnly,
            "http" | "https" if address.len() <= longest && is_well_formed(address) => {
                Self::Clickable
            }
            _ => Self::SpelledOut,
        }
    }
}

fn is_well_formed(address: &str) -> bool {
    !address.contains(|c: char| c.is_whitespace() || c.is_control() || "<>\\`".contains(c))
        && reqwest::Url::parse(address).is_ok()
}
