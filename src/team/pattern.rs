//! Compiles the regular expressions that users write. One may take a tenth of a second.

use regex::Regex;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    task::block_in_place,
};

/// Blocks the caller. If that is a task, another thread takes over its neighbours meanwhile.
pub fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    let flavor = Handle::try_current().map(|runtime| runtime.runtime_flavor());
    match flavor {
        Ok(RuntimeFlavor::MultiThread) => block_in_place(|| Regex::new(pattern)),
        _ => Regex::new(pattern),
    }
}
