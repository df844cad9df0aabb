//! The product is a binary, so its parsers are compiled here from their own files.
//! The few items that they take from modules with I/O are declared again.

#[path = "../../src/command/mod.rs"]
pub mod command;
#[path = "../../adapters/src/markdown/mod.rs"]
pub mod markdown;

pub fn escape_for_discord(text: &str) -> String {
    markdown::escape_for_discord(text)
}

#[path = "../../src/team"]
pub mod team {
    mod names;
    pub use names::*;
}

#[path = "../../src/run/message.rs"]
pub mod run;

#[path = "../../src/model"]
pub mod model {
    pub mod decode;
    pub mod fault;
    pub mod kept;

    pub enum Delta<'a> {
        Text(&'a str),
        Restart,
    }

    pub type OnDelta<'a> = &'a mut (dyn FnMut(Delta<'_>) + Send);
}

pub mod config {
    #[derive(Clone, Copy)]
    pub enum Protocol {
        Openai,
        Responses,
        Anthropic,
    }

    /// No target has prices.
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub enum Price {}

    impl Price {
        pub fn of(self, _: u64, _: u64) -> f64 {
            match self {}
        }
    }
}
