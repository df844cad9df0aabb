//! The handle through which everything else reaches the store.

use std::{ops::Deref, path::Path, sync::Arc};

use tokio::sync::oneshot;

use super::{
    access::Admissions,
    backend::Backend,
    cluster::{Cluster, Lock},
    error::{Result, StoreError},
    postgres::PostgresStore,
    receipts::Receipt,
    sessions::{Exchange, Session},
    sled::SledStore,
    teams::{StoredTeam, TeamError},
    usage::Tally,
};
use crate::{
    identity::SessionId,
    run::{Record, Run, RunId, Summary},
    secret::Secret,
    team::Team,
};

/// Cheap to clone. It has the methods of [`Backend`], and a few that are the same on any backend.
#[derive(Clone)]
pub struct Store(Arc<dyn Backend>);

impl Deref for Store {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Store {
    /// Opens or creates the store under `data_dir`, and migrates one of an older format.
    pub fn open(data_dir: &Path) -> Result<Self> {
        Ok(Self::on(Arc::new(SledStore::open(data_dir)?)))
    }

    /// Connects to the PostgreSQL database at `url`, and creates or migrates its tables.
    pub async fn connect(url: &Secret) -> Result<Self> {
        Ok(Self::on(PostgresStore::connect(url).await?))
    }

    /// See [`Backend::cluster`].
    pub fn cluster(&self) -> Option<Arc<dyn Cluster>> {
        self.0.clone().cluster()
    }

    /// Keeps other nodes out of a change that takes several writes. The caller keeps out its own node's tasks.
    pub async fn lock(&self, name: &str) -> Result<Option<Lock>> {
        match self.cluster() {
            Some(cluster) => cluster.lock(name).await.map(Some),
            None => Ok(None),
        }
    }

    pub(super) fn on(backend: Arc<dyn Backend>) -> Self {
        Self(backend)
    }

    /// For a method of the handle that adds to the backend's of the same name.
    pub(super) fn backend(&self) -> &dyn Backend {
        &*self.0
    }

    /// See [`Backend::shrink`]. It does nothing while a clone of the handle exists.
    pub async fn shrink(self) -> Result<Self> {
        Ok(Self(self.0.shrink().await?))
    }

    /// Gives a new store its first teams. A store that has been used keeps what it has.
    pub async fn seed(&self, starters: fn() -> Vec<Team>) -> Result<(), TeamError> {
        if !self.is_new().await? {
            return Ok(());
        }
        // Lists show the newest first, and should show these in their order.
        let teams = starters().into_iter().rev().map(StoredTeam::new).collect();
        self.initialise(teams).await
    }

    /// Saves all of them or none, past the rules of the service.
    #[cfg(test)]
    pub async fn save_teams(&self, save: Vec<StoredTeam>) -> Result<Vec<StoredTeam>, TeamError> {
        let revision = super::TeamRevision {
            save,
            delete: Vec::new(),
            starters: None,
        };
        self.revise_teams(Vec::new(), Box::new(|_, _| Ok(revision)))
            .await
    }

    /// Whether this process is a command whose runs a server makes, with that server's settings.
    pub fn leaves_runs_to_a_server(&self) -> bool {
        let cluster = self.cluster().filter(|cluster| !cluster.serves());
        cluster.is_some_and(|cluster| cluster.nodes().iter().any(|node| node.serves))
    }

    /// Changes a session in one step. `None` if there is no such session.
    pub async fn update_session(
        &self,
        id: &SessionId,
        change: impl FnOnce(&mut Session) + Send + 'static,
    ) -> Result<Option<Session>> {
        self.change_session(id, Box::new(change), None).await
    }

    /// Changes a channel's admissions in one step, and returns what `change` returned.
    pub async fn update_admissions<T: Send + 'static>(
        &self,
        channel: &str,
        change: impl FnOnce(&mut Admissions) -> T + Send + 'static,
        receipt: Option<Receipt>,
    ) -> Result<T> {
        let (report, outcome) = oneshot::channel();
        let change_and_report = move |admissions: &mut Admissions| {
            // Nobody listens if the caller has hung up.
            let _ = report.send(change(admissions));
        };
        self.change_admissions(channel, Box::new(change_and_report), receipt)
            .await?;
        outcome
            .await
            .map_err(|_| StoreError::Io("the change was not made".into()))
    }

    /// Appends the `records` that `run` has just folded, expecting the events before them.
    pub async fn append(
        &self,
        run: Arc<Run>,
        records: Arc<[Record]>,
        exchange: Option<Exchange>,
        tallies: Vec<Tally>,
    ) -> Result<()> {
        let expected_events = run.events - records.len();
        self.0
            .append(expected_events, run, records, exchange, tallies)
            .await
    }

    /// Teams' runs before `before` that pass `filter`, the newest first.
    pub async fn runs(
        &self,
        before: Option<RunId>,
        limit: usize,
        filter: impl Fn(&Summary) -> bool + Send + 'static,
    ) -> Result<Vec<Summary>> {
        self.find_runs(before, limit, Box::new(filter)).await
    }
}
