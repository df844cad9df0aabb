//! The one budget of an assistant's turn and all the teams that it starts.
//!
//! It is as large as the largest limits among them, so a team whose own limits are higher can use
//! them. Continuing the turn begins a fresh one. A team that is continued goes on under its own
//! limits alone.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::ledger::{Obstacle, Reservation};
use crate::{
    identity::RequestId,
    run::{Kind, Run, RunId, Spent, Usage},
    store::{Result, Store, StoreError},
    team::RunLimits,
    weak_map::WeakMap,
};

/// The budgets of which some run is being driven, by their turn.
#[derive(Default)]
pub struct SharedBudgets(Mutex<WeakMap<RunId, SharedBudget>>);

pub struct SharedBudget {
    turn: RunId,
    loaded: OnceCell<()>,
    shares: Mutex<HashMap<RunId, Share>>,
}

/// One run's part in the budget.
struct Share {
    /// When a team was started, or the turn began or was last continued.
    since: DateTime<Utc>,
    limits: RunLimits,
    spent: Spent,
    reserved: Usage,
}

impl SharedBudgets {
    /// The budget that the run shares. `None` for one that is no turn, and that no turn has started.
    pub(super) async fn of(&self, run: &Run, store: &Store) -> Result<Option<Arc<SharedBudget>>> {
        let is_turn = run.spec.kind == Kind::Assistant;
        let Some(turn) = is_turn.then_some(run.id).or(run.spec.parent) else {
            return Ok(None);
        };
        let budget = self.find_or_add(turn);
        let load = async || {
            if is_turn {
                return budget.load(run, store).await;
            }
            match readable_run(store, turn).await? {
                Some(turn) => budget.load(&turn, store).await,
                None => Ok(()),
            }
        };
        budget.loaded.get_or_try_init(load).await?;
        budget.update(run);
        Ok(Some(budget))
    }

    fn find_or_add(&self, turn: RunId) -> Arc<SharedBudget> {
        self.0.lock().find_or_add(turn, || {
            Arc::new(SharedBudget {
                turn,
                loaded: OnceCell::new(),
                shares: Mutex::default(),
            })
        })
    }
}

impl SharedBudget {
    /// Takes note of what the run has spent and reserved.
    pub(super) fn update(&self, run: &Run) {
        self.shares.lock().insert(run.id, Share::of(run));
    }

    /// Counts a call of the run, if both the budget and `reserve` have room for it.
    pub(super) fn admit(
        &self,
        run: &Run,
        reserved: Usage,
        reserve: impl FnOnce() -> Result<Reservation, Obstacle>,
    ) -> Result<Reservation, Obstacle> {
        let mut shares = self.shares.lock();
        let mut own = Share::of(run);
        let is_continued_team = run.id != self.turn && run.continued_at.is_some();
        if !is_continued_team {
            let began = shares.get(&self.turn).map(|turn| turn.since);
            let others = shares
                .iter()
                .filter(|&(&id, share)| id != run.id && Some(share.since) >= began);
            own.check_with(others.map(|(_, share)| share))?;
        }
        let reservation = reserve()?;
        own.spent.calls += 1;
        own.reserved += reserved;
        shares.insert(run.id, own);
        Ok(reservation)
    }

    /// Reads what the turn and its teams have spent. None of them is being driven, so none has
    /// anything reserved.
    async fn load(&self, turn: &Run, store: &Store) -> Result<()> {
        let at_rest = |run: &Run| Share {
            reserved: Usage::default(),
            ..Share::of(run)
        };
        let mut shares = HashMap::from([(turn.id, at_rest(turn))]);
        for request in tool_calls(turn) {
            if let Some(id) = store.run_for_request(&request).await?
                && let Some(team) = readable_run(store, id).await?
            {
                shares.insert(id, at_rest(&team));
            }
        }
        *self.shares.lock() = shares;
        Ok(())
    }
}

impl Share {
    fn of(run: &Run) -> Self {
        let mut share = Self {
            since: run.created_at,
            limits: run.spec.limits,
            spent: run.spent,
            reserved: run.reserved(),
        };
        if run.spec.kind == Kind::Assistant {
            share.since = run.continued_at.unwrap_or(run.created_at);
            share.spent = run.spent_of_limits();
        }
        share
    }

    /// Whether this share and the others together leave room for a call.
    fn check_with<'a>(&self, others: impl Iterator<Item = &'a Self>) -> Result<(), Obstacle> {
        let mut limits = self.limits;
        let mut spent = self.spent;
        let mut reserved = self.reserved;
        for other in others {
            limits.calls = limits.calls.max(other.limits.calls);
            limits.tokens = limits.tokens.max(other.limits.tokens);
            limits.minutes = limits.minutes.max(other.limits.minutes);
            limits.cost = limits.cost.zip(other.limits.cost).map(|(a, b)| a.max(b));
            spent.calls += other.spent.calls;
            spent.usage += other.spent.usage;
            spent.time += other.spent.time;
            reserved += other.reserved;
        }
        if let Some(limit) = spent.limit_met(&limits) {
            return Err(Obstacle::Spent(limit));
        }
        spent.usage += reserved;
        match spent.limit_met(&limits) {
            Some(_) => Err(Obstacle::Reserved),
            None => Ok(()),
        }
    }
}

/// The keys under which the turn's tool calls have started teams, if they have.
fn tool_calls(turn: &Run) -> Vec<RequestId> {
    let mut requests = Vec::new();
    for agent in &turn.agents {
        for (reply, said) in agent.said.iter().enumerate() {
            let calls = 0..said.reply.calls.len();
            requests.extend(calls.map(|call| RequestId::of_tool_call(turn.id, reply, call)));
        }
    }
    requests
}

/// A run that is damaged must not hold up the others.
async fn readable_run(store: &Store, id: RunId) -> Result<Option<Run>> {
    match store.run(id).await {
        Err(StoreError::Damaged { .. }) => Ok(None),
        read => read,
    }
}
