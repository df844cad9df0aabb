//! The chat page. It shows the web channel's current session, and knows nothing of what is said there.

use axum::{
    Form,
    extract::{Path, Query},
};
use maud::{Markup, html};
use serde::Deserialize;
use tokio::sync::watch;

use super::{
    layout::{Section, icon, time},
    live::{Live, Memo},
    markdown::markdown,
    teams::{description, team_name},
    visit::{Answer, Problem, Visit, done, download},
    welcome::welcome,
};
use crate::{
    chat::{self, Local},
    identity::SessionId,
    run::excerpt,
    store::{Line, Session, Target},
    team::Team,
};

const LINES: usize = 100;
const SESSIONS: usize = 100;
const OFFERED_TEAMS: usize = 200;

#[derive(Deserialize)]
pub struct Options {
    lines: Option<usize>,
}

struct Page {
    changes: watch::Receiver<()>,
    lines: usize,
    teams: Vec<Team>,
}

fn web(visit: &Visit) -> &Local {
    &visit.console.web
}

pub async fn page(visit: Visit, Query(options): Query<Options>) -> Answer {
    let lines = options.lines.unwrap_or(LINES).clamp(1, 100 * LINES);
    let page = Page {
        changes: web(&visit).changes(),
        lines,
        teams: visit.services().teams.active(OFFERED_TEAMS).await?,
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
        let current = web(visit).session().await?;
        let sessions = sessions(visit, &current).await?;
        let lines = web(visit).lines(&current.id, self.lines).await?;
        let mut messages = Vec::new();
        for line in &lines {
            let target = web(visit).target(line).await?;
            let quoted = lines
                .iter()
                .find(|other| line.by_user && Some(other.id) == line.reply_to);
            let version = (line, target.is_some());
            messages.push(memo.part(format!("line-{}", line.id), version, || {
                message(visit, line, target, quoted)
            }));
        }
        let title = visit.t("Sessions", "会话");
        Ok(html! { .chat {
            .chat-bar { button.quiet popovertarget="sessions" { (icon("menu")) (title) } }
            nav #sessions popover aria-label=(title) { (sessions) }
            #transcript data-session=(current.id) tabindex="0" role="log"
                aria-label=(visit.t("Messages", "消息")) { .stack {
                @if lines.is_empty() { (memo.part("welcome".into(), (), || welcome(visit, &self.teams))) }
                @if lines.len() == self.lines {
                    a.button href={ "/?lines=" (self.lines + LINES) } {
                        (visit.t("Show earlier messages", "显示更早的消息"))
                    }
                }
                @for message in messages { (message) }
            } }
            (memo.part("composing".into(), (), || composer(visit, &self.teams)))
        } })
    }
}

async fn sessions(visit: &Visit, current: &Session) -> Result<Markup, Problem> {
    let mut sessions = Vec::new();
    let ids = visit
        .services()
        .sessions
        .ids_in(&web(visit).conversation())
        .await?;
    for id in ids.iter().rev() {
        if sessions.len() < SESSIONS || *id == current.id {
            sessions.extend(visit.services().sessions.get(id).await?);
        }
    }
    let new = visit.t("New session", "新会话");
    let delete = visit.t("Delete", "删除");
    let sure = visit.t(
        "Delete this session and its messages?",
        "删除此会话及其全部消息？",
    );
    Ok(html! {
        form method="post" action="/chat/sessions" { button { (icon("plus")) (new) } }
        @for session in &sessions {
            @let name = if session.name.is_empty() { visit.t("Untitled", "未命名") } else { &session.name };
            .session id={ "session-" (session.id) } {
                form method="post" action={ "/chat/sessions/" (session.id) } {
                    button.quiet aria-current=[(session.id == current.id).then_some("true")] title=(name) {
                        (name)
                    }
                }
                form method="post" action={ "/chat/sessions/" (session.id) "/delete" } data-confirm=(sure) {
                    button.quiet.danger title=(delete) aria-label={ (delete) " " (name) } { (icon("remove")) }
                }
            }
        }
    })
}

fn message(visit: &Visit, line: &Line, target: Option<Target>, quoted: Option<&Line>) -> Markup {
    let opening = |line: &Line| excerpt(&line.text.replace(['*', '\\'], ""), 80);
    let is_card = matches!(target, Some(Target::Card(_)));
    let asks = matches!(target, Some(Target::Question(..))) && !line.buttons.is_empty();
    let reply = match target {
        Some(Target::Card(_)) => visit.t("Steer", "补充说明"),
        Some(Target::Question(..)) => visit.t("Answer in words", "用文字回答"),
        _ => visit.t("Reply", "回复"),
    };
    html! { article.message.mine[line.by_user].run-card[is_card].asks[asks] {
        .body {
            @if let Some(quoted) = quoted { p.hint.quoted { (opening(quoted)) } }
            (markdown(&line.text))
            @if !line.buttons.is_empty() || line.file.is_some() || is_card {
                form.actions method="post" action={ "/chat/lines/" (line.id) } {
                    @for (label, data) in &line.buttons { button name="data" value=(data) { (label) } }
                    @if let Some((name, _)) = &line.file {
                        a.button href={ "/chat/lines/" (line.id) } download=(name) { (icon("download")) (name) }
                    }
                    @if let Some(Target::Card(run)) = target {
                        a.button href={ "/runs/" (run) } {
                            (icon("runs")) (visit.t("Open the trace", "查看运行详情"))
                        }
                    }
                }
            }
        }
        footer.hint {
            (time(line.at))
            @if !line.by_user {
                button.quiet data-reply=(line.id) data-excerpt=(opening(line)) { (icon("reply")) (reply) }
            }
        }
    } }
}

fn composer(visit: &Visit, teams: &[Team]) -> Markup {
    let send = visit.t("Send", "发送");
    let cancel = visit.t("Cancel the reply", "取消回复");
    html! { form.composing #composer method="post" action="/chat" data-own {
        input #reply-to type="hidden" name="reply_to";
        #replying hidden {
            (icon("reply")) span {} button.quiet type="button" title=(cancel) aria-label=(cancel) {
                (icon("remove"))
            }
        }
        .box {
            ul #suggestions role="listbox" aria-label=(visit.t("Commands and teams", "命令与团队")) hidden {
                @for entry in chat::menu() {
                    li role="option" id={ "command-" (entry.command) } data-command=(entry.command) {
                        strong { "/" (entry.command) } (visit.t(entry.english, entry.chinese))
                    }
                }
                @for (index, team) in teams.iter().enumerate() {
                    @let name = team_name(team, visit.language);
                    li role="option" id={ "team-" (index) } data-team={ (name) @for name in team.names() {
                        "\n" (name)
                    } } {
                        strong { "@" (name) } (description(team, visit.language))
                    }
                }
            }
            textarea #text name="text" rows="1" autofocus aria-autocomplete="list" aria-controls="suggestions"
                aria-label=(visit.t("Message", "消息")) placeholder=(visit.t(
                    "Write, or @ a team",
                    "输入消息，或 @ 一个团队",
                )) {}
            button.primary title=(send) aria-label=(send) { (icon("up")) }
        }
        p.hint {
            (visit.t(
                "@ for teams · / for commands · Shift+Enter for a new line",
                "@ 调用团队 · / 查看命令 · Shift+Enter 换行",
            ))
        }
        script type="module" src="/assets/chat.js" {}
    } }
}

#[derive(Deserialize)]
pub struct Message {
    text: String,
    #[serde(default)]
    reply_to: String,
}

pub async fn write(visit: Visit, Form(message): Form<Message>) -> Answer {
    if message.text.trim().is_empty() {
        return Err(Problem::refused(
            visit.t("Write a message first.", "请先输入消息。"),
        ));
    }
    let session = web(&visit).session().await?;
    let text = message.text.replace("\r\n", "\n");
    web(&visit)
        .write(
            &session,
            &text,
            message.reply_to.parse().ok(),
            Some(visit.language),
        )
        .await?;
    done()
}

#[derive(Deserialize)]
pub struct Button {
    data: String,
}

pub async fn press(visit: Visit, Path(line): Path<u64>, Form(button): Form<Button>) -> Answer {
    web(&visit)
        .press(
            &web(&visit).session().await?.id,
            line,
            button.data,
            Some(visit.language),
        )
        .await?;
    done()
}

pub async fn file(visit: Visit, Path(line): Path<u64>) -> Answer {
    let session = web(&visit).session().await?;
    let line = web(&visit).line(&session.id, line).await?;
    let (_name, content) = line
        .and_then(|line| line.file)
        .ok_or_else(|| visit.missing())?;
    download(content.to_string())
}

/// A session in which nothing has been said is as good as new.
pub async fn new_session(visit: Visit) -> Answer {
    let web = web(&visit);
    let current = web.session().await?;
    if !web.lines(&current.id, 1).await?.is_empty() {
        visit
            .services()
            .sessions
            .start_in(&web.conversation(), String::new(), None)
            .await?;
    }
    done()
}

pub async fn switch_session(visit: Visit, Path(id): Path<SessionId>) -> Answer {
    check_is_own(&visit, &id).await?;
    visit
        .services()
        .sessions
        .switch(&web(&visit).conversation(), id, None)
        .await?;
    done()
}

pub async fn delete_session(visit: Visit, Path(id): Path<SessionId>) -> Answer {
    check_is_own(&visit, &id).await?;
    visit
        .services()
        .sessions
        .delete_in(&web(&visit).conversation(), &id)
        .await?;
    done()
}

/// Refuses a session that is not the web chat's.
async fn check_is_own(visit: &Visit, id: &SessionId) -> Result<(), Problem> {
    let own = visit
        .services()
        .sessions
        .ids_in(&web(visit).conversation())
        .await?;
    if own.contains(id) {
        Ok(())
    } else {
        Err(visit.missing())
    }
}
