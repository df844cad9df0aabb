//! `teamgate models`: the models that can be named, with their context and prices.

use anyhow::{Result, bail};
use chrono::{NaiveDate, Utc};
use futures_util::future::join_all;
use serde_json::json;

use super::output::{Output, one_line, table};
use crate::{
    config::{Config, Price},
    model::{
        Models, catalogue,
        survey::{Listed, Listing},
    },
    team::closest,
};

const UNKNOWN: &str = "?";

/// Lists one provider's models, or every provider's. Of the servers, only those named or in use are asked.
pub async fn list(config: &Config, only: Option<&str>, output: Output) -> Result<()> {
    let providers: Vec<&str> = match only {
        Some(typed) => vec![find_provider(config, typed)?],
        None => config.providers.keys().map(String::as_str).collect(),
    };
    let models = Models::new(config);
    let today = Utc::now().date_naive();
    let listings = providers.iter().map(|provider| {
        models.list(
            provider,
            today,
            only.is_some() || models.is_in_use(provider),
        )
    });
    let mut all = Listing::default();
    for listing in join_all(listings).await {
        all.models.extend(listing.models);
        all.notes.extend(listing.notes);
    }
    let document = json!({
        "catalogue": {"source": catalogue::source(), "date": catalogue::date()},
        "models": all.models,
        "notes": all.notes,
    });
    output.show(&document, || for_people(&all, today))
}

fn find_provider<'a>(config: &'a Config, typed: &str) -> Result<&'a str> {
    let typed = typed.trim();
    let ids = || config.providers.keys().map(String::as_str);
    let exact = ids().find(|&id| id == typed);
    if let Some(id) = exact.or_else(|| ids().find(|id| id.eq_ignore_ascii_case(typed))) {
        return Ok(id);
    }
    let nearest = closest(typed, ids()).unwrap_or_default();
    bail!("there is no provider `{typed}`; the nearest is `{nearest}`")
}

fn for_people(listing: &Listing, today: NaiveDate) -> String {
    let mut paragraphs = Vec::new();
    if listing.models.is_empty() {
        paragraphs.push("No models are known.".to_owned());
    } else {
        let header = [
            "PROVIDER", "MODEL", "CONTEXT", "INPUT", "CACHED", "OUTPUT", "NOTES",
        ];
        let rows = listing.models.iter().map(|listed| row(listed, today));
        paragraphs.push(table(header, rows).trim_end().to_owned());
        paragraphs.push(format!(
            "Prices are for a million tokens, in US dollars unless configured.\nThe catalogue is of {}, from {}.",
            catalogue::date(),
            catalogue::source()
        ));
    }
    paragraphs.extend(
        listing
            .notes
            .iter()
            .map(|note| format!("note: {}", one_line(note))),
    );
    paragraphs.join("\n\n")
}

fn row(listed: &Listed, today: NaiveDate) -> [String; 7] {
    let price = |of: fn(Price) -> f64| {
        listed
            .prices
            .map_or(UNKNOWN.into(), |prices| of(prices).to_string())
    };
    [
        listed.provider.clone(),
        listed.model.clone(),
        listed
            .context_tokens
            .map_or(UNKNOWN.into(), |tokens| tokens.to_string()),
        price(|prices| prices.input),
        price(|prices| prices.cached_input.unwrap_or(prices.input)),
        price(|prices| prices.output),
        remarks(listed, today).join(", "),
    ]
}

fn remarks(listed: &Listed, today: NaiveDate) -> Vec<String> {
    let mut remarks = Vec::new();
    if listed.in_use {
        remarks.push("in use".into());
    }
    if listed.default {
        remarks.push("default".into());
    }
    if listed.tools == Some(false) {
        remarks.push("no tools".into());
    }
    match listed.retires {
        Some(day) if day <= today => remarks.push(format!("retired {day}")),
        Some(day) => remarks.push(format!("retires {day}")),
        None => {}
    }
    remarks
}
