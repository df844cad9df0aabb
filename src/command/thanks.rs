//! Replies that ask for nothing: a bare thanks, or emoji.

use std::sync::LazyLock;

use regex::Regex;

use crate::team::comparable;

/// Anything longer says more than thanks.
const LONGEST_BYTES: usize = 300;

/// Thanks or an emoji, with only more of them, praise and punctuation around it.
static BARE_THANKS: LazyLock<Regex> = LazyLock::new(|| {
    let english = r"(?:many )?thanks?(?: ?(?:you|u))?(?: (?:a lot|a ton|so much|very much|again|all|team|a bunch|a million|guys|folks|everyone|for (?:this|that|(?:the|your) help)))*|thx|tnx|tks|ty|tysm|cheers|much appreciated|3q";
    let chinese = r"(?:非常|十分|万分|太)?(?:谢谢|謝謝|感谢|感謝|多谢|多謝|谢了|谢啦|辛苦)(?:你们|你|您|大家)?[了啦啊哈哦呀]*";
    let emoji = r"[\p{Extended_Pictographic}\p{Regional_Indicator}]|<a?:\w+:\d+>|\+1";
    let thanks = format!(r"(?:(?-u:\b)(?:{english})(?-u:\b)|{chinese}|{emoji})");
    let praise = r"ok|okay|(?:(?:that['’]?s|this is|looks) )?(?:great|nice|perfect|cool|awesome|good|helpful)(?: job| work)?|well done|got it|好的|好|收到|明白了?|太好了|很好";
    let glue = r"[\s.,!~。、\u{200d}\u{fe0f}\u{e0020}-\u{e007f}\p{Emoji_Modifier}]";
    let filler = format!("(?:{praise}|{glue})*");
    Regex::new(&format!("^{filler}(?:{thanks}{filler})+$")).expect("the pattern is fixed")
});

/// Whether the text is only thanks or emoji. A lone "ok" is not: it may answer what was asked.
pub fn is_bare_thanks(text: &str) -> bool {
    text.len() <= LONGEST_BYTES && BARE_THANKS.is_match(&comparable(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thanks_and_emoji_are_bare_until_they_say_more() {
        let bare = "Thanks!|thanks a bunch!|Thank you, that's great|+1|good job, thanks for the help|\
                    thank you so much 🙏|THX.|great, thanks|谢谢|好的，谢谢你！|辛苦了～|非常感谢|\
                    👍|👍🏽👍🏽|❤️|👨‍👩‍👧|🇨🇳|<:party:123>";
        for text in bare.split('|') {
            assert!(is_bare_thanks(text), "{text}");
        }
        let more = "|ok|good|+12|好的|?|1|no thanks|Thanks, but why?|thanks?|type|谢谢，再短一点|👍 do it|#";
        for text in more.split('|') {
            assert!(!is_bare_thanks(text), "{text}");
        }
    }
}
