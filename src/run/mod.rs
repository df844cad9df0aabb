//! A run is its events. [`Run::apply`] folds them, and [`next`] says which are due.
//! Nothing here does I/O, reads a clock or is async.

mod address;
mod agent;
mod arguments;
mod attachment;
mod budget;
mod continuation;
mod event;
mod fit;
mod fold;
mod history;
mod message;
mod next;
mod order;
mod picture;
mod plan;
mod prompt;
mod quote;
mod refit;
mod report;
mod scheduled;
mod spec;
mod state;
mod terms;
#[cfg(test)]
pub mod tests;
mod tools;
mod trace;
mod trigger;
mod verdict;

pub use address::{Address, Place};
pub use agent::{Agent, AgentId, Brief, Earlier, Seat, Source, State, ToolRef, ToolState, Turn};
pub use arguments::{Arguments, check_arguments, read_arguments, typed_arguments};
pub use attachment::*;
pub use budget::{Limit, Spent};
pub use continuation::EarlierRun;
pub use event::{
    About, Answer, Caller, Event, Mail, MailKind, Party, Purpose, Question, Record, Wait,
};
pub use fit::{bytes_within, excerpt, shorten};
pub use history::{History, HistoryExtent, NewSummary, Withheld, Withholding, withhold};
pub use message::*;
pub use next::{CurrentSettings, next};
pub use order::{Order, Refusal, Response, obey};
pub use picture::{Blob, Picture, Sight};
pub use prompt::{follow_up, prompt, prompt_with_tools};
pub use quote::fenced;
pub use refit::refit;
pub use report::{Step, StepStatus, Summary};
pub use scheduled::{NOTHING_TO_REPORT, is_nothing_to_report};
pub use spec::{Kind, MAX_GOAL_BYTES, ModelSource, Origin, RunId, RunModels, Spec};
pub use state::{Halt, Phase, Run, Status};
pub use terms::{OwnersCopy, Terms};
pub use tools::{grantable_tool_names, own_tool_names, tool, unknown_tool};
pub use trace::{Entry, EntryKind};
pub use trigger::{ScheduleId, Trigger};

/// Shows each of these enums as the word that the store and the API have for it.
macro_rules! display_as_stored {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}

display_as_stored!(Cause, EntryKind, MailKind, Status, StepStatus);
