//! What has been spent under the caps, and what calls in flight have reserved.
//!
//! It is read from the store's tallies once, and from then on kept in step with them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chrono::{Days, NaiveDate};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};

use super::cap::{Cap, CapAlert, first_of_month};
use crate::{
    run::{Limit, Origin, Usage},
    store::{Charge, Payer, Result, Store, Tally},
};

/// A change of `timezone` can turn the date back by this much.
const WIDEST_SHIFT: Days = Days::new(2);

/// Its clones share everything.
#[derive(Clone, Default)]
pub struct Ledger(Arc<Shared>);

#[derive(Default)]
struct Shared {
    loaded: OnceCell<()>,
    books: Mutex<Books>,
    /// Changes whenever a reservation ends.
    releases: watch::Sender<()>,
    alerts: watch::Sender<BTreeSet<CapAlert>>,
}

#[derive(Default)]
struct Books {
    spent: BTreeMap<NaiveDate, HashMap<Payer, u64>>,
    reserved: HashMap<Payer, u64>,
    /// What all nodes together were last known to have spent, by the end of the period, its start and the payer.
    totals: BTreeMap<(NaiveDate, NaiveDate, Payer), u64>,
}

/// Counts against the caps until it is dropped.
pub struct Reservation {
    ledger: Ledger,
    charges: Vec<(Payer, u64)>,
}

/// Why a call may not begin.
#[derive(Debug, PartialEq)]
pub enum Obstacle {
    Spent(Limit),
    /// Calls in flight have reserved what is left, and may use less.
    Reserved,
}

impl Ledger {
    /// Reads this month's tallies, unless it has. It must succeed before any other use.
    pub async fn load(&self, store: &Store, today: NaiveDate) -> Result<()> {
        let read = async || {
            let tallies = store.usage_since(first_day_kept(today)).await?;
            let mut books = self.0.books.lock();
            for tally in &tallies {
                books.add(tally);
            }
            Ok(())
        };
        self.0.loaded.get_or_try_init(read).await.copied()
    }

    /// Reserves `usage` for a call of `origin`, unless one of the caps leaves no room.
    pub(super) fn reserve(
        &self,
        caps: &[Cap],
        origin: &Origin,
        usage: &Usage,
    ) -> Result<Reservation, Obstacle> {
        let mut books = self.0.books.lock();
        if let Some(cap) = caps.iter().find(|cap| books.spent(cap) >= cap.amount) {
            return Err(Obstacle::Spent(cap.limit));
        }
        if caps.iter().any(|cap| books.committed(cap) >= cap.amount) {
            return Err(Obstacle::Reserved);
        }
        let charges = Charge::of(&origin.person, origin.room(), usage).by_payer();
        add_to(&mut books.reserved, charges.clone());
        Ok(Reservation {
            ledger: self.clone(),
            charges,
        })
    }

    /// Counts a call that has ended.
    pub(super) fn add(&self, tally: &Tally) {
        self.0.books.lock().add(tally);
    }

    /// Takes in what all nodes together have spent under each of the caps.
    pub(super) fn learn_totals(&self, caps: &[Cap], totals: &[u64]) {
        let mut books = self.0.books.lock();
        for (cap, &total) in caps.iter().zip(totals) {
            while let Some(oldest) = books
                .totals
                .first_entry()
                .filter(|oldest| oldest.key().0 <= cap.first_day)
            {
                oldest.remove();
            }
            books
                .totals
                .insert((cap.resets, cap.first_day, cap.payer.clone()), total);
        }
    }

    /// The first of the caps that is spent. It also raises an alert for each that calls for one.
    pub(super) fn review<'a>(&self, caps: &'a [Cap]) -> Option<&'a Cap> {
        let mut reached = None;
        for cap in caps {
            let spent = self.0.books.lock().spent(cap);
            if let Some(alert) = cap.alert(spent) {
                self.raise(alert);
            }
            if spent >= cap.amount {
                reached = reached.or(Some(cap));
            }
        }
        reached
    }

    /// The alerts that have been raised since the gateway started, less those of past periods.
    pub fn alerts(&self) -> watch::Receiver<BTreeSet<CapAlert>> {
        self.0.alerts.subscribe()
    }

    /// Sees each end of a reservation from here on.
    pub(super) fn releases(&self) -> watch::Receiver<()> {
        self.0.releases.subscribe()
    }

    fn raise(&self, alert: CapAlert) {
        self.0.alerts.send_if_modified(|alerts| {
            alerts.retain(|earlier| earlier.cap.resets > alert.cap.first_day);
            alerts.insert(alert)
        });
    }
}

impl Books {
    fn spent(&self, cap: &Cap) -> u64 {
        let days = self.spent.range(cap.first_day..cap.resets);
        let here = days
            .filter_map(|(_, day)| day.get(&cap.payer))
            .fold(0, |sum: u64, &amount| sum.saturating_add(amount));
        let total = self
            .totals
            .get(&(cap.resets, cap.first_day, cap.payer.clone()));
        here.max(total.copied().unwrap_or(0))
    }

    /// What is spent or reserved.
    fn committed(&self, cap: &Cap) -> u64 {
        let reserved = self.reserved.get(&cap.payer).copied().unwrap_or(0);
        self.spent(cap).saturating_add(reserved)
    }

    fn add(&mut self, tally: &Tally) {
        if !self.spent.contains_key(&tally.day) {
            self.spent = self.spent.split_off(&first_day_kept(tally.day));
        }
        let charges = Charge::of(&tally.person, tally.chat.as_ref(), &tally.usage).by_payer();
        add_to(self.spent.entry(tally.day).or_default(), charges);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut books = self.ledger.0.books.lock();
        for (payer, amount) in &self.charges {
            if let Some(reserved) = books.reserved.get_mut(payer) {
                *reserved = reserved.saturating_sub(*amount);
                if *reserved == 0 {
                    books.reserved.remove(payer);
                }
            }
        }
        drop(books);
        self.ledger.0.releases.send_replace(());
    }
}

fn add_to(sums: &mut HashMap<Payer, u64>, charges: Vec<(Payer, u64)>) {
    for (payer, amount) in charges {
        let sum = sums.entry(payer).or_default();
        *sum = sum.saturating_add(amount);
    }
}

fn first_day_kept(today: NaiveDate) -> NaiveDate {
    first_of_month(today - WIDEST_SHIFT)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::config::Config;

    fn caps(limits: &str, day: &str) -> Vec<Cap> {
        let text = format!("[limits]\n{limits}");
        let config = Config::parse(&text, Path::new("."), &|_| None).unwrap();
        Cap::all_on(&Origin::default(), true, &config, day.parse().unwrap())
    }

    fn costing(dollars: f64) -> Usage {
        Usage {
            cost: Some(dollars),
            ..Usage::default()
        }
    }

    fn spend(ledger: &Ledger, day: &str, dollars: f64) {
        ledger.add(&Tally {
            day: day.parse().unwrap(),
            usage: costing(dollars),
            ..Tally::default()
        });
    }

    #[test]
    fn a_cap_covers_its_own_day_or_month() {
        let ledger = Ledger::default();
        spend(&ledger, "2026-11-30", 50.0);
        spend(&ledger, "2026-12-01", 6.0);
        for _ in 0..10 {
            spend(&ledger, "2026-12-30", 0.1);
        }
        for (limits, day, reached) in [
            ("daily_cost = 1", "2026-12-30", Some("2026-12-31")),
            ("daily_cost = 1.01", "2026-12-30", None),
            ("daily_cost = 1", "2026-12-31", None),
            ("monthly_cost = 7", "2026-12-31", Some("2027-01-01")),
            ("monthly_cost = 8", "2026-12-31", None),
            ("monthly_cost = 7", "2027-01-01", None),
            (
                "daily_cost = 1\nmonthly_cost = 7",
                "2026-12-30",
                Some("2027-01-01"),
            ),
        ] {
            let caps = caps(limits, day);
            let resets = ledger.review(&caps).map(|cap| cap.resets.to_string());
            assert_eq!(resets.as_deref(), reached, "{limits} on {day}");
        }
    }

    #[test]
    fn what_is_reserved_holds_calls_back_until_it_is_released() {
        let ledger = Ledger::default();
        let caps = caps("daily_cost = 2", "2026-12-30");
        let reserve = || ledger.reserve(&caps, &Origin::default(), &costing(1.0));
        let first = reserve().unwrap();
        let _second = reserve().unwrap();
        assert_eq!(reserve().err(), Some(Obstacle::Reserved));
        drop(first);
        assert!(reserve().is_ok());
        spend(&ledger, "2026-12-30", 2.0);
        assert_eq!(reserve().err(), Some(Obstacle::Spent(Limit::DailyCost)));
    }

    #[test]
    fn alerts_come_at_four_fifths_and_at_the_cap() {
        let ledger = Ledger::default();
        let caps = caps("daily_cost = 10", "2026-12-30");
        for (dollars, expected) in [
            (7.9, &[][..]),
            (0.1, &[false]),
            (1.0, &[false]),
            (1.0, &[false, true]),
        ] {
            spend(&ledger, "2026-12-30", dollars);
            ledger.review(&caps);
            let alerts = ledger.alerts().borrow().clone();
            let reached: Vec<_> = alerts.iter().map(|alert| alert.is_reached).collect();
            assert_eq!(reached, expected);
        }
    }
}
