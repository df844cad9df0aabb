//! Changes the gateway's settings while it runs: by a patch on the stored ones, or by reading the file again.

use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    config::{Channel, Config, Key, Lock, PatchError, Settings},
    finding::Finding,
    store::{Store, StoreError, Topic, next_look},
};

/// Why the settings stay as they were.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    /// The file or the environment has the key.
    #[error("`{key}` is locked: it {lock}")]
    Locked { key: Key, lock: Lock },
    /// They would not be valid. `key` is the one at fault, where that is known. `problem` names it too.
    #[error("{problem}")]
    Invalid { key: Option<Key>, problem: String },
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Keeps the parts that hold connections or queues in step with the settings.
#[async_trait]
pub trait Follower: Send + Sync {
    /// Refuses settings with which a part could not be set up. It changes nothing.
    fn check(&self, config: &Config) -> anyhow::Result<()>;

    /// Asks the platform whether it takes a bot with these settings. No message is taken.
    async fn try_channel(&self, channel: &Channel) -> Result<(), Finding>;

    /// Brings each part in line with `config`, which has just taken the place of `before`.
    async fn follow(&self, before: &Config, config: &Config);
}

/// The one way by which settings change. A change is whole or not at all, and in effect when its call returns.
#[derive(Clone)]
pub struct SettingsService {
    settings: Settings,
    store: Store,
    /// Each change builds on the one before it.
    turn: Arc<Mutex<()>>,
    follower: Arc<OnceLock<Weak<dyn Follower>>>,
}

impl SettingsService {
    pub(super) fn new(settings: Settings, store: Store) -> Self {
        Self {
            settings,
            store,
            turn: Arc::default(),
            follower: Arc::default(),
        }
    }

    /// Names the one follower. It is not kept alive, since it may hold this service.
    pub fn set_follower(&self, follower: Weak<dyn Follower>) {
        self.follower.get_or_init(|| follower);
    }

    /// Applies a JSON merge patch of the file's shape to the stored settings. [`Key::patch`] makes one for one key.
    pub async fn patch(&self, patch: Value) -> Result<(), SettingsError> {
        let service = self.clone();
        to_its_end(async move {
            let _turn = service.turn.lock().await;
            let other_nodes_wait = service.store.lock("settings").await?;
            if other_nodes_wait.is_some() {
                service.take_in_stored().await?;
            }
            let before = service.settings.now();
            let mut config = before.patched(&patch)?;
            if config.stored() == before.stored() {
                return Ok(());
            }
            config.keep_fixed_keys_of(&before);
            service.check(&config)?;
            service.store.save_settings(config.stored().clone()).await?;
            let tables = patch
                .as_object()
                .into_iter()
                .flat_map(|tables| tables.keys());
            let tables: Vec<_> = tables.map(String::as_str).collect();
            tracing::info!("the stored settings have changed: {}", tables.join(", "));
            service.put_in_effect(&before, config).await;
            Ok(())
        })
        .await
    }

    /// Reads the file again, and logs how that went. Gives the keys whose change must wait for a restart.
    pub async fn reload(&self) -> Result<Vec<&'static str>, SettingsError> {
        let service = self.clone();
        let outcome = to_its_end(async move {
            let _turn = service.turn.lock().await;
            let before = service.settings.now();
            let mut config = before.read_again().map_err(invalid)?;
            let waiting = config.keep_fixed_keys_of(&before);
            service.check(&config)?;
            tracing::info!("{} was read again", config.file().name());
            service.put_in_effect(&before, config).await;
            Ok(waiting)
        })
        .await;
        match &outcome {
            Ok(waiting) if waiting.is_empty() => {}
            Ok(waiting) => tracing::warn!("these change only at a restart: {}", waiting.join(", ")),
            Err(error) => tracing::error!("the settings stay as they were: {error}"),
        }
        outcome
    }

    /// See [`Follower::try_channel`]. The settings need not be in effect.
    pub async fn try_channel(&self, channel: &Channel) -> Result<(), Finding> {
        let closing = || {
            Finding::new(
                "the gateway is shutting down",
                "try again once it has started",
            )
        };
        self.follower()
            .ok_or_else(closing)?
            .try_channel(channel)
            .await
    }

    /// Puts in effect what other nodes store. It returns only with a store that one process holds.
    pub async fn follow_other_nodes(&self) {
        let Some(cluster) = self.store.cluster() else {
            return;
        };
        let mut wakes = cluster.wakes(Topic::Settings);
        let mut logged = None;
        loop {
            next_look(&mut wakes).await;
            let _turn = self.turn.lock().await;
            match self.take_in_stored().await {
                Err(SettingsError::Invalid { problem, .. })
                    if logged.as_ref() != Some(&problem) =>
                {
                    tracing::error!("this node's settings stay as they were: {problem}");
                    logged = Some(problem);
                }
                Ok(()) => logged = None,
                // The heartbeat logs an outage.
                Err(_) => {}
            }
        }
    }

    async fn take_in_stored(&self) -> Result<(), SettingsError> {
        let before = self.settings.now();
        let stored = self.store.settings().await?;
        if stored == *before.stored() {
            return Ok(());
        }
        let mut config = before.file().over(stored).map_err(invalid)?;
        config.keep_fixed_keys_of(&before);
        self.check(&config)?;
        tracing::info!("another node has changed the stored settings");
        self.put_in_effect(&before, config).await;
        Ok(())
    }

    fn follower(&self) -> Option<Arc<dyn Follower>> {
        self.follower.get()?.upgrade()
    }

    fn check(&self, config: &Config) -> Result<(), SettingsError> {
        match self.follower() {
            Some(follower) => follower.check(config).map_err(invalid),
            None => Ok(()),
        }
    }

    async fn put_in_effect(&self, before: &Config, config: Config) {
        let config = Arc::new(config);
        self.settings.replace(config.clone());
        if let Some(follower) = self.follower() {
            follower.follow(before, &config).await;
        }
    }
}

/// A caller that stops waiting must not leave a change stored but not in effect.
async fn to_its_end<T: Send + 'static>(
    change: impl Future<Output = Result<T, SettingsError>> + Send + 'static,
) -> Result<T, SettingsError> {
    let ended = tokio::spawn(change).await;
    ended.map_err(|cut_off| StoreError::Io(cut_off.to_string()))?
}

fn invalid(error: anyhow::Error) -> SettingsError {
    SettingsError::Invalid {
        key: None,
        problem: format!("{error:#}"),
    }
}

impl From<PatchError> for SettingsError {
    fn from(error: PatchError) -> Self {
        match error {
            PatchError::Locked { key, lock } => Self::Locked { key, lock },
            PatchError::Invalid { key, problem } => Self::Invalid { key, problem },
        }
    }
}
