//! The files that go with a message: their limits, their controls and their reading.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    console::{
        layout::icon,
        visit::{Problem, Visit},
    },
    run::{MAX_ATTACHMENTS, MAX_FILE_BYTES},
    service::Upload,
};

/// Of all files of one message, which is held in memory.
const MOST_BYTES: usize = 2 * MAX_FILE_BYTES;
/// Base64 takes four bytes for three, and the rest is room for the text.
pub const REQUEST_BYTES: usize = MOST_BYTES * 3 / 2;

#[derive(Deserialize)]
pub struct SentFile {
    name: String,
    base64: String,
}

/// Refuses all if they are past a limit.
pub fn read(visit: &Visit, files: Vec<SentFile>) -> Result<Vec<Upload>, Problem> {
    let mut uploads = Vec::new();
    for SentFile { name, base64 } in files {
        let bytes = BASE64_STANDARD
            .decode(base64)
            .map_err(|_| Problem::refused(unreadable(visit)))?;
        if bytes.len() > MAX_FILE_BYTES || uploads.len() == MAX_ATTACHMENTS {
            return Err(Problem::refused(too_much(visit)));
        }
        uploads.push(Upload {
            name,
            bytes: bytes.into(),
        });
    }
    Ok(uploads)
}

/// The list of attached files, which the script fills.
pub fn list(visit: &Visit) -> Markup {
    let remove = visit.t("Remove the file", "移除文件");
    html! {
        ul.chips #attached data-most-files=(MAX_ATTACHMENTS) data-most-file-bytes=(MAX_FILE_BYTES)
            data-most-bytes=(MOST_BYTES) data-too-much=(too_much(visit)) data-unreadable=(unreadable(visit)) {}
        template #attachment { li.chip {
            span {}
            button.quiet type="button" title=(remove) aria-label=(remove) { (icon("remove")) }
        } }
        input #chooser type="file" multiple hidden;
    }
}

/// It opens the browser's choice of files.
pub fn button(visit: &Visit) -> Markup {
    let label = visit.t("Attach files", "添加附件");
    html! { button.quiet #attach type="button" title=(label) aria-label=(label) { (icon("attach")) } }
}

fn too_much(visit: &Visit) -> String {
    let each = MAX_FILE_BYTES >> 20;
    let all = MOST_BYTES >> 20;
    visit.t(
        format!("A message takes up to {MAX_ATTACHMENTS} files, of {each} MiB each and {all} MiB in all."),
        format!("一条消息最多附带 {MAX_ATTACHMENTS} 个文件，每个不超过 {each} MiB，合计不超过 {all} MiB。"),
    )
}

fn unreadable(visit: &Visit) -> &'static str {
    visit.t(
        "A file cannot be read. A folder cannot be attached.",
        "有文件无法读取。文件夹不能作为附件。",
    )
}
