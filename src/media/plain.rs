//! Plain text, in whichever encoding it was saved.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use super::text::Text;

/// How much the detector reads, from the first byte that is not ASCII.
const SAMPLE_BYTES: usize = 64 << 10;
/// Where the bytes leave it open, the detector takes the encoding of this country.
const USUAL_COUNTRY: &[u8] = b"cn";

/// `None` if the bytes are not text.
pub fn decode(bytes: &[u8]) -> Option<Text> {
    let encoding = match Encoding::for_bom(bytes) {
        Some((marked, _)) => marked,
        None if bytes.contains(&0) => return None,
        None if str::from_utf8(bytes).is_ok() => UTF_8,
        None => guess(bytes),
    };
    let (text, had_errors) = encoding.decode_with_bom_removal(bytes);
    (!had_errors && !text.contains('\0')).then(|| Text::from(&*text))
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let end = bytes
        .len()
        .min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(Some(USUAL_COUNTRY), Utf8Detection::Allow)
}
