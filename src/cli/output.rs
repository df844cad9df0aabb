//! What the terminal is shown. Results go to standard output, and all else to standard error.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use console::{Alignment, Style, Term, measure_text_width, pad_str, style, truncate_str};
use serde::Serialize;

/// The least that the last column of a table is cut to.
const NARROWEST: usize = 20;

/// Text without the control characters by which it could command a terminal.
pub fn harmless(text: &str) -> String {
    text.chars()
        .filter(|c| !c.is_control() || matches!(c, '\n' | '\t'))
        .collect()
}

/// Harmless text on one line.
pub fn one_line(text: &str) -> String {
    harmless(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Prints text as it is. A reader that has left, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout().lock(), "{}", text.trim_end_matches('\n')) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// For standard error.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr().lock(), "{}", harmless(text));
}

/// One line of progress, on standard error.
pub fn note_status(subject: &str, status: &str) {
    let status = status_style(status).for_stderr().apply_to(status);
    let _ = writeln!(io::stderr().lock(), "  {}: {status}", one_line(subject));
}

/// Prints the error with its causes, on standard error.
pub fn error(error: &anyhow::Error) {
    let label = style("error:").for_stderr().red().bold();
    let _ = writeln!(
        io::stderr().lock(),
        "{label} {}",
        harmless(&format!("{error:#}"))
    );
}

/// Whether results are for scripts or for people.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// `for_people` must make outside text harmless.
    pub fn show(self, value: &impl Serialize, for_people: impl FnOnce() -> String) -> Result<()> {
        print(&if self.json {
            escaped(&serde_json::to_string_pretty(value)?)
        } else {
            for_people()
        })
    }

    /// Says that something was done: `value` with `--json`, else the sentence.
    pub fn confirm(self, value: &impl Serialize, sentence: &str) -> Result<()> {
        self.show(value, || harmless(sentence))
    }
}

/// JSON leaves the control characters above ASCII as they are.
pub fn escaped(document: &str) -> String {
    document.chars().fold(String::new(), |mut text, c| {
        match c {
            '\u{7f}'..='\u{9f}' => text += &format!("\\u{:04x}", u32::from(c)),
            c => text.push(c),
        }
        text
    })
}

/// A string or an enum as the API writes it, without the quotes.
pub fn word(value: &impl Serialize) -> String {
    match serde_json::json!(value) {
        serde_json::Value::String(word) => word,
        other => other.to_string(),
    }
}

/// The colour of a run's, a step's or a check's status.
fn status_style(status: &str) -> Style {
    match status {
        "done" | "ok" => Style::new().green(),
        "failed" => Style::new().red(),
        "waiting" | "paused" | "warning" => Style::new().yellow(),
        "running" => Style::new().cyan(),
        _ => Style::new().dim(),
    }
}

/// Columns line up by their width on screen. On a terminal, the last one is cut to fit.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let screen = Term::stdout()
        .size_checked()
        .filter(|_| io::stdout().is_terminal());
    lay_out(
        header,
        rows,
        screen.map_or(usize::MAX, |(_, columns)| columns.into()),
    )
}

fn lay_out<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    screen: usize,
) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| one_line(&cell)));
    let rows: Vec<_> = std::iter::once(header.map(String::from))
        .chain(rows)
        .collect();
    let mut widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
            .unwrap_or(0)
    });
    let left = widths[..N - 1].iter().map(|width| width + 2).sum();
    widths[N - 1] = widths[N - 1].min(screen.saturating_sub(left).max(NARROWEST));
    let line = |(number, row): (usize, &[String; N])| {
        let cells = row
            .iter()
            .zip(widths)
            .zip(header)
            .map(|((cell, width), title)| {
                let style = match title {
                    _ if number == 0 => Style::new().bold(),
                    "STATUS" => status_style(cell),
                    _ => Style::new(),
                };
                let cell = style.apply_to(cut(cell, width)).to_string();
                pad_str(&cell, width, Alignment::Left, None).into_owned()
            });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter()
        .enumerate()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// One of `doctor`'s results.
pub fn verdict(status: &str, text: &str) -> String {
    format!(
        "{} {}",
        status_style(status).apply_to(format!("{status:7}")),
        harmless(text)
    )
}

/// At most `width` columns of one line.
pub fn cut(line: &str, width: usize) -> String {
    if measure_text_width(line) <= width {
        line.into()
    } else {
        truncate_str(line, width, "…").into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_lines_up_wide_text_and_fits_the_screen() {
        let rows = [["评审", "one\ntwo\u{1b}[2J"], ["abc", &"长".repeat(30)]]
            .map(|row| row.map(String::from));
        let expected = format!("NAME  TEXT\n评审  one two[2J\nabc   {}…", "长".repeat(11));
        assert_eq!(
            console::strip_ansi_codes(&lay_out(["NAME", "TEXT"], rows, 30)),
            expected
        );
    }

    #[test]
    fn no_control_character_reaches_the_terminal() {
        let text = "a\u{1b}]0;b\u{7}\u{9b}c\r\n\td";
        assert_eq!(harmless(text), "a]0;bc\n\td");
        let encoded = escaped(&serde_json::json!(text).to_string());
        assert!(!encoded.contains(char::is_control));
        assert_eq!(serde_json::from_str::<String>(&encoded).unwrap(), text);
    }
}
