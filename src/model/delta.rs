//! What a call tells its caller while it is under way.

use crate::run::Delay;

pub enum Delta<'a> {
    /// The model has begun its reply, perhaps with nothing to show.
    Began,
    Text(&'a str),
    /// Forget the text so far.
    Restart,
    /// The call waits, or with `None` no longer does.
    Delayed(Option<&'a Delay>),
}

pub type OnDelta<'a> = &'a mut (dyn FnMut(Delta<'_>) + Send);
