use std::path::Path;

use super::*;

fn parse(text: &str, env: &str) -> anyhow::Result<Config> {
    Config::parse(text, Path::new("/etc/gate"), variables(env))
}

/// `env` is `NAME=value;NAME=value`.
pub fn variables(env: &str) -> source::Env {
    let env = env.to_owned();
    Box::leak(Box::new(move |name: &str| {
        let mut pairs = env.split(';');
        let value = pairs.find_map(|pair| pair.strip_prefix(&format!("{name}=")))?;
        Some(value.into())
    }))
}

#[test]
fn the_sample_starts_with_no_variable_and_its_comments_are_valid() {
    let sample = include_str!("../../config.toml");
    let config = parse(sample, "").unwrap();
    assert_eq!(
        (config.data_dir.as_path(), &*config.model.provider),
        (Path::new("/etc/gate/data"), DRY_RUN)
    );
    assert!(config.channels.is_empty() && config.http.token.is_none());

    let uncommented = sample[sample.find("\ndata_dir").unwrap()..].replace("\n# ", "\n");
    let env = "TEAMGATE_TOKEN=t;OPENAI_API_KEY=o;TELEGRAM_BOT_TOKEN=1:t;DISCORD_BOT_TOKEN=d;GITHUB_TOKEN=g";
    let config = parse(&uncommented, env).unwrap();
    assert_eq!(config.limits.run, RunLimits::default());
    assert_eq!(
        config.model.fallback,
        [("deepseek".into(), Some("deepseek-flash".into()))]
    );
    assert!(
        config.tools.needs_approval("github.merge") && !config.tools.needs_approval("read_file")
    );
}

#[test]
fn values_are_read_as_people_write_them() {
    let text = r#"
        data_dir = "~/gate"
        language = "zh"
        http.listen = "localhost:9"
        limits.minutes = 5
        timezone = " america/new york"
        model.patience = "0s"
        [providers.openai]
        idle_timeout = 1.5
        first_token_timeout = "1m 30s"
        extra_body = { thinking = { type = "${A}-$${A}" } }
        prices.m = { input = 1, output = 2.5, cached_input = 0.1 }
        protocol = "openai"
        [channels.telegram]
        owners = [1001, " -1002 ", "${ID}"]
        [mcp.local]
        command = "bin/server"
    "#;
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let config = parse(&saved, "HOME=/home/u;A=a;ID=7;TELEGRAM_BOT_TOKEN= 1:t\r\n").unwrap();
    let (openai, telegram) = (&config.providers["openai"], &config.channels["telegram"]);
    assert_eq!(
        (config.data_dir.as_path(), config.language),
        (Path::new("/home/u/gate"), Some(Language::Zh))
    );
    assert_eq!(
        (config.http.listen.to_string(), config.limits.run.minutes),
        ("127.0.0.1:9".into(), 5.0)
    );
    assert_eq!(
        (
            openai.idle_timeout.as_millis(),
            openai.first_token_timeout.as_secs()
        ),
        (1500, 90)
    );
    assert_eq!(config.timezone, Tz::America__New_York);
    assert_eq!(config.model.patience, Duration::ZERO);
    assert!(openai.protocol_is_configured && !config.providers["groq"].protocol_is_configured);
    assert_eq!(openai.extra_body["thinking"]["type"], "a-${A}");
    assert_eq!(
        openai.prices["m"],
        Price {
            input: 1.0,
            output: 2.5,
            cached_input: Some(0.1),
            cache_write: None
        }
    );
    assert_eq!(
        (
            telegram.credentials["token"].expose(),
            telegram.owners.join(" ")
        ),
        ("1:t", "1001 -1002 7".into())
    );
    let McpTransport::Stdio { command, .. } = &config.mcp["local"].transport else {
        panic!("not a command")
    };
    assert_eq!(command, Path::new("/etc/gate/bin/server"));
}

#[test]
fn an_error_gives_the_line_and_never_the_secret() {
    for (text, expected) in [
        (
            "[channels.telegram]\nalow_users = [1]",
            "line 2: `channels.telegram.alow_users` is not a key; the nearest is `allow_users`",
        ),
        (
            "\n[provider.openai]",
            "line 2: `provider` is not a key; the nearest is `providers`",
        ),
        (
            "[providers.openai]\napikey = 'SECRET'",
            "the nearest is `api_key`",
        ),
        (
            "[providers.openai]\napi_key = SECRET",
            "line 2: not valid TOML",
        ),
        ("[providers.openai]\napi_key = “SECRET”", "curly quotes"),
        (
            "[providers.openai]\napi_key = 'SECRET，'",
            "line 2: `providers.openai.api_key` holds",
        ),
        (
            "[providers]\nopenai = 'SECRET'",
            "line 2: `providers.openai` must be a table",
        ),
        ("[providers.openai]\nprotocol = 'SECRET'", "`anthropic`"),
        (
            "[providers.openai]\napi_base = 'host:1/SECRET'",
            "line 2: `providers.openai.api_base` must be a URL",
        ),
        (
            "[providers.openai]\nidle_timeout = 'SECRET'",
            "line 2: `providers.openai.idle_timeout` must be a time",
        ),
        (
            "[providers.openai]\nmax_concurrent = 0",
            "line 2: `providers.openai.max_concurrent` must be a whole number above 0",
        ),
        (
            "[providers.openai]\nprices.m = { input = 1 }",
            "line 2: `providers.openai.prices.m` needs `output`",
        ),
        (
            "\n[providers.opnai]",
            "line 2: `providers.opnai` needs an `api_base`",
        ),
        (
            "[http]\ntoken = 31415926",
            "line 2: `http.token` must be a string",
        ),
        (
            "[http]\ntoken = 'SECRET${NOPE}'",
            "line 2: the environment variable NOPE is not set",
        ),
        ("[http]\ntoken = '${SECRET'", "line 2: write a variable as"),
        (
            "[http]\nlisten = '8000'",
            "line 2: `http.listen` must be an IP address and a port",
        ),
        (
            "http.trust_loopback = 'true'",
            "line 1: `http.trust_loopback` must be true or false, without quotes",
        ),
        (
            "keep_days = 'SECRET, expected x'",
            "line 1: `keep_days` must be a whole number",
        ),
        (
            "[model]\nprovider = 'deepsek'",
            "line 2: `model.provider` names an unknown provider `deepsek`; the nearest is `deepseek`",
        ),
        ("[model]\nprovider = 'ollama'", "no default model"),
        (
            "[model]\nprovider = 'custom_openai'",
            "needs `providers.custom_openai.api_base`",
        ),
        ("[model]\nmodel = 'gpt-5'", "needs a `provider`"),
        (
            "[model]\nfallback = ['x/y']",
            "line 2: `model.fallback` names an unknown provider",
        ),
        ("[model]\nfallback = ['dry-run']", "cannot hold `dry-run`"),
        (
            "timezone = 'Asia/Shanghia'",
            "the nearest is `Asia/Shanghai`",
        ),
        (
            "timezone = 'UTC+8'",
            "line 1: `timezone` must be an IANA name",
        ),
        ("model.patience = -1", "`model.patience` must be a time"),
        ("[model]\ntemperature = nan", "must be from 0 to 2"),
        (
            "[limits]\n\ncalls = 0",
            "line 3: `limits.calls` must be above 0",
        ),
        (
            "[channels.work]\ntoken = 'SECRET'",
            "line 1: `channels.work` needs `kind",
        ),
        (
            "[channels.work]\nkind = 'discord'",
            "`channels.work.token` is missing",
        ),
        (
            "[chats.'telegram:*']\napprovers = ['@ann']",
            "approvers` must be a numeric id",
        ),
        (
            "[channels.wecom]\nbot_id = 'b'",
            "`channels.wecom.secret` is missing",
        ),
        (
            "[channels.wecom]\ntoken = 'SECRET'",
            "line 2: `channels.wecom.token` is not a key",
        ),
        (
            "[channels.onebot]\ntoken = 'SECRET'",
            "`channels.onebot.api_base` is missing",
        ),
        (
            "[channels.onebot]\napi_base = 'http://h/SECRET'",
            "must be a URL that starts with wss:// or ws://",
        ),
        (
            "[channels.work]\nkind = 'SECRET'",
            "line 2: `channels.work.kind` must be one of `telegram`",
        ),
        (
            "[channels.discord]\ntoken = ' '",
            "line 2: `channels.discord.token` is empty",
        ),
        (
            "[channels.discord]\nowners = ['@ann']",
            "line 2: `channels.discord.owners[0]` must be a numeric id",
        ),
        (
            "[channels.discord]\nproxy = 'ftp://u:SECRET@h'",
            "must be a URL",
        ),
        (
            "[channels]\ndiscord.token = 'SECRET'\ne = { kind = 'discord', token = 'SECRET' }",
            "line 3: `channels.e.token` is also",
        ),
        (
            "[mcp.a]\ncommand = 'x'\nurl = 'http://h/SECRET'",
            "line 1: `mcp.a` takes either",
        ),
        ("[mcp.'a.b']\ncommand = 'x'", "needs a name without"),
        (
            "[mcp.a]\nargs = 'SECRET'",
            "line 2: `mcp.a.args` must be a list",
        ),
    ] {
        let error = format!("{:?}", parse(text, "").unwrap_err());
        assert!(
            error.contains(expected) && !error.contains("SECRET") && !error.contains("314159"),
            "{text}: {error}"
        );
    }
}

#[test]
fn the_model_comes_from_the_file_then_the_variable_then_a_key() {
    for (text, env, provider, model) in [
        ("", "OPENAI_API_KEY= ", DRY_RUN, None),
        ("", "DEEPSEEK_API_KEY=k", "deepseek", None),
        (
            "model.temperature = 1",
            "DEEPSEEK_API_KEY=k;OPENAI_API_KEY=k",
            "openai",
            None,
        ),
        (
            "providers.zhipu.api_key = 'k'",
            "OPENAI_API_KEY=k",
            "zhipu",
            None,
        ),
        (
            "",
            "OPENAI_API_KEY=k;TEAMGATE_MODEL=vllm/Qwen/Qwen3",
            "vllm",
            Some("Qwen/Qwen3"),
        ),
        (
            "model.provider = 'groq'",
            "TEAMGATE_MODEL=ollama/qwen3",
            "groq",
            None,
        ),
        ("model.model = 'm'", "GROQ_API_KEY=k", "groq", Some("m")),
        (
            "model.model = 'ollama/m'",
            "GROQ_API_KEY=k",
            "ollama",
            Some("m"),
        ),
        (
            "model.model = 'openai/m'",
            "OPENROUTER_API_KEY=k",
            "openrouter",
            Some("openai/m"),
        ),
    ] {
        let chosen = parse(text, env).unwrap().model;
        assert_eq!(
            (&*chosen.provider, chosen.model.as_deref()),
            (provider, model),
            "{text} {env}"
        );
    }
    assert!(
        parse("", "TEAMGATE_MODEL=qwen3")
            .unwrap_err()
            .to_string()
            .starts_with("TEAMGATE_MODEL")
    );
}

#[test]
fn a_key_stays_with_its_address() {
    for (table, key, has_variable) in [
        ("", Some("usual"), true),
        (
            "api_base = 'https://api.openai.com/v1/'",
            Some("usual"),
            true,
        ),
        ("api_base = 'http://api.openai.com/v1'", None, false),
        (
            "api_base = 'https://api.openai.com.example/v1'",
            None,
            false,
        ),
        (
            "api_base = 'http://127.0.0.1:1'\napi_key = ' own '",
            Some("own"),
            false,
        ),
    ] {
        let config = parse(
            &format!("[providers.openai]\n{table}"),
            "OPENAI_API_KEY=usual\n",
        )
        .unwrap();
        let Provider {
            api_key,
            key_variable,
            ..
        } = &config.providers["openai"];
        assert_eq!(
            (api_key.as_ref().map(Secret::expose), key_variable.is_some()),
            (key, has_variable),
            "{table}"
        );
    }
}

#[test]
fn a_token_variable_switches_its_channel_on_once() {
    let work = "channels.work = { kind = 'telegram', token = '1:t' }";
    for (text, env, expected) in [
        ("channels.telegram.owners = [1]", "", ""),
        (
            "",
            "TELEGRAM_BOT_TOKEN=1:t;DISCORD_BOT_TOKEN=d",
            "discord telegram",
        ),
        (work, "TELEGRAM_BOT_TOKEN=1:t", "work"),
        ("", "WECOM_SECRET=s;ONEBOT_ACCESS_TOKEN=t", ""),
        ("", "WECOM_BOT_ID=b;ONEBOT_URL=not a URL", ""),
        ("", "WECOM_BOT_ID=b;WECOM_SECRET=s", "wecom"),
        ("", "ONEBOT_URL=ws://h;ONEBOT_ACCESS_TOKEN=t", "onebot"),
        ("channels.wecom.bot_id = 'b'", "WECOM_SECRET=s", "wecom"),
        (
            "channels.qq = { kind = 'onebot', token = 't', api_base = 'ws://other' }",
            "ONEBOT_URL=ws://h;ONEBOT_ACCESS_TOKEN=t",
            "onebot qq",
        ),
        (work, "TELEGRAM_BOT_TOKEN=2:t", "telegram work"),
    ] {
        assert_eq!(
            Vec::from_iter(parse(text, env).unwrap().channels.into_keys()).join(" "),
            expected
        );
    }
}

#[test]
fn loading_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("gate.toml");
    let error = || ConfigFile::load(Some(&file)).err().unwrap().to_string();
    assert!(error().contains("gate.toml: "));
    std::fs::write(&file, "datadir = 'x'").unwrap();
    assert!(error().contains("gate.toml: line 1"));
}

#[test]
fn a_mask_shows_at_most_the_end_of_a_long_key() {
    for (key, mask) in [
        ("", ""),
        ("sk-short", "****"),
        ("sk-0123456789abcdefg钥", "****efg钥"),
    ] {
        assert_eq!(Secret::new(key).masked(), mask);
    }
}
