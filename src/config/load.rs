//! Turns what is written into a [`Config`].

use std::{num::NonZeroU64, sync::Arc};

use anyhow::Result;
use chrono_tz::{TZ_VARIANTS, Tz};

use super::{
    Config, Http, Language, Limits, Tools, channels, chats,
    file::{HttpTable, LanguageChoice, LimitsTable, at_once},
    hooks, mcp,
    origin::Layers,
    providers, search,
    source::{PROXY, Source, filled},
};
use crate::{
    secret::Secret,
    team::{RunLimits, TeamLimits, closest},
};

/// `source` holds both of the `layers`.
pub fn read(source: &Source, layers: Arc<Layers>) -> Result<Config> {
    let file = source.file()?;
    let folder = &layers.file.folder;
    let locate = |path: &str| source.locate(folder, path);
    let (providers, model) = providers::read(source, file.providers, file.model)?;
    let channels = channels::read(source, file.channels)?;
    chats::check(source, &file.chats, &providers, &channels)?;
    Ok(Config {
        data_dir: layers.file.data_dir.clone(),
        database: layers.file.database.clone(),
        skills_dir: locate(filled(file.skills_dir).as_deref().unwrap_or("skills")),
        language: match file.language {
            LanguageChoice::Auto => None,
            LanguageChoice::En => Some(Language::En),
            LanguageChoice::Zh => Some(Language::Zh),
        },
        timezone: timezone(source, file.timezone)?,
        keep_days: file.keep_days.unwrap_or(90),
        http: http(source, file.http)?,
        model,
        providers,
        channels,
        limits: limits(source, file.limits)?,
        tools: tools(source, file.tools)?,
        instructions: filled(file.instructions),
        assistant: file.assistant,
        chats: file.chats,
        search: search::read(source, file.search)?,
        hooks: hooks::read(source, file.hooks)?,
        mcp: mcp::read(source, file.mcp, folder, &locate)?,
        layers,
    })
}

/// The named zone, else that of the `TZ` variable, else the system's, else UTC.
fn timezone(source: &Source, name: Option<String>) -> Result<Tz> {
    let zone_named = |name: &str| Tz::from_str_insensitive(&name.replace(' ', "_")).ok();
    let Some(name) = filled(name) else {
        let of_variable = source
            .variable("TZ")
            .and_then(|name| zone_named(name.trim_start_matches(':')));
        let of_system = || zone_named(&iana_time_zone::get_timezone().ok()?);
        return Ok(of_variable.or_else(of_system).unwrap_or(Tz::UTC));
    };
    zone_named(&name).ok_or_else(|| {
        let mut rule = String::from(r#"must be an IANA name, such as "Asia/Shanghai" or "UTC""#);
        // The name nearest to "GMT+8" is "Etc/GMT+8", which lies eight hours to the west.
        if !name.contains(|c: char| c.is_ascii_digit())
            && let Some(nearest) = closest(&name, TZ_VARIANTS.iter().map(|zone| zone.name()))
        {
            rule += &format!("; the nearest is `{nearest}`");
        }
        source.error(&["timezone"], rule)
    })
}

fn http(source: &Source, table: HttpTable) -> Result<Http> {
    let listen = table
        .listen
        .as_deref()
        .unwrap_or("127.0.0.1:8000")
        .trim()
        .replace("localhost:", "127.0.0.1:");
    Ok(Http {
        listen: listen.parse().map_err(|_| {
            source.error(
                &["http", "listen"],
                r#"must be an IP address and a port, such as "127.0.0.1:8000""#,
            )
        })?,
        token: source
            .token(&["http", "token"], table.token)?
            .map(Secret::new),
        trust_loopback: table.trust_loopback,
        ask_in_stream: table.ask_in_stream,
    })
}

fn tools(source: &Source, table: Tools) -> Result<Tools> {
    let proxy = table.proxy.as_ref().map(|proxy| proxy.expose().to_owned());
    let proxy = source.url(&["tools", "proxy"], proxy, PROXY)?;
    Ok(Tools {
        proxy: proxy.map(Secret::new),
        ..table
    })
}

fn limits(source: &Source, table: LimitsTable) -> Result<Limits> {
    let LimitsTable {
        calls,
        tokens,
        minutes,
        cost,
        handoffs,
        rounds,
        agents,
        ..
    } = table;
    let run = TeamLimits {
        calls,
        tokens,
        minutes,
        cost,
        handoffs,
        rounds,
        agents,
    };
    if let Some((key, rule)) = run.flaw() {
        return Err(source.error(&["limits", key], rule));
    }
    Ok(Limits {
        run: run.over(RunLimits::default()),
        daily_tokens: table.daily_tokens.map_or(5_000_000, NonZeroU64::get),
        daily_cost: source.money(&["limits", "daily_cost"], table.daily_cost)?,
        monthly_cost: source.money(&["limits", "monthly_cost"], table.monthly_cost)?,
        runs_per_chat: at_once(table.runs_per_chat, 3),
        runs: at_once(table.runs, 1000),
    })
}
