//! Tokens and cost by day, team and person.

use std::{cmp::Reverse, collections::BTreeMap};

use axum::extract::Query;
use chrono::{Days, NaiveDate, Utc};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    layout::{Section, empty, figure, heading},
    visit::{Answer, Visit},
    words,
};
use crate::{run::Usage, store::Tally};

const PERIODS: [u64; 3] = [7, 30, 90];

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Measure {
    #[default]
    Tokens,
    Cost,
}

#[derive(Deserialize)]
pub struct Options {
    days: Option<u64>,
    #[serde(default)]
    chart: Measure,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    calls: u64,
    usage: Usage,
}

impl Measure {
    fn of(self, sum: &Sum) -> f64 {
        match self {
            Self::Tokens => sum.usage.tokens() as f64,
            Self::Cost => sum.usage.cost.unwrap_or_default(),
        }
    }

    fn write(self, value: f64) -> String {
        match self {
            Self::Tokens => words::number(value as u64),
            Self::Cost => words::cost(Some(value)),
        }
    }
}

fn sums<K: Ord>(tallies: &[Tally], key: impl Fn(&Tally) -> K) -> BTreeMap<K, Sum> {
    let mut sums = BTreeMap::<K, Sum>::new();
    for tally in tallies {
        let sum = sums.entry(key(tally)).or_default();
        sum.calls += tally.calls;
        sum.usage += tally.usage;
    }
    sums
}

pub async fn page(
    visit: Visit,
    Query(Options {
        days,
        chart: measure,
    }): Query<Options>,
) -> Answer {
    let days = days.unwrap_or(30).clamp(1, 366);
    let first = Utc::now().date_naive() - Days::new(days - 1);
    let tallies = visit.services().usage.since(first).await?;
    let total = sums(&tallies, |_| ()).remove(&()).unwrap_or_default();
    let by_day = sums(&tallies, |tally| tally.day);
    let most_first = |sums: BTreeMap<String, Sum>| {
        let mut rows: Vec<_> = sums.into_iter().collect();
        rows.sort_by_key(|(_, sum)| Reverse(sum.usage.tokens()));
        rows
    };
    let names: BTreeMap<_, _> = tallies
        .iter()
        .map(|tally| (&tally.person, &tally.person_name))
        .collect();
    let person = |tally: &Tally| match names[&tally.person] {
        name if tally.person.to_string().ends_with(name) => tally.person.to_string(),
        name => format!("{name} ({})", tally.person),
    };
    let tables = [
        (
            visit.t("By team", "按团队"),
            most_first(sums(&tallies, |tally| tally.team.clone())),
        ),
        (
            visit.t("By person", "按用户"),
            most_first(sums(&tallies, person)),
        ),
        (
            visit.t("By day", "按日期"),
            by_day
                .iter()
                .rev()
                .map(|(day, sum)| (day.to_string(), *sum))
                .collect(),
        ),
    ];
    let link = |to: (u64, Measure), text: &str| {
        html! {
            a href={ "/usage?days=" (to.0) "&chart=" (if to.1 == Measure::Cost { "cost" } else { "tokens" }) }
                aria-current=[(to == (days, measure)).then_some("true")] { (text) }
        }
    };
    let periods = html! {
        .tabs { @for days in PERIODS { (link((days, measure), &format!("{days} {}", visit.t("days", "天")))) } }
    };
    let title = visit.t("Usage", "用量");
    visit.page(
        Section::Usage,
        title,
        html! { .page {
            (heading(
                title,
                visit.t("Tokens and cost. Days are in UTC.", "Token 用量与费用，日期按 UTC 计算。"),
                periods,
            ))
            @if tallies.is_empty() {
                (empty("usage", visit.t("Nothing was used in these days", "这段时间没有用量"),
                    visit.t(
                        "Give a team a task, and its tokens are counted here.",
                        "给团队一个任务，用量就会记在这里。",
                    ),
                    html! { a.button.primary href="/" { (visit.t("Go to the chat", "前往对话")) } }))
            } @else {
                dl.card.figures {
                    (figure(visit.t("Model calls", "模型调用"), &words::number(total.calls)))
                    (figure(visit.t("Tokens in", "输入 token"), &words::number(total.usage.input_tokens)))
                    (figure(visit.t("Tokens out", "输出 token"), &words::number(total.usage.output_tokens)))
                    (figure(visit.t("Cost", "费用"), &words::cost(total.usage.cost)))
                }
                @if total.usage.tokens() == 0 && visit.is_dry_run() {
                    p.notice {
                        (visit.t(
                            "A dry run uses no tokens. Add a model to see them here.",
                            "演练不消耗 token。接入模型后即可在此看到用量。",
                        ))
                    }
                } @else if total.usage.cost.is_none() {
                    p.notice {
                        (visit.t(
                            "To see cost, give your provider's prices in config.toml.",
                            "要查看费用，请在 config.toml 中填写服务商的 prices。",
                        ))
                    }
                }
                section.card.stack {
                    header {
                        h2 { (visit.t("Each day", "每日用量")) }
                        .tabs {
                            (link((days, Measure::Tokens), "Tokens")) (link(
                                (days, Measure::Cost),
                                visit.t("Cost", "费用"),
                            ))
                        }
                    }
                    (chart(&by_day, first, days, measure))
                }
                @for (title, rows) in &tables { (table(&visit, title, rows, measure)) }
            }
        } },
    )
}

fn peak<'a>(sums: impl Iterator<Item = &'a Sum>, measure: Measure) -> f64 {
    sums.map(|sum| measure.of(sum))
        .fold(f64::MIN_POSITIVE, f64::max)
}

fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

fn chart(
    by_day: &BTreeMap<NaiveDate, Sum>,
    first: NaiveDate,
    days: u64,
    measure: Measure,
) -> Markup {
    let top = peak(by_day.values(), measure);
    let slot = 1.0 / days as f64;
    html! { .chart {
        .scale.hint { @for share in [1.0, 0.5, 0.0] { span { (measure.write(top * share)) } } }
        // The table by day says the same to a screen reader.
        svg height="180" aria-hidden="true" {
            @for y in ["0.5", "50%", "179.5"] { line x2="100%" y1=(y) y2=(y) {} }
            @for (day, sum) in by_day {
                @let share = measure.of(sum) / top;
                rect x=(percent(((*day - first).num_days() as f64 + 0.15) * slot)) width=(percent(0.7 * slot))
                    y=(percent(1.0 - share)) height=(percent(share)) rx="3" {
                        title { (day) ": " (measure.write(measure.of(sum))) }
                    }
            }
        }
        span {}
        .axis.hint {
            @for day in [0, days / 2, days - 1] { span { ((first + Days::new(day)).format("%m-%d")) } }
        }
    } }
}

fn table(visit: &Visit, title: &str, rows: &[(String, Sum)], measure: Measure) -> Markup {
    let top = peak(rows.iter().map(|(_, sum)| sum), measure);
    html! { section.card.scrolls tabindex="0" { table.sums {
        thead { tr {
            th { h2 { (title) } }
            th { (visit.t("Calls", "调用")) }
            th { (visit.t("In", "输入")) }
            th { (visit.t("Out", "输出")) }
            th { (visit.t("Cost", "费用")) }
        } }
        tbody { @for (name, sum) in rows { tr {
            th scope="row" {
                (name) svg height="4" aria-hidden="true" {
                    rect width=(percent(measure.of(sum) / top)) height="4" rx="2" {}
                }
            }
            td { (words::number(sum.calls)) }
            td { (words::number(sum.usage.input_tokens)) }
            td { (words::number(sum.usage.output_tokens)) }
            td { (words::cost(sum.usage.cost)) }
        } } }
    } } }
}
