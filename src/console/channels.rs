//! The bots: how they are, who may use them, and what they could not deliver.

use std::collections::BTreeSet;

use axum::Form;
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    layout::{Section, empty, heading, time},
    live::{Live, Memo},
    markdown::markdown,
    visit::{Answer, Problem, Visit, done},
};
use crate::{
    chat::ChannelState,
    finding::Finding,
    service::Admit,
    store::{Stranger, Undelivered},
};

const SHOWN: usize = 50;

struct Page;

pub async fn page(visit: Visit) -> Answer {
    let title = visit.t("Channels", "渠道");
    visit.live(Section::Channels, title, Page).await
}

impl Live for Page {
    async fn draw(&mut self, visit: &Visit, _: &mut Memo) -> Result<Markup, Problem> {
        let mut bots = Vec::new();
        for state in visit.console.api.chat.channels().await {
            bots.push(bot(
                visit,
                &state,
                &visit.services().access.strangers(&state.name).await?,
            ));
        }
        let undelivered = visit.console.api.chat.undelivered(SHOWN).await?;
        let about = visit.t(
            "Your Telegram and Discord bots, and who may use them.",
            "你的 Telegram 和 Discord 机器人，以及谁可以使用它们。",
        );
        Ok(html! { .page {
            (heading(visit.t("Channels", "渠道"), about, html! {}))
            @if bots.is_empty() { (no_bots(visit)) }
            @for bot in &bots { (bot) }
            @if !bots.is_empty() || !undelivered.is_empty() { (failures(visit, &undelivered)) }
        } })
    }
}

fn no_bots(visit: &Visit) -> Markup {
    let ways = [
        (
            "Telegram",
            visit.t(
                "Send /newbot to @BotFather, and copy the token.",
                "向 @BotFather 发送 /newbot，复制得到的令牌。",
            ),
            "TELEGRAM_BOT_TOKEN",
        ),
        (
            "Discord",
            visit.t(
                "Make an application in the developer portal, and copy its bot's token.",
                "在开发者后台创建应用，复制其机器人的令牌。",
            ),
            "DISCORD_BOT_TOKEN",
        ),
    ];
    html! {
        (empty("channels", visit.t("No bot is connected", "还没有连接机器人"),
            visit.t(
                "Start the gateway with a bot's token, and your teams work there too.",
                "带上机器人的令牌启动网关，团队就能在那里工作。",
            ), html! {}))
        .columns.even { @for (name, how, variable) in ways {
            section.card.stack { h2 { (name) } p.muted { (how) } pre { (variable) "=… teamgate" } }
        } }
    }
}

fn bot(visit: &Visit, state: &ChannelState, strangers: &[Stranger]) -> Markup {
    let (look, word) = match (state.healthy, &state.down) {
        (true, _) => ("done", visit.t("Connected", "已连接")),
        (false, Some(_)) => ("failed", visit.t("Down", "已断开")),
        (false, None) => ("waiting", visit.t("Connecting", "正在连接")),
    };
    let finding = |finding: &Finding, is_bad: bool| {
        html! {
            .notice.bad[is_bad] {
                (markdown(&finding.problem))
                .muted { (markdown(&format!("**{}** {}", visit.t("Fix:", "解决办法："), finding.fix))) }
            }
        }
    };
    let admitted = &state.admitted;
    let ids = |title: &str, ids: &BTreeSet<String>| {
        html! { .field {
            span { (title) }
            .chips {
                @for id in ids { span.chip { (id) } }
                @if ids.is_empty() { span.hint { (visit.t("None yet", "暂无")) } }
            }
        } }
    };
    let is_in = |it: &Stranger| {
        admitted.owners.contains(&it.id)
            || admitted.users.contains(&it.id)
            || admitted.chats.contains(&it.place.chat)
    };
    let waiting: Vec<_> = strangers
        .iter()
        .filter(|stranger| !is_in(stranger))
        .take(SHOWN)
        .collect();
    html! { section.card.stack id={ "channel-" (state.name) } {
        header {
            h2 { (state.name) @if let Some(name) = &state.bot_name { " " span.muted { "@" (name) } } }
            span.badge data-state=(look) { (word) }
        }
        @if let Some(down) = &state.down { (finding(down, true)) }
        @for warning in &state.warnings { (finding(warning, false)) }
        @if let Some(code) = &state.pairing_code { .field {
            span {
                (visit.t(
                    "It has no owner yet. To become one, send it this line in a private chat:",
                    "它还没有所有者。私聊发送下面这一行即可成为所有者：",
                ))
            }
            pre.pairing { "/pair " (code) }
        } }
        .pair.triple {
            (ids(visit.t("Owners", "所有者"), &admitted.owners))
            (ids(visit.t("Admitted people", "已允许的用户"), &admitted.users))
            (ids(visit.t("Admitted groups", "已允许的群组"), &admitted.chats))
        }
        .field {
            span { (visit.t("Strangers who asked", "请求使用的陌生人")) }
            @if waiting.is_empty() {
                p.hint {
                    (visit.t(
                        "Whoever writes to the bot without being admitted shows up here.",
                        "未获允许的人给机器人发消息后，会出现在这里。",
                    ))
                }
            }
            ol.rows { @for one in waiting { (stranger(visit, &state.name, one)) } }
        }
    } }
}

fn stranger(visit: &Visit, channel: &str, stranger: &Stranger) -> Markup {
    let group = Some(&stranger.place.chat).filter(|_| !stranger.place.private);
    html! { li id={ "stranger-" (channel) "-" (stranger.id) } { form.entry method="post" action="/channels" {
        input type="hidden" name="channel" value=(channel);
        div {
            strong { (stranger.name) }
            span.hint {
                (stranger.id)
                @if let Some(group) = group { " · " (visit.t("in ", "群组 ")) (group) }
                " · " (time(stranger.asked_at))
            }
        }
        @if let Some(group) = group {
            button name="chat" value=(group) { (visit.t("Allow the group", "允许整个群组")) }
        }
        button.primary name="user" value=(stranger.id) { (visit.t("Allow", "允许")) }
    } } }
}

fn failures(visit: &Visit, posts: &[Undelivered]) -> Markup {
    html! { section.card.stack {
        h2 { (visit.t("Posts that could not be delivered", "未能送达的消息")) }
        @if posts.is_empty() { p.hint { (visit.t("None in the last 30 days.", "最近 30 天没有。")) } }
        ol.rows { @for post in posts { li.entry {
            div {
                strong { (post.reason) }
                span.hint { (post.address.channel) " · " (post.address.place.chat) " · " (time(post.at)) }
            }
            @if let Some(id) = post.subject.run() {
                a.button href={ "/runs/" (id) } { (visit.t("Read ", "查看 ")) (id) }
            }
        } } }
    } }
}

#[derive(Deserialize)]
pub struct Allowed {
    channel: String,
    user: Option<String>,
    chat: Option<String>,
}

pub async fn allow(visit: Visit, Form(allowed): Form<Allowed>) -> Answer {
    let who = allowed
        .user
        .map(Admit::User)
        .or(allowed.chat.map(Admit::Chat))
        .ok_or_else(|| visit.missing())?;
    visit
        .services()
        .access
        .admit(&allowed.channel, who, None)
        .await?;
    done()
}
