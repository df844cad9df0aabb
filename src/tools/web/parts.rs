//! A long page in parts, since an agent pays for all that it has read at each of its later turns.

use crate::run::bytes_within;

const PART_TOKENS: u64 = 3000;

/// The part of this number, from 1, with a line on how to get the next. A text of one part comes as it is.
pub fn part_of(text: &str, number: usize) -> Result<String, String> {
    let parts = split(text);
    let count = parts.len();
    let Some(part) = number.checked_sub(1).and_then(|index| parts.get(index)) else {
        return Err(format!("`part` must be from 1 to {count} for this page"));
    };
    Ok(if count == 1 {
        text.into()
    } else if number < count {
        format!(
            "{part}\n\n[Part {number} of {count}. For more, fetch it with part {}.]",
            number + 1
        )
    } else {
        format!("{part}\n\n[Part {number} of {count}, the last.]")
    })
}

/// A part ends with a line, where one ends in its second half.
fn split(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    loop {
        let room = bytes_within(text.chars(), PART_TOKENS);
        if room == text.len() {
            parts.push(text);
            return parts;
        }
        let line_end = text[..room].rfind('\n').filter(|&end| end > room / 2);
        let (part, rest) = text.split_at(line_end.map_or(room, |end| end + 1));
        parts.push(part);
        text = rest;
    }
}

#[cfg(test)]
#[test]
fn the_parts_make_the_whole() {
    for text in ["word word\n".repeat(5000), "长".repeat(7000), String::new()] {
        let parts = split(&text);
        assert_eq!(parts.concat(), text);
        assert!(
            parts
                .iter()
                .all(|part| crate::run::estimate_tokens(part) <= PART_TOKENS)
        );
        assert!(part_of(&text, parts.len()).is_ok() && part_of(&text, parts.len() + 1).is_err());
    }
    assert!(
        part_of(&"长".repeat(7000), 2)
            .unwrap()
            .ends_with("[Part 2 of 3. For more, fetch it with part 3.]")
    );
}
