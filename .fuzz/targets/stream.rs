//! A reply does not depend on how its bytes arrive, and its text is what the watcher was left with.
#![no_main]

use teamgate_fuzz::{
    config::Protocol,
    model::{Delta, decode::Decoder, fault::Fault},
    run::{Cause, Prompt, Reply, ToolSpec},
};

fn decode(protocol: Protocol, body: &[u8], size: usize) -> Result<Reply, Cause> {
    let tool = ToolSpec {
        name: "f".into(),
        description: String::new(),
        parameters: Default::default(),
    };
    let prompt = Prompt {
        tools: vec![tool],
        ..Prompt::default()
    };
    let (mut decoder, mut shown) = (Decoder::new(protocol), String::new());
    let mut watch = |delta: Delta| match delta {
        Delta::Text(text) => shown.push_str(text),
        Delta::Restart => shown.clear(),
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
    for protocol in [Protocol::Openai, Protocol::Anthropic] {
        assert_eq!(
            decode(protocol, body, usize::MAX),
            decode(protocol, body, 1 + body.len() % 7)
        );
    }
    Fault::reported(Some(400), &String::from_utf8_lossy(body));
});
