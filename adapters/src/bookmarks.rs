//! Where the bot was last spoken to, so that it can fetch what it has missed there while it was away.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::{Acceptance, Body, Host, Incoming, Place, listening};

const NOTE: &str = "bookmarks";
/// Each costs a request at every connection.
const MOST_PLACES: usize = 40;
/// Well within the three days for which the inbox knows an input again.
const LONGEST_GAP: TimeDelta = TimeDelta::hours(24);

/// The time of the last message that was taken at a place.
#[derive(Clone, Serialize, Deserialize)]
pub struct Bookmark {
    pub place: Place,
    pub at: DateTime<Utc>,
}

/// The places that were used last, the latest first.
pub struct Bookmarks<'a> {
    host: &'a dyn Host,
    marks: Vec<Bookmark>,
}

impl<'a> Bookmarks<'a> {
    pub async fn load(host: &'a dyn Host) -> Self {
        let note = host.note(NOTE).await.unwrap_or_default();
        Self {
            host,
            marks: serde_json::from_str(&note).unwrap_or_default(),
        }
    }

    /// Each place, with the time from which its history is to be read.
    pub fn gaps(&self) -> Vec<Bookmark> {
        let earliest = Utc::now() - LONGEST_GAP;
        let gap = |mark: &Bookmark| Bookmark {
            place: mark.place.clone(),
            at: mark.at.max(earliest),
        };
        self.marks.iter().map(gap).collect()
    }

    /// Hands the input over, and moves its place's bookmark if it is a message that was taken.
    pub async fn hand_over(&mut self, incoming: Incoming) {
        let is_message = matches!(incoming.body, Body::Written(_));
        let mark = Bookmark {
            place: incoming.place.clone(),
            at: incoming.sent_at,
        };
        let reception = listening::hand_over(self.host, incoming).await;
        let is_behind = |other: &Bookmark| other.place == mark.place && other.at >= mark.at;
        if reception != Acceptance::Taken || !is_message || self.marks.iter().any(is_behind) {
            return;
        }
        self.marks.retain(|other| other.place != mark.place);
        self.marks.insert(0, mark);
        self.marks.truncate(MOST_PLACES);
        let note = serde_json::to_string(&self.marks).expect("a bookmark has only text keys");
        if let Err(error) = self.host.save_note(NOTE, note).await {
            warn!("a bookmark stays behind: {error}");
        }
    }
}
