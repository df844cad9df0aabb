//! The one list of platforms.

use crate::{Kind, dingtalk, discord, feishu, matrix, onebot, slack, telegram, wecom};

/// In the order in which they are offered.
pub static KINDS: &[&Kind] = &[
    &telegram::KIND,
    &discord::KIND,
    &feishu::KIND,
    &slack::KIND,
    &matrix::KIND,
    &dingtalk::KIND,
    &wecom::KIND,
    &onebot::KIND,
];

/// The kind whose [`Kind::name`] this is.
pub fn kind_named(name: &str) -> Option<&'static Kind> {
    KINDS.iter().copied().find(|kind| kind.name == name)
}
