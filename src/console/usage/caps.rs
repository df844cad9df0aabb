//! How much of each cap is used at this moment.

use chrono::Datelike;
use maud::{Markup, html};

use super::charts::Measure;
use crate::{
    console::visit::{Problem, Visit},
    identity::PersonId,
    service::{Grouping, UsageRow},
};

/// Of the people, only those who have used the most are shown.
const SHOWN_PEOPLE: usize = 5;
const WARNING_SHARE: f64 = 0.8;

struct Meter {
    name: String,
    measure: Measure,
    used: f64,
    cap: Option<f64>,
}

pub async fn draw(visit: &Visit) -> Result<Markup, Problem> {
    let mut meters = of_gateway(visit).await?;
    meters.extend(of_chats(visit).await?);
    meters.extend(of_people(visit).await?);
    Ok(html! { section.card.stack #caps {
        header {
            h2 { (visit.t("Against the caps", "预算使用情况")) }
            a href="/settings#limits" { (visit.t("Set the caps", "设置上限")) }
        }
        .meters { @for meter in &meters { (meter.draw(visit)) } }
    } })
}

/// A call with no price counts under a cap at an assumed one.
fn money(name: String, rows: &[UsageRow], cap: Option<f64>) -> Meter {
    let usage = UsageRow::total(rows).usage;
    Meter {
        name,
        measure: Measure::Cost,
        used: if cap.is_some() {
            usage.charge()
        } else {
            usage.cost.unwrap_or_default()
        },
        cap,
    }
}

async fn of_gateway(visit: &Visit) -> Result<Vec<Meter>, Problem> {
    let config = visit.services().config();
    let usage = &visit.services().usage;
    let today = config.today();
    let of_today = usage.rows(today, today, Grouping::Day).await?;
    let of_month = usage
        .rows(today.with_day(1).unwrap_or(today), today, Grouping::Day)
        .await?;
    Ok(vec![
        money(
            visit.t("Cost today", "今日费用").into(),
            &of_today,
            config.limits.daily_cost,
        ),
        money(
            visit.t("Cost this month", "本月费用").into(),
            &of_month,
            config.limits.monthly_cost,
        ),
    ])
}

async fn of_chats(visit: &Visit) -> Result<Vec<Meter>, Problem> {
    let services = visit.services();
    let config = services.config();
    let spent = services
        .usage
        .rows(config.today(), config.today(), Grouping::Chat)
        .await?;
    let mut meters = Vec::new();
    for chat in services.chats.all().await? {
        let address = services
            .access
            .address(&chat.channel, &chat.place, None)
            .await?;
        let cap = address.rules(&config).daily_cost;
        let row = spent.iter().find(|row| row.key == address.room.to_string());
        if let (Some(_), Some(row)) = (cap, row) {
            let name = row.name.as_ref().unwrap_or(&row.key);
            let name = visit.t(format!("{name}: cost today"), format!("{name}：今日费用"));
            meters.push(money(name, std::slice::from_ref(row), cap));
        }
    }
    Ok(meters)
}

/// Owners have no cap, and neither has anyone who is not on a bot.
async fn of_people(visit: &Visit) -> Result<Vec<Meter>, Problem> {
    let services = visit.services();
    let config = services.config();
    let spent = services
        .usage
        .rows(config.today(), config.today(), Grouping::Person)
        .await?;
    let mut meters = Vec::new();
    for channel in config.channels.keys() {
        let owners = services.access.admissions(channel).await?.owners;
        let is_owner = |row: &UsageRow| {
            owners
                .iter()
                .any(|id| PersonId::new(channel, id).to_string() == row.key)
        };
        for row in spent
            .iter()
            .filter(|row| row.key.starts_with(&format!("{channel}:")) && !is_owner(row))
        {
            let name = row.name.as_ref().unwrap_or(&row.key);
            meters.push(Meter {
                name: visit.t(
                    format!("{name}: tokens today"),
                    format!("{name}：今日 token"),
                ),
                measure: Measure::Tokens,
                used: row.usage.tokens() as f64,
                cap: Some(config.limits.daily_tokens as f64),
            });
        }
    }
    meters.sort_by(|one, other| other.used.total_cmp(&one.used));
    meters.truncate(SHOWN_PEOPLE);
    Ok(meters)
}

impl Meter {
    fn draw(&self, visit: &Visit) -> Markup {
        let used = self.measure.write(self.used);
        html! { .field {
            span { (self.name) }
            @if let Some(cap) = self.cap {
                meter value=(self.used) max=(cap) high=(cap * WARNING_SHARE) aria-label=(self.name) {}
                span.hint.amount { (used) " / " (self.measure.write(cap)) }
            } @else {
                span.hint.amount { (used) " · " (visit.t("no cap", "不限")) }
            }
        } }
    }
}
