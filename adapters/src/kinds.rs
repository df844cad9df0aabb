//! The one list of platforms.

use crate::{Kind, discord, onebot, telegram, wecom};

/// In the order in which they are offered.
pub static KINDS: &[&Kind] = &[&telegram::KIND, &discord::KIND, &wecom::KIND, &onebot::KIND];

/// The kind whose [`Kind::name`] this is.
pub fn kind_named(name: &str) -> Option<&'static Kind> {
    KINDS.iter().copied().find(|kind| kind.name == name)
}
