//! `teamgate models`: the models that can be named, with their context and prices.

use anyhow::Result;
use chrono::{NaiveDate, Utc};
use reqwest::Method;
use serde_json::json;

use super::{
    client::{self, Client},
    output::{Output, one_line, table},
};
use crate::{
    config::{ConfigFile, Price, StoredSettings},
    gateway::{self, Found},
    model::{
        Models, catalogue,
        survey::{Listed, Listing},
    },
};

const UNKNOWN: &str = "?";

/// Lists one provider's models, or every provider's.
pub async fn list(file: &ConfigFile, only: Option<&str>, output: Output) -> Result<()> {
    let all = gather(file, only).await?;
    let today = Utc::now().date_naive();
    let document = json!({
        "catalogue": {"source": catalogue::source(), "date": catalogue::date()},
        "models": all.models,
        "notes": all.notes,
    });
    output.show(&document, || for_people(&all, today))
}

/// A running gateway is asked, as its settings may differ from those that this command sees.
async fn gather(file: &ConfigFile, only: Option<&str>) -> Result<Listing> {
    let stored = match gateway::find_existing(file).await? {
        Some(Found::Held(note, _lock)) => {
            let client = Client::new(note.address, gateway::token(file)?)?;
            let request = client.request(Method::GET, &["models"]);
            return client::read(request.query(&[("provider", only)])).await;
        }
        Some(Found::Store(store)) => store.settings().await?,
        None => StoredSettings::default(),
    };
    Ok(Models::new(&file.over(stored)?).list(only).await?)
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
