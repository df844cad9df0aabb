//! `POST /api/chat/send`: one message in a session, answered in CountBot's events.

use std::collections::HashSet;

use axum::{extract::State, http::StatusCode, response::Response};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Error, Result, Routes,
    attended::obstacle,
    extract::Body,
    sessions,
    stream::{self, Events},
};
use crate::{
    chat::Outcome,
    command::{AT, SLASH},
    engine::{Progress, Watch},
    identity::SessionId,
    run::{Kind, Run, Source},
    store::Exchange,
    team::Show,
};

const WITHDRAWN: &str = "\n\n[That reply broke off. It starts again.]";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(send_message))
}

#[derive(Deserialize, ToSchema)]
struct NewMessage {
    #[schema(value_type = String)]
    session_id: SessionId,
    /// For the assistant, or a command such as `/team NAME TASK`.
    message: String,
    /// Must be empty.
    attachments: Option<Vec<String>>,
}

/// Server-sent events: `start`, each `message` to append, and last `done` or `error`.
#[utoipa::path(post, path = "/api/chat/send", request_body = NewMessage,
    responses((status = OK, content_type = "text/event-stream")))]
async fn send_message(State(app): State<App>, Body(new): Body<NewMessage>) -> Result<Response> {
    let text = new.message.trim();
    if new.attachments.is_some_and(|paths| !paths.is_empty()) {
        let message = "files on the server cannot be attached; put their text in `message`";
        return Err(Error::bad_value(&["body", "attachments"], message));
    } else if text.is_empty() {
        return Err(Error::new(StatusCode::BAD_REQUEST, "the message is empty"));
    }
    let session = sessions::find(&app, &new.session_id).await?;
    // A command may mend the session's model, and a team may have its own.
    if !text.starts_with(SLASH) && !text.starts_with(AT) {
        let usable = app.services.models.check_usable(session.model.as_ref());
        usable.map_err(|failure| Error::new(StatusCode::SERVICE_UNAVAILABLE, failure.detail))?;
    }
    Ok(match app.chat.converse(session, text).await? {
        Outcome::Run(watch) => stream::respond(|events| relay(app, watch, events)),
        Outcome::Reply(reply) => stream::respond(|events| async move {
            // A command is not stored, and no message has this id.
            events.send("start", json!({"message_id": "0"})).await;
            events.send("message", json!({"content": reply})).await;
            events.send("done", json!({"message_id": null})).await;
        }),
    })
}

async fn relay(app: App, mut watch: Watch, events: Events) {
    let (question, answer) = Exchange::message_ids(watch.run().id);
    events
        .send("start", json!({"message_id": question.to_string()}))
        .await;
    let mut written = ReplyText::default();
    let run = loop {
        let run = watch.read(|progress| {
            written.catch_up(progress);
            progress.run.clone()
        });
        written.flush(&events).await;
        if !run.status().is_moving() || app.closing.is_cancelled() {
            break run;
        }
        app.closing
            .run_until_cancelled(stream::next_change(&mut watch))
            .await;
    };
    match obstacle(&run) {
        None => {
            events
                .send("done", json!({"message_id": answer.to_string()}))
                .await
        }
        Some(error) if run.has_ended() || run.status().is_moving() => {
            events
                .send("error", json!({"error": error.message, "type": error.code}))
                .await;
        }
        Some(needs_a_person) => {
            written.paragraph(&needs_a_person.message);
            written.flush(&events).await;
            events.send("done", json!({"message_id": null})).await;
        }
    }
}

/// The reply so far. A client can only append to it.
#[derive(Default)]
struct ReplyText {
    unsent: String,
    has_begun: bool,
    replies: HashSet<Source>,
    /// What has been written of the assistant's call in flight.
    draft: String,
}

impl ReplyText {
    fn catch_up(&mut self, Progress { run, drafts, .. }: &Progress) {
        let streams = run.spec.kind != Kind::Team;
        let replies = run.current().flat_map(|agent| {
            agent.said.iter().enumerate().map(|(reply, said)| {
                (
                    Source {
                        agent: agent.id,
                        reply,
                    },
                    said,
                )
            })
        });
        let mut new: Vec<_> = replies
            .filter(|(source, said)| streams || said.shown || run.answer.contains(source))
            .filter(|(source, _)| self.replies.insert(*source))
            .collect();
        new.sort_by_key(|(_, said)| said.event);
        for (source, said) in new {
            if streams {
                self.grow(said.reply.text.trim());
                self.draft.clear();
            } else {
                self.result(run, source);
            }
        }
        // A second attempt that says the same as the first needs no mention.
        if let Some(draft) = drafts.values().next().filter(|_| streams)
            && !self.draft.starts_with(draft.text.trim())
        {
            self.grow(draft.text.trim());
        }
    }

    fn result(&mut self, run: &Run, source: Source) {
        if run.team().shows() == Show::Steps || run.answer != [source] {
            self.paragraph(&format!("## {}", run.label(&run.agents[source.agent])));
        }
        self.paragraph(&run.reply(source).text);
    }

    fn grow(&mut self, text: &str) {
        match text.strip_prefix(&self.draft) {
            Some(_) if self.draft.is_empty() => self.paragraph(text),
            Some(more) => self.unsent += more,
            None => {
                self.unsent += WITHDRAWN;
                self.paragraph(text);
            }
        }
        text.clone_into(&mut self.draft);
    }

    fn paragraph(&mut self, text: &str) {
        if !text.is_empty() && std::mem::replace(&mut self.has_begun, true) {
            self.unsent += "\n\n";
        }
        self.unsent += text;
    }

    async fn flush(&mut self, events: &Events) {
        if !self.unsent.is_empty() {
            events
                .send(
                    "message",
                    json!({"content": std::mem::take(&mut self.unsent)}),
                )
                .await;
        }
    }
}
