use std::{fs, path::Path};

use super::*;
use crate::config::Config;

#[test]
fn no_default_is_retired_by_the_tables_date() {
    let config = Config::parse("", "/".as_ref(), &|_| None).unwrap();
    for (id, provider) in &config.providers {
        // The table has few of OpenRouter's models, and none of some providers'.
        let is_covered = id != "openrouter" && models_of(id).next().is_some();
        for model in provider.default_models.iter().filter(|_| is_covered) {
            assert!(find(id, model).is_some(), "the table lacks {id}/{model}");
        }
        for model in &provider.default_models {
            let Some(entry) = find(id, model) else {
                continue;
            };
            assert!(!entry.is_retired_on(date()), "{id}/{model} is retired");
            assert_ne!(entry.calls_tools, Some(false), "{id}/{model}");
        }
    }
}

#[test]
fn no_page_names_a_retired_model() {
    let entries = || BY_PROVIDER.values().flatten();
    // One provider may still serve what another has retired.
    let is_gone = |name: &str| {
        let mut listed = entries().filter(|(model, _)| **model == name).peekable();
        listed.peek().is_some() && listed.all(|(_, entry)| entry.is_retired_on(date()))
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for folder in ["", "docs", "teams"] {
        for file in fs::read_dir(root.join(folder)).unwrap() {
            let path = file.unwrap().path();
            if !path
                .extension()
                .is_some_and(|kind| ["md", "toml", "json", "yaml"].iter().any(|&it| kind == it))
            {
                continue;
            }
            let text = fs::read_to_string(&path).unwrap();
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-._/".contains(c));
            for word in words
                .map(|word| word.trim_end_matches('.'))
                .filter(|word| word.contains('-'))
            {
                let without_provider = word.split_once('/').map_or(word, |(_, model)| model);
                let is_served = entries().any(|(model, _)| *model == word);
                let name = if is_served { word } else { without_provider };
                assert!(!is_gone(name), "{} names {name}", path.display());
            }
        }
    }
}

#[test]
fn a_row_is_read_whole() {
    let (provider, model, entry) =
        read_row("p\tm\t9000\t100\t2\t10\t0.1\t-\timage,pdf\tyes\tresponses\t2030-01-02");
    let expected = Entry {
        context_tokens: Some(9000),
        output_limit: Some(100),
        price: Some(Price {
            input: 2.0,
            output: 10.0,
            cached_input: Some(0.1),
            cache_write: None,
        }),
        inputs: vec!["image", "pdf"],
        calls_tools: Some(true),
        needs_responses: true,
        retires: NaiveDate::from_ymd_opt(2030, 1, 2),
    };
    assert_eq!((provider, model, entry), ("p", "m", expected));
    assert_eq!(read_row("p\tm\t-\t-\t-\t-\t-\t-\t-\t-\t-\t-").2.price, None);
}
