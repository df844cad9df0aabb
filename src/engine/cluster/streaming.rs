//! Carries streamed text from the node that drives a run to those that watch it.

use std::{collections::BTreeMap, time::Duration};

use tokio::{sync::watch, time::sleep};

use crate::{
    engine::{Engine, Progress},
    run::{AgentId, Purpose, RunId},
    store::{Cluster, TextPiece},
};

const SEND_EVERY: Duration = Duration::from_millis(100);

/// Of each text: the attempt that it belongs to, and how many of its bytes have been sent.
type Sent = BTreeMap<(RunId, AgentId), ((u64, u32), usize)>;

impl Engine {
    /// Never returns. A run's text is sent only while it is among the `watched`.
    pub(super) async fn share_text(
        &self,
        cluster: &dyn Cluster,
        mut watched: watch::Receiver<Vec<RunId>>,
    ) {
        let mut sent = Sent::new();
        while let Ok(runs) = watched
            .wait_for(|runs| !runs.is_empty())
            .await
            .map(|runs| runs.clone())
        {
            let mut pieces = Vec::new();
            let mut sent_after = Sent::new();
            for mut watch in runs.into_iter().filter_map(|id| self.live.find(id)) {
                watch.read(|progress| {
                    pieces.extend(unsent_pieces(progress, &sent, &mut sent_after))
                });
            }
            // After a failure the same text is sent with what follows it.
            if pieces.is_empty() || cluster.add_text(pieces).await.is_ok() {
                sent = sent_after;
            }
            sleep(SEND_EVERY).await;
        }
    }
}

fn unsent_pieces(progress: &Progress, sent: &Sent, sent_after: &mut Sent) -> Vec<TextPiece> {
    let run = &progress.run;
    let mut pieces = Vec::new();
    for (&agent, draft) in &progress.drafts {
        let before = sent.get(&(run.id, agent));
        let same_attempt = before.filter(|(attempt, _)| *attempt == draft.attempt);
        let start = same_attempt.map_or(0, |&(_, length)| length);
        sent_after.insert((run.id, agent), (draft.attempt, draft.text.len()));
        if same_attempt.is_none() || start < draft.text.len() {
            pieces.push(TextPiece {
                run: run.id,
                events: run.events,
                agent,
                reply: run.agents[agent].said.len(),
                attempt: draft.attempt,
                start,
                text: draft.text.get(start..).unwrap_or_default().into(),
            });
        }
    }
    pieces
}

/// Adds what is new in the piece, if its call is still in flight on another node.
pub(super) fn show_piece(progress: &mut Progress, piece: TextPiece) {
    let is_in_flight = progress.run.agents.get(piece.agent).is_some_and(|agent| {
        agent.said.len() == piece.reply
            && agent.call.is_some_and(|call| call.purpose == Purpose::Turn)
    });
    if progress.driven || !is_in_flight {
        return;
    }
    let draft = progress.drafts.entry(piece.agent).or_default();
    if draft.attempt != piece.attempt {
        draft.attempt = piece.attempt;
        draft.text.clear();
    }
    let known = draft.text.len().checked_sub(piece.start);
    if let Some(new) = known.and_then(|known| piece.text.get(known..)) {
        draft.text.push_str(new);
    }
}
