//! The moments at which a schedule is due. It reads no clock.
//!
//! A cron line is matched against the zone's wall clock, and each time on that clock stands for one
//! moment. So a time that the change of clocks repeats is due once, and so is one that it skips.

use chrono::{DateTime, NaiveDateTime, SubsecRound, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;
use croner::{Cron, parser::CronParser};

use crate::{
    run::excerpt,
    store::{Schedule, Timing},
    team::comparable,
};

const CRON_FIELDS: usize = 5;
const LONGEST_CRON: usize = 500;

/// Why a schedule's times cannot be worked out.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum TimingError {
    #[error("give either `cron` or `at`")]
    NotOneOfBoth,
    #[error("`cron` has five fields: minute, hour, day of the month, month and day of the week")]
    FieldCount,
    #[error("`cron` cannot be read: {0}")]
    BadCron(String),
    #[error("no day ever matches `cron`")]
    Never,
    #[error("`at` has passed; it is now {now}")]
    Past { now: String },
    #[error("there is no time zone '{0}'; give a name such as Asia/Shanghai or UTC")]
    NoSuchZone(String),
}

/// A timing in its time zone.
pub struct Calendar {
    rule: Rule,
    zone: Tz,
}

enum Rule {
    Repeating(Box<Cron>),
    Once(DateTime<Utc>),
}

/// The zone of this IANA name, in any case.
pub fn time_zone(name: &str) -> Result<Tz, TimingError> {
    Tz::from_str_insensitive(name.trim()).map_err(|_| TimingError::NoSuchZone(excerpt(name, 60)))
}

/// The moment at which the zone's clock first shows `wall_time`, or jumps past it.
pub fn moment_of(wall_time: NaiveDateTime, zone: Tz) -> DateTime<Utc> {
    let mut shown = wall_time;
    loop {
        if let Some(moment) = zone.from_local_datetime(&shown).earliest() {
            return moment.to_utc();
        }
        shown += TimeDelta::minutes(1);
    }
}

impl Calendar {
    /// Fails on a cron line or a zone that cannot be read.
    pub fn of(schedule: &Schedule) -> Result<Self, TimingError> {
        Self::new(&schedule.timing, &schedule.timezone)
    }

    fn new(timing: &Timing, timezone: &str) -> Result<Self, TimingError> {
        let rule = match timing {
            Timing::Cron(line) => Rule::Repeating(Box::new(parse_cron(line)?)),
            Timing::At(moment) => Rule::Once(moment.to_utc()),
        };
        let zone = time_zone(timezone)?;
        Ok(Self { rule, zone })
    }

    /// The zone in which its times are meant.
    pub fn zone(&self) -> Tz {
        self.zone
    }

    /// The first due time that is later than `moment`.
    pub fn next_after(&self, moment: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let cron = match &self.rule {
            Rule::Repeating(cron) => cron,
            Rule::Once(at) => return (*at > moment).then_some(*at),
        };
        let mut wall_time = self.wall_time(moment);
        loop {
            wall_time = cron.find_next_occurrence(&wall_time, false).ok()?;
            // In the second pass of a repeated hour, later times on the clock may have been already.
            let due = moment_of(wall_time, self.zone);
            if due > moment {
                return Some(due);
            }
        }
    }

    /// `first`, and the due times after it.
    pub fn times_from(&self, first: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> {
        std::iter::successors(Some(first), |&due| self.next_after(due))
    }

    /// The last due time from `first` up to `now`. It takes no longer after years than after minutes.
    pub fn latest(&self, first: DateTime<Utc>, now: DateTime<Utc>) -> DateTime<Utc> {
        let mut recent = first;
        if let Rule::Repeating(cron) = &self.rule
            && let Ok(wall_time) = cron.find_previous_occurrence(&self.wall_time(now), true)
        {
            recent = first.max(moment_of(wall_time, self.zone));
        }
        let passed = self.times_from(recent).take_while(|&due| due <= now);
        passed.last().unwrap_or(first)
    }

    fn wall_time(&self, moment: DateTime<Utc>) -> NaiveDateTime {
        moment
            .trunc_subsecs(0)
            .with_timezone(&self.zone)
            .naive_local()
    }
}

fn parse_cron(line: &str) -> Result<Cron, TimingError> {
    if line.len() > LONGEST_CRON {
        return Err(TimingError::BadCron(format!(
            "it is over {LONGEST_CRON} bytes long"
        )));
    }
    // A Chinese keyboard types wide digits, stars and commas.
    let line = comparable(line);
    if line.split(' ').count() != CRON_FIELDS {
        return Err(TimingError::FieldCount);
    }
    // This admits `0/15`, as many cron programs do.
    let parser = CronParser::builder().sloppy_ranges(true).build();
    parser
        .parse(&line)
        .map_err(|error| TimingError::BadCron(error.to_string()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn calendar(line: &str, zone: &str) -> Result<Calendar, TimingError> {
        Calendar::new(&Timing::Cron(line.into()), zone)
    }

    fn utc(text: &str) -> DateTime<Utc> {
        format!("{text}:00Z").parse().unwrap()
    }

    #[test]
    fn each_time_on_the_wall_clock_is_one_moment() {
        #[rustfmt::skip]
        let cases = [
            ("0 9 * * mon-fri", "asia/shanghai", "2027-01-01T01:00", ["2027-01-04T01:00", "2027-01-05T01:00"]),
            ("０　９　＊　＊　7", "UTC", "2027-01-01T00:00", ["2027-01-03T09:00", "2027-01-10T09:00"]),
            ("0 0 29 2 *", "UTC", "2027-01-01T00:00", ["2028-02-29T00:00", "2032-02-29T00:00"]),
            // Berlin's clocks go from 2:00 to 3:00 at 1:00 UTC.
            ("30 2 * * *", "Europe/Berlin", "2027-03-27T12:00", ["2027-03-28T01:00", "2027-03-29T00:30"]),
            ("0/20 2,3 * * *", "Europe/Berlin", "2027-03-27T12:00", ["2027-03-28T01:00", "2027-03-28T01:20"]),
            // They go from 3:00 back to 2:00 at 1:00 UTC.
            ("30 2 * * *", "Europe/Berlin", "2027-10-30T12:00", ["2027-10-31T00:30", "2027-11-01T01:30"]),
            ("30 * * * *", "Europe/Berlin", "2027-10-31T00:00", ["2027-10-31T00:30", "2027-10-31T02:30"]),
            ("30 2 * * *", "Europe/Berlin", "2027-10-31T01:10", ["2027-11-01T01:30", "2027-11-02T01:30"]),
        ];
        for (line, zone, from, expected) in cases {
            let calendar = calendar(line, zone).unwrap();
            let times: Vec<_> = calendar.times_from(utc(from)).skip(1).take(2).collect();
            assert_eq!(times, expected.map(utc), "{line} from {from}");
        }
    }

    #[test]
    fn the_latest_time_is_found_after_years_and_in_a_repeated_hour() {
        let calendar = calendar("*/10 * * * *", "Europe/Berlin").unwrap();
        let latest = |now| calendar.latest(utc("2001-01-01T00:00"), utc(now));
        assert_eq!(latest("2027-06-01T12:34"), utc("2027-06-01T12:30"));
        assert_eq!(latest("2027-06-01T12:30"), utc("2027-06-01T12:30"));
        assert_eq!(latest("2027-10-31T01:15"), utc("2027-10-31T00:50"));
    }

    #[test]
    fn what_is_no_cron_line_or_zone_is_refused() {
        for line in ["", "@daily", "* * * *", "0 30 9 * * 1"] {
            assert_eq!(
                calendar(line, "UTC").err(),
                Some(TimingError::FieldCount),
                "{line}"
            );
        }
        for line in ["61 9 * * *", "*/0 * * * *", "0 9 * * 周一", "0 24 * * *"] {
            assert!(
                matches!(calendar(line, "UTC"), Err(TimingError::BadCron(_))),
                "{line}"
            );
        }
        assert!(matches!(
            calendar("* * * * *", "Mars/Olympus"),
            Err(TimingError::NoSuchZone(_))
        ));
        let never = calendar("0 0 30 2 *", "UTC").unwrap();
        assert_eq!(never.next_after(utc("2027-01-01T00:00")), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_line_is_refused_or_moves_forward(line in "((\\*|[0-9LW#?/,+é-]{1,3}) ){5}") {
            let now = utc("2027-03-28T00:59");
            if let Ok(calendar) = calendar(&line, "Europe/Berlin") {
                prop_assert!(calendar.next_after(now).is_none_or(|due| due > now));
            }
        }
    }
}
