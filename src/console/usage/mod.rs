//! Tokens and cost of any days, by day, team, person, chat and model.

mod caps;
mod charts;

use std::{cmp::Reverse, collections::BTreeMap};

use axum::extract::Query;
use chrono::{Datelike, Days, NaiveDate};
use maud::{Markup, html};
use serde::Deserialize;

use self::charts::Measure;
use super::{
    address::with_query,
    layout::{Section, empty, figure, heading},
    teams::team_name,
    visit::{Answer, Problem, Visit},
    words,
};
use crate::service::{Grouping, UsageRow};

const USUAL_DAYS: u64 = 30;

/// An empty date is left open.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    from: String,
    to: String,
    chart: Measure,
}

/// Both days are included.
#[derive(Clone, Copy, PartialEq)]
struct Period {
    first: NaiveDate,
    last: NaiveDate,
}

impl Period {
    fn ending(last: NaiveDate, days: u64) -> Self {
        Self {
            first: last - Days::new(days - 1),
            last,
        }
    }

    /// Dates in the wrong order are swapped.
    fn asked_for(visit: &Visit, options: &Options) -> Result<Self, Problem> {
        let date = |typed: &str, usual: NaiveDate| match typed.trim().parse::<NaiveDate>() {
            Ok(date) if (1970..=9999).contains(&date.year()) => Ok(date),
            _ if typed.trim().is_empty() => Ok(usual),
            _ => Err(Problem::refused(visit.t(
                "Write a date as 2026-12-31.",
                "日期请写成 2026-12-31 的形式。",
            ))),
        };
        let to = date(&options.to, visit.services().config().today())?;
        let from = date(&options.from, Self::ending(to, USUAL_DAYS).first)?;
        Ok(Self {
            first: from.min(to),
            last: from.max(to),
        })
    }

    fn link(self, measure: Measure) -> String {
        let from = self.first.to_string();
        let to = self.last.to_string();
        with_query(
            "/usage",
            &[("from", &from), ("to", &to), ("chart", measure.name())],
        )
    }
}

pub async fn page(visit: Visit, Query(options): Query<Options>) -> Answer {
    let period = Period::asked_for(&visit, &options)?;
    let measure = options.chart;
    let by_day = visit
        .services()
        .usage
        .rows(period.first, period.last, Grouping::Day)
        .await?;
    let mut tables = Vec::new();
    for (by, title) in [
        (Grouping::Team, visit.t("By team", "按团队")),
        (Grouping::Person, visit.t("By person", "按用户")),
        (Grouping::Chat, visit.t("By chat", "按聊天")),
        (Grouping::Model, visit.t("By model", "按模型")),
    ] {
        tables.push(charts::table(
            &visit,
            title,
            &named_rows(&visit, period, by).await?,
            measure,
        ));
    }
    let latest_first: Vec<_> = by_day.iter().rev().cloned().collect();
    tables.push(charts::table(
        &visit,
        visit.t("By day", "按日期"),
        &latest_first,
        measure,
    ));

    let title = visit.t("Usage", "用量");
    let zone = visit.services().config().timezone;
    let about = visit.t(
        format!("Tokens, and cost in US dollars. Days are those of {zone}."),
        format!("Token 用量与费用（美元），日期按 {zone} 计算。"),
    );
    let content = html! { .page {
        (heading(title, &about, html! {}))
        (caps::draw(&visit).await?)
        (period_picker(&visit, period, measure))
        @if by_day.is_empty() {
            (empty("usage", visit.t("Nothing was used in these days", "这段时间没有用量"),
                visit.t("Give a team a task, and its tokens are counted here.", "给团队一个任务，用量就会记在这里。"),
                html! { a.button.primary href="/" { (visit.t("Go to the chat", "前往对话")) } }))
        } @else {
            (totals(&visit, &UsageRow::total(&by_day)))
            section.card.stack {
                header {
                    h2 { (visit.t("Each day", "每日用量")) }
                    .tabs {
                        (tab(period.link(Measure::Tokens), visit.t("Tokens", "Token"), measure == Measure::Tokens))
                        (tab(period.link(Measure::Cost), visit.t("Cost", "费用"), measure == Measure::Cost))
                    }
                }
                (charts::days(&by_day, period.first, period.last, measure))
            }
            @for table in tables { (table) }
        }
    } };
    visit.page(Section::Usage, title, content)
}

/// The rows under the names that other pages use, the largest first.
async fn named_rows(visit: &Visit, period: Period, by: Grouping) -> Result<Vec<UsageRow>, Problem> {
    let mut named = BTreeMap::<String, UsageRow>::new();
    for row in visit
        .services()
        .usage
        .rows(period.first, period.last, by)
        .await?
    {
        let key = match (by, row.key.as_str(), &row.name) {
            (Grouping::Team, name, _) => match visit.services().teams.named(name).await? {
                Some(stored) => team_name(&stored.team, visit.language).into(),
                None if name == "assistant" => visit.t("Assistant", "助手").into(),
                None => name.into(),
            },
            (Grouping::Chat, "none", _) => visit.t("No chat", "不在聊天中").into(),
            (_, "unknown", _) => visit.t("Not recorded", "未记录").into(),
            (_, key, Some(name)) if !key.ends_with(name) => format!("{name} ({key})"),
            (_, key, _) => key.into(),
        };
        let sum = named.entry(key.clone()).or_default();
        *sum = UsageRow {
            key,
            ..UsageRow::total([&*sum, &row])
        };
    }
    let mut rows: Vec<_> = named.into_values().collect();
    rows.sort_by_key(|row| Reverse(row.usage.tokens()));
    Ok(rows)
}

fn tab(address: String, text: &str, is_current: bool) -> Markup {
    html! { a href=(address) aria-current=[is_current.then_some("true")] { (text) } }
}

fn period_picker(visit: &Visit, shown: Period, measure: Measure) -> Markup {
    let today = visit.services().config().today();
    let usual = [
        (1, visit.t("Today", "今天")),
        (7, visit.t("7 days", "7 天")),
        (30, visit.t("30 days", "30 天")),
        (90, visit.t("90 days", "90 天")),
    ];
    html! { form.actions.period action="/usage" autocomplete="off" {
        .tabs { @for (days, name) in usual {
            @let period = Period::ending(today, days);
            (tab(period.link(measure), name, period == shown))
        } }
        input type="date" name="from" value=(shown.first) aria-label=(visit.t("From", "开始日期"));
        input type="date" name="to" value=(shown.last) aria-label=(visit.t("To", "结束日期"));
        button name="chart" value=(measure.name()) { (visit.t("Show", "查看")) }
    } }
}

fn totals(visit: &Visit, total: &UsageRow) -> Markup {
    let unpriced = words::number(total.usage.unpriced_calls);
    html! {
        dl.card.figures {
            (figure(visit.t("Model calls", "模型调用"), &words::number(total.calls)))
            (figure(visit.t("Tokens in", "输入 token"), &words::number(total.usage.input_tokens)))
            (figure(visit.t("Tokens out", "输出 token"), &words::number(total.usage.output_tokens)))
            (figure(visit.t("Cost", "费用"), &words::cost(total.usage.cost)))
        }
        @if total.usage.tokens() == 0 && visit.is_dry_run() {
            p.notice { (visit.t(
                "A dry run uses no tokens. Add a model to see them here.",
                "演练不消耗 token。接入模型后即可在此看到用量。",
            )) }
        } @else if total.usage.unpriced_calls > 0 {
            p.notice { (visit.t(
                format!("The cost leaves out {unpriced} calls to models whose price is not known. \
                    Give it under the provider's `prices`."),
                format!("费用未计入 {unpriced} 次价格未知的模型调用。可在服务商的 prices 中填写价格。"),
            )) }
        }
    }
}
