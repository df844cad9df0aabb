//! A message in Slack's notation, and a model's text that is escaped for it.
#![no_main]

use teamgate_fuzz::slack_text::{as_typed, escape, mentioned};

libfuzzer_sys::fuzz_target!(|text: &str| {
    as_typed(text, str::to_owned);
    let escaped = escape(text);
    assert_eq!(mentioned(&escaped).count(), 0);
    assert_eq!(as_typed(&escaped, str::to_owned), text);
});
