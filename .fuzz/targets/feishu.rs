//! Frames of Feishu's websocket, parted by the byte 0xFF.
#![no_main]

use std::time::Duration;

use teamgate_fuzz::feishu_frame::{Frame, Parts};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = Parts::default();
    for mut frame in bytes
        .split(|&byte| byte == 0xFF)
        .filter_map(Frame::with_data)
    {
        let event = parts.add(&mut frame).unwrap_or_default();
        assert!(event.len() <= bytes.len());
        assert!(Frame::with_data(&frame.acknowledgement(Duration::ZERO)).is_some());
    }
});
