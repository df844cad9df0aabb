//! A reply does not depend on how its bytes arrive, and its text is what the watcher was left with.
#![no_main]

use teamgate_fuzz::{
    model::{
        delta::Delta,
        fault::Fault,
        protocol::{
            chat,
            kept::Kept,
            messages,
            reply::{Decoder, EventReader},
            responses,
        },
    },
    run::{Cause, Prompt, Reply, ToolSpec},
};

fn decode(reader: EventReader, body: &[u8], size: usize) -> Result<Reply, Cause> {
    let tool = ToolSpec {
        name: "f".into(),
        description: String::new(),
        parameters: Default::default(),
    };
    let prompt = Prompt {
        tools: vec![tool],
        ..Prompt::default()
    };
    let mut decoder = Decoder::new(reader, Kept::default());
    let mut shown = String::new();
    let mut watch = |delta: Delta| match delta {
        Delta::Text(text) => shown.push_str(text),
        Delta::Restart => shown.clear(),
        Delta::Began | Delta::Delayed(_) => {}
    };
    let fed = body
        .chunks(size)
        .try_for_each(|bytes| decoder.feed(bytes, &mut watch).map(drop));
    let reply = fed
        .and_then(|()| decoder.close())
        .and_then(|()| decoder.reply(&prompt, "", &mut watch));
    decoder.usage(&prompt, None);
    reply
        .inspect(|reply| assert_eq!(shown, *reply.text))
        .map_err(|fault| fault.cause)
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for reader in [
        chat::events::read,
        responses::events::read,
        messages::events::read,
    ] {
        assert_eq!(
            decode(reader, body, usize::MAX),
            decode(reader, body, 1 + body.len() % 7)
        );
    }
    Fault::reported(Some(400), &String::from_utf8_lossy(body));
});
