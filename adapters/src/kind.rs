//! What a kind of channel says about itself, so that the settings, the console and `doctor` need no
//! branch for it.

use std::{fmt, sync::Arc};

use crate::{Channel, Finding, Settings};

/// One platform. Two are equal if their names are.
pub struct Kind {
    /// The value of `kind`, and the name of the channel that its variables switch on.
    pub name: &'static str,
    pub title: Words,
    /// Where the credentials come from, in a sentence or two.
    pub how_to: Words,
    /// All are needed. The first tells one bot from another.
    pub credentials: &'static [Credential],
    pub api_base: ApiBase,
    /// Those that `api_base` may have.
    pub schemes: &'static [&'static str],
    /// For the whole bot, unless the settings give another number.
    pub requests_per_second: usize,
    /// What an id looks like, in words that can follow "must be".
    pub id_form: &'static str,
    /// Whom a typed id names. `None` for text that is no id on this platform.
    pub read_id: fn(&str) -> Option<Named>,
    /// Whether the id of a topic or thread is always a number.
    pub has_numbered_topics: bool,
    /// Makes no request. It fails only on an address or proxy that is not valid.
    pub connect: fn(Settings) -> Result<Arc<dyn Channel>, Finding>,
}

/// A text in both languages.
#[derive(Debug, Clone, Copy)]
pub struct Words {
    pub english: &'static str,
    pub chinese: &'static str,
}

/// One value that the platform gives a bot to sign in with.
#[derive(Debug)]
pub struct Credential {
    /// Its key in `[channels.NAME]`.
    pub key: &'static str,
    /// The environment variable that stands in for the key.
    pub variable: &'static str,
    /// What the platform's own pages call it.
    pub label: &'static str,
    pub is_secret: bool,
}

/// Where a channel connects to unless its table says.
#[derive(Debug, Clone, Copy)]
pub enum ApiBase {
    /// The platform's own address.
    Usual(&'static str),
    /// Each operator has a server of their own, which this environment variable names.
    Variable(&'static str),
}

/// An id in the form that the platform's messages carry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Named {
    Person(String),
    Chat(String),
}

impl Named {
    /// The id alone.
    pub fn into_id(self) -> String {
        let (Self::Person(id) | Self::Chat(id)) = self;
        id
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

pub(crate) const WEB: &[&str] = &["https", "http"];
pub(crate) const WEBSOCKET: &[&str] = &["wss", "ws"];

/// Whether `text` has the length of an id, and only ASCII letters, digits and these signs.
pub(crate) fn is_id_with(signs: &str, text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || signs.contains(c);
    (1..=255).contains(&text.len()) && text.chars().all(is_allowed)
}
