//! Few platforms show tables, and those limit them. A narrow one is aligned in a code block, and a wide one becomes records.

use unicode_width::UnicodeWidthStr;

use super::document::{Document, Style};

const WIDEST_GRID: usize = 72;
const WIDEST_LABEL: usize = 40;

pub fn write(rows: &[Vec<Document>], out: &mut Document) {
    let cells: Vec<Vec<String>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| cell.plain(cell.all())).collect())
        .collect();
    let Some(header) = cells.first() else { return };
    let widest = |column| {
        cells
            .iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.width())
            .max()
    };
    let widths: Vec<usize> = (0..header.len()).filter_map(widest).collect();
    if widths.iter().map(|width| width + 3).sum::<usize>() <= WIDEST_GRID + 3 {
        out.push(
            &grid(&cells, &widths),
            &Style {
                fence: Some("".into()),
                ..Style::default()
            },
        );
    } else if rows.len() > 1 && header.iter().all(|label| label.width() <= WIDEST_LABEL) {
        records(header, &rows[1..], out);
    } else {
        records(&[], rows, out);
    }
}

fn grid(rows: &[Vec<String>], widths: &[usize]) -> String {
    let line = |row: &Vec<String>| {
        let padded = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width()));
        padded.collect::<Vec<_>>().join(" | ").trim_end().to_owned()
    };
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines.insert(
        1,
        widths
            .iter()
            .map(|width| "-".repeat(*width))
            .collect::<Vec<_>>()
            .join("-+-"),
    );
    lines.join("\n")
}

fn records(labels: &[String], rows: &[Vec<Document>], out: &mut Document) {
    let plain = Style::default();
    for (index, row) in rows.iter().enumerate() {
        if index > 0 {
            out.boundaries.push(out.text.len());
            out.push("\n\n", &plain);
        }
        for (column, cell) in row.iter().enumerate() {
            out.push(if column > 0 { "\n" } else { "" }, &plain);
            if let Some(label) = labels.get(column).filter(|label| !label.is_empty()) {
                out.push(&format!("{label}: "), &plain);
            }
            for (text, style) in cell.runs(cell.all()) {
                out.push(
                    text,
                    &Style {
                        bold: style.bold || column == 0,
                        ..style.clone()
                    },
                );
            }
        }
    }
}
