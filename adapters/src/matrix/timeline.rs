//! Which of a room's events are new to the bot. A sync leaves a gap when there are many, and after a
//! join it holds what was written long before.

use serde_json::Value;

use super::api::Api;
use crate::{SendError, json::Lenient};

const PAGE: &str = "100";
const MOST_PAGES: usize = 50;

/// The events to be read of a sync's `timeline`, the oldest first. `since` is that sync's token.
pub async fn new_events(
    api: &Api,
    room: &str,
    timeline: &Value,
    since: &str,
    me: &str,
) -> Result<Vec<Value>, SendError> {
    let latest = timeline["events"].items();
    let mut events = Vec::new();
    if timeline["limited"] == true
        && let Some(gap_end) = timeline["prev_batch"].filled()
    {
        events = if latest.iter().any(|event| becomes(event, me, "join")) {
            page_before(api, room, gap_end).await?
        } else {
            pages_between(api, room, since, gap_end).await?
        };
    }
    events.extend_from_slice(latest);
    Ok(without_the_past(events, me))
}

async fn page_before(api: &Api, room: &str, token: &str) -> Result<Vec<Value>, SendError> {
    let query = [("dir", "b"), ("from", token), ("limit", PAGE)];
    let page = api.read(&["rooms", room, "messages"], &query).await?;
    Ok(page["chunk"].items().iter().rev().cloned().collect())
}

async fn pages_between(
    api: &Api,
    room: &str,
    from: &str,
    to: &str,
) -> Result<Vec<Value>, SendError> {
    let mut events = Vec::new();
    let mut from = from.to_owned();
    for _ in 0..MOST_PAGES {
        let query = [("dir", "f"), ("from", &from), ("to", to), ("limit", PAGE)];
        let page = api.read(&["rooms", room, "messages"], &query).await?;
        events.extend_from_slice(page["chunk"].items());
        match page["end"].filled() {
            Some(end) if !page["chunk"].items().is_empty() => from = end.into(),
            _ => break,
        }
    }
    Ok(events)
}

/// Of what stands before the bot's join, only what its inviter has written since inviting it stays.
fn without_the_past(mut events: Vec<Value>, me: &str) -> Vec<Value> {
    let Some(join) = events.iter().rposition(|event| becomes(event, me, "join")) else {
        return events;
    };
    let since_join = events.split_off(join);
    let Some(invitation) = events
        .iter()
        .rposition(|event| becomes(event, me, "invite"))
    else {
        return since_join;
    };
    let inviter = events[invitation]["sender"].clone();
    let since_invitation = events.into_iter().skip(invitation);
    let by_inviter = since_invitation.filter(|event| event["sender"] == inviter);
    by_inviter.chain(since_join).collect()
}

/// Whether the event changes the person's membership to this. A new display name does not.
fn becomes(event: &Value, person: &str, membership: &str) -> bool {
    event["type"] == "m.room.member"
        && event["state_key"] == person
        && event["content"]["membership"] == membership
        && event["unsigned"]["prev_content"]["membership"] != membership
}
