//! The posts that were given up on, and sending them again.

use axum::Form;
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    console::{
        layout::time,
        teams::{team_name, team_of},
        visit::{Answer, Problem, Visit, done},
    },
    run::excerpt,
    store::{Due, StoredTeam, Undelivered},
};

const SHOWN: usize = 50;
const TEXT_CHARS: usize = 100;

/// Names one failure. A later one of the same post has another name.
fn name(post: &Undelivered) -> String {
    format!("{}-{:?}", post.at.timestamp_micros(), post.subject)
}

/// Nothing, if there is neither a bot nor such a post.
pub async fn list(visit: &Visit, owed: &[Due], has_bots: bool) -> Result<Markup, Problem> {
    let posts = visit.console.api.chat.undelivered(SHOWN).await?;
    let teams = visit.services().teams.all().await?;
    let mut rows = Vec::new();
    for post in &posts {
        let is_under_way = owed.iter().any(|due| due.subject == post.subject);
        rows.push(row(visit, post, &teams, is_under_way).await?);
    }
    Ok(
        html! { @if has_bots || !rows.is_empty() { section.card.stack #undelivered {
            h2 { (visit.t("Posts that could not be delivered", "未能送达的消息")) }
            @if rows.is_empty() { p.hint { (visit.t("None in the last 30 days.", "最近 30 天没有。")) } }
            ol.rows { @for row in rows { (row) } }
        } } },
    )
}

async fn row(
    visit: &Visit,
    post: &Undelivered,
    teams: &[StoredTeam],
    is_under_way: bool,
) -> Result<Markup, Problem> {
    let services = visit.services();
    let address = &post.address;
    let run = match post.subject.run() {
        Some(id) => services.runs.visible_to(&visit.origin(), id).await?,
        None => None,
    };
    let stranger = services
        .access
        .stranger(&address.channel, &address.place.chat)
        .await?
        .name;
    let title = services
        .chats
        .title(&address.room)
        .await?
        .unwrap_or(stranger);
    Ok(
        html! { li id={ "undelivered-" (name(post)) } { form.entry method="post" action="/undelivered" {
            div {
                strong {
                    @if let Some(run) = &run {
                        @let team = team_of(run, teams).map(|stored| team_name(&stored.team, visit.language));
                        (run.person_name) " · " (team.unwrap_or(&run.team_name)) " · " (excerpt(&run.goal, TEXT_CHARS))
                    } @else if let Some(notice) = &post.notice {
                        (excerpt(&notice.text.replace(['*', '\\'], ""), TEXT_CHARS))
                    }
                }
                span.error { (visit.worded(&post.reason)) }
                span.hint { (title) " " (address.channel) ":" (address.place.chat) " · " (time(post.at)) }
            }
            @if let Some(run) = &run { a.button href={ "/runs/" (run.id) } { (visit.t("Read ", "查看 ")) (run.id) } }
            @if !is_under_way && (run.is_some() || post.notice.is_some()) {
                button name="post" value=(name(post)) { (visit.t("Send again", "重新发送")) }
            }
        } } },
    )
}

#[derive(Deserialize)]
pub struct Chosen {
    post: String,
}

pub async fn send_again(visit: Visit, Form(chosen): Form<Chosen>) -> Answer {
    let chat = &visit.console.api.chat;
    let posts = chat.undelivered(SHOWN).await?;
    let post = posts.into_iter().find(|post| name(post) == chosen.post);
    chat.send_again(post.ok_or_else(|| visit.outdated())?)
        .await?;
    done()
}
