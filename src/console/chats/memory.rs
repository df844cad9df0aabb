//! What is remembered in one chat, or in all. An empty address stands for all.

use axum::Form;
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    config::split_address,
    console::{
        layout::{Section, heading_under, time},
        typed,
        visit::{Answer, Problem, Visit, patch},
    },
    identity::ChatId,
    run::{Place, excerpt},
    service::{MAX_FACT_CHARS, Scope, Tell},
};

const QUOTED_CHARS: usize = 80;

pub async fn page(visit: Visit) -> Answer {
    let title = visit.t("Memory for all chats", "通用记忆");
    let about = visit.t(
        "The assistant and every member get these facts, in every chat and in the API.",
        "在所有聊天和 API 中，助手和每位成员都会得到这些内容。",
    );
    let content = html! { .page.narrow {
        (heading_under(("/chats", visit.t("Chats", "聊天与用户")), title, about))
        (section(&visit, "").await?)
    } };
    visit.page(Section::Chats, title, content)
}

pub async fn section(visit: &Visit, address: &str) -> Result<Markup, Problem> {
    let label = visit.t("A new fact", "新的记忆");
    Ok(html! { section.card.stack {
        h2 { (visit.t("Memory", "记忆")) }
        form.stack method="post" action="/memory" autocomplete="off" data-edits {
            input type="hidden" name="address" value=(address);
            textarea name="text" rows="1" maxlength=(MAX_FACT_CHARS) required placeholder=(label) aria-label=(label) {}
            .actions {
                button { (visit.t("Remember", "记住")) }
                @if !address.is_empty() { span.hint { (visit.t("The chat is told of it.", "会在该聊天中告知。")) } }
            }
        }
        (facts(visit, address).await?)
    } })
}

async fn room(visit: &Visit, address: &str) -> Result<Option<ChatId>, Problem> {
    let Some((channel, chat)) = split_address(address) else {
        return Ok(None);
    };
    let place = Place {
        chat: chat.into(),
        ..Place::default()
    };
    Ok(Some(
        visit
            .services()
            .access
            .address(channel, &place, None)
            .await?
            .room,
    ))
}

/// The newest first.
async fn facts(visit: &Visit, address: &str) -> Result<Markup, Problem> {
    let memories = visit
        .services()
        .memories
        .of(room(visit, address).await?.as_ref())
        .await?;
    Ok(html! { form #facts method="post" action="/memory/forget" {
        input type="hidden" name="address" value=(address);
        @if memories.is_empty() { p.hint { (visit.t("Nothing is remembered yet.", "还没有记住任何内容。")) } }
        ol.rows { @for memory in memories.iter().rev() {
            @let opening = excerpt(&memory.text, QUOTED_CHARS);
            li.entry id={ "fact-" (memory.id) } {
                div {
                    span.verbatim { (memory.text) }
                    span.hint { "#" (memory.number) " · " (memory.by) " · " (time(memory.created_at)) }
                }
                button.quiet.danger name="id" value=(memory.id)
                    data-confirm=(visit.t(format!("Forget “{opening}”?"), format!("删除记忆“{opening}”？"))) {
                    (visit.t("Forget", "删除"))
                }
            }
        } }
    } })
}

#[derive(Deserialize)]
pub struct NewFact {
    address: String,
    text: String,
}

pub async fn remember(visit: Visit, Form(fact): Form<NewFact>) -> Answer {
    let services = visit.services();
    let mut by = visit.origin();
    if !fact.address.is_empty() {
        let address = services.chats.admitted_address(&fact.address, None).await;
        by = by.posting_to(address.map_err(Problem::refused)?);
    }
    let text = typed::lines(&fact.text);
    let kept = services
        .memories
        .remember(&by, Scope::Chat, &text, Tell::Notice(None))
        .await;
    kept.map_err(Problem::refused)?;
    patch(facts(&visit, &fact.address).await?)
}

#[derive(Deserialize)]
pub struct ChosenFact {
    address: String,
    id: String,
}

pub async fn forget(visit: Visit, Form(fact): Form<ChosenFact>) -> Answer {
    visit
        .services()
        .memories
        .delete(&fact.id)
        .await
        .map_err(Problem::refused)?;
    patch(facts(&visit, &fact.address).await?)
}
