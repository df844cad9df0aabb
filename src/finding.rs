//! A fault in the set-up, as `doctor`, the console and the log tell it.

pub use teamgate_adapters::Finding;
