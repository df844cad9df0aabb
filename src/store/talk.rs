//! What people have lately written in a chat, kept with the session that the chat is in.

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::error::Result;
use crate::{
    identity::{RequestId, SessionId},
    run::RunId,
};

/// How long a remark is kept.
pub const KEEP_TALK: TimeDelta = TimeDelta::hours(24);

/// One message of a person's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    /// Names its input, which may be delivered twice.
    pub request: RequestId,
    pub at: DateTime<Utc>,
    pub author: String,
    pub text: String,
    /// The run that it has started.
    pub run: Option<RunId>,
}

/// A session's remarks go when it is cleared or deleted, and when its chat leaves it or switches to it.
#[async_trait]
pub trait TalkStore {
    /// Adds the remark unless the session has it, and removes all but the latest `keep`.
    async fn add_remark(&self, session: &SessionId, remark: Remark, keep: usize) -> Result<()>;

    /// In the order in which they were added. Some may be past their time.
    async fn remarks(&self, session: &SessionId) -> Result<Vec<Remark>>;
}
