//! Images and voice notes, as each adapter hands them over.

use teamgate_adapters::Written;

use super::on_each;
use crate::{
    host::{Recorder, written},
    rig::{
        channel_of,
        services::{Media, SECRET, Said, Script, Service},
    },
};

on_each! {
    an_image_keeps_its_caption_and_can_be_downloaded
    a_voice_note_comes_as_its_transcript_or_its_audio
}

/// What the adapter makes of a private message, and the bytes of each of its attachments.
async fn receive(script: &'static Script, caption: &str, media: Media) -> (Written, Vec<Vec<u8>>) {
    let service = Service::start(script).await;
    let channel = channel_of(script.kind, &service.address, SECRET);
    let host = Recorder::default();
    let _listening = host.listen(channel.clone());
    host.connected().await;
    service.write(Said {
        media: Some(media),
        ..service.in_private(script.owner, caption)
    });
    let input = host.input(0).await;
    assert!(input.place.private);
    let mut downloads = Vec::new();
    for attachment in &written(&input).attachments {
        downloads.push(channel.download(attachment, 1000).await.unwrap());
    }
    (written(&input).clone(), downloads)
}

async fn an_image_keeps_its_caption_and_can_be_downloaded(script: &'static Script) {
    // As long as a cipher's padding, and with every kind of byte.
    let bytes: Vec<u8> = (0..=255).collect();
    let (message, downloads) = receive(script, "这是什么？", Media::Image(bytes.clone())).await;
    assert_eq!((&*message.text, downloads), ("这是什么？", vec![bytes]));
}

async fn a_voice_note_comes_as_its_transcript_or_its_audio(script: &'static Script) {
    let voice = Media::Voice(b"OggS".into(), "明天开会".into());
    let (message, downloads) = receive(script, "", voice).await;
    if ["dingtalk", "wecom", "onebot"].contains(&script.kind) {
        assert_eq!((&*message.text, downloads.len()), ("明天开会", 0));
    } else {
        assert_eq!((&*message.text, downloads), ("", vec![b"OggS".to_vec()]));
    }
}
