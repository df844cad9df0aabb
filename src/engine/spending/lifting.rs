//! Whether a cap stands in the way of work, and setting runs going once theirs no longer does.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::watch, time::timeout};

use super::cap::{Cap, CapAlert, CapReached};
use crate::{
    engine::Engine,
    model::Layers,
    run::{Limit, Origin, Phase, Run, RunId, Spec},
    store::Result,
};

/// How soon a new day is noticed. A change of the settings is noticed at once.
const LOOK_EVERY: Duration = Duration::from_secs(10);

/// The runs that are paused at a cap, each with who asked for it and that cap.
#[derive(Default)]
pub struct CappedRuns(Mutex<BTreeMap<RunId, (Origin, Limit)>>);

impl CappedRuns {
    /// Such a run needs no driver until its cap lifts.
    pub fn contains(&self, id: RunId) -> bool {
        self.0.lock().contains_key(&id)
    }

    /// Lists the run if it is paused at a cap, and else takes it off the list.
    pub(super) fn update(&self, run: &Run) {
        let mut runs = self.0.lock();
        match run.phase {
            Phase::Paused(limit) if limit.is_cap() => {
                runs.insert(run.id, (run.spec.origin.clone(), limit))
            }
            _ => runs.remove(&run.id),
        };
    }
}

impl Engine {
    /// The cap that is spent for such a run, if one is. What calls in flight have reserved does
    /// not count: a run that starts meanwhile waits for them.
    pub async fn cap_reached(&self, spec: &Spec) -> Result<Option<CapReached>> {
        let config = self.settings.now();
        self.ledger.load(&self.store, config.today()).await?;
        let may_cost = spec.team.agents.iter().any(|member| {
            self.models.now().may_cost(Layers {
                run: spec.model.as_ref(),
                member: member.model.as_ref(),
            })
        });
        let caps = self.caps_on(&spec.origin, may_cost);
        if let Some(cluster) = self.store.cluster().filter(|_| !caps.is_empty()) {
            let periods: Vec<_> = caps.iter().map(Cap::period).collect();
            self.ledger
                .learn_totals(&caps, &cluster.spent(&periods).await?);
        }
        Ok(self.ledger.review(&caps).map(|cap| CapReached {
            limit: cap.limit,
            resets: cap.resets,
            timezone: config.timezone,
        }))
    }

    /// The caps of which the owners should hear, and each change to them.
    pub fn cap_alerts(&self) -> watch::Receiver<BTreeSet<CapAlert>> {
        self.ledger.alerts()
    }

    /// The caps that bind `origin` at this moment.
    pub(super) fn caps_on(&self, origin: &Origin, may_cost: bool) -> Vec<Cap> {
        let config = self.settings.now();
        Cap::all_on(origin, may_cost, &config, config.today())
    }

    /// Whether a run of `origin` that has paused at the cap `limit` may go on.
    pub(super) fn is_lifted(&self, origin: &Origin, limit: Limit) -> bool {
        let caps = self.caps_on(origin, limit != Limit::DailyTokens);
        self.ledger.review(&caps).is_none()
    }

    /// Until the gateway closes, wakes each run whose cap a new day or the settings have lifted.
    pub(in crate::engine) fn wake_runs_as_caps_lift(self: &Arc<Self>) {
        let engine = self.clone();
        let mut settings = self.settings.changes();
        let waking = async move {
            loop {
                // Either outcome is a reason to look.
                let _ = timeout(LOOK_EVERY, settings.changed()).await;
                let mut capped = engine.capped.0.lock();
                capped.retain(|&id, (origin, limit)| {
                    let is_lifted = engine.is_lifted(origin, *limit);
                    if is_lifted {
                        engine.resume_later(id);
                    }
                    !is_lifted
                });
            }
        };
        self.drivers
            .spawn(self.closing.clone().run_until_cancelled_owned(waking));
    }
}
