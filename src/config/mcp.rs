//! The `[mcp.NAME]` tables.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf, is_separator},
};

use anyhow::Result;
use reqwest::header::HeaderName;

use super::{
    McpServer, McpTransport,
    file::{McpKind, McpTable, Time},
    source::{Source, WEB, filled},
};
use crate::secret::Secret;

pub fn read(
    source: &Source,
    tables: BTreeMap<String, McpTable>,
    folder: &Path,
    locate: &dyn Fn(&str) -> PathBuf,
) -> Result<BTreeMap<String, McpServer>> {
    let server = |(name, table): (String, McpTable)| {
        let refuse = |rule| Err(source.error(&["mcp", &name], rule));
        if name.trim().is_empty() || name.contains(['.', '*']) {
            return refuse("needs a name without `.` or `*`, as its tools are called `NAME.tool`");
        }
        match table.kind {
            Some(McpKind::Sse) => {
                return refuse(
                    "has `type = \"sse\"`, which is not supported; use the server's Streamable HTTP address",
                );
            }
            Some(McpKind::Stdio) if table.command.is_none() => {
                return refuse("has `type = \"stdio\"`, so it needs a `command`");
            }
            Some(McpKind::Http) if table.url.is_none() => {
                return refuse("has `type = \"http\"`, so it needs a `url`");
            }
            _ => {}
        }
        let transport = match (
            filled(table.command),
            source.url(&["mcp", &name, "url"], table.url, WEB)?,
        ) {
            (Some(command), None) if table.headers.is_empty() => McpTransport::Stdio {
                // A bare name is looked up in PATH.
                command: if command.contains(is_separator) {
                    locate(&command)
                } else {
                    command.into()
                },
                args: table.args,
                env: table.env,
                folder: folder.into(),
            },
            (None, Some(url)) if table.args.is_empty() && table.env.is_empty() => {
                McpTransport::Http {
                    url: Secret::new(url),
                    headers: headers(source, &name, table.headers)?,
                }
            }
            _ => {
                return refuse(
                    "takes either `command`, with `args` and `env`, or `url`, with `headers`",
                );
            }
        };
        Ok((
            name,
            McpServer {
                transport,
                timeout: Time::or_seconds(table.timeout, 60),
            },
        ))
    };
    tables.into_iter().map(server).collect()
}

fn headers(
    source: &Source,
    server: &str,
    headers: BTreeMap<String, String>,
) -> Result<BTreeMap<String, Secret>> {
    let header = |(name, value): (String, String)| {
        if HeaderName::try_from(&name).is_err() {
            return Err(source.error(
                &["mcp", server, "headers"],
                "holds a name that no HTTP header can have",
            ));
        }
        let value = source.token(&["mcp", server, "headers", &name], Some(value))?;
        Ok((name, Secret::new(value.unwrap_or_default())))
    };
    headers.into_iter().map(header).collect()
}
