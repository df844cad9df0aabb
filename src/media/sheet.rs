//! The cells of an Excel file, as lines of tab-separated values.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx, XlsxError};
use chrono::NaiveTime;

use super::text::Text;
use crate::run::Unread;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// Each sheet under its name. A formula gives the value that was saved with it.
pub fn read(bytes: &[u8]) -> Result<Text, Unread> {
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(|_| Unread::Broken)?;
    let mut text = Text::default();
    for name in workbook.sheet_names() {
        match rows(&mut workbook, &name) {
            Ok(rows) => text.push_section(&format!("Sheet {name}"), rows),
            // A chart can be a sheet of its own.
            Err(XlsxError::NotAWorksheet(_)) => {}
            Err(_) => return Err(Unread::Broken),
        }
        if text.is_cut() {
            break;
        }
    }
    Ok(text)
}

/// Cell by cell, since a whole range takes memory for every empty cell between two far corners.
fn rows(workbook: &mut Workbook, sheet: &str) -> Result<Text, XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let mut text = Text::default();
    let mut last_row = 0;
    let mut last_column = 0;
    while !text.is_cut()
        && let Some(cell) = cells.next_cell()?
    {
        let value = shown(&cell.get_value().clone().into());
        if value.is_empty() {
            continue;
        }
        let (row, column) = cell.get_position();
        if row != last_row {
            text.push("\n");
            last_column = 0;
        }
        text.push(&"\t".repeat(column.saturating_sub(last_column) as usize));
        text.push(&value.replace(['\t', '\r', '\n'], " "));
        last_row = row;
        last_column = column;
    }
    Ok(text)
}

/// Excel stores a date or a time as a number of days.
fn shown(value: &Data) -> String {
    let Data::DateTime(days) = value else {
        return value.to_string();
    };
    match (days.as_datetime(), days.as_duration()) {
        (_, Some(duration)) if days.is_duration() => {
            let seconds = duration.num_seconds();
            let minutes = seconds.abs() / 60 % 60;
            format!("{}:{minutes:02}:{:02}", seconds / 3600, seconds.abs() % 60)
        }
        (Some(at), _) if days.as_f64() < 1.0 => at.time().to_string(),
        (Some(at), _) if at.time() == NaiveTime::MIN => at.date().to_string(),
        (Some(at), _) => at.to_string(),
        (None, _) => value.to_string(),
    }
}
