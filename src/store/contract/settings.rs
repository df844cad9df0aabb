//! The stored settings.

use serde_json::json;

use crate::{config::StoredSettings, store::Store};

pub async fn settings_are_replaced_whole(store: Store) {
    assert!(store.settings().await.unwrap() == StoredSettings::default());
    for values in [
        json!({"instructions": "中\u{0}文"}),
        json!({"limits": {"calls": 7}}),
    ] {
        let settings = StoredSettings {
            values,
            addresses: [("search.api_key".into(), "https://search".into())].into(),
        };
        store.save_settings(settings.clone()).await.unwrap();
        assert!(store.settings().await.unwrap() == settings);
    }
}
