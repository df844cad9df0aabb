//! A prompt's tools as one model takes them. A provider fails a whole request for one schema that it
//! dislikes, and MCP servers write theirs for no provider in particular.
//!
//! Only what the model is shown changes. Its arguments still meet the tool's own schema.

mod names;
mod schema;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use self::names::Aliases;
use crate::run::{ToolCall, ToolSpec};

/// Bounds what is remembered for one model.
const MOST_REFUSED: usize = 256;

/// As in `tools.3.custom.input_schema`, `tools[3].parameters` and `function_declarations[3].parameters`.
static BLAMED_PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:tools|function_declarations)[.\[](\d+)\]?\.(?:custom\.|function\.)?(?:input_schema|parameters)")
        .expect("valid")
});
static BLAMED_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"schema for function '([^']+)'").expect("valid"));

/// Whose demands apply, beside those that all providers make.
#[derive(Clone, Copy, PartialEq)]
pub enum Rules {
    Usual,
    /// Restricts the names of arguments.
    Claude,
    /// Knows few keywords, and no tool whose name starts with a digit.
    Gemini,
}

pub struct Tool<'a> {
    pub name: String,
    pub description: &'a str,
    pub parameters: Value,
    spec: &'a ToolSpec,
    aliases: Aliases,
}

pub struct Toolset<'a>(Vec<Tool<'a>>);

/// The tools whose schema a model has refused, or cannot be given.
#[derive(Debug, Clone, Default)]
pub struct RefusedTools {
    simplified: Vec<ToolSpec>,
    left_out: Vec<ToolSpec>,
}

impl RefusedTools {
    /// Has the tool simplified, or left out if it is as simple as can be. Says which.
    pub fn note(&mut self, tool: &Tool) -> String {
        let name = &tool.spec.name;
        let is_simplest = self.simplified.contains(tool.spec)
            || schema::simplest(&tool.parameters) == tool.parameters;
        if is_simplest {
            add_refused(&mut self.left_out, tool.spec);
            format!("without the tool `{name}`")
        } else {
            add_refused(&mut self.simplified, tool.spec);
            format!("with a simpler schema for the tool `{name}`")
        }
    }

    /// Leaves out the tools that take something other than an object, as no protocol can call those.
    /// Gives the names of those that were not left out before.
    pub fn leave_out_impossible<'a>(&mut self, specs: &'a [ToolSpec]) -> Vec<&'a str> {
        let mut names = Vec::new();
        for spec in specs {
            if !schema::admits_object(&spec.parameters) && !self.left_out.contains(spec) {
                add_refused(&mut self.left_out, spec);
                names.push(spec.name.as_str());
            }
        }
        names
    }
}

fn add_refused(specs: &mut Vec<ToolSpec>, spec: &ToolSpec) {
    if specs.len() == MOST_REFUSED {
        specs.remove(0);
    }
    specs.push(spec.clone());
}

impl<'a> Tool<'a> {
    fn new(spec: &'a ToolSpec, rules: Rules, refused: &RefusedTools) -> Self {
        let mut parameters = schema::acceptable(&spec.parameters);
        let was_refused = refused.simplified.contains(spec);
        if rules == Rules::Gemini || was_refused {
            parameters = schema::simplest(&parameters);
        }
        let aliases = if rules == Rules::Claude || was_refused {
            Aliases::rename_in(&mut parameters)
        } else {
            Aliases::default()
        };
        let name = if rules == Rules::Gemini {
            names::not_starting_with_digit(&spec.name)
        } else {
            spec.name.clone()
        };
        Self {
            name,
            description: &spec.description,
            parameters,
            spec,
            aliases,
        }
    }
}

impl<'a> Toolset<'a> {
    pub fn new(specs: &'a [ToolSpec], rules: Rules, refused: &RefusedTools) -> Self {
        let usable = specs.iter().filter(|spec| !refused.left_out.contains(spec));
        Self(usable.map(|spec| Tool::new(spec, rules, refused)).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Tool<'a>> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The tool whose schema a refusal is about. `clues` are in lower case.
    pub fn blamed_by(&self, clues: &str) -> Option<&Tool<'a>> {
        if let Some(found) = BLAMED_NAME.captures(clues) {
            return self
                .iter()
                .find(|tool| tool.name.eq_ignore_ascii_case(&found[1]));
        }
        let place: usize = BLAMED_PLACE.captures(clues)?[1].parse().ok()?;
        self.0.get(place)
    }

    /// An earlier call, under the names that the model is shown.
    pub fn as_shown(&self, call: &ToolCall) -> ToolCall {
        let mut shown = call.clone();
        if let Some(tool) = self.iter().find(|tool| tool.spec.name == call.name) {
            shown.name = tool.name.clone();
            tool.aliases.apply(&mut shown.arguments);
        }
        shown
    }

    /// Gives a call that the model made the names that its tool knows.
    pub fn restore_names(&self, call: &mut ToolCall) {
        if let Some(tool) = self.iter().find(|tool| tool.name == call.name) {
            call.name = tool.spec.name.clone();
            tool.aliases.undo(&mut call.arguments);
        }
    }
}

#[cfg(test)]
mod tests;
