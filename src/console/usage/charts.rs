//! Rows of usage as bars and tables.

use chrono::{Days, NaiveDate};
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    console::{visit::Visit, words},
    service::UsageRow,
};

/// What the bars stand for.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    #[default]
    Tokens,
    Cost,
}

impl Measure {
    /// As it stands in an address.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tokens => "tokens",
            Self::Cost => "cost",
        }
    }

    pub fn write(self, value: f64) -> String {
        match self {
            Self::Tokens => words::number(value as u64),
            Self::Cost => words::cost(Some(value)),
        }
    }

    fn of(self, row: &UsageRow) -> f64 {
        match self {
            Self::Tokens => row.usage.tokens() as f64,
            Self::Cost => row.usage.cost.unwrap_or_default(),
        }
    }

    /// Above zero, so that it can divide.
    fn peak(self, rows: &[UsageRow]) -> f64 {
        rows.iter()
            .map(|row| self.of(row))
            .fold(f64::MIN_POSITIVE, f64::max)
    }
}

fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

/// A bar for each row, whose key is a day from `first` to `last`.
pub fn days(rows: &[UsageRow], first: NaiveDate, last: NaiveDate, measure: Measure) -> Markup {
    let top = measure.peak(rows);
    let count = (last - first).num_days() as u64 + 1;
    let slot = 1.0 / count as f64;
    let mut marks = vec![0, (count - 1) / 2, count - 1];
    marks.dedup();
    html! { .chart {
        .scale.hint { @for share in [1.0, 0.5, 0.0] { span { (measure.write(top * share)) } } }
        // The table by day says the same to a screen reader.
        svg height="180" aria-hidden="true" {
            @for y in ["0.5", "50%", "179.5"] { line x2="100%" y1=(y) y2=(y) {} }
            @for row in rows {
                @let place = (row.key.parse().unwrap_or(first) - first).num_days() as f64;
                @let share = measure.of(row) / top;
                rect x=(percent((place + 0.15) * slot)) width=(percent(0.7 * slot))
                    y=(percent(1.0 - share)) height=(percent(share)) rx="3" {
                        title { (row.key) ": " (measure.write(measure.of(row))) }
                    }
            }
        }
        span {}
        .axis.hint { @for day in marks { span { ((first + Days::new(day)).format("%m-%d")) } } }
    } }
}

pub fn table(visit: &Visit, title: &str, rows: &[UsageRow], measure: Measure) -> Markup {
    let top = measure.peak(rows);
    html! { section.card.scrolls tabindex="0" { table.sums {
        thead { tr {
            th { h2 { (title) } }
            th { (visit.t("Calls", "调用")) }
            th { (visit.t("In", "输入")) }
            th { (visit.t("Out", "输出")) }
            th { (visit.t("Cost", "费用")) }
        } }
        tbody { @for row in rows { tr {
            th scope="row" {
                (row.key)
                svg height="4" aria-hidden="true" { rect width=(percent(measure.of(row) / top)) height="4" rx="2" {} }
            }
            td { (words::number(row.calls)) }
            td { (words::number(row.usage.input_tokens)) }
            td { (words::number(row.usage.output_tokens)) }
            td { (words::cost(row.usage.cost)) @if row.usage.unpriced_calls > 0 && row.usage.cost.is_some() { "+" } }
        } } }
    } } }
}
