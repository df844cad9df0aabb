//! `/api/runs/{id}/events`: a run's trace and live text, until it ends.

use std::collections::BTreeMap;

use axum::{extract::State, http::HeaderMap, response::Response};
use serde::Serialize;
use serde_json::json;
use utoipa_axum::routes;

use super::{
    App, Error, Result, Routes,
    extract::Path,
    run_view::step_heads,
    runs,
    stream::{self, Events, Frame},
};
use crate::{
    engine::{Progress, Watch},
    run::AgentId,
};

/// Of live text in one event. A watcher that reads nothing holds a few of these.
const LONGEST_PIECE: usize = 16 << 10;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(follow_run))
}

/// Server-sent events: `trace`, `status`, `text` and last `end`.
#[utoipa::path(get, path = "/api/runs/{id}/events",
    params(("Last-Event-ID" = Option<u64>, Header, description = "The trace goes on after this entry")),
    responses((status = OK, content_type = "text/event-stream")))]
async fn follow_run(
    State(app): State<App>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Response> {
    let first = match headers.get("last-event-id").filter(|last| !last.is_empty()) {
        None => 0,
        Some(last) => (last
            .to_str()
            .ok()
            .and_then(|last| last.parse::<usize>().ok()?.checked_add(1)))
        .ok_or_else(|| {
            Error::bad_value(
                &["header", "Last-Event-ID"],
                "it must be the id of an event",
            )
        })?,
    };
    let watch = runs::find(&app, &id).await?;
    // At shutdown the stream just closes, so that a client comes back with `Last-Event-ID`.
    let closing = app.closing.clone();
    Ok(stream::respond(|events| {
        closing.run_until_cancelled_owned(follow(app, watch, first, events))
    }))
}

async fn follow(app: App, mut watch: Watch, mut unread: usize, events: Events) -> Result<()> {
    let trace = app.traces.of(watch.run().id);
    let mut sent = SentText::default();
    let mut status = None;
    loop {
        let (run, pieces) = watch.read(|progress| (progress.run.clone(), sent.catch_up(progress)));
        let has_news = unread < run.events;
        if has_news {
            for entry in trace.entries(&run, unread, &app.services).await? {
                events.send_frame(entry).await;
            }
            unread = run.events;
        }
        if has_news || status.is_none() {
            let now = json!({"status": run.status(), "steps": step_heads(&run)});
            let now = Frame::named("status", now);
            if status.as_ref() != Some(&now) {
                events.send_frame(status.insert(now).clone()).await;
            }
        }
        if run.has_ended() {
            events.send_frame(trace.end(&run, &app.services)).await;
            return Ok(());
        }
        let is_behind = pieces.iter().any(|piece| piece.has_more);
        for piece in pieces {
            events.send("text", piece).await;
        }
        if !is_behind {
            stream::next_change(&mut watch).await;
        }
    }
}

#[derive(Serialize)]
struct Piece {
    step: String,
    text: String,
    /// The step's earlier pieces are to be dropped.
    restart: bool,
    #[serde(skip)]
    has_more: bool,
}

/// For each agent: the attempt whose text the watcher has, and how many bytes of it.
#[derive(Default)]
struct SentText(BTreeMap<AgentId, ((u64, u32), usize)>);

impl SentText {
    fn catch_up(&mut self, progress: &Progress) -> Vec<Piece> {
        let pieces = progress.drafts.iter().filter_map(|(&agent, draft)| {
            let had = self.0.get(&agent).copied();
            let from = had
                .filter(|(attempt, _)| *attempt == draft.attempt)
                .map(|(_, bytes)| bytes);
            let start = from.unwrap_or(0);
            let end = draft.text.floor_char_boundary(start + LONGEST_PIECE);
            let text = draft.text.get(start..end)?;
            let withdraws = from.is_none() && had.is_some();
            (withdraws || !text.is_empty()).then(|| {
                self.0.insert(agent, (draft.attempt, end));
                // A first piece restarts too: the watcher may hold text from an earlier connection.
                Piece {
                    step: progress.run.agents[agent].name.clone(),
                    text: text.into(),
                    restart: from.is_none(),
                    has_more: end < draft.text.len(),
                }
            })
        });
        pieces.collect()
    }
}
