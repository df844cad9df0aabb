//! The line in which a bot's chats wait while its budget is used up.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};

/// First come, first served, except that a request's first message overtakes all later ones but one.
#[derive(Default)]
pub struct Line {
    /// Only one later message at a time may queue for `front`.
    gate: Arc<Mutex<()>>,
    front: Arc<Mutex<()>>,
}

/// The front of the line, until it is dropped.
pub struct Turn {
    _front: OwnedMutexGuard<()>,
    _gate: Option<OwnedMutexGuard<()>>,
}

impl Line {
    pub(super) fn is_empty(&self) -> bool {
        self.front.try_lock().is_ok() && self.gate.try_lock().is_ok()
    }

    pub(super) async fn wait(&self, is_first_message: bool) -> Turn {
        let mut gate = None;
        if !is_first_message {
            gate = Some(self.gate.clone().lock_owned().await);
        }
        Turn {
            _front: self.front.clone().lock_owned().await,
            _gate: gate,
        }
    }
}

#[cfg(test)]
#[tokio::test]
async fn first_messages_overtake_the_others() {
    let line = Line::default();
    let served = parking_lot::Mutex::new(Vec::new());
    let join = async |name: &'static str| {
        let _turn = line.wait(name.starts_with("card")).await;
        assert!(!line.is_empty());
        tokio::task::yield_now().await;
        served.lock().push(name);
    };
    let arrivals = ["step 1", "step 2", "step 3", "card 4", "card 5"];
    futures_util::future::join_all(arrivals.map(join)).await;
    assert_eq!(
        *served.lock(),
        ["step 1", "card 4", "card 5", "step 2", "step 3"]
    );
    assert!(line.is_empty());
}
