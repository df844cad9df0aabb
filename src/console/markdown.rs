//! Markdown from a model or a user, as HTML that can do nothing but show text and links.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream};
use url::Url;

use super::text;
use crate::{
    chat::markdown::{protect, restore},
    config::Language,
};

/// A longer block of code is folded.
const FOLDED_CODE_BYTES: usize = 20_000;

/// `language` is that of the buttons in it.
pub fn markdown(source: &str, language: Language) -> Markup {
    html! { .prose { (PreEscaped(render(source, language, code_block))) } }
}

/// A request for approval, whose block of code holds a tool call's arguments.
pub fn approval(source: &str, language: Language) -> Markup {
    html! { .prose { (PreEscaped(render(source, language, text::arguments))) } }
}

fn code_block(code: &str, language: Language) -> Markup {
    if code.len() > FOLDED_CODE_BYTES {
        return text::code(code, language);
    }
    html! { .snippet { pre { code { (code) } } (text::copy_icon(code, language)) } }
}

fn render(source: &str, language: Language, draw_code: fn(&str, Language) -> Markup) -> String {
    let source = protect(source);
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // For each open link or image, whether it became an `<a>`.
    let mut anchors = Vec::new();
    let mut open_code: Option<String> = None;
    let events = TextMergeStream::new(Parser::new_ext(&source, options)).filter_map(|event| {
        Some(match event {
            Event::Start(Tag::CodeBlock(_)) => {
                open_code = Some(String::new());
                return None;
            }
            Event::Text(code) if open_code.is_some() => {
                open_code.as_mut()?.push_str(&restore(&code));
                return None;
            }
            Event::End(TagEnd::CodeBlock) => {
                let code = open_code.take()?;
                let block = draw_code(code.strip_suffix('\n').unwrap_or(&code), language);
                Event::Html(block.into_string().into())
            }
            Event::Text(words) if !anchors.contains(&true) => {
                Event::InlineHtml(text::linked(&restore(&words)).into_string().into())
            }
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Html("<p class=\"verbatim\">".into()),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::SoftBreak => Event::HardBreak,
            // An alignment would be an inline style, which the content security policy refuses.
            Event::Start(Tag::Table(columns)) => {
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            // An image is a link to it: loading one would tell its host what a model chose to put in the address.
            Event::Start(
                Tag::Link {
                    link_type,
                    dest_url,
                    ..
                }
                | Tag::Image {
                    link_type,
                    dest_url,
                    ..
                },
            ) => {
                let scheme = if link_type == LinkType::Email {
                    "mailto:"
                } else {
                    ""
                };
                let anchor =
                    anchor(&format!("{scheme}{dest_url}")).filter(|_| !anchors.contains(&true));
                anchors.push(anchor.is_some());
                Event::InlineHtml(anchor?.into())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                anchors.pop()?.then(|| Event::InlineHtml("</a>".into()))?
            }
            event => event,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    // Text cannot hold these tags, as it is escaped.
    let html = html.replace("<table>", "<div class=\"table\" tabindex=\"0\"><table>");
    restore(&html.replace("</table>", "</table></div>"))
}

/// The opening tag for an address on the web or of a mailbox.
fn anchor(address: &str) -> Option<String> {
    let url = Url::parse(&restore(address)).ok()?;
    let href = html! { (url.as_str()) }.into_string();
    matches!(url.scheme(), "http" | "https" | "mailto")
        .then(|| format!("<a href=\"{href}\" target=\"_blank\" rel=\"noopener noreferrer\">"))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{Language, code_block};

    fn render(source: &str) -> String {
        super::render(source, Language::En, code_block)
    }

    #[test]
    fn formatting_stays_and_all_that_could_act_becomes_text() {
        let link = |href: &str, label: &str| {
            format!(
                "<p><a href=\"{href}\" target=\"_blank\" rel=\"noopener noreferrer\">{label}</a></p>"
            )
        };
        let cases = [
            (
                "**结论：**文字",
                "<p><strong>结论：</strong>文字</p>".into(),
            ),
            ("a\nb", "<p>a<br />\nb</p>".into()),
            (
                "Vec<T> <img src=x>",
                "<p>Vec&lt;T&gt; &lt;img src=x&gt;</p>".into(),
            ),
            (
                "<script>1</script>",
                "<p class=\"verbatim\">&lt;script&gt;1&lt;/script&gt;</p>".into(),
            ),
            ("[a](javascript:alert(1))", "<p>a</p>".into()),
            (
                "[a](JaVa&#x09;Script:1) [b](data:text/html,1) [c](/sign-out) [d](//x.test)",
                "<p>a b c d</p>".into(),
            ),
            (
                "[a](https://x.test/?a&b \"title\")",
                link("https://x.test/?a&amp;b", "a"),
            ),
            ("[a](<mailto:\"x>)", link("mailto:&quot;x", "a")),
            (
                "https://x.test/a_b_c",
                link("https://x.test/a_b_c", "https://x.test/a_b_c"),
            ),
            (
                "[https://y.test](https://x.test/)",
                link("https://x.test/", "https://y.test"),
            ),
            ("<me@x.test>", link("mailto:me@x.test", "me@x.test")),
            (
                "![chart](https://x.test/a.png)",
                link("https://x.test/a.png", "chart"),
            ),
            (
                "[![b](https://y.test/)](https://x.test/)",
                link("https://x.test/", "b"),
            ),
        ];
        for (source, expected) in cases {
            assert_eq!(render(source).trim(), expected, "{source}");
        }
        assert!(!render("|a|\n|:-:|\n|b|").contains("style"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_mix_of_pieces_makes_a_tag_of_its_own(
            source in r#"(<script>|<img |<!--|>|!|\[|\]\(|\)|javascript:|https://a|"|`|```|\n|\|| |a|\*|：){0,30}"#
        ) {
            let html = render(&source);
            for forbidden in ["<script", "<img", "<!--", "<a href=\"javascript"] {
                prop_assert!(!html.contains(forbidden), "{html}");
            }
        }
    }
}
