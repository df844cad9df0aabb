//! Small files of each kind that people send.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

/// The header of an image of 3 by 2 pixels, which is all that the gateway reads of one.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x03\0\0\0\x02\x08\x02\0\0\0";
/// The opening of an Ogg stream.
pub const OGG: &[u8] = b"OggS\0\x02\0\0\0\0\0\0\0\0";

pub fn encoded(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// An entry of a request's `attachments`.
pub fn attachment(name: &str, bytes: &[u8]) -> Value {
    json!({"name": name, "data": encoded(bytes)})
}

/// One page with this line of text. With none, it passes for a scan.
pub fn pdf(text: &str) -> Vec<u8> {
    pdf_drawing(&format!("BT /F1 12 Tf 72 720 Td ({text}) Tj ET"))
}

/// Its page draws a form that draws itself.
pub fn looping_pdf() -> Vec<u8> {
    pdf_drawing("/Loop Do")
}

fn pdf_drawing(content: &str) -> Vec<u8> {
    let resources = "/Resources << /Font << /F1 5 0 R >> /XObject << /Loop 6 0 R >> >>";
    let stream = |keys: &str| {
        let length = content.len();
        format!("<< {keys} /Length {length} >>\nstream\n{content}\nendstream")
    };
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".into(),
        format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] {resources} /Contents 4 0 R >>"
        ),
        stream(""),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>".into(),
        stream(&format!(
            "/Type /XObject /Subtype /Form /BBox [0 0 9 9] {resources}"
        )),
    ];
    let mut file = String::from("%PDF-1.4\n");
    let mut table = String::from("0000000000 65535 f \n");
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let start = file.len();
    format!(
        "{file}xref\n0 7\n{table}trailer\n<< /Size 7 /Root 1 0 R >>\nstartxref\n{start}\n%%EOF\n"
    )
    .into_bytes()
}
