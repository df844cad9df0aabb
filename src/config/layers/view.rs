//! The settings in effect, in the file's shape.

use std::time::Duration;

use serde_json::{Value, json};

use super::mask;
use crate::{
    config::{Config, Key, document},
    secret::Secret,
};

impl Config {
    /// What is written in either layer, over the defaults and what variables give. Secrets are masked.
    pub fn values(&self) -> Value {
        let mut values = document::empty();
        document::merge(&mut values, &self.unwritten_values());
        document::merge(&mut values, &self.layers.written);
        document::merge(&mut values, &self.resolved_values());
        mask::masked(&Key::default(), &values)
    }

    /// These are in effect in another form than they are written in.
    fn resolved_values(&self) -> Value {
        json!({
            "data_dir": self.data_dir.to_string_lossy(),
            "store": self.database.as_ref().map(|url| json!({"url": url.expose()})),
            "skills_dir": self.skills_dir.to_string_lossy(),
            "http": {
                "listen": self.http.listen,
                "token": self.http.token.as_ref().map(Secret::expose),
            },
            "model": {"provider": self.model.provider, "model": self.model.model},
        })
    }

    /// What holds where nothing is written. A `null` is left out.
    fn unwritten_values(&self) -> Value {
        let mut limits = json!(self.limits.run);
        limits["daily_tokens"] = self.limits.daily_tokens.into();
        limits["runs_per_chat"] = self.limits.runs_per_chat.into();
        limits["runs"] = self.limits.runs.into();
        let search = self.search.as_ref().map(|search| {
            json!({
                "provider": search.provider,
                "api_base": search.api_base,
                "api_key": search.api_key.as_ref().map(Secret::expose),
            })
        });
        let servers = self.mcp.iter();
        let servers =
            servers.map(|(name, server)| (name, json!({"timeout": time(server.timeout)})));
        json!({
            "language": "auto",
            "timezone": self.timezone.name(),
            "keep_days": self.keep_days,
            "http": {
                "trust_loopback": self.http.trust_loopback,
                "ask_in_stream": self.http.ask_in_stream,
            },
            "model": {"fallback": [], "patience": time(self.model.patience)},
            "providers": self.unwritten_providers(),
            "channels": self.unwritten_channels(),
            "limits": limits,
            "tools": {"approve": [], "allow_hosts": []},
            "assistant": {
                "tools": self.assistant.tools,
                "enable_skills": self.assistant.enable_skills,
            },
            "chats": {},
        "search": search,
        "hooks": {},
            "mcp": Value::from_iter(servers),
        })
    }

    /// Only those that have a table or a key, or are the default.
    ///
    /// `protocol` is left out, as sending it back would keep a provider from using another.
    fn unwritten_providers(&self) -> Value {
        let mut tables = document::empty();
        for (id, provider) in &self.providers {
            let has_table = self.layers.written["providers"].get(id).is_some();
            if has_table || provider.api_key.is_some() || *id == self.model.provider {
                tables[id] = json!({
                    "api_base": provider.api_base,
                    "api_key": provider.api_key.as_ref().map(Secret::expose),
                    "max_concurrent": provider.max_concurrent,
                    "first_token_timeout": time(provider.first_token_timeout),
                    "idle_timeout": time(provider.idle_timeout),
                });
            }
        }
        tables
    }

    fn unwritten_channels(&self) -> Value {
        let mut tables = document::empty();
        for (name, channel) in &self.channels {
            tables[name] = json!({
                "kind": channel.kind.name,
                "api_base": channel.api_base,
                "owners": [],
                "allow_users": [],
                "allow_chats": [],
                "requests_per_second": channel.requests_per_second,
            });
            for (key, credential) in &channel.credentials {
                tables[name][key] = credential.expose().into();
            }
        }
        tables
    }
}

fn time(duration: Duration) -> String {
    humantime::format_duration(duration).to_string()
}
