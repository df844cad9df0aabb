//! The built-in table of hosted models, which `scripts/catalogue.py` writes.

use std::{collections::BTreeMap, str::FromStr, sync::LazyLock};

use chrono::NaiveDate;

use crate::config::Price;

const TABLE: &str = include_str!("models.tsv");
/// A cell whose value the table does not know.
const UNKNOWN: &str = "-";

/// What the table says of one model. `None` is unknown, which for a price is not the same as free.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub context_tokens: Option<u64>,
    /// The most that one reply can hold.
    pub output_limit: Option<u32>,
    /// In US dollars.
    pub price: Option<Price>,
    /// What it takes beside text: `image`, `pdf`, `audio`.
    pub inputs: Vec<&'static str>,
    pub calls_tools: Option<bool>,
    /// It takes tools, or takes them together with reasoning, only over the Responses protocol.
    pub needs_responses: bool,
    /// The first day on which it is gone.
    pub retires: Option<NaiveDate>,
}

impl Entry {
    pub fn is_retired_on(&self, day: NaiveDate) -> bool {
        self.retires.is_some_and(|retires| retires <= day)
    }
}

type ByModel = BTreeMap<&'static str, Entry>;

static BY_PROVIDER: LazyLock<BTreeMap<&str, ByModel>> = LazyLock::new(|| {
    let mut by_provider = BTreeMap::<_, ByModel>::new();
    for line in TABLE.lines().filter(|line| !line.starts_with('#')) {
        let (provider, model, entry) = read_row(line);
        by_provider
            .entry(provider)
            .or_default()
            .insert(model, entry);
    }
    by_provider
});

/// The model with exactly this name at the provider with this id.
pub fn find(provider: &str, model: &str) -> Option<&'static Entry> {
    BY_PROVIDER.get(listed_as(provider))?.get(model)
}

/// All of a provider's models, retired ones too, by name.
pub fn models_of(provider: &str) -> impl Iterator<Item = (&'static str, &'static Entry)> + use<> {
    let models = BY_PROVIDER.get(listed_as(provider)).into_iter().flatten();
    models.map(|(&model, entry)| (model, entry))
}

/// The public catalogue that the table is cut from.
pub fn source() -> &'static str {
    heading("# source: ")
}

/// The day on which the table was cut.
pub fn date() -> NaiveDate {
    heading("# date: ").parse().expect("the table has a date")
}

fn heading(label: &str) -> &'static str {
    let value = TABLE.lines().find_map(|line| line.strip_prefix(label));
    value.expect("the table has this heading")
}

/// Some ids are other addresses of one provider.
fn listed_as(provider: &str) -> &str {
    match provider {
        "kimi" => "moonshot",
        "minimax_io" => "minimax",
        "volcengine" => "doubao",
        other => other,
    }
}

fn read_row(line: &'static str) -> (&'static str, &'static str, Entry) {
    let cells: Vec<_> = line.split('\t').collect();
    let [
        provider,
        model,
        context,
        output_limit,
        input,
        output,
        cached_input,
        cache_write,
        inputs,
        tools,
        protocol,
        retires,
    ] = cells[..]
    else {
        panic!("a row of the table lacks a column: {line}");
    };
    let price = cell(input).zip(cell(output)).map(|(input, output)| Price {
        input,
        output,
        cached_input: cell(cached_input),
        cache_write: cell(cache_write),
    });
    let entry = Entry {
        context_tokens: cell(context),
        output_limit: cell(output_limit),
        price,
        inputs: inputs.split(',').filter(|&kind| kind != UNKNOWN).collect(),
        calls_tools: (tools != UNKNOWN).then_some(tools == "yes"),
        needs_responses: protocol == "responses",
        retires: cell(retires),
    };
    (provider, model, entry)
}

fn cell<T: FromStr>(text: &str) -> Option<T> {
    let value = text.parse().ok();
    debug_assert!(
        value.is_some() || text == UNKNOWN,
        "the table holds `{text}`"
    );
    value
}

#[cfg(test)]
mod tests;
