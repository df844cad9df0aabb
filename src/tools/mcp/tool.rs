//! A server's tools and results, in a model's terms. No I/O.

use std::{collections::BTreeMap, hash::Hasher, sync::Arc};

use rmcp::model::{self, CallToolResult, ContentBlock, ResourceContents};
use serde_json::json;

use crate::run::ToolSpec;

const MAX_WIRE_NAME: usize = 64;
const MAX_PREFIX: usize = 40;

/// A tool as its server has listed it.
pub struct ListedTool {
    /// What the server calls it.
    pub own_name: String,
    /// What people call it: `server.tool`.
    pub dotted_name: String,
    pub spec: ToolSpec,
    pub read_only: bool,
}

/// Sorted and without repeats, which a provider would refuse.
pub fn from_list(server: &str, listed: Vec<model::Tool>) -> Vec<Arc<ListedTool>> {
    let by_wire_name = BTreeMap::from_iter(
        listed
            .into_iter()
            .map(|tool| (wire_name(server, &tool.name), tool)),
    );
    let convert = |(name, tool): (String, model::Tool)| {
        let mut schema = Arc::unwrap_or_clone(tool.input_schema);
        // Providers insist on both, and servers leave them out for a tool without parameters.
        schema.entry("type").or_insert(json!("object"));
        schema.entry("properties").or_insert(json!({}));
        let description = tool
            .description
            .map(String::from)
            .or(tool.title)
            .unwrap_or(tool.name.to_string());
        Arc::new(ListedTool {
            dotted_name: format!("{server}.{}", tool.name),
            own_name: tool.name.into(),
            spec: ToolSpec {
                name,
                description,
                parameters: schema.into(),
            },
            read_only: tool.annotations.and_then(|hints| hints.read_only_hint) == Some(true),
        })
    };
    by_wire_name.into_iter().map(convert).collect()
}

/// `server__tool`. It depends on these two names alone, so a stored call means the same tool after a restart.
pub fn wire_name(server: &str, tool: &str) -> String {
    let prefix = prefix(server) + "__";
    let room = MAX_WIRE_NAME - prefix.len();
    if tool.len() <= room && tool.chars().all(is_valid) {
        prefix + tool
    } else {
        prefix + &respell(tool, room)
    }
}

/// The first `__` of a wire name is always where its prefix ends.
pub fn prefix(server: &str) -> String {
    let is_plain = server.starts_with(|c: char| c.is_ascii_alphabetic())
        && server.chars().all(is_valid)
        && !format!("{server}_").contains("__");
    if is_plain && server.len() <= MAX_PREFIX {
        server.into()
    } else {
        respell(&format!("mcp_{server}"), 24)
    }
}

fn is_valid(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// What fits of the name's ASCII words, and a hash that keeps it apart from others.
fn respell(name: &str, room: usize) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(name.as_bytes());
    let hash = format!("{:08x}", hasher.finish() as u32);
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let mut stem = Vec::from_iter(words).join("_");
    stem.truncate(room - hash.len() - 1);
    format!("{stem}-{hash}")
}

pub fn text_of(result: CallToolResult) -> String {
    let has_text = result
        .content
        .iter()
        .any(|block| matches!(block, ContentBlock::Text(_)));
    let blocks = result.content.into_iter().map(|block| match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("{uri}:\n{text}"),
            _ => "[A binary file, which cannot be shown.]".into(),
        },
        ContentBlock::ResourceLink(link) => format!("{}: {}", link.name, link.uri),
        _ => "[An image or a sound, which cannot be shown.]".into(),
    });
    // Where there is text, it repeats the structured content.
    let structured = result
        .structured_content
        .filter(|_| !has_text)
        .map(|value| value.to_string());
    Vec::from_iter(blocks.chain(structured)).join("\n")
}
