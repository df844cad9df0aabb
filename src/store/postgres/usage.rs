//! The tallies, and what they and the reservations come to under a cap.

use async_trait::async_trait;
use chrono::{Datelike, NaiveDate};
use tokio_postgres::Row;

use super::{
    column::{Cells, args},
    connection::{Connection, Transaction},
    database::PostgresStore,
};
use crate::{
    identity::PersonId,
    run::{Run, Usage},
    store::{
        cluster::CapPeriod,
        error::Result,
        usage::{Charge, Payer, Tally, UsageStore},
    },
};

const SHARDS: u64 = 16;
/// No one call counts for more, so that no sum overflows.
const MOST_OF_A_CALL: u64 = 1 << 50;

/// What one cap's payer has spent in its period, and has reserved.
pub struct Sum {
    pub spent: u64,
    pub reserved: u64,
}

/// The query for the tallies that meet `condition`, which [`tally_in`] reads.
pub fn tallies_where(condition: &str) -> String {
    format!(
        "SELECT day, person, team, chat, model, (array_agg(person_name ORDER BY counted_at DESC))[1],
            sum(calls)::bigint, sum(input_tokens)::bigint, sum(cached_tokens)::bigint, sum(output_tokens)::bigint,
            sum(cost), sum(unpriced_calls)::bigint, sum(assumed_cost), bool_or(is_estimated)
        FROM usage WHERE {condition} GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5"
    )
}

pub fn tally_in(row: &Row) -> Result<Tally> {
    let has_chat = !row.text(3).is_empty();
    Ok(Tally {
        day: row.get(0),
        person: row.id(1)?,
        team: row.text(2),
        chat: has_chat.then(|| row.id(3)).transpose()?,
        model: Some(row.text(4)).filter(|model| !model.is_empty()),
        person_name: row.text(5),
        calls: row.count(6),
        usage: Usage {
            input_tokens: row.count(7),
            cached_tokens: row.count(8),
            output_tokens: row.count(9),
            cost: row.get(10),
            unpriced_calls: row.count(11),
            assumed_cost: row.get(12),
            estimated: row.get(13),
        },
    })
}

#[async_trait]
impl UsageStore for PostgresStore {
    async fn usage_of(&self, person: &PersonId, day: NaiveDate) -> Result<Vec<Tally>> {
        let sql = tallies_where("day = $1 AND person = $2");
        let rows = self.read().await?.rows(&sql, args![day, person]).await?;
        rows.iter().map(tally_in).collect()
    }

    async fn usage_since(&self, first: NaiveDate) -> Result<Vec<Tally>> {
        // PostgreSQL's dates do not reach as far back as a caller's.
        let first = if first.year() < 1970 {
            NaiveDate::default()
        } else {
            first
        };
        let rows = self
            .read()
            .await?
            .rows(&tallies_where("day >= $1"), args![first])
            .await?;
        rows.iter().map(tally_in).collect()
    }
}

/// Counts the calls that have ended, and ends as many of the run's reservations, the oldest first.
pub async fn settle_calls(tx: &Transaction, run: &Run, tallies: &[Tally]) -> Result<()> {
    let ended = if run.in_flight() {
        tallies.len()
    } else {
        usize::MAX
    };
    if ended > 0 {
        let sql = "DELETE FROM reservations WHERE number IN (SELECT number FROM reservations WHERE run = $1 ORDER BY number LIMIT $2)";
        tx.execute(sql, args![run.id, ended]).await?;
    }
    for tally in tallies {
        count(tx, tally, run.id.0 % SHARDS).await?;
    }
    Ok(())
}

/// Adds the tally to the stored one of its kind.
pub async fn count(tx: &Transaction, tally: &Tally, shard: u64) -> Result<()> {
    let sql = "
        INSERT INTO usage AS old (
            day, person, team, chat, model, shard, person_name, calls, input_tokens, cached_tokens, output_tokens,
            cost, unpriced_calls, assumed_cost, is_estimated, money
        ) VALUES ($1, $2, $3, coalesce($4, ''), coalesce($5, ''), $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
        ON CONFLICT (day, person, team, chat, model, shard) DO UPDATE SET
            person_name = $7, counted_at = now(), calls = old.calls + $8, input_tokens = old.input_tokens + $9,
            cached_tokens = old.cached_tokens + $10, output_tokens = old.output_tokens + $11,
            cost = coalesce(old.cost + $12, old.cost, $12), unpriced_calls = old.unpriced_calls + $13,
            assumed_cost = old.assumed_cost + $14, is_estimated = old.is_estimated OR $15, money = old.money + $16";
    let usage = &tally.usage;
    let charge = Charge::of(&tally.person, tally.chat.as_ref(), usage);
    let arguments = args![
        tally.day,
        tally.person,
        tally.team,
        tally.chat,
        tally.model,
        shard,
        tally.person_name,
        tally.calls,
        usage.input_tokens.min(MOST_OF_A_CALL),
        usage.cached_tokens.min(MOST_OF_A_CALL),
        usage.output_tokens.min(MOST_OF_A_CALL),
        usage.cost,
        usage.unpriced_calls,
        usage.assumed_cost,
        usage.estimated,
        charge.money.min(MOST_OF_A_CALL),
    ];
    tx.execute(sql, arguments).await?;
    Ok(())
}

/// Both figures of a cap are read at one moment, so a call that ends meanwhile is in one of them.
pub async fn under_caps(db: &Connection, caps: &[CapPeriod]) -> Result<Vec<Sum>> {
    let mut sums = Vec::new();
    for cap in caps {
        let (spent, reserved, whose, key) = match &cap.payer {
            Payer::Gateway => ("money", "money", "$3 = ''", ""),
            Payer::Chat(chat) => ("money", "money", "chat = $3", chat.key()),
            Payer::Person(person) => (
                "input_tokens + output_tokens",
                "tokens",
                "person = $3",
                person.key(),
            ),
        };
        let sql = format!(
            "SELECT (SELECT coalesce(sum({spent}), 0)::bigint FROM usage WHERE day >= $1 AND day < $2 AND {whose}),
                (SELECT coalesce(sum({reserved}), 0)::bigint FROM reservations WHERE {whose})"
        );
        for row in db
            .rows(&sql, args![cap.days.start, cap.days.end, key])
            .await?
        {
            sums.push(Sum {
                spent: row.count(0),
                reserved: row.count(1),
            });
        }
    }
    Ok(sums)
}
