//! Those who have written to a bot without being admitted, and wait for a decision.

use maud::{Markup, html};

use crate::{
    console::{
        layout::time,
        visit::{Problem, Visit},
    },
    service::Standing,
    store::Stranger,
};

const SHOWN: usize = 50;

pub async fn list(visit: &Visit, channel: &str) -> Result<Markup, Problem> {
    let access = &visit.services().access;
    let mut waiting = Vec::new();
    for stranger in access.strangers(channel).await? {
        if waiting.len() < SHOWN
            && !stranger.is_dismissed()
            && access
                .standing(channel, &stranger.place, &stranger.id)
                .await?
                == Standing::Stranger
        {
            waiting.push(stranger);
        }
    }
    Ok(html! { .field.strangers {
        span { (visit.t("Strangers who asked", "请求使用的陌生人")) }
        @if waiting.is_empty() {
            p.hint { (visit.t(
                "Whoever writes to the bot without being admitted shows up here.",
                "未获允许的人给机器人发消息后，会出现在这里。",
            )) }
        }
        ol.rows { @for stranger in &waiting { (row(visit, channel, stranger)) } }
    } })
}

fn row(visit: &Visit, channel: &str, stranger: &Stranger) -> Markup {
    let group = Some(&stranger.place.chat).filter(|_| !stranger.place.private);
    html! { li id={ "stranger-" (channel) "-" (stranger.id) } { form.entry method="post" action="/chats" {
        input type="hidden" name="channel" value=(channel);
        div {
            strong { (stranger.name) }
            span.hint {
                (stranger.id)
                @if let Some(group) = group { " · " (visit.t("in ", "群组 ")) (group) }
                " · " (time(stranger.asked_at))
            }
        }
        button.quiet name="dismiss" value=(stranger.id) { (visit.t("Dismiss", "忽略")) }
        @if let Some(group) = group {
            button name="chat" value=(group) { (visit.t("Allow the group", "允许整个群组")) }
        }
        button.primary name="user" value=(stranger.id) { (visit.t("Allow", "允许")) }
    } } }
}
