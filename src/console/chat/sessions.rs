//! The web chat's list of sessions: starting, entering, renaming and deleting one.

use axum::{
    Form,
    extract::Path,
    response::{IntoResponse, Redirect},
};
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    console::{
        layout::icon,
        visit::{Answer, Problem, Visit, done, go},
    },
    identity::SessionId,
    run::{Summary, excerpt},
    store::Session,
};

const LISTED: usize = 100;

pub fn address(id: &SessionId) -> String {
    format!("/chat/{id}")
}

/// Whether it is one of the web chat's sessions, or was until it was deleted.
pub async fn is_or_was_own(visit: &Visit, id: &SessionId) -> Result<bool, Problem> {
    let conversation = visit.console.web.conversation();
    Ok(visit
        .services()
        .sessions
        .ids_in(&conversation)
        .await?
        .contains(id))
}

/// Refuses a session that is not the web chat's.
pub async fn own(visit: &Visit, id: &SessionId) -> Result<Session, Problem> {
    if !is_or_was_own(visit, id).await? {
        return Err(visit.missing());
    }
    visit
        .services()
        .sessions
        .get(id)
        .await?
        .ok_or_else(|| visit.missing())
}

/// Makes it the session that [`latest`] leads to.
pub async fn enter(visit: &Visit, id: &SessionId) -> Result<Session, Problem> {
    let web = &visit.console.web;
    let session = own(visit, id).await?;
    if web.session().await?.id != *id {
        visit
            .services()
            .sessions
            .switch(&web.conversation(), id.clone(), None)
            .await?;
    }
    Ok(session)
}

pub async fn latest(visit: Visit) -> Answer {
    let session = visit.console.web.session().await?;
    Ok(Redirect::to(&address(&session.id)).into_response())
}

/// A session with no name, in which nothing has been said, is as good as new.
pub async fn start(visit: Visit) -> Answer {
    let web = &visit.console.web;
    let current = web.session().await?;
    if !current.name.is_empty() || !web.lines(&current.id, 1).await?.is_empty() {
        visit
            .services()
            .sessions
            .start_in(&web.conversation(), String::new(), None)
            .await?;
    }
    go(&address(&web.session().await?.id))
}

#[derive(Deserialize)]
pub struct Named {
    name: String,
}

pub async fn rename(visit: Visit, Path(id): Path<SessionId>, Form(named): Form<Named>) -> Answer {
    own(&visit, &id).await?;
    let name = excerpt(named.name.trim(), Session::LONGEST_NAME);
    visit
        .services()
        .sessions
        .update(&id, |session| session.name = name)
        .await?;
    done()
}

#[derive(Deserialize)]
pub struct Deletion {
    /// The session whose page asks.
    shown: SessionId,
}

/// Its runs are stopped once it is gone, so that none can start in between.
pub async fn delete(
    visit: Visit,
    Path(id): Path<SessionId>,
    Form(deletion): Form<Deletion>,
) -> Answer {
    let web = &visit.console.web;
    let services = visit.services();
    own(&visit, &id).await?;
    services
        .sessions
        .delete_in(&web.conversation(), &id)
        .await?;
    web.wait_for_input().await?;
    services
        .runs
        .stop_all_in(&web.room(), id.key(), &visit.origin())
        .await?;
    if deletion.shown == id {
        go("/")
    } else {
        done()
    }
}

/// The newest first. One with a run in `unended` shows how that stands.
pub async fn list(
    visit: &Visit,
    shown: &SessionId,
    unended: &[Summary],
) -> Result<Markup, Problem> {
    let sessions = &visit.services().sessions;
    let mut rows = Vec::new();
    for id in sessions
        .ids_in(&visit.console.web.conversation())
        .await?
        .iter()
        .rev()
    {
        let runs = unended.iter().filter(|run| run.is_in_topic(id.key()));
        // One that needs a person counts for more than one that goes on by itself.
        let run = runs.min_by_key(|run| run.status.is_moving());
        if (rows.len() < LISTED || id == shown || run.is_some())
            && let Some(session) = sessions.get(id).await?
        {
            rows.push(row(visit, &session, shown, run));
        }
    }
    Ok(html! {
        form method="post" action="/chat" { button { (icon("plus")) (visit.t("New session", "新会话")) } }
        @for row in rows { (row) }
    })
}

fn row(visit: &Visit, session: &Session, shown: &SessionId, run: Option<&Summary>) -> Markup {
    let address = address(&session.id);
    let name = match session.name.as_str() {
        "" => visit.t("Untitled", "未命名"),
        name => name,
    };
    let rename = visit.t("Rename", "重命名");
    let delete = visit.t("Delete", "删除");
    let sure = visit.t(
        format!("Delete “{name}” with its messages, and stop its runs?"),
        format!("删除“{name}”及其全部消息，并停止其中的运行？"),
    );
    html! { .session id={ "session-" (session.id) } {
        a href=(address) title=(name) aria-current=[(session.id == *shown).then_some("true")] {
            span { (name) }
            @if let Some(run) = run { (visit.status(run.status)) }
        }
        button.quiet data-renames={ (address) "/rename" } data-name=(session.name)
            title=(rename) aria-label={ (rename) " " (name) } { (icon("edit")) }
        form method="post" action={ (address) "/delete" } {
            button.quiet.danger name="shown" value=(shown) data-confirm=(sure)
                title=(delete) aria-label={ (delete) " " (name) } { (icon("remove")) }
        }
    } }
}

/// The script points its form at a session.
pub fn rename_dialog(visit: &Visit) -> Markup {
    html! { dialog #rename data-own { form.stack method="post" {
        label.field {
            span { (visit.t("The session's name", "会话名称")) }
            input name="name" maxlength=(Session::LONGEST_NAME) autocomplete="off" required;
        }
        .actions {
            button type="button" data-closes { (visit.t("Cancel", "取消")) }
            button.primary { (visit.t("Save", "保存")) }
        }
    } } }
}
