//! The gateway's values as a statement's arguments, and back from a row.

use chrono::{DateTime, NaiveDate, Utc};
use ring::digest::{SHA256, digest};
use serde::{Serialize, de::DeserializeOwned};
use tokio_postgres::{Row, types::ToSql};

use crate::{
    identity::{ChatId, ConversationId, PersonId, RequestId, SessionId},
    run::{RunId, ScheduleId},
    store::error::{Result, StoreError},
};

/// An entry of an index holds at most 2,712 bytes.
const LONGEST_TEXT: usize = 1024;
/// Stands before `0` for U+0000, which `text` refuses, and before `1` for itself.
const ESCAPE: &str = "\u{1}";

pub type Arguments = Vec<Box<dyn ToSql + Send + Sync>>;

/// The arguments of one statement, each of which is a [`Column`].
macro_rules! args {
    ($($value:expr),* $(,)?) => {
        vec![$(Box::new($crate::store::postgres::column::Column::to_column(&$value))
            as Box<dyn tokio_postgres::types::ToSql + Send + Sync>),*]
    };
}

pub(super) use args;

/// A value that has a form in a column.
pub trait Column {
    type Stored: ToSql + Send + Sync + 'static;

    fn to_column(&self) -> Self::Stored;
}

/// A whole value, as JSON.
pub struct Json<'a, T: ?Sized>(pub &'a T);

impl<T: Serialize + ?Sized> Column for Json<'_, T> {
    type Stored = String;

    fn to_column(&self) -> String {
        serde_json::to_string(self.0).expect("stored types have only text keys")
    }
}

/// An id or a name. One that is too long for an index ends in its digest.
impl Column for str {
    type Stored = String;

    fn to_column(&self) -> String {
        let mut text = self.replace(ESCAPE, "\u{1}1").replace('\0', "\u{1}0");
        if text.len() > LONGEST_TEXT {
            let hash = digest(&SHA256, self.as_bytes());
            text.truncate(text.floor_char_boundary(LONGEST_TEXT - 2 * hash.as_ref().len()));
            text.extend(hash.as_ref().iter().map(|byte| format!("{byte:02x}")));
        }
        text
    }
}

impl<T: Column + ?Sized> Column for &T {
    type Stored = T::Stored;

    fn to_column(&self) -> T::Stored {
        (**self).to_column()
    }
}

impl<T: Column> Column for Option<T> {
    type Stored = Option<T::Stored>;

    fn to_column(&self) -> Self::Stored {
        self.as_ref().map(T::to_column)
    }
}

impl<T: Column> Column for Vec<T> {
    type Stored = Vec<T::Stored>;

    fn to_column(&self) -> Self::Stored {
        self.iter().map(T::to_column).collect()
    }
}

/// Bytes, for a `bytea`.
pub struct Bytes<'a>(pub &'a [u8]);

macro_rules! columns {
    ($($($type:ty),+ => $stored:ty: |$value:ident| $conversion:expr;)+) => {
        $($(impl Column for $type {
            type Stored = $stored;

            fn to_column(&self) -> $stored {
                let $value = self;
                $conversion
            }
        })+)+
    };
}

columns! {
    bool => bool: |value| *value;
    i32 => i32: |value| *value;
    f64 => f64: |value| *value;
    NaiveDate => NaiveDate: |day| *day;
    DateTime<Utc> => DateTime<Utc>: |moment| *moment;
    u64, usize => i64: |count| i64::try_from(*count).unwrap_or(i64::MAX);
    RunId, ScheduleId => i64: |id| id.0.to_column();
    String => String: |text| text.as_str().to_column();
    ChatId, ConversationId, PersonId, RequestId, SessionId => String: |id| id.key().to_column();
    Bytes<'_> => Vec<u8>: |bytes| bytes.0.to_vec();
}

/// Reads the columns that [`Column`] has written.
pub trait Cells {
    fn text(&self, column: usize) -> String;
    fn count(&self, column: usize) -> u64;
    fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T>;

    /// An identity, from its stored form.
    fn id<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_value(self.text(column).into()).map_err(|error| damage::<T>(&error))
    }
}

impl Cells for Row {
    fn text(&self, column: usize) -> String {
        let stored: &str = self.get(column);
        stored.replace("\u{1}0", "\0").replace("\u{1}1", ESCAPE)
    }

    fn count(&self, column: usize) -> u64 {
        u64::try_from(self.get::<_, i64>(column)).unwrap_or(0)
    }

    fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_str(self.get(column)).map_err(|error| damage::<T>(&error))
    }
}

/// serde's own message may quote the record, and with it a key.
fn damage<T>(error: &serde_json::Error) -> StoreError {
    let kind = std::any::type_name::<T>()
        .rsplit("::")
        .next()
        .unwrap_or_default();
    StoreError::Damaged {
        key: format!("of the kind {}", kind.trim_end_matches('>')),
        cause: format!("unreadable at byte {}", error.column()),
    }
}
