//! Refuses JSON with an overlong list before it is parsed, which takes some 25 times its size in memory.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// In any one list or object of a request.
const MOST_ENTRIES: usize = 10_000;

/// What is wrong, if the text is JSON with such a list. Any other fault is left to the parser.
pub fn too_long(json: &str) -> Option<String> {
    if json.len() < 2 * MOST_ENTRIES {
        return None;
    }
    let mut reader = serde_json::Deserializer::from_str(json);
    let refusal = serde_path_to_error::deserialize::<_, Counted>(&mut reader).err()?;
    let place: String = refusal.path().to_string().chars().take(80).collect();
    let is_too_long = refusal.inner().is_data();
    is_too_long.then(|| format!("`{place}` has more than {MOST_ENTRIES} entries"))
}

/// Any JSON within the limit. Nothing of it is kept.
struct Counted;

impl<'de> Deserialize<'de> for Counted {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for Counted {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        for _ in 0..=MOST_ENTRIES {
            if list.next_element::<Self>()?.is_none() {
                return Ok(self);
            }
        }
        Err(Error::custom("too long"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self, A::Error> {
        for _ in 0..=MOST_ENTRIES {
            if object.next_entry::<String, Self>()?.is_none() {
                return Ok(self);
            }
        }
        Err(Error::custom("too long"))
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }
}

#[cfg(test)]
#[test]
fn a_list_past_the_limit_is_named_at_any_depth() {
    let team = |count| {
        let tags = serde_json::json!(vec!["tag"; count]);
        format!(r#"{{"x": [1, -1, 0.5, true, null], "agents": [{{"tags": {tags}}}]}}"#)
    };
    assert_eq!(too_long(&team(MOST_ENTRIES)), None);
    assert_eq!(
        too_long(&team(MOST_ENTRIES + 1)).unwrap(),
        "`agents[0].tags` has more than 10000 entries"
    );
    assert_eq!(too_long(&"no JSON ".repeat(MOST_ENTRIES)), None);
}
