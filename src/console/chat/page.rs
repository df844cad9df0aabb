//! One session's page, which keeps itself up to date.

use std::sync::Arc;

use axum::extract::{Path, Query};
use maud::{Markup, html};
use serde::Deserialize;
use tokio::sync::watch;

use super::{composer, message::Message, sessions, welcome::welcome};
use crate::{
    console::{
        layout::{Section, icon},
        live::{Live, Memo, fingerprint},
        visit::{Answer, Problem, Visit},
    },
    identity::SessionId,
    store::Line,
    team::{Names, Team},
};

const LINES: usize = 100;
const MOST_LINES: usize = 10_000;
const OFFERED_TEAMS: usize = 1000;

#[derive(Deserialize)]
pub struct Options {
    lines: Option<usize>,
}

struct Page {
    session: SessionId,
    changes: watch::Receiver<()>,
    lines: usize,
    teams: Vec<Team>,
    /// The names as they were when `teams` was read. They are replaced whenever a team changes.
    names: Option<Arc<Names>>,
    /// Counts the times that `teams` was read.
    teams_read: u32,
}

pub async fn show(
    visit: Visit,
    Path(session): Path<SessionId>,
    Query(options): Query<Options>,
) -> Answer {
    if visit.accepts("text/html") {
        sessions::enter(&visit, &session).await?;
    } else if !sessions::is_or_was_own(&visit, &session).await? {
        return Err(visit.missing());
    }
    let page = Page {
        session,
        changes: visit.console.web.changes(),
        lines: options.lines.unwrap_or(LINES).clamp(1, MOST_LINES),
        teams: Vec::new(),
        names: None,
        teams_read: 0,
    };
    let title = visit.t("Chat", "对话");
    visit.live(Section::Chat, title, page).await
}

impl Live for Page {
    async fn changed(&mut self) {
        // The page's visit keeps the sender alive.
        let _ = self.changes.changed().await;
    }

    async fn draw(&mut self, visit: &Visit, memo: &mut Memo) -> Result<Markup, Problem> {
        self.read_teams(visit).await?;
        let web = &visit.console.web;
        let unended = visit.services().runs.unended_in(&web.room()).await?;
        let list = sessions::list(visit, &self.session, &unended).await?;
        let is_deleted = visit
            .services()
            .sessions
            .get(&self.session)
            .await?
            .is_none();
        let mut lines = web.lines(&self.session, self.lines + 1).await?;
        let has_earlier = lines.len() > self.lines;
        if has_earlier {
            lines.remove(0);
        }
        let messages = self.messages(visit, &lines, memo).await?;
        let own_runs = unended
            .iter()
            .filter(|run| run.is_in_topic(self.session.key()));
        let title = visit.t("Sessions", "会话");
        Ok(html! { .chat {
            .chat-bar { button.quiet popovertarget="sessions" { (icon("menu")) (title) } }
            nav #sessions popover aria-label=(title) { (list) }
            #transcript tabindex="0" role="log" aria-label=(visit.t("Messages", "消息")) { .stack {
                @if is_deleted {
                    p.notice { (visit.t(
                        "This session has been deleted. Copy what you were writing, and start a new one.",
                        "此会话已被删除。请复制正在输入的内容，再新建一个会话。",
                    )) }
                } @else if lines.is_empty() {
                    (memo.part("welcome".into(), (self.teams_read, visit.is_dry_run()), || {
                        welcome(visit, &self.session, &self.teams)
                    }))
                }
                @if has_earlier && self.lines < MOST_LINES {
                    a.button #earlier href={ "?lines=" (self.lines + LINES) } {
                        (visit.t("Show earlier messages", "显示更早的消息"))
                    }
                }
                @for message in messages { (message) }
            } }
            .composing {
                #at-work { @for run in own_runs { (composer::at_work(visit, run, &self.teams)) } }
                (memo.part("offering".into(), self.teams_read, || composer::offers(visit, &self.teams)))
                (composer::form(visit, &self.session))
                (sessions::rename_dialog(visit))
            }
        } })
    }
}

impl Page {
    async fn read_teams(&mut self, visit: &Visit) -> Result<(), Problem> {
        let teams = &visit.services().teams;
        let names = teams.names().await?;
        if self
            .names
            .as_ref()
            .is_none_or(|known| !Arc::ptr_eq(known, &names))
        {
            self.teams = teams.active(OFFERED_TEAMS).await?;
            self.names = Some(names);
            self.teams_read += 1;
        }
        Ok(())
    }

    async fn messages(
        &self,
        visit: &Visit,
        lines: &[Line],
        memo: &mut Memo,
    ) -> Result<Vec<Markup>, Problem> {
        let mut drawn = Vec::new();
        for message in Message::all(visit, &self.session, lines).await? {
            let failed_at = message.failed.as_ref().map(|run| run.updated_at);
            let version = fingerprint((message.line, message.target.is_some(), failed_at));
            drawn.push(memo.part(format!("line-{}", message.line.id), version, || {
                message.draw(visit)
            }));
        }
        Ok(drawn)
    }
}
