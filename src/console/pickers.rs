//! Controls that offer what this gateway has: its tools and its models.

use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    address::with_query,
    live::fingerprint,
    visit::{Answer, Visit, patch},
    words,
};
use crate::{model::survey::Listed, team::wildcard_matches};

/// One of a group of boxes that share `name`.
pub fn tick_box(name: &str, value: &str, label: &str, is_ticked: bool) -> Markup {
    html! { label.check.chip id={ "box-" (fingerprint((name, value))) } {
        input type="checkbox" name=(name) value=(value) checked[is_ticked]; (label)
    } }
}

/// A box for each tool that a member can have, for each of `further`, for each MCP server as a whole,
/// and for each other pattern among `chosen`.
pub fn tools(visit: &Visit, name: &str, chosen: &[String], further: &[&str]) -> Markup {
    let mut offered = visit.services().operations.tool_names();
    offered.extend(further.iter().map(|&tool| tool.into()));
    let config = visit.services().config();
    offered.extend(config.mcp.keys().map(|server| format!("{server}.*")));
    offered.sort_by_key(|tool| (tool.contains('.'), tool.clone()));
    let others = chosen.iter().filter(|pattern| !offered.contains(pattern));
    let label = |pattern: &str| {
        if offered
            .iter()
            .any(|tool| wildcard_matches(&pattern.replacen("__", ".", 1), tool))
        {
            pattern.to_owned()
        } else {
            format!("{pattern} {}", visit.t("(not available)", "（当前不可用）"))
        }
    };
    html! { .chips {
        @for tool in &offered { (tick_box(name, tool, tool, chosen.contains(tool))) }
        @for pattern in others { (tick_box(name, pattern, &label(pattern), true)) }
    } }
}

/// For the `list` of the field that [`model_list`] serves.
pub fn model_list_id(field: &str, provider: &str) -> String {
    format!("models-{:x}", fingerprint((field, provider)))
}

/// A provider's models, or with none those of all that are ready as `provider/model`.
/// They are fetched when the field is entered, since a server may have to be asked.
pub fn model_list(field: &str, provider: &str) -> Markup {
    let address = with_query("/models", &[("field", field), ("provider", provider)]);
    html! { datalist id=(model_list_id(field, provider)) data-load=(address) data-own {} }
}

#[derive(Deserialize)]
pub struct Wanted {
    field: String,
    #[serde(default)]
    provider: String,
}

/// Fills a [`model_list`].
pub async fn models(visit: Visit, Query(Wanted { field, provider }): Query<Wanted>) -> Answer {
    let models = &visit.services().models;
    let only = Some(provider.as_str()).filter(|provider| !provider.is_empty());
    let ready = models.ready_providers();
    let mut listed = models.list(only).await.unwrap_or_default().models;
    listed.retain(|model| only.is_some() || ready.contains(&model.provider));
    patch(
        html! { datalist id=(model_list_id(&field, &provider)) data-own {
            @for model in &listed {
                option value={ @if only.is_none() { (model.provider) "/" } (model.model) } { (facts(&visit, model)) }
            }
        } },
    )
}

/// Its context and prices, as far as they are known.
pub fn facts(visit: &Visit, model: &Listed) -> String {
    let mut facts = Vec::new();
    if let Some(tokens) = model.context_tokens {
        facts.push(format!(
            "{} {}",
            visit.t("context", "上下文"),
            words::number(tokens)
        ));
    }
    if let Some(price) = &model.prices {
        let input = price.input;
        let output = price.output;
        facts.push(visit.t(
            format!("${input} in, ${output} out per million tokens"),
            format!("每百万 token 输入 ${input}，输出 ${output}"),
        ));
    }
    facts.join(" · ")
}
