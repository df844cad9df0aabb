//! A limit on how many things go on at once, which can be changed while they do.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A number of places, given out in the order in which they are asked for.
pub struct Places {
    free: Arc<Semaphore>,
    count: Mutex<Count>,
}

struct Count {
    limit: usize,
    /// Places that are taken although a lower limit has done away with them.
    excess: usize,
}

/// One place, until it is dropped.
pub struct Place {
    places: Arc<Places>,
    permit: Option<OwnedSemaphorePermit>,
}

impl Places {
    /// `limit` may be at most a few millions.
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            free: Arc::new(Semaphore::new(limit)),
            count: Mutex::new(Count { limit, excess: 0 }),
        })
    }

    /// How many places there are.
    pub fn limit(&self) -> usize {
        self.count.lock().limit
    }

    /// A higher limit lets in at once those who wait. A lower one takes no place from whoever has it.
    pub fn set_limit(&self, limit: usize) {
        let mut count = self.count.lock();
        let existing = count.limit + count.excess;
        if limit >= existing {
            self.free.add_permits(limit - existing);
            count.excess = 0;
        } else {
            count.excess = existing - limit - self.free.forget_permits(existing - limit);
        }
        count.limit = limit;
    }

    /// A place, if one is free at this moment.
    pub fn try_take(self: &Arc<Self>) -> Option<Place> {
        let permit = self.free.clone().try_acquire_owned().ok()?;
        Some(Place {
            places: self.clone(),
            permit: Some(permit),
        })
    }

    /// Waits for a place. The turn counts from the first poll.
    pub async fn take(self: Arc<Self>) -> Place {
        let permit = self.free.clone().acquire_owned().await.ok();
        Place {
            places: self,
            permit,
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let Some(permit) = self.permit.take() else {
            return;
        };
        let mut count = self.places.count.lock();
        if count.excess > 0 {
            count.excess -= 1;
            permit.forget();
        } else {
            // Under the lock, so that a lower limit finds it either free or taken.
            drop(permit);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_higher_limit_lets_in_those_who_wait() {
        let places = Places::new(1);
        let _first = places.try_take().unwrap();
        let mut second = places.clone().take().boxed();
        assert!((&mut second).now_or_never().is_none());
        places.set_limit(2);
        let second = second.now_or_never();
        assert!(second.is_some() && places.try_take().is_none());
    }

    #[test]
    fn a_lower_limit_holds_once_enough_have_left() {
        let places = Places::new(4);
        let mut taken: Vec<_> = (0..3).map(|_| places.try_take().unwrap()).collect();
        places.set_limit(1);
        places.set_limit(2);
        taken.pop();
        assert!(places.try_take().is_none());
        taken.clear();
        taken.extend(std::iter::from_fn(|| places.try_take()));
        assert_eq!(taken.len(), 2);
    }
}
