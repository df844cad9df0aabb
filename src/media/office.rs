//! The text of Word and PowerPoint files, which are XML parts in a zip archive.

use std::io::{BufReader, Cursor};

use quick_xml::{Reader, escape::unescape, events::Event};
use zip::ZipArchive;

use super::{sheet, text::Text};
use crate::run::Unread;

/// Real XML packs to a twentieth or so, and a zip bomb to a thousandth.
const MAX_PACKING_RATIO: u64 = 200;
/// A part this small is harmless however well it packs.
const HARMLESS_BYTES: u64 = 4 << 20;

/// The parts beside a Word file's body that hold text, by the kind of their relation.
const WORD_EXTRAS: [(&str, &str); 5] = [
    ("header", "Header"),
    ("footer", "Footer"),
    ("footnotes", "Footnotes"),
    ("endnotes", "Endnotes"),
    ("comments", "Comments"),
];

/// A part that another one refers to.
struct Relation {
    id: String,
    /// The last segment of its type, such as `slide`.
    kind: String,
    path: String,
}

struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
}

/// The text of a DOCX, XLSX or PPTX file, whatever it is called.
pub fn read(bytes: &[u8]) -> Result<Text, Unread> {
    let mut package = Package::open(bytes)?;
    let relations = package.relations_of("")?;
    let main = relations.iter().find(|it| it.kind == "officeDocument");
    let main = &main.ok_or(Unread::Unsupported)?.path;
    match main.split('/').next() {
        Some("word") => word(&mut package, main),
        Some("ppt") => slides(&mut package, main),
        Some("xl") => sheet::read(bytes),
        _ => Err(Unread::Unsupported),
    }
}

fn word(package: &mut Package, main: &str) -> Result<Text, Unread> {
    let mut text = package.prose_of(main)?;
    let relations = package.relations_of(main)?;
    for (kind, heading) in WORD_EXTRAS {
        for extra in relations.iter().filter(|it| it.kind == kind) {
            text.push_section(heading, package.prose_of(&extra.path)?);
        }
    }
    Ok(text)
}

/// In the order in which they are shown, which is not that of their parts' names.
fn slides(package: &mut Package, main: &str) -> Result<Text, Unread> {
    let relations = package.relations_of(main)?;
    let mut ids = Vec::new();
    package.walk(main, |event| {
        if let Event::Start(tag) = event
            && tag.local_name().into_inner() == "sldId"
        {
            // The relation's id has a prefix, and the slide's own has none.
            let mut attributes = tag.attributes().flatten();
            let id = attributes.find(|it| it.key.into_inner().ends_with(":id"));
            ids.extend(id.map(|id| id.value.into_owned()));
        }
    })?;
    let mut text = Text::default();
    for (id, number) in ids.iter().zip(1..) {
        let slide = relations.iter().find(|it| it.id == *id);
        let slide = &slide.ok_or(Unread::Broken)?.path;
        text.push_section(&format!("Slide {number}"), package.prose_of(slide)?);
        let related = package.relations_of(slide)?;
        if let Some(notes) = related.iter().find(|it| it.kind == "notesSlide") {
            let notes = package.prose_of(&notes.path)?;
            text.push_section(&format!("Notes on slide {number}"), notes);
        }
    }
    Ok(text)
}

impl<'a> Package<'a> {
    /// Refuses a zip bomb by the sizes that it states. One that lies meets the process's limits.
    fn open(bytes: &'a [u8]) -> Result<Self, Unread> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|_| Unread::Broken)?;
        for index in 0..archive.len() {
            let part = archive.by_index_raw(index).map_err(|_| Unread::Broken)?;
            let is_xml = part.name_raw().ends_with(b".xml");
            let plausible = part.compressed_size().saturating_mul(MAX_PACKING_RATIO);
            if is_xml && part.size() > plausible.max(HARMLESS_BYTES) {
                return Err(Unread::TooComplex);
            }
        }
        Ok(Self { archive })
    }

    /// Hands `visit` each event of an XML part. An empty element gives a start and an end.
    fn walk(&mut self, path: &str, mut visit: impl FnMut(Event)) -> Result<(), Unread> {
        let part = self.archive.by_name(path).map_err(|_| Unread::Broken)?;
        let mut reader = Reader::from_reader(BufReader::new(part));
        reader.config_mut().expand_empty_elements = true;
        let mut buffer = Vec::new();
        loop {
            match reader.read_event_into(&mut buffer) {
                Ok(Event::Eof) => return Ok(()),
                Ok(event) => visit(event),
                Err(_) => return Err(Unread::Broken),
            }
            buffer.clear();
        }
    }

    /// What the part at `path` refers to. The empty path stands for the package.
    fn relations_of(&mut self, path: &str) -> Result<Vec<Relation>, Unread> {
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
        let list = resolve(folder, &format!("_rels/{file}.rels"));
        let mut relations = Vec::new();
        if self.archive.index_for_name(&list).is_none() {
            return Ok(relations);
        }
        self.walk(&list, |event| {
            let Event::Start(tag) = event else { return };
            let value = |name| match tag.try_get_attribute(name) {
                Ok(Some(attribute)) => attribute.value.into_owned(),
                _ => String::new(),
            };
            relations.push(Relation {
                id: value("Id"),
                kind: value("Type").rsplit('/').next().unwrap_or_default().into(),
                path: resolve(folder, &value("Target")),
            });
        })?;
        Ok(relations)
    }

    fn prose_of(&mut self, path: &str) -> Result<Text, Unread> {
        let mut prose = Prose::default();
        self.walk(path, |event| prose.take(&event))?;
        Ok(prose.text)
    }
}

/// The name in the archive of a `target` that a part in `folder` refers to.
fn resolve(folder: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { folder };
    let mut segments = Vec::new();
    for segment in start.split('/').chain(target.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    segments.join("/")
}

/// Collects paragraphs and tables, whose elements have the same names in Word and PowerPoint.
#[derive(Default)]
struct Prose {
    text: Text,
    is_in_text: bool,
    /// How many table cells are open.
    cells: usize,
    /// How many elements are open whose content is not shown, or is shown elsewhere.
    hidden: usize,
}

impl Prose {
    fn take(&mut self, event: &Event) {
        let is_shown_text = self.is_in_text && self.hidden == 0;
        match event {
            Event::Start(tag) => self.start(tag.local_name().into_inner()),
            Event::End(tag) => self.end(tag.local_name().into_inner()),
            Event::Text(text) if is_shown_text => self.text.push(text),
            Event::CData(text) if is_shown_text => self.text.push(text),
            Event::GeneralRef(name) if is_shown_text => {
                let reference = format!("&{};", &**name);
                self.text.push(&unescape(&reference).unwrap_or_default());
            }
            _ => {}
        }
    }

    fn start(&mut self, name: &str) {
        match name {
            _ if is_hidden(name) => self.hidden += 1,
            _ if self.hidden > 0 => {}
            "t" => self.is_in_text = true,
            "tab" => self.text.push("\t"),
            "br" | "cr" => self.break_line(),
            "noBreakHyphen" => self.text.push("-"),
            "numPr" => self.text.push("- "),
            "tc" => {
                self.cells += 1;
                self.text.push("| ");
            }
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        match name {
            _ if is_hidden(name) => self.hidden = self.hidden.saturating_sub(1),
            _ if self.hidden > 0 => {}
            "t" => self.is_in_text = false,
            "p" => self.break_line(),
            "tc" => self.cells = self.cells.saturating_sub(1),
            "tr" => self.text.push("|\n"),
            _ => {}
        }
    }

    /// A table's row stays on one line.
    fn break_line(&mut self) {
        self.text.push(if self.cells > 0 { " " } else { "\n" });
    }
}

/// A text box's copy for old programs, text that was deleted or moved away, and tab stops.
fn is_hidden(name: &str) -> bool {
    matches!(name, "Fallback" | "del" | "moveFrom" | "tabs" | "tabLst")
}
