//! Text as people type it into a form.

use crate::team::comparable;

/// Browsers send each line break as two characters.
pub fn lines(typed: &str) -> String {
    typed.replace("\r\n", "\n")
}

/// A number in the form that parsers take: in ASCII, and without the marks between its thousands.
/// Marks that do not set off thousands stay, so that `1,5` is refused and not taken for 15.
pub fn number(typed: &str) -> String {
    let typed = comparable(typed);
    let whole = typed.split('.').next().unwrap_or_default();
    let groups: Vec<_> = whole.split([',', ' ', '_']).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    if is_grouped {
        groups.concat() + &typed[whole.len()..]
    } else {
        typed
    }
}

#[cfg(test)]
#[test]
fn only_marks_between_thousands_are_dropped() {
    for (typed, expected) in [
        ("500,000", "500000"),
        (" １，０００，０００ ", "1000000"),
        ("1 000.50", "1000.50"),
        ("1_000", "1000"),
        ("1,5", "1,5"),
        ("0,500", "0,500"),
        ("1234,567", "1234,567"),
        ("", ""),
    ] {
        assert_eq!(number(typed), expected);
    }
}
