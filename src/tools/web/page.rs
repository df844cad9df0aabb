//! A response's body as text.

use std::{io, sync::LazyLock, time::Instant};

use anyhow::Context;
use dom_smoothie::Readability;
use encoding_rs::{Encoding, UTF_8};
use html2text::RcDom;
use regex::bytes::Regex;

/// How far into a page its `<meta charset>` is looked for.
const HEAD_BYTES: usize = 8 << 10;
/// Browsers stop at the same depth. Much deeper trees would overflow the stack.
const MAX_DEPTH: usize = 512;
/// Wide enough to keep a paragraph on one line.
const WIDTH: usize = 10_000;
/// A page with less text comes whole, and so does one whose main content has less: a list of links, say.
const LEAST_ARTICLE_BYTES: usize = 1500;
/// Finding the main content cannot be cut off, so it is not tried in a larger or deeper tree.
const MAX_SCORED_ELEMENTS: usize = 30_000;
const MAX_SCORED_DEPTH: usize = 64;

/// `content_type` is in lower case.
pub fn to_text(content_type: &str, body: &[u8], deadline: Instant) -> Result<String, String> {
    let kind = content_type.split(';').next().unwrap_or_default().trim();
    let is_html = matches!(kind, "text/html" | "application/xhtml+xml");
    let head = if is_html || kind.ends_with("xml") {
        &body[..body.len().min(HEAD_BYTES)]
    } else {
        &[]
    };
    let encoding =
        declared(content_type.as_bytes()).or(declared(head).map(Encoding::output_encoding));
    let (text, ..) = encoding.unwrap_or(UTF_8).decode(body);
    let is_media = ["image/", "audio/", "video/", "application/pdf"]
        .iter()
        .any(|media| kind.starts_with(media));
    if is_html {
        main_content(&text, deadline)
            .map_err(|error| format!("the page could not be turned into text: {error}"))
    } else if is_media || text.contains('\0') {
        Err(format!("the content is not text (its type is `{kind}`)"))
    } else {
        Ok(text.into_owned())
    }
}

/// The charset that a `Content-Type`, a `<meta>` or an XML declaration names.
fn declared(text: &[u8]) -> Option<&'static Encoding> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)(?:^|<meta|<\?xml)[^<>]*?(?:charset|encoding)\s*=\s*["']?\s*([\w-]+)"#)
            .expect("the pattern is valid")
    });
    Encoding::for_label(&LABEL.captures(text)?[1])
}

/// The page without its menus, banners and footers, where it has an article.
fn main_content(html: &str, deadline: Instant) -> anyhow::Result<String> {
    let whole = render(html, deadline)?;
    if whole.text.len() < LEAST_ARTICLE_BYTES || whole.depth > MAX_SCORED_DEPTH {
        return Ok(whole.text);
    }
    let config = dom_smoothie::Config {
        max_elements_to_parse: MAX_SCORED_ELEMENTS,
        ..Default::default()
    };
    match Readability::new(html, None, Some(config)).and_then(|mut page| page.parse()) {
        Ok(article) if article.text_content.trim().len() >= LEAST_ARTICLE_BYTES => {
            let body = render(&article.content, deadline)?.text;
            Ok(format!("{}\n\n{body}", article.title).trim_start().into())
        }
        _ => Ok(whole.text),
    }
}

struct Rendered {
    text: String,
    depth: usize,
}

fn render(html: &str, deadline: Instant) -> anyhow::Result<Rendered> {
    let config = html2text::config::plain()
        .raw_mode(true)
        .allow_width_overflow()
        .no_link_wrapping();
    let dom = config.parse_html(Until {
        deadline,
        rest: html.as_bytes(),
    })?;
    let depth = depth_of(&dom)
        .with_context(|| format!("it is nested more than {MAX_DEPTH} levels deep"))?;
    let text = config.render_to_string(config.dom_to_render_tree(&dom)?, WIDTH)?;
    Ok(Rendered { text, depth })
}

/// `None` past `MAX_DEPTH`.
fn depth_of(dom: &RcDom) -> Option<usize> {
    let mut level = vec![dom.document.clone()];
    (0..MAX_DEPTH).find(|_| {
        level = level
            .iter()
            .flat_map(|node| node.children.borrow().clone())
            .collect();
        level.is_empty()
    })
}

/// Parsing can take quadratic time and a blocking task cannot be cancelled, so its input ends it instead.
struct Until<'a> {
    deadline: Instant,
    rest: &'a [u8],
}

impl io::Read for Until<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() > self.deadline {
            Err(io::ErrorKind::TimedOut.into())
        } else {
            self.rest.read(buffer)
        }
    }
}
