mod over_http;
#[cfg(unix)]
mod over_stdio;

use std::collections::HashSet;

use serde_json::json;

use super::tool::{prefix, text_of, wire_name};

#[test]
fn wire_names_are_valid_and_distinct() {
    assert_eq!(wire_name("git-hub", "get_issue"), "git-hub__get_issue");
    let long = "x".repeat(70);
    let names = [
        "a",
        "a_",
        "_b",
        "b",
        "a__b",
        "a.b",
        "a_b",
        "a b",
        "搜索",
        "查询",
        "1",
        "",
        &long,
        &long[1..],
    ];
    let mut seen = HashSet::new();
    for (server, tool) in names
        .iter()
        .flat_map(|server| names.map(|tool| (server, tool)))
    {
        let name = wire_name(server, tool);
        let is_valid = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        assert!(is_valid && name.len() <= 64, "{name}");
        assert_eq!(name.split_once("__").unwrap().0, prefix(server));
        assert!(seen.insert(name), "{server} {tool}");
    }
}

#[test]
fn every_kind_of_content_becomes_text() {
    let text = json!({"type": "text", "text": "one"});
    let image = json!({"type": "image", "data": "AAAA", "mimeType": "image/png"});
    let file = json!({"type": "resource", "resource": {"uri": "note:1", "text": "two"}});
    let link = json!({"type": "resource_link", "uri": "note:2", "name": "next"});
    for (result, expected) in [
        (
            json!({"content": [text, file, link]}),
            "one\nnote:1:\ntwo\nnext: note:2",
        ),
        (
            json!({"content": [image]}),
            "[An image or a sound, which cannot be shown.]",
        ),
        (
            json!({"content": [text], "structuredContent": {"a": 1}}),
            "one",
        ),
        (
            json!({"content": [], "structuredContent": {"a": 1}}),
            r#"{"a":1}"#,
        ),
    ] {
        assert_eq!(text_of(serde_json::from_value(result).unwrap()), expected);
    }
}
