//! Making texts fit a model's context.

use std::borrow::Cow;

use super::estimate_tokens;

/// Below this, a shortened text would say nothing.
const MIN_TOKENS: u64 = 64;

/// The largest size for one text at which all fit in `room`: short texts stay whole, and long ones share the rest.
pub fn fair_share(mut sizes: Vec<u64>, mut room: u64) -> u64 {
    sizes.sort_unstable();
    for (index, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index) as u64;
        if size > share {
            return share.max(MIN_TOKENS);
        }
        room -= size;
    }
    u64::MAX
}

/// Keeps the opening and the end, where conclusions stand, and says what is missing.
pub fn shorten(text: &str, max_tokens: u64) -> Cow<'_, str> {
    const NOTICE_TOKENS: u64 = 24;
    if text.len() as u64 <= max_tokens || estimate_tokens(text) <= max_tokens {
        return text.into();
    }
    let kept = max_tokens.saturating_sub(NOTICE_TOKENS);
    let head = &text[..bytes_within(text.chars(), kept * 2 / 3)];
    let tail = &text[text.len() - bytes_within(text.chars().rev(), kept / 3)..];
    let missing = text[head.len()..text.len() - tail.len()].chars().count();
    format!("{head}\n\n[… shortened to fit: {missing} characters are left out here …]\n\n{tail}")
        .into()
}

/// The length of as many of these characters as make about so many tokens.
pub fn bytes_within(chars: impl Iterator<Item = char>, tokens: u64) -> usize {
    let mut quarters = 0;
    let within = chars.take_while(|c| {
        quarters += if c.is_ascii() { 1 } else { 4 };
        quarters <= tokens * 4
    });
    within.map(char::len_utf8).sum()
}

/// The opening of `text`, on one line.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    let mut chars = text
        .split_whitespace()
        .flat_map(|word| std::iter::once(' ').chain(word.chars()))
        .skip(1);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_stay_whole_and_long_ones_share_the_rest() {
        assert_eq!(fair_share(vec![100, 200], 300), u64::MAX);
        assert_eq!(fair_share(vec![5000, 100, 9000], 1100), 500);
        assert_eq!(fair_share(vec![5000, 9000], 0), MIN_TOKENS);
    }

    #[test]
    fn a_shortened_text_fits_keeps_both_ends_and_says_so() {
        for middle in ["word ", "很长的话", "😀 a"] {
            let text = format!("START{}END", middle.repeat(2000));
            let short = shorten(&text, 200);
            assert!(estimate_tokens(&short) <= 200, "{short}");
            assert!(
                short.starts_with("START") && short.ends_with("END") && short.contains("shortened")
            );
        }
    }

    #[test]
    fn an_excerpt_is_one_line() {
        assert_eq!(excerpt(" one\n  二 three", 5), "one 二…");
        assert_eq!(excerpt("one", 3), "one");
    }
}
