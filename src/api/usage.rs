//! `/api/usage`: calls, tokens and cost, added up.

use axum::{Json, extract::State};
use chrono::{Days, NaiveDate};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{App, Error, Result, Routes, extract::Query};
use crate::service::{Grouping, UsageRow};

/// With `to`, these make 30 days.
const USUAL_DAYS_BEFORE: Days = Days::new(29);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(usage))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Range {
    /// The first day, in `timezone`. By default there are 30 days.
    from: Option<NaiveDate>,
    /// The last day. By default today.
    to: Option<NaiveDate>,
    /// By default `day`.
    #[param(inline)]
    by: Option<Grouping>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = UsageRow)]
struct Row {
    key: String,
    /// A person's name or a chat's title, where it is known.
    name: Option<String>,
    calls: u64,
    input_tokens: u64,
    /// The part of `input_tokens` that providers read from their caches.
    cached_tokens: u64,
    output_tokens: u64,
    /// In US dollars. Null where no call had a price.
    cost: Option<f64>,
    /// The calls that `cost` leaves out, as their model has no known price.
    unpriced_calls: u64,
}

impl From<UsageRow> for Row {
    fn from(row: UsageRow) -> Self {
        Self {
            key: row.key,
            name: row.name,
            calls: row.calls,
            input_tokens: row.usage.input_tokens,
            cached_tokens: row.usage.cached_tokens,
            output_tokens: row.usage.output_tokens,
            cost: row.usage.cost,
            unpriced_calls: row.usage.unpriced_calls,
        }
    }
}

/// One row for each day, team, person, chat or model that has made a call, in the order of their keys.
#[utoipa::path(get, path = "/api/usage", params(Range), responses((status = OK, body = [Row])))]
async fn usage(State(app): State<App>, Query(range): Query<Range>) -> Result<Json<Vec<Row>>> {
    let last = range.to.unwrap_or_else(|| app.services.config().today());
    let usual_first = last.checked_sub_days(USUAL_DAYS_BEFORE).unwrap_or(last);
    let first = range.from.unwrap_or(usual_first);
    if range.to.is_some() && first > last {
        return Err(Error::bad_value(&["query", "from"], "`from` is after `to`"));
    }
    let rows = app
        .services
        .usage
        .rows(first, last, range.by.unwrap_or_default())
        .await?;
    Ok(Json(rows.into_iter().map(Row::from).collect()))
}
