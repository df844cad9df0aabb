//! The two layers, their locks, and patches on the lower one.

use std::path::Path;

use serde_json::{Value, json};

use crate::config::{Config, ConfigFile, Key, PatchError, tests::variables};

const KEY: &str = "sk-0123456789abcdefwxyz";

fn file(text: &str, env: &str) -> ConfigFile {
    ConfigFile::parse(text, Path::new("/etc/gate"), variables(env)).unwrap()
}

fn config(text: &str, env: &str) -> Config {
    file(text, env).over(Default::default()).unwrap()
}

/// What the patch is refused with.
fn refusal(config: &Config, patch: Value) -> String {
    match config.patched(&patch) {
        Ok(_) => "accepted".into(),
        Err(error @ PatchError::Locked { .. }) => format!("409 {error}"),
        Err(error @ PatchError::Invalid { .. }) => format!("422 {error}"),
    }
}

fn key_of<'a>(config: &'a Config, provider: &str) -> Option<&'a str> {
    Some(config.providers[provider].api_key.as_ref()?.expose())
}

#[test]
fn the_file_and_the_environment_lie_over_what_is_stored() {
    let patch = json!({
        "limits": {"calls": 7, "runs": 2},
        "model": {"provider": "openai", "model": "stored"},
        "providers": {"deepseek": {"api_key": "stored", "api_base": "https://relay.example"}},
    });
    let stored = config("", "").patched(&patch).unwrap().stored().clone();
    let upper = file(
        "limits.calls = 9",
        "TEAMGATE_MODEL=ollama/q;DEEPSEEK_API_KEY=env",
    );
    let both = upper.over(stored).unwrap();
    assert_eq!((both.limits.run.calls, both.limits.runs), (9, 2));
    assert_eq!(both.values()["model"]["model"], "q");
    assert_eq!(key_of(&both, "deepseek"), Some("env"));
    assert_eq!(
        both.values()["providers"]["deepseek"]["api_base"],
        "https://api.deepseek.com"
    );

    let uncovered = file("", "").over(both.stored().clone()).unwrap();
    assert_eq!(uncovered.limits.run.calls, 7);
}

#[test]
fn the_file_may_name_what_only_the_store_has() {
    let patch = json!({"providers": {"own": {"api_base": "http://own/v1"}}});
    let stored = config("", "").patched(&patch).unwrap().stored().clone();
    let both = file("model.model = 'own/m'", "").over(stored).unwrap();
    assert_eq!(both.model.provider, "own");
    let told = refusal(&both, json!({"providers": {"own": null}}));
    assert!(
        told.starts_with("422 the file would no longer be valid: line 1"),
        "{told}"
    );
}

#[test]
fn a_stored_value_that_no_longer_fits_is_named() {
    let patch = json!({"model": {"fallback": ["own/m"]}});
    let before = config("providers.own.api_base = 'http://own'", "")
        .patched(&patch)
        .unwrap();
    let error = file("[model]", "")
        .over(before.stored().clone())
        .unwrap_err()
        .to_string();
    assert!(error.contains("config unset 'model.fallback'"), "{error}");
}

#[test]
fn a_refusal_names_the_key_and_the_cause() {
    let text = "[model]\ntemperature = 1\n[limits]\n[providers.groq]\napi_key = 'k'\ncontext_tokens = 9\n[mcp.s]\ncommand = 'x'";
    let config = config(
        text,
        "OPENAI_API_KEY=o;TELEGRAM_BOT_TOKEN=1:t;BRAVE_API_KEY=b",
    );
    for (key, value, expected) in [
        (
            "model.temperature",
            json!(1),
            "409 `model.temperature` is locked: it is set in config.toml, line 2",
        ),
        ("model", json!(null), "409 `model.temperature`"),
        ("model", json!({}), "accepted"),
        (
            "providers.groq.context_tokens.m",
            json!(5),
            "409 `providers.groq.context_tokens`",
        ),
        (
            "providers.openai.api_key",
            json!("k"),
            "variable OPENAI_API_KEY",
        ),
        ("providers.openai.api_base", json!("http://x"), "409"),
        ("providers.groq.api_base", json!("http://x"), "409"),
        ("providers.groq.max_concurrent", json!(2), "accepted"),
        ("channels.telegram.api_base", json!("http://x"), "409"),
        ("channels.telegram.owners", json!([1]), "accepted"),
        (
            "channels.other",
            json!({"kind": "telegram", "api_base": "http://x"}),
            "422 `channels.other.token` is missing",
        ),
        ("search.api_base", json!("http://x"), "409"),
        ("data_dir", json!("x"), "409"),
        ("store.url", json!("x"), "409"),
        ("http.listen", json!(null), "409"),
        ("mcp.new.command", json!("x"), "only in the file"),
        ("mcp.s.env.A", json!("x"), "only in the file"),
        ("mcp.s.timeout", json!("5s"), "accepted"),
        ("limits", json!(5), "422 `limits` must be a table"),
        (
            "limits.calls",
            json!("7"),
            "422 `limits.calls` must be a whole number",
        ),
        ("limits.calls", json!(u64::MAX), "422 `limits.calls`"),
        ("limits.cals", json!(null), "the nearest is `calls`"),
        ("tools.approve", json!([null]), "422 `tools.approve`"),
        (
            "chats.nowhere.receipts",
            json!(false),
            "422 `chats.nowhere` must be named",
        ),
        ("instructions", json!("x".repeat(1 << 20)), "1 MiB"),
    ] {
        let told = refusal(&config, Key::parse(key).unwrap().patch(value));
        assert!(told.contains(expected), "{key}: {told}");
    }
}

#[test]
fn what_is_stored_comes_back_as_it_was_given() {
    let text = "${HOME} \"quoted\" \\ \u{0} 中文\r\n'''";
    let body = json!({"tools": [{"search": {}}], "thinking": {}, "top_p": 0.5});
    let patch = json!({"instructions": text, "providers": {"openai": {"extra_body": body}}});
    let config = config("", "HOME=/home").patched(&patch).unwrap();
    assert_eq!(config.instructions.as_deref(), Some(text));
    assert_eq!(json!(config.providers["openai"].extra_body), body);
}

#[test]
fn a_table_goes_with_its_last_key() {
    let patch = json!({"mcp": {"s": {"url": "http://s"}}});
    let with = config("", "").patched(&patch).unwrap();
    let without = with.patched(&json!({"mcp": {"s": {"url": null}}})).unwrap();
    assert!(without.mcp.is_empty());
    assert_eq!(without.stored().values, json!({}));
}

#[test]
fn no_secret_is_shown_and_a_mask_sent_back_keeps_it() {
    let patch = json!({
        "providers": {"own": {
            "api_base": format!("https://me:{KEY}@own/v1?key={KEY}"),
            "api_key": KEY,
            "extra_body": {"auth": {"access_token": KEY}},
        }},
        "channels": {"discord": {"token": KEY, "proxy": format!("socks5://me:{KEY}@proxy:1080")}},
        "mcp": {"s": {"url": format!("https://s/{KEY}/mcp"), "headers": {"X-Auth": KEY}}},
        "hooks": {"h": {"secret": KEY, "team": "t"}},
        "search": {"provider": "tavily", "api_key": KEY},
    });
    let text = "http.token = '${K}'\n[mcp.local]\ncommand = 'x'\nargs = ['${K}']\nenv.A = '${K}'";
    let before = config(text, &format!("K={KEY};GROQ_API_KEY={KEY}"))
        .patched(&patch)
        .unwrap();
    let shown = before.values();
    assert!(
        !format!("{shown} {before:?}").contains(&KEY[..12]),
        "{shown}"
    );
    assert_eq!(shown["providers"]["groq"]["api_key"], "****wxyz");

    let sent_back = json!({
        "providers": {"own": shown["providers"]["own"]},
        "channels": shown["channels"],
        "mcp": {"s": shown["mcp"]["s"]},
        "hooks": shown["hooks"],
        "search": shown["search"],
    });
    let after = before.patched(&sent_back).unwrap();
    for (key, value) in crate::config::document::leaves(&patch) {
        assert_eq!(key.find(&after.stored().values), Some(value), "{key}");
    }
    let told = refusal(
        &before,
        json!({"providers": {"openai": {"api_key": "****wxyz"}}}),
    );
    assert!(told.contains("holds a mask"), "{told}");
}

#[test]
fn a_stored_secret_stays_with_its_address() {
    let patch = json!({
        "providers": {"openai": {"api_key": KEY}},
        "channels": {"work": {"kind": "telegram", "token": KEY}},
        "search": {"provider": "brave", "api_key": KEY},
        "mcp": {"s": {"url": "http://s/mcp", "headers": {"Authorization": KEY}}},
    });
    let before = config("", "").patched(&patch).unwrap();
    for (key, value, is_refused) in [
        (
            "providers.openai.api_base",
            json!("https://api.openai.com/v2"),
            false,
        ),
        (
            "providers.openai.api_base",
            json!("http://api.openai.com/v1"),
            true,
        ),
        (
            "providers.openai",
            json!({"api_base": "https://relay", "api_key": "****wxyz"}),
            true,
        ),
        (
            "providers.openai",
            json!({"api_base": "https://relay", "api_key": KEY}),
            false,
        ),
        (
            "providers.openai",
            json!({"api_base": "https://relay", "api_key": null}),
            false,
        ),
        ("channels.work.kind", json!("discord"), true),
        ("search.provider", json!("tavily"), true),
        ("mcp.s.url", json!("http://s:81/mcp"), true),
    ] {
        let told = refusal(&before, Key::parse(key).unwrap().patch(value));
        let expected = if is_refused {
            "was given for another address"
        } else {
            "accepted"
        };
        assert!(told.contains(expected), "{key}: {told}");
    }

    let text =
        "providers.openai.api_base = 'https://relay'\nchannels.work.api_base = 'https://relay'";
    let moved = file(text, "").over(before.stored().clone()).unwrap();
    let moved = moved.patched(&json!({"limits": {"calls": 5}})).unwrap();
    assert_eq!(key_of(&moved, "openai"), None);
    assert!(moved.channels.is_empty());
    assert_eq!(moved.withheld_secrets().len(), 2);
    let given_again = moved
        .patched(&json!({"providers": {"openai": {"api_key": "new"}}}))
        .unwrap();
    assert_eq!(key_of(&given_again, "openai"), Some("new"));
}

#[test]
fn a_typed_value_is_read_as_its_key_needs_it() {
    for (key, text, value) in [
        ("model.temperature", "0.25", json!(0.25)),
        ("model.model", "4.1", json!("4.1")),
        ("model.model", "\"m\"", json!("m")),
        ("instructions", "true", json!("true")),
        ("instructions", "a, b", json!("a, b")),
        ("instructions", "2030-01-01", json!("2030-01-01")),
        ("limits.tokens", "1_000", json!(1000)),
        ("limits.calls", "many", json!("many")),
        (
            "tools.approve",
            "git.*， write_file",
            json!(["git.*", "write_file"]),
        ),
        ("tools.approve", "['a']", json!(["a"])),
        ("tools.approve", "", json!([])),
        ("channels.telegram.owners", "1001", json!(["1001"])),
        ("providers.x.prices.m.input", "2", json!(2)),
        (
            "providers.x.prices.m",
            "{ input = 1, output = 2 }",
            json!({"input": 1, "output": 2}),
        ),
    ] {
        assert_eq!(
            Key::parse(key).unwrap().read_value(text),
            value,
            "{key} {text}"
        );
    }
}
