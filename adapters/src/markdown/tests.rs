use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use unicode_segmentation::UnicodeSegmentation;

use super::{Markup::*, *};

fn check(markup: Markup, max_length: usize, cases: &[(&str, &[&str])]) {
    for (source, expected) in cases {
        let parts: Vec<_> = split(source, markup, max_length)
            .into_iter()
            .map(|part| part.formatted)
            .collect();
        assert_eq!(parts, *expected, "{source:?}");
    }
}

#[test]
fn writes_telegram_html() {
    let cases: &[(&str, &[&str])] = &[
        (
            "**结论：**文字**重点：**文字",
            &["<b>结论：</b>文字<b>重点：</b>文字"],
        ),
        ("这是**“引文”**吧", &["这是<b>“引文”</b>吧"]),
        (
            "**a *b* `c`** ~~d~~",
            &["<b>a <i>b</i> <code>c</code></b> <s>d</s>"],
        ),
        ("my_var if a<b && **c", &["my_var if a&lt;b &amp;&amp; **c"]),
        ("Vec<T> <b>x</b>", &["Vec&lt;T&gt; &lt;b&gt;x&lt;/b&gt;"]),
        ("<div>\n  x\n</div>", &["&lt;div&gt;\n  x\n&lt;/div&gt;"]),
        (
            "__init__.py 2*3*4 3~5天，7~9天",
            &["__init__.py 2*3*4 3~5天，7~9天"],
        ),
        (
            "\u{feff}# Title\r\none\r\ntwo",
            &["<b>Title</b>\n\none\ntwo"],
        ),
        ("3. a\n7. b\n   - c\n\nend", &["3. a\n7. b\n  • c\n\nend"]),
        ("1. a\n1. b", &["1. a\n2. b"]),
        (
            "> a\n>\n> b\n\nc",
            &["<blockquote>a\n\nb</blockquote>\n\nc"],
        ),
        (
            "```rust\n  a < b",
            &["<pre><code class=\"language-rust\">  a &lt; b</code></pre>"],
        ),
        ("- ```\n  a\n  ```", &["• \n<pre>a</pre>"]),
        (
            "[a](https://e.example/?a=\"&b)",
            &["<a href=\"https://e.example/?a=&quot;&amp;b\">a</a>"],
        ),
        (
            "![a](https://e.example) ![](https://f.example)",
            &["<a href=\"https://e.example\">a</a> https://f.example"],
        ),
        ("[a](tg://user?id=1) [b](src/b.rs)", &["a b (src/b.rs)"]),
        ("[1]: https://e.example", &["[1]: https://e.example"]),
        (
            "@dev-review, a@b.example `@x`",
            &["<code>@dev-review</code>, a@b.example <code>@x</code>"],
        ),
        ("https://e.example/@me", &["https://e.example/@me"]),
        (
            "[@alice](https://e.example)",
            &["<a href=\"https://e.example\">@\u{2060}alice</a>"],
        ),
        (
            "|名字|n|\n|-|-|\n|a|1|2|",
            &["<pre>名字 | n\n-----+----\na    | 1|2</pre>"],
        ),
        (" \n\u{200b}", &[]),
        ("```\n", &[]),
    ];
    check(TelegramHtml, 4096, cases);
}

#[test]
fn what_is_not_meant_as_markdown_arrives_as_written() {
    let texts = [
        r"D:\work\.cache\_old and \\server\share\*.txt",
        r"C:\_old\_new",
        "make all \\\nclean",
        r#"Use "*.csv;*.tsv" here"#,
        "匹配*.csv和*.tsv文件",
        "src/**/tests/**/*.rs, lib/*.rs and bin/*.rs",
        "**/*.js,**/*.ts",
        "*test*.py",
        r"^\d+\.\d+\s*\(a\)\s*$",
        r"192\.168\.0\.1",
        r".*foo.*bar and [a-z](\d+)",
        r"\(a_1\) and \[ \frac{a}{b} \\ \{c\} \]",
        "\\[\nx^2\n\\]",
        r"$\hat{x}_1 + \hat{y}_{2}$, $x^*$ and $y^*$",
        "/* one */ a /*two*/ b /** three **/",
        "/**\n* Adds.\n*/",
        "<!-- note --> // note",
        "__FILE__, __init__, _a_b_ and /tmp/_old_/x",
        "a**2 + b**2, x*y + z*w and handlers[i](x)",
    ];
    for text in texts {
        let parts = split(text, TelegramHtml, 4096);
        assert_eq!(shown(&parts[0].formatted), text);
    }
}

#[test]
fn markdown_beside_such_text_is_still_markdown() {
    let cases: &[(&str, &[&str])] = &[
        (
            r"**C:\dir\** and *this*",
            &[r"<b>C:\dir\</b> and <i>this</i>"],
        ),
        (
            r"`\d` is \*not\* my\_var",
            &[r"<code>\d</code> is *not* my_var"],
        ),
        (
            "*Note.* (*a*) _b_, **/help**",
            &["<i>Note.</i> (<i>a</i>) <i>b</i>, <b>/help</b>"],
        ),
        (
            "这是*重点*吧 **a**/**b**",
            &["这是<i>重点</i>吧 <b>a</b>/<b>b</b>"],
        ),
        ("```\nC:\\a /* b */\n```", &[r"<pre>C:\a /* b */</pre>"]),
    ];
    check(TelegramHtml, 4096, cases);
}

#[test]
fn writes_discord_markdown() {
    let cases: &[(&str, &[&str])] = &[
        ("**结论：**文字", &["**结论：**文字"]),
        ("**a *b* c** __d e__*f*", &["**a *b* c d e**\u{200b}*f*"]),
        (
            "my_var a<b && **c 2 * 3 a||b",
            &["my_var a<b && \\*\\*c 2 * 3 a\\|\\|b"],
        ),
        (
            "<@1> https://e.example/_a_b",
            &["\\<@1> https://e.example/_a_b"],
        ),
        ("> **a\n> b**\n>\n> c", &["> **a**\n> **b**\n> \n> c"]),
        (
            "``a`b`` [c](https://e.example/(d))",
            &["`` a`b `` [c](https://e.example/%28d%29)"],
        ),
        (
            "~~~md\n```\n~~~",
            &["```md\n`\u{200b}`\u{200b}`\u{200b}\n```"],
        ),
    ];
    check(Discord, 2000, cases);
}

#[test]
fn cuts_at_the_best_boundary() {
    let cases: &[(&str, &[&str])] = &[
        (
            "one\n\ntwo three four\nfive six",
            &["one", "two three four\nfive six"],
        ),
        (
            "one two three\nfour five six",
            &["one two three", "four five six"],
        ),
        (
            "One two three. Four five six",
            &["One two three.", "Four five six"],
        ),
        (
            "**one two three four five six**",
            &["**one two three four**", "**five six**"],
        ),
        (
            "```py\nif a:\n    b()\n    c()\n```",
            &["```py\nif a:\n    b()\n```", "```py\n    c()\n```"],
        ),
    ];
    check(Discord, 24, cases);
    check(Discord, 8, &[("👨‍👩‍👧👨‍👩‍👧", &["👨‍👩‍👧", "👨‍👩‍👧"])]);
    check(Markdown, 2, &[("**as is**", &["**as is**"])]);
}

#[test]
fn a_wide_table_becomes_records() {
    let long = "word ".repeat(20) + "end";
    let parts = split(&format!("|k|v|\n|-|-|\n|a|{long}|\n|b|c|"), Discord, 2000);
    assert_eq!(
        parts[0].formatted,
        format!("k: **a**\nv: {long}\n\nk: **b**\nv: c")
    );
}

#[test]
fn the_plain_form_keeps_addresses_and_pings_nobody() {
    let parts = split("[**a** b](https://e.example) `@alice`", TelegramHtml, 4096);
    assert_eq!(parts[0].plain, "a b (https://e.example) @\u{2060}alice");
}

#[test]
fn a_lone_carriage_return_starts_a_line_that_is_escaped_too() {
    assert_eq!(
        split(&escape("a\r--"), TelegramHtml, 4096)[0].formatted,
        "a\n--"
    );
}

#[test]
fn keeps_to_telegrams_other_limits() {
    let link = format!("[a](https://e.example/{}) ", "&".repeat(900));
    for source in ["**a** ".repeat(500), link.repeat(50)] {
        let parts = split(&source, TelegramHtml, 4096);
        assert!(parts.len() > 1);
        assert!(
            parts
                .iter()
                .all(|p| p.formatted.matches("</").count() <= 100 && p.formatted.len() <= 32768)
        );
    }
}

#[test]
fn survives_deep_and_repetitive_input() {
    for unit in [
        ">", "- ", "*a ", "**a*", "[", "![a](", "`a``", "@a", "http://", "|a\n|-\n", "\u{301}",
        "#", "<a ",
    ] {
        let source = unit.repeat(30_000 / unit.len()) + "end";
        for markup in [TelegramHtml, Discord] {
            let parts = split(&source, markup, 2000);
            assert!(
                parts.iter().all(|part| part.length(markup) <= 2000),
                "{unit}"
            );
            assert!(
                parts.last().unwrap().plain.trim_end().ends_with('d'),
                "{unit}"
            );
        }
    }
}

/// The text that Telegram shows for `html`, which must be balanced.
fn shown(html: &str) -> String {
    let mut open = Vec::new();
    let mut pieces = html.split('<');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (tag, rest) = piece.split_once('>').unwrap();
        match tag.strip_prefix('/') {
            Some(name) => assert_eq!(open.pop(), Some(name), "{html}"),
            None => open.extend(tag.split(' ').next()),
        }
        text += rest;
    }
    assert!(open.is_empty(), "{html}");
    text.replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}

fn squeezed(text: &str) -> String {
    text.chars()
        .filter(|&c| !c.is_whitespace() && c != '\u{2060}')
        .collect()
}

fn jumble() -> impl Strategy<Value = String> {
    const MARKS: &str = "*,**,_,__,~~,`,\n```\n,\n,\n\n, ,    ,\n> ,\n- ,\n1. ,\n# ,|,\n|-|-|\n,<,>,&,[,],\\,@,：,。,=,-";
    let words = [
        "word",
        "字",
        "👨‍👩‍👧",
        "字字字字字字字字字字字字字字字字",
        "](https://e.example)",
    ];
    let pieces: Vec<_> = MARKS.split(',').chain(words).chain(words).collect();
    prop::collection::vec(prop::sample::select(pieces), 0..150).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn telegram_parts_are_valid_and_whole(source in jumble(), max_length in 300..500usize) {
        let parts = split(&source, TelegramHtml, max_length);
        prop_assert!(parts.iter().all(|part| part.length(TelegramHtml) <= max_length));
        let text: String = parts.iter().map(|part| shown(&part.formatted)).collect();
        let whole: String = split(&source, TelegramHtml, usize::MAX).iter().map(|p| shown(&p.formatted)).collect();
        prop_assert_eq!(squeezed(&text), squeezed(&whole));
    }

    #[test]
    fn discord_parts_are_valid_and_whole(source in jumble(), max_length in 80..200usize) {
        let parts = split(&source, Discord, max_length);
        for part in &parts {
            prop_assert!(part.length(Discord) <= max_length && !is_blank(&part.formatted));
            prop_assert_eq!(part.formatted.matches("```").count() % 2, 0, "{:?}", part);
        }
        let families = |text: &str| text.graphemes(true).filter(|g| g.contains("👨‍👩‍👧")).count();
        let whole: String = split(&source, Discord, usize::MAX).into_iter().map(|part| part.plain).collect();
        prop_assert_eq!(parts.iter().map(|part| families(&part.formatted)).sum::<usize>(), families(&whole));
    }

    #[test]
    fn escaped_text_reads_as_it_was(text in jumble()) {
        let parts = split(&escape(&text), TelegramHtml, 500);
        let read: String = parts.iter().map(|part| shown(&part.formatted)).collect();
        prop_assert_eq!(squeezed(&read), squeezed(&text));
    }
}
