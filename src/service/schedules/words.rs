//! A due time as people say it.

use chrono::{DateTime, Datelike, Utc};
use chrono_tz::Tz;

use crate::config::Language;

const CHINESE_WEEKDAYS: [char; 7] = ['一', '二', '三', '四', '五', '六', '日'];

/// The weekday, date and time on the zone's clock. It does not name the zone.
pub fn time_in_words(moment: DateTime<Utc>, zone: Tz, language: Language) -> String {
    let there = moment.with_timezone(&zone);
    match language {
        Language::En => there.format("%A, %-d %B %Y, %H:%M").to_string(),
        Language::Zh => {
            let weekday = CHINESE_WEEKDAYS[there.weekday().num_days_from_monday() as usize];
            let date = there.format("%Y年%-m月%-d日");
            format!("{date} 星期{weekday} {}", there.format("%H:%M"))
        }
    }
}

#[cfg(test)]
#[test]
fn a_time_is_told_by_the_clock_of_its_zone() {
    let moment = "2027-01-02T17:05:00Z".parse().unwrap();
    let told = |language| time_in_words(moment, Tz::Asia__Shanghai, language);
    assert_eq!(told(Language::En), "Sunday, 3 January 2027, 01:05");
    assert_eq!(told(Language::Zh), "2027年1月3日 星期日 01:05");
}
