//! The head of a skill's or an agent's file.
#![no_main]

use teamgate_fuzz::front_matter::front_matter;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok((_, body)) = front_matter(text) {
        assert!(text.contains(body), "{body:?} was never written");
    }
});
