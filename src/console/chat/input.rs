//! What the operator does in a session: writing, pressing a button and fetching a file.

use axum::{Form, Json, extract::Path};
use serde::Deserialize;

use super::{
    files::{self, SentFile},
    sessions,
};
use crate::{
    command::{Command, Verb, parse},
    console::{
        typed,
        visit::{Answer, Problem, Visit, done, download, go},
    },
    identity::SessionId,
    team::Names,
};

#[derive(Deserialize)]
pub struct Written {
    text: String,
    #[serde(default)]
    reply_to: String,
    #[serde(default)]
    files: Vec<SentFile>,
}

/// As JSON, since a form's text would triple the size of the files.
pub async fn write_with_files(
    visit: Visit,
    id: Path<SessionId>,
    Json(written): Json<Written>,
) -> Answer {
    write(visit, id, Form(written)).await
}

pub async fn write(
    visit: Visit,
    Path(id): Path<SessionId>,
    Form(written): Form<Written>,
) -> Answer {
    let files = files::read(&visit, written.files)?;
    if written.text.trim().is_empty() && files.is_empty() {
        return Err(Problem::refused(
            visit.t("Write a message first.", "请先输入消息。"),
        ));
    }
    let web = &visit.console.web;
    let session = sessions::enter(&visit, &id).await?;
    let text = typed::lines(&written.text);
    web.write_with_files(
        &session,
        &text,
        files,
        written.reply_to.parse().ok(),
        Some(visit.language),
    )
    .await?;

    // Only the tab in which such a command was written goes to the other session.
    let command = parse(&text, "", &Names::default());
    if matches!(
        command,
        Command::Word {
            verb: Verb::New | Verb::Switch,
            ..
        }
    ) {
        web.wait_for_input().await?;
        let current = web.session().await?.id;
        if current != id {
            return go(&sessions::address(&current));
        }
    }
    done()
}

#[derive(Deserialize)]
pub struct Pressed {
    data: String,
}

/// Only a button that the line still has.
pub async fn press(
    visit: Visit,
    Path((id, line)): Path<(SessionId, u64)>,
    Form(pressed): Form<Pressed>,
) -> Answer {
    let web = &visit.console.web;
    sessions::own(&visit, &id).await?;
    let buttons = web.line(&id, line).await?.unwrap_or_default().buttons;
    if buttons.iter().all(|(_, data)| *data != pressed.data) {
        return Err(visit.outdated());
    }
    web.press(&id, line, pressed.data, Some(visit.language))
        .await?;
    done()
}

pub async fn file(visit: Visit, Path((id, line)): Path<(SessionId, u64)>) -> Answer {
    sessions::own(&visit, &id).await?;
    let line = visit.console.web.line(&id, line).await?;
    let (name, content) = line
        .and_then(|line| line.file)
        .ok_or_else(|| visit.missing())?;
    download(&name, content.to_string())
}
