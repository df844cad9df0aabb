//! The tools that reach outside a run: the [`Tool`] trait, the one gate that every call passes,
//! and skills, the web and MCP servers.

mod gate;
mod grant;
mod mcp;
mod names;
mod search;
mod set;
mod skills;
#[cfg(test)]
mod tests;
mod tool;
mod toolbox;
mod web;

pub use gate::ToolOutcome;
pub use names::ASSISTANT_TOOLS;
pub use tool::{Context, Tool, ToolResult, ToolSource, schema_of};
pub use toolbox::Toolbox;

/// Such as `1 tool` or `2 tools`.
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
