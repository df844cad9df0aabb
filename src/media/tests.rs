//! What files are taken for. The reader process itself is tested end to end.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

use super::*;

fn text_of(outcome: Result<Content, Unread>) -> String {
    match outcome {
        Ok(Content::Text { text, .. }) => text.to_string(),
        other => panic!("no text: {other:?}"),
    }
}

fn archive(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, xml) in parts {
        archive
            .start_file(*path, SimpleFileOptions::default())
            .unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Each target is a kind and a path. Their ids are `rId1`, `rId2` and so on.
fn relations(targets: &[(&str, &str)]) -> String {
    let mut xml = String::from("<Relationships>");
    for ((kind, path), id) in targets.iter().zip(1..) {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        xml += &format!(r#"<Relationship Id="rId{id}" Type="{kind}" Target="{path}"/>"#);
    }
    xml + "</Relationships>"
}

fn word_file(body: &str) -> Vec<u8> {
    archive(&[
        (
            "_rels/.rels",
            &relations(&[("officeDocument", "/word/document.xml")]),
        ),
        (
            "word/document.xml",
            &format!("<w:document><w:body>{body}</w:body></w:document>"),
        ),
        (
            "word/_rels/document.xml.rels",
            &relations(&[("footnotes", "footnotes.xml")]),
        ),
        (
            "word/footnotes.xml",
            "<w:footnotes><w:p><w:r><w:t>Small print</w:t></w:r></w:p></w:footnotes>",
        ),
    ])
}

#[test]
fn text_is_read_in_the_encoding_that_it_was_saved_in() {
    use encoding_rs::{GB18030, UTF_8, WINDOWS_1252};
    for (encoding, text) in [
        (UTF_8, "GIFT,ID3,补丁"),
        (GB18030, "姓名,金额\r\n张三,100"),
        (GB18030, "id,city\n1,北京"),
        (GB18030, "客户,备注\n𠮷田,欧元€和㐀"),
        (WINDOWS_1252, "Le café est fermé à midi, désolé."),
    ] {
        let (bytes, ..) = encoding.encode(text);
        assert_eq!(text_of(open_in_place("csv", &bytes)), text);
    }
    let wide = "\u{feff}表格".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(
        text_of(open_in_place("txt", &wide.collect::<Vec<_>>())),
        "表格"
    );
}

#[test]
fn a_long_text_is_cut_at_a_character_and_says_so() {
    let outcome = open_in_place("log", "长".repeat(1 << 20).as_bytes());
    let Ok(Content::Text { text, is_cut }) = outcome else {
        panic!("no text");
    };
    assert_eq!((text.len(), is_cut), ((2 << 20) / 3 * 3, true));
}

#[test]
fn other_files_are_known_by_their_bytes() {
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x03\0\0\0\x02\x08\x02\0\0\0";
    let image = Content::Image {
        media_type: "image/png".into(),
        width: 3,
        height: 2,
    };
    let speech = Content::Speech {
        format: "ogg".into(),
    };
    let cases: [(&str, &[u8], _); 8] = [
        ("jpg", png, Ok(image)),
        ("png", &png[..14], Err(Unread::Broken)),
        ("oga", b"OggS\0\x02\0\0\0\0\0\0\0\0", Ok(speech)),
        ("pdf", b"<html>Not found</html>", Err(Unread::Broken)),
        (
            "docx",
            b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0\0",
            Err(Unread::Encrypted),
        ),
        (
            "doc",
            b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0\0",
            Err(Unread::Unsupported),
        ),
        ("bin", b"\x01\0\x02", Err(Unread::Unsupported)),
        ("txt", b" \r\n", Err(Unread::Empty)),
    ];
    for (ending, bytes, expected) in cases {
        assert_eq!(open_in_place(ending, bytes), expected, "{ending}");
    }
}

#[test]
fn a_word_file_reads_as_it_is_shown() {
    let file = word_file(
        "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Fir</w:t></w:r><w:r><w:t>st &amp; </w:t></w:r>\
         <w:del><w:r><w:delText>gone</w:delText></w:r></w:del><w:ins><w:r><w:t>&#26032;</w:t></w:r></w:ins></w:p>\
         <w:tbl><w:tr><w:tc><w:p><w:r><w:t>a</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>b</w:t></w:r></w:p></w:tc></w:tr></w:tbl>\
         <w:p><mc:Choice><w:t>box</w:t></mc:Choice><mc:Fallback><w:t>box</w:t></mc:Fallback></w:p>",
    );
    assert_eq!(
        text_of(document::parse(&file)),
        "First & 新\n| a | b |\nbox\n\n\n[Footnotes]\nSmall print"
    );
}

#[test]
fn slides_are_read_in_their_order_with_their_notes() {
    let slide = |text: &str| format!("<p:sld><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:sld>");
    let slides = [
        ("slide", "slides/slide1.xml"),
        ("slide", "slides/slide2.xml"),
    ];
    let file = archive(&[
        (
            "_rels/.rels",
            &relations(&[("officeDocument", "ppt/presentation.xml")]),
        ),
        (
            "ppt/presentation.xml",
            r#"<p:l><p:sldId id="9" r:id="rId2"/><p:sldId id="8" r:id="rId1"/></p:l>"#,
        ),
        ("ppt/_rels/presentation.xml.rels", &relations(&slides)),
        ("ppt/slides/slide1.xml", &slide("End")),
        ("ppt/slides/slide2.xml", &slide("Start")),
        (
            "ppt/slides/_rels/slide2.xml.rels",
            &relations(&[("notesSlide", "../notes/1.xml")]),
        ),
        ("ppt/notes/1.xml", &slide("Smile")),
    ]);
    assert_eq!(
        text_of(document::parse(&file)),
        "[Slide 1]\nStart\n\n[Notes on slide 1]\nSmile\n\n[Slide 2]\nEnd"
    );
}

#[test]
fn a_sheet_keeps_its_columns_and_dates_however_far_its_cells_lie() {
    let file = archive(&[
        (
            "_rels/.rels",
            &relations(&[("officeDocument", "xl/workbook.xml")]),
        ),
        (
            "xl/workbook.xml",
            r#"<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets><sheet name="账目" sheetId="1" r:id="rId1"/></sheets></workbook>"#,
        ),
        (
            "xl/_rels/workbook.xml.rels",
            &relations(&[("worksheet", "worksheets/sheet1.xml")]),
        ),
        ("xl/sharedStrings.xml", "<sst><si><t>Rent</t></si></sst>"),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#,
        ),
        (
            "xl/worksheets/sheet1.xml",
            r#"<worksheet><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c><c r="C1"><v>12.5</v></c><c r="D1" s="1"><v>46023</v></c></row><row r="1048576"><c r="XFD1048576"><v>7</v></c></row></sheetData></worksheet>"#,
        ),
    ]);
    let last_row = "\t".repeat(16_383) + "7";
    assert_eq!(
        text_of(document::parse(&file)),
        format!("[Sheet 账目]\nRent\t\t12.5\t2026-01-01\n{last_row}")
    );
}

#[test]
fn archives_that_are_no_documents_are_refused() {
    let bomb = word_file(&format!("<w:t>{}</w:t>", "a".repeat(5 << 20)));
    let whole = word_file("<w:t>a</w:t>");
    for (file, why) in [
        (&bomb[..], Unread::TooComplex),
        (&whole[..whole.len() / 2], Unread::Broken),
        (&archive(&[("notes.txt", "hello")]), Unread::Unsupported),
        (b"%PDF-1.4\nnonsense", Unread::Broken),
    ] {
        assert_eq!(document::parse(file), Err(why));
    }
}
