//! `teamgate usage`: calls, tokens and cost, added up.

use anyhow::Result;
use chrono::NaiveDate;
use clap::Args;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    client::{self, Client},
    output::{Output, table},
};

/// The arguments of `teamgate usage`, which are also its query.
#[derive(Args, Serialize)]
pub struct UsageRange {
    /// The first day, such as 2027-01-01 [default: 30 days in all]
    #[arg(long, value_name = "DATE")]
    from: Option<NaiveDate>,
    /// The last day [default: today]
    #[arg(long, value_name = "DATE")]
    to: Option<NaiveDate>,
    /// What to add up by
    #[arg(long, default_value = "day", value_parser = ["day", "team", "person", "chat", "model"])]
    by: String,
}

#[derive(Deserialize)]
struct Row {
    key: String,
    name: Option<String>,
    calls: u64,
    input_tokens: u64,
    output_tokens: u64,
    cost: Option<f64>,
    unpriced_calls: u64,
}

impl UsageRange {
    pub async fn execute(self, client: &Client, output: Output) -> Result<()> {
        let whole: Value =
            client::read(client.request(Method::GET, &["usage"]).query(&self)).await?;
        let rows = Vec::<Row>::deserialize(&whole)?;
        output.show(&whole, || {
            if rows.is_empty() {
                return "Nothing was used in these days.".into();
            }
            let total = Row::total(&rows);
            let subject = self.by.to_uppercase();
            let header = [&*subject, "CALLS", "INPUT", "OUTPUT", "COST (USD)"];
            let mut text = table(header, rows.iter().chain([&total]).map(Row::cells));
            if total.unpriced_calls > 0 {
                text += &format!(
                    "\n* Leaves out calls whose model has no known price: {} in all.",
                    total.unpriced_calls
                );
            }
            text
        })
    }
}

impl Row {
    fn total(rows: &[Self]) -> Self {
        Self {
            key: "total".into(),
            name: None,
            calls: rows.iter().map(|row| row.calls).sum(),
            input_tokens: rows.iter().map(|row| row.input_tokens).sum(),
            output_tokens: rows.iter().map(|row| row.output_tokens).sum(),
            cost: rows
                .iter()
                .filter_map(|row| row.cost)
                .reduce(|sum, cost| sum + cost),
            unpriced_calls: rows.iter().map(|row| row.unpriced_calls).sum(),
        }
    }

    fn cells(&self) -> [String; 5] {
        let subject = match &self.name {
            Some(name) if *name != self.key => format!("{name} ({})", self.key),
            _ => self.key.clone(),
        };
        let mut cost = self.cost.map_or("-".into(), |cost| format!("{cost:.4}"));
        if self.unpriced_calls > 0 {
            cost += " *";
        }
        [
            subject,
            self.calls.to_string(),
            self.input_tokens.to_string(),
            self.output_tokens.to_string(),
            cost,
        ]
    }
}
