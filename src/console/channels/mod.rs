//! The bots: how they are, and what they owe or could not deliver.

mod bots;
mod undelivered;

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};
use maud::{Markup, html};

use super::{
    Console,
    address::escaped,
    chats::strangers,
    layout::{Section, empty, heading, icon},
    live::{Live, Memo},
    markdown::markdown,
    text,
    visit::{Answer, Problem, Visit},
    words,
};
use crate::{chat::ChannelState, finding::Finding};

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/channels", get(page))
        .route("/channels/{name}", get(bots::edit))
        .route("/channels/{name}/remove", post(bots::remove))
        .route("/bots", get(bots::platforms))
        .route("/bots/{platform}", get(bots::new))
        .route("/bots/{platform}/{name}", post(bots::save))
        .route("/undelivered", post(undelivered::send_again))
}

struct Page;

async fn page(visit: Visit) -> Answer {
    let title = visit.t("Channels", "渠道");
    visit.live(Section::Channels, title, Page).await
}

impl Live for Page {
    async fn draw(&mut self, visit: &Visit, _: &mut Memo) -> Result<Markup, Problem> {
        let chat = &visit.console.api.chat;
        let owed = chat.owed().await?;
        let mut bots = Vec::new();
        for state in chat.channels().await {
            let waiting = owed
                .iter()
                .filter(|due| due.address.channel == state.name)
                .count();
            bots.push(bot(
                visit,
                &state,
                waiting,
                strangers::list(visit, &state.name).await?,
            ));
        }
        let about = visit.t("Your bots, and how they are.", "你的机器人及其状态。");
        let add = html! { a.button.primary href="/bots" { (icon("plus")) (visit.t("Add a bot", "添加机器人")) } };
        Ok(html! { .page {
            (heading(visit.t("Channels", "渠道"), about, add))
            @if bots.is_empty() {
                (empty("channels", visit.t("No bot is connected", "还没有连接机器人"),
                    visit.t("Add one, and your teams work in your own chats too.", "添加一个，团队就能在你的聊天里工作。"),
                    html! {}))
            }
            @for bot in &bots { (bot) }
            (undelivered::list(visit, &owed, !bots.is_empty()).await?)
        } })
    }
}

/// Its look, and its word. Only a platform's own answer makes a bot connected.
fn condition(visit: &Visit, state: &ChannelState) -> (&'static str, &'static str) {
    if state.down.is_some() {
        ("failed", visit.t("Down", "已断开"))
    } else if !state.healthy || state.bot_name.is_none() {
        ("waiting", visit.t("Connecting", "正在连接"))
    } else if state.send_failure.is_some() {
        (
            "failed",
            visit.t("The last send failed", "最近一次发送失败"),
        )
    } else {
        ("done", visit.t("Connected", "已连接"))
    }
}

/// A fault or a warning, with what to do about it.
fn finding(visit: &Visit, finding: &Finding, is_fault: bool) -> Markup {
    let fix = format!(
        "**{}** {}",
        visit.t("Fix:", "解决办法："),
        visit.worded(&finding.fix)
    );
    html! { .notice.bad[is_fault] {
        (markdown(&visit.worded(&finding.problem), visit.language))
        .muted { (markdown(&fix, visit.language)) }
    } }
}

fn bot(visit: &Visit, state: &ChannelState, waiting: usize, strangers: Markup) -> Markup {
    let (look, word) = condition(visit, state);
    let count = |count: usize| words::number(count as u64);
    let admitted = [
        (visit.t("Owners", "所有者"), &state.admitted.owners),
        (
            visit.t("Admitted people", "已允许的用户"),
            &state.admitted.users,
        ),
        (
            visit.t("Admitted groups", "已允许的群组"),
            &state.admitted.chats,
        ),
    ];
    html! { section.card.stack id={ "channel-" (state.name) } {
        header {
            h2 { (state.name) @if let Some(name) = &state.bot_name { " " span.muted { "@" (name) } } }
            .actions {
                span.badge data-state=(look) { (word) }
                a.button.quiet href={ "/channels/" (escaped(&state.name)) } { (icon("settings")) (visit.t("Edit", "编辑")) }
            }
        }
        @if let Some(down) = &state.down { (finding(visit, down, true)) }
        @if let Some(why) = &state.send_failure { p.notice.bad { (visit.worded(why)) } }
        @for warning in &state.warnings { (finding(visit, warning, false)) }
        @if let Some(code) = &state.pairing_code { .field {
            span { (visit.t(
                "It has no owner yet. To become one, send it this line in a private chat:",
                "它还没有所有者。私聊发送下面这一行即可成为所有者：",
            )) }
            @let line = format!("/pair {code}");
            .snippet.pairing { pre { (line) } (text::copy_icon(&line, visit.language)) }
        } }
        dl.figures {
            @for (name, ids) in admitted { div { dt { (name) } dd { a href="/chats" { (count(ids.len())) } } } }
            div { dt { (visit.t("Waiting posts", "待发送的消息")) } dd.waiting { (count(waiting)) } }
        }
        (strangers)
    } }
}
