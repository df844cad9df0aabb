//! The contract of `AlertStore`.

use chrono::{TimeDelta, Utc};

use super::samples::notice;
use crate::store::{Store, alerts::KEEP_ALERTS};

pub async fn an_alert_is_given_once_until_it_is_withdrawn_or_old(store: Store) {
    let give = async |alert: &str| {
        store.give_alert(alert, vec![notice()]).await.unwrap();
        store.due(None).await.unwrap().len()
    };
    assert!(!store.is_alert_given("a").await.unwrap());
    assert_eq!(give("a").await, 1);
    assert_eq!(give("a").await, 1);
    assert_eq!(give("a/b").await, 2);
    store.withdraw_alert("a").await.unwrap();
    assert!(store.is_alert_given("a/b").await.unwrap());
    assert_eq!(give("a").await, 3);

    let a_month_on = Utc::now() + TimeDelta::days(31);
    store.expire_traces(a_month_on).await.unwrap();
    assert!(store.is_alert_given("a").await.unwrap());
    store.expire_traces(a_month_on + KEEP_ALERTS).await.unwrap();
    assert!(!store.is_alert_given("a").await.unwrap());
}
