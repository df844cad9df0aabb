//! Slack's own notation for text, in which mentions and links stand in angle brackets.

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// The ids of the people whom `text` mentions.
pub fn mentioned(text: &str) -> impl Iterator<Item = &str> {
    let after_signs = text.split("<@").skip(1);
    after_signs.filter_map(|rest| rest.split(['>', '|']).next())
}

/// The text as it was typed. `name_of` gives the name for a person's id.
pub fn as_typed(mut text: &str, name_of: impl Fn(&str) -> String) -> String {
    let mut typed = String::new();
    while let Some((before, rest)) = text.split_once('<')
        && let Some((code, after)) = rest.split_once('>')
    {
        typed += before;
        let (target, label) = code.split_once('|').unwrap_or((code, ""));
        typed += &match target.split_at_checked(1) {
            Some(("@", person)) => format!("@{}", name_of(person)),
            Some(("#", channel)) if label.is_empty() => format!("#{channel}"),
            Some(("#", _)) => format!("#{label}"),
            Some(("!", everyone)) if label.is_empty() => format!("@{everyone}"),
            Some(("!", _)) => label.into(),
            _ if label.is_empty() => target.into(),
            // Slack has made a link of what was typed.
            _ if target.ends_with(label) => label.into(),
            _ => format!("{label} ({target})"),
        };
        text = after;
    }
    (typed + text)
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_mentions_links_and_escapes() {
        for (sent, typed) in [
            (
                "<@U1> 1 &lt; 2 &amp;amp; <!here>",
                "@name-U1 1 < 2 &amp; @here",
            ),
            ("<#C1|general> <!subteam^S1|@ops>", "#general @ops"),
            ("<https://e.example?a&amp;b>", "https://e.example?a&b"),
            ("<http://e.example|e.example>", "e.example"),
            ("<https://e.example|这里>", "这里 (https://e.example)"),
            ("<> <汉> a <", " 汉 a <"),
        ] {
            assert_eq!(as_typed(sent, |id| format!("name-{id}")), typed);
        }
    }
}
