//! Puts each record of a backup into its table. The records that are only sled's indexes are passed over.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::COUNTERS;
use crate::{
    identity::{ChatId, ConversationId, RequestId, SessionId, unescape_segment},
    run::{RunId, Summary},
    store::{
        Effect, Line, MemoryState, TeamError,
        error::{Result, StoreError, unless_damaged},
        keys,
        postgres::{
            access, channels,
            column::{Arguments, Bytes, Json, args},
            connection::Transaction,
            evals, inbox, known_chats, memories, outbox, receipts, runs, schedules, sessions,
            settings, talk, teams, usage,
        },
    },
};

/// The kinds of record that follow from others.
const INDEXES: [&str; 10] = [
    "name",
    "listed",
    "room",
    "unended",
    "requested",
    "recent",
    "targets",
    "former",
    "memory-id",
    "scheduled",
];

/// A restore under way. The records may come in any order.
pub struct Import<'a> {
    tx: &'a Transaction,
    teams_version: Option<Box<RawValue>>,
}

/// One record, with its key taken apart.
struct Record<'a> {
    key: &'a str,
    /// What follows the key's kind.
    rest: &'a str,
    value: &'a RawValue,
}

impl<'a> Import<'a> {
    pub async fn begin(tx: &'a Transaction) -> Result<Self> {
        tx.script(
            "CREATE TEMPORARY TABLE blob_pieces (hash text, number bigint, bytes bytea) ON COMMIT DROP;
            CREATE INDEX ON blob_pieces (hash);
            CREATE TEMPORARY TABLE line_nonces (session text, id bigint, nonce text) ON COMMIT DROP",
        )
        .await?;
        Ok(Self {
            tx,
            teams_version: None,
        })
    }

    /// A record that is damaged is logged and left out, so that it hides no other.
    pub async fn add(&mut self, key: &str, value: &RawValue) -> Result<()> {
        let (kind, rest) = key.split_once('/').unwrap_or((key, ""));
        if INDEXES.contains(&kind) {
            return Ok(());
        }
        if key == keys::TEAMS_VERSION {
            self.teams_version = Some(value.to_owned());
            return Ok(());
        }
        unless_damaged(self.put(kind, Record { key, rest, value }).await).unwrap_or(Ok(()))
    }

    /// Fills in the columns that come from other records than their rows' own.
    pub async fn finish(self) -> Result<()> {
        if let Some(version) = &self.teams_version {
            settings::put_singleton(self.tx, keys::TEAMS_VERSION, version).await?;
        }
        for sql in [
            "UPDATE runs SET events = latest FROM (SELECT run, max(events) AS latest FROM appends GROUP BY run) AS counted WHERE run = id",
            "UPDATE open_runs SET queue = runs.queue FROM runs WHERE id = run",
            "UPDATE lines SET nonce = given.nonce FROM line_nonces AS given WHERE (given.session, given.id) = (lines.session, lines.id)",
            "UPDATE blobs SET bytes = coalesce((SELECT string_agg(bytes, ''::bytea ORDER BY number) FROM blob_pieces WHERE hash = blobs.hash), ''::bytea)",
        ] {
            self.tx.long_script(sql).await?;
        }
        Ok(())
    }

    async fn put(&self, kind: &str, record: Record<'_>) -> Result<()> {
        let tx = self.tx;
        match kind {
            "meta" => self.put_singleton(record).await,
            "team" => match teams::replace(tx, &[], &[record.read()?]).await {
                Err(TeamError::Store(error)) => Err(error),
                saved => saved.map_err(|refusal| StoreError::BadBackup(refusal.to_string())),
            },
            "run" => {
                let summary: Summary = record.read()?;
                runs::add_run(tx, &summary, summary.room.as_ref().map(ChatId::key)).await
            }
            "event" => {
                let [run, events] = record.parts()?;
                let arguments = args![
                    record.number(&run)?,
                    record.number(&events)?,
                    Json(record.value)
                ];
                self.insert("INSERT INTO appends VALUES ($1, $2, $3)", arguments)
                    .await
            }
            "open" => {
                self.insert(
                    "INSERT INTO open_runs (run) VALUES ($1)",
                    args![record.read::<RunId>()?],
                )
                .await
            }
            "request" => runs::add_request(tx, &record.id(record.rest)?, record.read()?).await,
            "effect" => {
                let DatedEffect { at, effect } = record.read()?;
                receipts::put_effect(tx, &record.id::<RequestId>(record.rest)?, &effect, at).await
            }
            "blob" => self.put_blob(record).await,
            "usage" => usage::count(tx, &record.read()?, 0).await,
            "alert" => {
                self.insert(
                    "INSERT INTO alerts VALUES ($1, $2)",
                    args![record.rest, record.time()?],
                )
                .await
            }
            "session" | "place" | "message" | "transcript" | "talk" => {
                self.put_of_session(kind, record).await
            }
            "input" | "seen" | "due" | "delivery" | "target" | "undelivered" => {
                self.put_of_chat(kind, record).await
            }
            "admitted" | "stranger" | "sign-in" | "moved" | "note" | "chat" | "private-chat" => {
                self.put_of_channel(kind, record).await
            }
            "memory" => memories::put_memory(tx, &record.read()?).await,
            "memories" => {
                let state: MemoryState = record.read()?;
                let chat = if record.key == keys::memory_state(None) {
                    ""
                } else {
                    record.rest
                };
                self.insert(
                    "INSERT INTO memory_states VALUES ($1, $2, $3)",
                    args![chat, state.count, state.last_number],
                )
                .await
            }
            "eval" => evals::put_eval(tx, &record.read()?).await,
            "trial" => {
                let [eval, _number] = record.parts()?;
                evals::add_trial(tx, &eval, &record.read()?).await
            }
            "schedule" => schedules::put_schedule(tx, &record.read()?).await,
            _ => Err(StoreError::BadBackup(format!(
                "it has a record of the unknown kind '{kind:.40}'"
            ))),
        }
    }

    async fn put_singleton(&self, record: Record<'_>) -> Result<()> {
        if let Some((_, sequence)) = COUNTERS.into_iter().find(|(key, _)| *key == record.key) {
            let sql = format!("SELECT setval('{sequence}', greatest($1::bigint, 1), $1 > 0)");
            self.tx.rows(&sql, args![record.read::<u64>()?]).await?;
        } else if record.key != keys::FREED_BYTES {
            settings::put_singleton(self.tx, record.key, record.value).await?;
        }
        Ok(())
    }

    async fn put_blob(&self, record: Record<'_>) -> Result<()> {
        match record.rest.split('/').collect::<Vec<_>>()[..] {
            ["head", hash] => {
                let BlobHead { unclaimed_since } = record.read()?;
                self.insert(
                    "INSERT INTO blobs VALUES ($1, $2, '')",
                    args![hash, unclaimed_since],
                )
                .await
            }
            ["data", hash, number] => {
                let bytes = BASE64_STANDARD
                    .decode(record.read::<String>()?)
                    .map_err(|_| record.damage())?;
                let arguments = args![hash, record.number(number)?, Bytes(&bytes)];
                self.insert("INSERT INTO blob_pieces VALUES ($1, $2, $3)", arguments)
                    .await
            }
            ["holder", hash, run] => {
                self.insert(
                    "INSERT INTO blob_holders VALUES ($1, $2)",
                    args![hash, record.number(run)?],
                )
                .await
            }
            _ => Ok(()),
        }
    }

    async fn put_of_session(&self, kind: &str, record: Record<'_>) -> Result<()> {
        let tx = self.tx;
        match kind {
            "session" => sessions::put_session(tx, &record.read()?).await,
            "place" => {
                sessions::put_conversation(
                    tx,
                    &record.id::<ConversationId>(record.rest)?,
                    &record.read()?,
                )
                .await
            }
            "message" => {
                let [session, _] = record.parts()?;
                sessions::put_message(tx, &SessionId::named(session), &record.read()?).await
            }
            "talk" => {
                let [session, number] = record.parts()?;
                talk::put_remark(
                    tx,
                    &SessionId::named(session),
                    record.number(&number)?,
                    &record.read()?,
                )
                .await
            }
            _ => match record.parts()? {
                [session, what, nonce] if what == "nonce" => {
                    self.insert(
                        "INSERT INTO line_nonces VALUES ($1, $2, $3)",
                        args![session, record.read::<u64>()?, nonce],
                    )
                    .await
                }
                [session, ..] => {
                    let line: Line = record.read()?;
                    self.insert(
                        "INSERT INTO lines VALUES ($1, $2, NULL, $3)",
                        args![session, line.id, Json(&line)],
                    )
                    .await
                }
            },
        }
    }

    async fn put_of_chat(&self, kind: &str, record: Record<'_>) -> Result<()> {
        let tx = self.tx;
        match kind {
            "input" => inbox::put_input(tx, &record.read()?).await,
            "seen" => {
                let [day, channel, id] = record.parts()?;
                let day: NaiveDate = day.parse().map_err(|_| record.damage())?;
                self.insert(
                    "INSERT INTO seen_inputs VALUES ($1, $2, $3)",
                    args![day, channel, id],
                )
                .await
            }
            "due" => outbox::put_due(tx, &record.read()?).await,
            "delivery" => {
                let subject = keys::subject_named(record.rest).ok_or_else(|| record.damage())?;
                outbox::put_delivery(tx, subject, &record.read()?).await
            }
            "target" => {
                let [channel, chat, message] = record.parts()?;
                outbox::put_target(tx, &channel, &chat, &message, record.read()?).await
            }
            _ => outbox::put_undelivered(tx, &record.read()?).await,
        }
    }

    async fn put_of_channel(&self, kind: &str, record: Record<'_>) -> Result<()> {
        let tx = self.tx;
        match kind {
            "admitted" => return access::put_admissions(tx, record.rest, &record.read()?).await,
            "sign-in" => {
                return self
                    .insert(
                        "INSERT INTO sign_ins VALUES ($1, $2)",
                        args![record.rest, record.time()?],
                    )
                    .await;
            }
            "chat" => {
                return self
                    .insert(
                        known_chats::PUT_CHAT,
                        args![record.rest, Json(record.value)],
                    )
                    .await;
            }
            _ => {}
        }
        let [channel, name] = record.parts()?;
        match kind {
            "stranger" => access::put_stranger(tx, &channel, &record.read()?).await,
            "moved" => {
                self.insert(
                    channels::MOVE_CHAT,
                    args![channel, name, record.read::<String>()?],
                )
                .await
            }
            "note" => {
                self.insert(channels::PUT_NOTE, args![channel, name, Json(record.value)])
                    .await
            }
            _ => {
                self.insert(
                    known_chats::PUT_PRIVATE_CHAT,
                    args![channel, name, record.read::<String>()?],
                )
                .await
            }
        }
    }

    async fn insert(&self, sql: &str, arguments: Arguments) -> Result<()> {
        self.tx.execute(sql, arguments).await.map(drop)
    }
}

#[derive(Deserialize)]
struct DatedEffect {
    at: DateTime<Utc>,
    effect: Effect,
}

#[derive(Deserialize)]
struct BlobHead {
    unclaimed_since: Option<DateTime<Utc>>,
}

impl Record<'_> {
    fn read<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.value.get()).map_err(|_| self.damage())
    }

    fn time(&self) -> Result<DateTime<Utc>> {
        self.read()
    }

    /// The ids in its key. All but the last are escaped there.
    fn parts<const N: usize>(&self) -> Result<[String; N]> {
        let mut parts: Vec<String> = self.rest.splitn(N, '/').map(String::from).collect();
        for part in parts.iter_mut().take(N - 1) {
            *part = unescape_segment(part);
        }
        parts.try_into().map_err(|_| self.damage())
    }

    fn number(&self, digits: &str) -> Result<u64> {
        digits.parse().map_err(|_| self.damage())
    }

    /// An identity, from its stored form.
    fn id<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        serde_json::from_value(key.into()).map_err(|_| self.damage())
    }

    fn damage(&self) -> StoreError {
        StoreError::Damaged {
            key: self.key.into(),
            cause: "it is left out of the restore".into(),
        }
    }
}
