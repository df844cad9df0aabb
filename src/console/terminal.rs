//! The route that `teamgate chat` speaks to. It is no part of the API, and may change with any version.

use std::sync::Arc;

use axum::{Json, Router, extract::State, routing::post};
use serde::{Deserialize, Serialize};

use super::Console;
use crate::{
    api::{App, Error, Result},
    config::Language,
    identity::SessionId,
    store::{Line, Session, Target},
};

const LINES: usize = 200;

/// Does something, or nothing, and asks what there is to see.
#[derive(Default, Serialize, Deserialize)]
pub struct Turn {
    pub act: Option<Act>,
    pub language: Option<Language>,
    /// Those that the terminal has been in. The current one is always read.
    pub sessions: Vec<SessionId>,
    /// Earlier lines are sent only while they have buttons. `None` asks for no others.
    pub from: Option<u64>,
}

/// What the operator does in the terminal.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    Write { text: String, reply_to: Option<u64> },
    Press { line: u64, data: String },
}

/// What there is to see after a [`Turn`].
#[derive(Serialize, Deserialize)]
pub struct Screen {
    pub session: SessionId,
    pub posts: Vec<Post>,
    /// No line so far has this id or a later one.
    pub end: u64,
    pub at_rest: bool,
}

/// One of the bot's lines.
#[derive(Clone, Serialize, Deserialize)]
pub struct Post {
    pub line: Line,
    pub target: Option<Target>,
    /// It is still being written, or is the card of a run that has not ended.
    pub is_moving: bool,
}

/// It checks nobody, and so belongs behind the API's guard.
pub fn route(console: &Arc<Console>) -> Router<App> {
    Router::new()
        .route("/api/terminal", post(turn))
        .with_state(console.clone())
}

async fn turn(
    State(console): State<Arc<Console>>,
    Json(mut turn): Json<Turn>,
) -> Result<Json<Screen>> {
    let app = &console.api;
    let terminal = &console.terminal;
    let current = terminal.session().await?;
    match turn.act {
        Some(Act::Write {
            text,
            reply_to: None,
        }) => terminal.write(&current, &text, None, turn.language).await?,
        Some(Act::Write {
            text,
            reply_to: Some(line),
        }) => {
            let session = session_with_line(&console, &turn.sessions, line).await?;
            terminal
                .write(&session, &text, Some(line), turn.language)
                .await?;
        }
        Some(Act::Press { line, data }) => {
            terminal
                .press(
                    &session_with_line(&console, &turn.sessions, line).await?.id,
                    line,
                    data,
                    turn.language,
                )
                .await?;
        }
        None => {}
    }
    // Asked first, so that at rest the lines are final.
    let at_rest = terminal.is_at_rest().await?;
    let session = terminal.session().await?.id;
    let end = terminal.next_line().await?;
    let mut screen = Screen {
        session,
        posts: Vec::new(),
        end,
        at_rest,
    };
    if !turn.sessions.contains(&screen.session) {
        turn.sessions.push(screen.session.clone());
    }
    for session in &turn.sessions {
        for line in terminal
            .lines(session, LINES)
            .await?
            .into_iter()
            .filter(|line| !line.by_user)
        {
            if turn.from.is_some_and(|from| line.id >= from) || !line.buttons.is_empty() {
                let target = terminal.target(&line).await?;
                let may_move = !at_rest || matches!(target, Some(Target::Card(_)));
                let is_moving = may_move && is_moving(app, &line, target).await?;
                screen.posts.push(Post {
                    line,
                    target,
                    is_moving,
                });
            }
        }
    }
    screen.posts.sort_by_key(|post| post.line.id);
    Ok(Json(screen))
}

async fn session_with_line(
    console: &Console,
    sessions: &[SessionId],
    line: u64,
) -> Result<Session> {
    for id in sessions {
        if console.terminal.line(id, line).await?.is_some()
            && let Some(session) = console.api.services.sessions.get(id).await?
        {
            return Ok(session);
        }
    }
    Err(Error::not_found(format!("there is no message #{line}")))
}

async fn is_moving(app: &App, line: &Line, target: Option<Target>) -> Result<bool> {
    // A line is stored a moment before what it is about.
    let Some(target) = target else {
        return Ok(chrono::Utc::now() - line.at < chrono::TimeDelta::seconds(1));
    };
    let Some(watch) = app.services.runs.watch(target.run()).await? else {
        return Ok(false);
    };
    let run = watch.run();
    Ok(match target {
        Target::Result(_, source) => {
            let agent = run.agents.get(source.agent);
            let said = agent.and_then(|agent| agent.said.get(source.reply));
            said.is_none_or(|said| !line.text.trim_end().ends_with(said.reply.text.trim_end()))
        }
        Target::Card(_) => {
            !run.has_ended() || line.buttons.iter().any(|(_, data)| data.ends_with(":stop"))
        }
        _ => false,
    })
}
