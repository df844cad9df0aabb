//! The files that come with a request: what they are, and the steps that read them.

mod file;
mod reading;

pub use file::*;
pub(super) use reading::due;
pub use reading::mark_unreadable;
