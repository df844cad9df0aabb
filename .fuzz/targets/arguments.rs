//! The first line is a tool's schema, and the rest a model's arguments for it.
#![no_main]

use serde_json::Value;
use teamgate_fuzz::{run::arguments, schema};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (first_line, written) = input.split_once('\n').unwrap_or((input, ""));
    let Ok(given) = serde_json::from_str::<Value>(first_line) else {
        return;
    };
    let acceptable = schema::acceptable(&given);
    for offered in [schema::simplest(&acceptable), acceptable] {
        assert_eq!(offered["type"], "object");
    }
    if let Ok(read) = arguments::read_arguments(written, &given) {
        let _ = arguments::check_arguments(&read, &given);
    }
});
