//! Keeps a server's settings out of its log lines and errors. Any of them may hold a key, and nothing says which.

use std::cmp::Reverse;

use crate::{config::McpTransport, secret::Secret};

/// Shorter values, and shorter parts of a value, are ordinary words: `-y`, `UTC`, `https`.
const SHORTEST_VALUE: usize = 4;
const SHORTEST_PART: usize = 6;

/// Longest first, so that no secret is broken up before it is found.
pub struct Mask(Vec<Secret>);

impl Mask {
    pub fn of(transport: &McpTransport) -> Self {
        let values: Vec<&Secret> = match transport {
            McpTransport::Stdio { args, env, .. } => args.iter().chain(env.values()).collect(),
            McpTransport::Http { url, headers } => headers.values().chain([url]).collect(),
        };
        let mut secrets = Vec::new();
        for value in values.into_iter().map(Secret::expose) {
            // A server may quote only the key of `Bearer KEY`, `--token=KEY` or `https://me:KEY@host/KEY`.
            let is_url = value.contains("://");
            let parts = value.split(|c: char| {
                c.is_whitespace() || "=&?:@,;\"'".contains(c) || is_url && c == '/'
            });
            secrets.extend(
                parts
                    .filter(|part| part.len() >= SHORTEST_PART)
                    .map(Secret::new),
            );
            secrets.extend((value.len() >= SHORTEST_VALUE).then(|| Secret::new(value)));
        }
        secrets.sort_by_key(|secret| Reverse(secret.expose().len()));
        Self(secrets)
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| {
            text.replace(secret.expose(), "***")
        })
    }
}
