//! Each known chat and person: whether they are admitted, what they have spent today, and their rules.

mod admission;
mod memory;
mod roster;
mod rules;
pub mod strangers;

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};
use maud::{Markup, html};

use self::roster::{Entry, Standing};
use super::{
    Console,
    address::escaped,
    layout::{Section, empty, heading, icon},
    live::{Live, Memo},
    visit::{Answer, Problem, Visit},
    words,
};

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/chats", get(page).post(admission::change))
        .route("/chats/{address}", get(rules::page).post(rules::save))
        .route("/memory", get(memory::page).post(memory::remember))
        .route("/memory/forget", post(memory::forget))
}

struct Page;

async fn page(visit: Visit) -> Answer {
    let title = visit.t("Chats", "聊天与用户");
    visit.live(Section::Chats, title, Page).await
}

impl Live for Page {
    async fn draw(&mut self, visit: &Visit, _: &mut Memo) -> Result<Markup, Problem> {
        let config = visit.services().config();
        let mut bots = Vec::new();
        for channel in config.channels.keys() {
            bots.push(bot(visit, channel).await?);
        }
        let about = visit.t(
            "Who may use your bots, under which rules, and what they have spent today.",
            "谁可以使用你的机器人、适用什么规则，以及今天花了多少。",
        );
        let everywhere =
            html! { a.button href="/memory" { (visit.t("Memory for all chats", "通用记忆")) } };
        Ok(html! { .page {
            (heading(visit.t("Chats", "聊天与用户"), about, everywhere))
            @if bots.is_empty() {
                (empty("chats", visit.t("No bot is connected", "还没有连接机器人"),
                    visit.t("Whoever writes to a bot shows up here.", "给机器人发过消息的人会出现在这里。"),
                    html! { a.button.primary href="/bots" { (visit.t("Add a bot", "添加机器人")) } }))
            }
            @for bot in bots { (bot) }
        } })
    }
}

async fn bot(visit: &Visit, channel: &str) -> Result<Markup, Problem> {
    let roster = roster::read(visit.services(), channel).await?;
    let lists = [
        (visit.t("Groups", "群组"), &roster.groups, "chat"),
        (visit.t("People", "用户"), &roster.people, "user"),
    ];
    Ok(html! { section.card.stack id={ "channel-" (channel) } {
        header {
            h2 { (channel) }
            a.button.quiet href={ "/chats/" (escaped(&format!("{channel}:*"))) } {
                (icon("settings")) (visit.t("Rules for all its chats", "所有聊天的默认规则"))
            }
        }
        (strangers::list(visit, channel).await?)
        @for (title, entries, kind) in lists { .field {
            span { (title) }
            @if entries.is_empty() { p.hint { (visit.t("None yet", "暂无")) } }
            ol.rows { @for entry in entries { (row(visit, channel, kind, entry)) } }
        } }
    } })
}

/// `kind` is `user` or `chat`.
fn row(visit: &Visit, channel: &str, kind: &str, entry: &Entry) -> Markup {
    let name = if entry.name.is_empty() {
        &entry.id
    } else {
        &entry.name
    };
    let (look, word) = match entry.standing {
        Standing::Owner => ("owner", visit.t("Owner", "所有者")),
        Standing::Configured => (
            "done",
            visit.t("Admitted by the settings", "已在设置中允许"),
        ),
        Standing::Admitted => ("done", visit.t("Admitted", "已允许")),
        Standing::ByServer => (
            "done",
            visit.t("Admitted with its server", "随所在服务器获准"),
        ),
        Standing::NotAdmitted if kind == "user" => (
            "stopped",
            visit.t("Only in admitted groups", "仅限已允许的群组"),
        ),
        Standing::NotAdmitted => (
            "stopped",
            visit.t("Only its admitted people", "仅限已允许的用户"),
        ),
    };
    let sure = visit.t(
        format!("Take back the admission of {name}?"),
        format!("撤销对 {name} 的许可？"),
    );
    let usage = entry.today.usage;
    html! { li id={ (kind) "-" (channel) "-" (entry.id) } { form.entry method="post" action="/chats" {
        input type="hidden" name="channel" value=(channel);
        div {
            span { strong { (name) } " " span.badge data-state=(look) { (word) } }
            span.hint {
                (entry.id) " · " (visit.t("today ", "今日 "))
                (words::number(usage.tokens())) " " (visit.t("tokens", "token"))
                @if usage.cost.is_some() { " · " (visit.t("cost ", "费用 ")) (words::cost(usage.cost)) }
            }
        }
        a.button href={ "/chats/" (escaped(&entry.address)) } { (visit.t("Rules and memory", "规则与记忆")) }
        @match entry.standing {
            Standing::Admitted => button.danger name="remove" value=(entry.id) data-confirm=(sure) {
                (visit.t("Remove", "移除"))
            },
            Standing::NotAdmitted => button name=(kind) value=(entry.id) { (visit.t("Allow", "允许")) },
            Standing::Owner | Standing::Configured | Standing::ByServer => {},
        }
    } } }
}
