//! The product is a binary, so its parsers are compiled here from their own files.

#[path = "../../src/command/mod.rs"]
pub mod command;
#[path = "../../adapters/src/markdown/mod.rs"]
pub mod markdown;

#[path = "../../adapters/src/feishu/frame.rs"]
pub mod feishu_frame;
#[path = "../../src/team/front_matter.rs"]
pub mod front_matter;
#[path = "../../src/model/protocol/tools/schema.rs"]
pub mod schema;
#[path = "../../adapters/src/slack/text.rs"]
pub mod slack_text;

pub fn escape_for_discord(text: &str) -> String {
    markdown::escape_for_discord(text)
}

#[path = "../../src/team"]
pub mod team {
    mod names;
    pub use names::*;
}

#[path = "../../src/run"]
pub mod run {
    pub mod arguments;
    mod message;
    mod picture;
    pub use message::*;
    pub use picture::*;
}

#[path = "../../src/model"]
pub mod model {
    pub mod delta;
    pub mod fault;

    pub mod protocol {
        pub mod kept;
        pub mod reply;

        pub mod chat {
            pub mod events;
        }
        pub mod messages {
            pub mod events;
        }
        pub mod responses {
            pub mod events;
        }
    }
}

#[path = "../../src/config"]
pub mod config {
    mod price;
    pub use price::Price;
}
