//! Tells Markdown's escapes from the backslashes of paths, regular expressions and LaTeX.

/// Markdown that reads as exactly `text`.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let digits = line.bytes().take_while(u8::is_ascii_digit).count();
        for (at, c) in line.char_indices() {
            let before = line[..at].chars().next_back();
            let after = line[at + c.len_utf8()..].chars().next();
            let is_alphanumeric = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
            let is_special = match c {
                '\\' | '`' | '*' | '[' | ']' | '<' | '~' | '|' => true,
                '_' => !is_alphanumeric(before) || !is_alphanumeric(after),
                '&' => after.is_some_and(|c| c == '#' || c.is_ascii_alphabetic()),
                ' ' | '\t' | '#' | '>' | '-' | '+' | '=' => at == 0,
                '.' | ')' => at > 0 && at == digits && after.is_none_or(char::is_whitespace),
                _ => false,
            };
            if !is_special {
                escaped.push(c);
            } else if is_escape(&line[..at], &line[at..]) {
                escaped.extend(['\\', c]);
            } else {
                escaped += &format!("&#{};", u32::from(c));
            }
        }
    }
    escaped
}

/// Turns the character references that [`escape`] writes back into their characters, for a reader
/// who sees the Markdown's source.
pub fn without_references(source: &str) -> String {
    let mut pieces = source.split("&#");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    let mut is_escaped = text.ends_with('\\');
    for piece in pieces {
        let reference = piece.split_once(';').and_then(|(number, rest)| {
            let c = char::from(number.parse::<u8>().ok()?);
            (c.is_ascii_punctuation() || c == ' ' || c == '\t').then_some((c, rest))
        });
        match reference {
            Some((c, rest)) if !is_escaped => {
                text.push(c);
                text += rest;
            }
            _ => text.extend(["&#", piece]),
        }
        is_escaped = piece.ends_with('\\');
    }
    text
}

/// Whether a backslash outside code is one that nobody would write as an escape. The paragraph's
/// other backslashes are then none either.
pub fn has_literal_backslash(paragraph: &str) -> bool {
    let mut is_in_code = false;
    let mut chars = paragraph.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '`' if !paragraph[at + 1..].starts_with('`') => is_in_code = !is_in_code,
            '\\' if !is_in_code => {
                if !is_escape(&paragraph[..at], &paragraph[at + 1..]) {
                    return true;
                }
                chars.next();
            }
            _ => {}
        }
    }
    false
}

/// Whether a backslash between these two texts is what writers of Markdown use as an escape.
fn is_escape(before: &str, after: &str) -> bool {
    let mut after = after.chars();
    let Some(escaped) = after.next() else {
        return false;
    };
    let following = after.next();
    if ends_with_drive(before) {
        return false;
    }
    match escaped {
        '`' | '*' | '_' | ']' | '<' | '~' | '|' | '&' => true,
        // With a space after it, it opens a formula.
        '[' => !following.is_some_and(char::is_whitespace),
        '#' | '>' | '-' | '+' | '=' => !before.ends_with(|c: char| c.is_ascii_alphanumeric()),
        // `1\.` keeps a line from becoming a list.
        '.' | ')' => {
            before.ends_with(|c: char| c.is_ascii_digit())
                && !following.is_some_and(char::is_alphanumeric)
        }
        '$' => following.is_some_and(|c| c.is_ascii_digit()),
        _ => false,
    }
}

/// As `C:` does.
fn ends_with_drive(text: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let before_colon = text.strip_suffix(':');
    let before_letter = before_colon.and_then(|text| text.strip_suffix(is_letter));
    before_letter.is_some_and(|text| !text.ends_with(|c: char| c.is_ascii_alphanumeric()))
}
