//! The first line is one more team's name, and the rest is a message.
#![no_main]

use teamgate_fuzz::{
    command::{Command, parse},
    team::Names,
};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (name, text) = input.split_once('\n').unwrap_or(("", input));
    let mut names = Names::default();
    let known = ["dev", "dev review", "评审团队", "GateBot fans", name];
    for name in known {
        names.insert(name, name);
    }
    let kept = match parse(text, "GateBot", &names) {
        Command::Team { id, task } => {
            assert!(known.contains(&&*id));
            task
        }
        Command::Word { words, .. } => words,
        Command::Talk { text, .. } => text,
        _ => return,
    };
    let mut written = text.chars();
    let is_written = |c: char| written.any(|other| other == c);
    assert!(
        kept.chars().filter(|&c| c != ' ').all(is_written),
        "{kept:?} was never written"
    );
});
