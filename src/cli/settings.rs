//! `teamgate config` and `teamgate reload`.

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    client::{self, Client, with_client},
    output::{self, Output, harmless},
    run::text_or_input,
};
use crate::{
    config::{ConfigFile, Key},
    gateway::{self, Found, Role},
};

const SETTINGS: &[&str] = &["settings"];

#[derive(Subcommand)]
pub enum Command {
    /// Show a setting, a table of them, or all. Secrets are masked.
    Get {
        /// Such as `model.temperature`
        key: Option<String>,
    },
    /// Store a setting. A running gateway uses it at once.
    Set {
        key: String,
        /// Text, a number, `true`, a list written `a, b`, or JSON. `-` reads it from standard input.
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove a stored setting, or a table of them
    Unset { key: String },
}

/// What `/api/settings` gives.
#[derive(Deserialize)]
struct View {
    values: Value,
    sources: Value,
}

/// Works through the running gateway, or else on the store.
pub async fn execute(command: Command, file: ConfigFile, output: Output) -> Result<()> {
    match command {
        Command::Get { key } => {
            let key = key
                .as_deref()
                .map(read_key)
                .transpose()?
                .unwrap_or_default();
            let view = with_client(file, Role::Brief, async |client| client.get(SETTINGS).await);
            show(&key, &view.await?, output)
        }
        Command::Set { key, value } => {
            let key = read_key(&key)?;
            let value = if value == "-" {
                text_or_input(&[value])?.trim().to_owned()
            } else {
                value
            };
            let view = patch(file, key.patch(key.read_value(&value))).await?;
            let shown = key.find(&view.values).unwrap_or(&Value::Null);
            output.confirm(shown, &format!("{key} = {shown}"))
        }
        Command::Unset { key } => {
            let key = read_key(&key)?;
            if remove_unfitting(&file, &key).await? {
                return output.confirm(&Value::Null, &format!("{key} is no longer stored."));
            }
            let view = patch(file, key.patch(Value::Null)).await?;
            match key.find(&view.values) {
                Some(default) => {
                    output.confirm(default, &format!("{key} has its default: {default}"))
                }
                None => output.confirm(&Value::Null, &format!("{key} is not set.")),
            }
        }
    }
}

/// Has the running gateway read its file again.
pub async fn reload(file: ConfigFile, output: Output) -> Result<()> {
    let Some(Found::Held(note, _lock)) = gateway::find_existing(&file).await? else {
        bail!(
            "no gateway is running with this data_dir; each reads its own file, when it starts or is reloaded there"
        );
    };
    let client = Client::new(note.address, gateway::token(&file)?)?;
    let reply: Value = client.post(&["settings", "reload"], &json!({})).await?;
    for key in reply["needs_restart"].as_array().into_iter().flatten() {
        output::note(&format!("{} changes only at a restart.", output::word(key)));
    }
    output.confirm(&reply, "The file was read again.")
}

fn read_key(text: &str) -> Result<Key> {
    let key = Key::parse(text).context(
        r#"write a key like model.temperature, and a part that holds a dot in quotes: providers.openai.prices."gpt-4.1""#,
    )?;
    key.check_name()?;
    Ok(key)
}

async fn patch(file: ConfigFile, patch: Value) -> Result<View> {
    with_client(file, Role::Brief, async |client| {
        client::read(client.request(Method::PATCH, SETTINGS).json(&patch)).await
    })
    .await
}

/// Stored settings that no longer fit the file keep a gateway from starting, so they are removed without one.
/// `false` where that is not the case.
async fn remove_unfitting(file: &ConfigFile, key: &Key) -> Result<bool> {
    let Some(Found::Store(store)) = gateway::find_existing(file).await? else {
        return Ok(false);
    };
    let mut stored = store.settings().await?;
    if file.over(stored.clone()).is_ok() || !stored.remove(key) {
        return Ok(false);
    }
    store.save_settings(stored).await?;
    Ok(true)
}

/// The value goes to standard output, and what is to be said of it to standard error.
fn show(key: &Key, view: &View, output: Output) -> Result<()> {
    let value = key.find(&view.values).unwrap_or(&Value::Null);
    if let Some(source) = view.sources[key.to_string()].as_str() {
        output::note(source);
    }
    let text = match value {
        Value::Null if !output.json => {
            output::note(&format!("`{key}` is not set"));
            return Ok(());
        }
        Value::String(text) => text.clone(),
        Value::Object(_) => toml::to_string(&key.patch(value.clone()))?,
        other => other.to_string(),
    };
    output.show(value, || harmless(&text))
}
