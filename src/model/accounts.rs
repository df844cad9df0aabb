//! Whether each key that has been used is accepted, and has quota left.

use std::{collections::BTreeMap, hash::Hasher};

use tokio::sync::watch;

use super::{Layers, Models, choice::CallTarget};
use crate::run::Cause;

/// One key at one address. It holds neither of them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub provider: String,
    /// The key is a team's or a session's own.
    pub is_own: bool,
    /// The same in every process, and too short to tell anything of the key.
    pub fingerprint: u32,
}

/// How an account's calls have ended.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct AccountState {
    /// `Auth` or `Quota`, and the model that was asked. It stands until that model answers, since
    /// a provider may refuse one model and serve another.
    pub refusal: Option<(Cause, String)>,
    /// Some model has answered since the last refusal.
    pub answers: bool,
}

/// The accounts that have answered or refused since the gateway started.
#[derive(Default)]
pub struct Accounts(watch::Sender<BTreeMap<Account, AccountState>>);

impl Account {
    fn of(target: &CallTarget) -> Self {
        let mut hash = fnv::FnvHasher::default();
        hash.write(target.url.origin().ascii_serialization().as_bytes());
        hash.write(target.key.unwrap_or_default().as_bytes());
        let providers_key = target.settings.api_key.as_ref();
        Self {
            provider: target.provider.into(),
            is_own: target.key != providers_key.map(|key| key.expose().trim()),
            fingerprint: (hash.finish() >> 32) as u32,
        }
    }
}

impl Accounts {
    /// Their states, and each change to them.
    pub fn states(&self) -> watch::Receiver<BTreeMap<Account, AccountState>> {
        self.0.subscribe()
    }

    /// Takes in how one request has ended: with a reply, or with this `fault`.
    pub(super) fn note(&self, target: &CallTarget, fault: Option<Cause>) {
        if !matches!(fault, None | Some(Cause::Auth | Cause::Quota)) {
            return;
        }
        let account = Account::of(target);
        self.0.send_if_modified(|states| {
            let state = states.entry(account).or_default();
            let before = state.clone();
            state.answers = fault.is_none();
            match fault {
                Some(cause) => state.refusal = Some((cause, target.model.into())),
                None => drop(state.refusal.take_if(|(_, model)| model == target.model)),
            }
            *state != before
        });
    }
}

impl Models {
    /// How providers have taken each key.
    pub fn accounts(&self) -> &Accounts {
        &self.accounts
    }

    /// The account that the default model is called with. `None` if it cannot be called.
    pub fn default_account(&self) -> Option<Account> {
        let target = self.choose(Layers::default()).target().ok()?;
        Some(Account::of(&target))
    }
}
