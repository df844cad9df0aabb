//! What a tool that does I/O provides, and what it is told about a call.

use std::{any::TypeId, collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::Value;

use crate::{
    identity::RequestId,
    run::{AgentId, Arguments, Origin, Run, ToolCall, ToolRef, ToolSpec, ToolState},
};

/// A tool's result, or why it has none. Both are worded for the model.
pub type ToolResult = Result<String, String>;

/// A tool that reaches outside its run. The toolbox reads its arguments, gets a person's approval
/// where that is needed, and cuts a long result, so a tool does none of these.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What people call it, in a member's `tools` and in `[tools] approve`.
    fn name(&self) -> &str;

    /// What a model is shown.
    fn spec(&self) -> ToolSpec;

    /// Whether a call that a restart cut off may be made again, as that has no second effect.
    fn is_repeatable(&self) -> bool;

    /// What the requester must confirm before this call, whatever the settings say. It changes nothing.
    /// If `[tools] approve` names the tool too, an owner or an approver confirms it instead.
    /// An error refuses the call before anybody is asked.
    async fn confirmation(
        &self,
        _context: Context<'_>,
        _arguments: &Arguments,
    ) -> Result<Option<String>, String> {
        Ok(None)
    }

    /// Makes the call. The future is dropped when the run is stopped or the gateway shuts down.
    async fn call(&self, context: Context<'_>, arguments: Arguments) -> ToolResult;
}

/// Tools that a higher layer gives to the toolbox, such as the assistant's.
#[async_trait]
pub trait ToolSource: Send + Sync {
    /// The tools that this agent has, in the same order at every call.
    async fn tools(&self, run: &Run, agent: AgentId) -> Vec<Arc<dyn Tool>>;

    /// Whether one of these tools has already given the person what they asked for, so that the
    /// agent need not say more.
    fn has_answered(&self, run: &Run, agent: AgentId) -> bool;

    /// Ends whatever outlives the future of a call that a stop has cut off, if the call is to one
    /// of these tools. It is awaited before the stop is stored, and never at a shutdown.
    async fn stop(&self, context: Context<'_>);
}

/// One tool call in its run.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub run: &'a Run,
    pub tool: ToolRef,
}

impl<'a> Context<'a> {
    /// The person who asked for the run, and the chat that shows it.
    pub fn origin(&self) -> &'a Origin {
        &self.run.spec.origin
    }

    /// Names the call in whatever it changes, so that making it again changes nothing.
    pub fn request(&self) -> RequestId {
        RequestId::of_tool_call(self.run.id, self.tool.reply, self.tool.call)
    }

    /// The call as the model wrote it.
    pub fn written(&self) -> &'a ToolCall {
        self.run.tool_call(self.tool)
    }

    /// Whether a person has approved this call.
    pub fn is_approved(&self) -> bool {
        matches!(
            self.run.tool_state(self.tool),
            ToolState::Running { approved: true, .. }
        )
    }

    /// Whether this call was started before and cut off, so that it may have taken effect.
    pub fn was_interrupted(&self) -> bool {
        matches!(
            self.run.tool_state(self.tool),
            ToolState::Running {
                interrupted: true,
                ..
            }
        )
    }
}

/// The schema of a tool's arguments, described by the doc comments of their fields.
///
/// It has no references, unions with null, formats or defaults, which some providers refuse.
pub fn schema_of<T: JsonSchema + 'static>() -> Value {
    // Every call of a model asks for its tools' schemas.
    static DERIVED: Mutex<BTreeMap<TypeId, Value>> = Mutex::new(BTreeMap::new());
    let mut derived = DERIVED.lock();
    derived
        .entry(TypeId::of::<T>())
        .or_insert_with(derive_schema::<T>)
        .clone()
}

fn derive_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings
        .with_transform(RecursiveTransform(make_plain))
        .into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    // The type's own comment is for programmers.
    schema.remove("description");
    schema.into()
}

fn make_plain(schema: &mut Schema) {
    for keyword in ["title", "format", "default"] {
        schema.remove(keyword);
    }
    // An optional argument is one that `required` leaves out.
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(own_type) = types.iter().find(|name| *name != "null").cloned()
    {
        schema.insert("type".into(), own_type);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
