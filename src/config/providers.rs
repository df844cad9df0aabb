//! The known providers, the `[providers.ID]` tables laid over them, and the choice of `[model]`.

use std::{collections::BTreeMap, num::NonZeroU64, time::Duration};

use anyhow::{Result, anyhow};
use reqwest::Url;

use super::{
    DRY_RUN, Model, Protocol, Provider,
    file::{ModelTable, ProviderTable, Time, at_once},
    source::{PROXY, Source, WEB, filled},
};
use crate::{secret::Secret, team::closest};

/// Id, address, key variable, default model and thousands of tokens of context; `""` for none.
type Known = (&'static str, &'static str, &'static str, &'static str, u64);

/// When several key variables are set, the first here picks the provider.
#[rustfmt::skip]
const KNOWN: &[Known] = &[
    ("openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-5", 128),
    ("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-4-5", 200),
    ("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-chat", 128),
    ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "gemini-flash-latest", 1000),
    ("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter/auto", 128),
    ("qwen", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", "qwen-plus", 128),
    ("moonshot", "https://api.moonshot.cn/v1", "MOONSHOT_API_KEY", "kimi-k2.5", 256),
    ("kimi", "https://api.moonshot.ai/v1", "KIMI_API_KEY", "kimi-k2.5", 256),
    ("zhipu", "https://open.bigmodel.cn/api/paas/v4", "ZHIPUAI_API_KEY", "glm-5", 128),
    ("minimax", "https://api.minimaxi.com/anthropic", "MINIMAX_API_KEY", "MiniMax-M2.5", 200),
    ("minimax_io", "https://api.minimax.io/v1", "MINIMAX_IO_API_KEY", "MiniMax-M2.5", 200),
    ("doubao", "https://ark.cn-beijing.volces.com/api/v3", "ARK_API_KEY", "doubao-seed-1-6-250615", 128),
    ("volcengine", "https://ark.cn-beijing.volces.com/api/v3", "ARK_API_KEY", "doubao-seed-1-6-250615", 128),
    ("siliconflow", "https://api.siliconflow.cn/v1", "SILICONFLOW_API_KEY", "deepseek-ai/DeepSeek-V3", 64),
    ("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "llama-3.3-70b-versatile", 128),
    ("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral-large-latest", 128),
    ("cohere", "https://api.cohere.ai/compatibility/v1", "COHERE_API_KEY", "command-a-03-2025", 128),
    ("together_ai", "https://api.together.xyz/v1", "TOGETHER_API_KEY", "meta-llama/Llama-3.3-70B-Instruct-Turbo", 128),
    ("hunyuan", "https://api.hunyuan.cloud.tencent.com/v1", "HUNYUAN_API_KEY", "hunyuan-turbos-latest", 32),
    ("ernie", "https://qianfan.baidubce.com/v2", "QIANFAN_API_KEY", "ernie-4.5-turbo-128k", 128),
    ("yi", "https://api.lingyiwanwu.com/v1", "YI_API_KEY", "yi-lightning", 16),
    ("baichuan", "https://api.baichuan-ai.com/v1", "BAICHUAN_API_KEY", "Baichuan4", 32),
    ("ollama", "http://localhost:11434/v1", "", "", 4),
    ("lm_studio", "http://localhost:1234/v1", "", "", 4),
    ("vllm", "http://localhost:8000/v1", "", "", 32),
    // It serves one model, whatever name it is asked for.
    ("llama_cpp", "http://localhost:8080/v1", "", "default", 4),
    ("custom_openai", "", "", "", 128),
    ("custom_anthropic", "", "", "", 128),
];
const SPEAK_ANTHROPIC: [&str; 3] = ["anthropic", "minimax", "custom_anthropic"];

type Providers = BTreeMap<String, Provider>;

pub fn read(
    source: &Source,
    mut tables: BTreeMap<String, ProviderTable>,
    model: ModelTable,
) -> Result<(Providers, Model)> {
    let keyed_in_file = |known: &&Known| {
        tables
            .get(known.0)
            .is_some_and(|t| filled(t.api_key.clone()).is_some())
    };
    let keyed_by_variable =
        |known: &&Known| !known.2.is_empty() && source.variable(known.2).is_some();
    let with_model = || KNOWN.iter().filter(|known| !known.3.is_empty());
    let keyed = with_model()
        .find(keyed_in_file)
        .or_else(|| with_model().find(keyed_by_variable));

    let mut providers = Providers::new();
    for &known in KNOWN {
        providers.insert(
            known.0.into(),
            provider(
                source,
                known.0,
                known,
                tables.remove(known.0).unwrap_or_default(),
            )?,
        );
    }
    for (id, table) in tables {
        if id == DRY_RUN || id.contains('/') {
            return Err(source.error(
                &["providers", &id],
                "needs another id: not `dry-run`, and without `/`",
            ));
        }
        let provider = provider(source, &id, ("", "", "", "", 128), table)?;
        if provider.api_base.is_none() {
            let nearest = closest(&id, KNOWN.iter().map(|known| known.0)).unwrap_or_default();
            let rule = format!(
                "needs an `api_base`, as it is not a known provider; the nearest is `{nearest}`"
            );
            return Err(source.error(&["providers", &id], rule));
        }
        providers.insert(id, provider);
    }
    let model = choose(source, &providers, keyed.map(|known| known.0), model)?;
    Ok((providers, model))
}

fn provider(source: &Source, id: &str, known: Known, table: ProviderTable) -> Result<Provider> {
    let (_, usual_base, variable, default_model, context) = known;
    let key = |key| ["providers", id, key];
    let given = |text: &'static str| Some(text).filter(|text| !text.is_empty());
    let own_base = source.url(&key("api_base"), table.api_base, WEB)?;
    // A key is sent only to the address that it was given for.
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    let key_variable = given(variable).filter(|_| {
        own_base
            .as_ref()
            .is_none_or(|own| origin(own) == origin(usual_base))
    });
    if table.prices.values().any(|price| {
        ![price.input, price.output]
            .iter()
            .chain(&price.cached_input)
            .chain(&price.cache_write)
            .all(|p| (0.0..1e15).contains(p))
    }) {
        return Err(source.error(&key("prices"), "must be numbers, not negative"));
    }
    let usual_protocol = if SPEAK_ANTHROPIC.contains(&id) {
        Protocol::Anthropic
    } else {
        Protocol::Openai
    };
    Ok(Provider {
        protocol: table.protocol.unwrap_or(usual_protocol),
        protocol_is_configured: table.protocol.is_some(),
        api_base: (own_base.as_deref().or(given(usual_base))).map(|base| {
            base.trim_end_matches('/')
                .trim_end_matches("/chat/completions")
                .into()
        }),
        api_key: (source.token(&key("api_key"), table.api_key)?)
            .or_else(|| source.variable(key_variable?))
            .map(Secret::new),
        key_variable,
        default_model: given(default_model).map(String::from),
        max_concurrent: at_once(table.max_concurrent, 256),
        first_token_timeout: Time::or_seconds(table.first_token_timeout, 180),
        idle_timeout: Time::or_seconds(table.idle_timeout, 90),
        context_tokens: table.context_tokens.map_or(context * 1000, NonZeroU64::get),
        extra_body: table.extra_body,
        prices: table.prices,
        proxy: source
            .url(&key("proxy"), table.proxy, PROXY)?
            .map(Secret::new),
    })
}

/// `keyed` is the provider that a key picks when nothing names one.
fn choose(
    source: &Source,
    providers: &Providers,
    keyed: Option<&str>,
    table: ModelTable,
) -> Result<Model> {
    let refuse = |key, rule: String| source.error(&["model", key], rule);
    let check = |choice: Choice| usable(providers, choice);
    let (provider, model) = match (filled(table.provider), filled(table.model)) {
        (Some(provider), model) => {
            check((provider, model)).map_err(|rule| refuse("provider", rule))?
        }
        (None, Some(model)) => {
            let named = Some(split(&model))
                .filter(|(id, model)| model.is_some() && providers.contains_key(id));
            // OpenRouter's own model names look like `provider/model`.
            let choice = named
                .filter(|_| keyed != Some("openrouter"))
                .or(keyed.map(|id| (id.into(), Some(model))));
            let choice =
                choice.ok_or_else(|| refuse("model", "needs a `provider` beside it".into()))?;
            check(choice).map_err(|rule| refuse("model", rule))?
        }
        (None, None) => match source.variable("TEAMGATE_MODEL") {
            Some(named) => check(split(&named)).map_err(|rule| {
                anyhow!("TEAMGATE_MODEL, which is written provider/model, {rule}")
            })?,
            None => (keyed.unwrap_or(DRY_RUN).into(), None),
        },
    };
    if table
        .temperature
        .is_some_and(|temperature| !(0.0..=2.0).contains(&temperature))
    {
        return Err(refuse("temperature", "must be from 0 to 2".into()));
    }
    let fallback = table.fallback.iter().map(|named| match split(named) {
        (id, _) if id == DRY_RUN => {
            Err("cannot hold `dry-run`: a failure must not pass as a result".into())
        }
        choice => check(choice),
    });
    Ok(Model {
        provider,
        model,
        temperature: table.temperature,
        max_tokens: table.max_tokens.filter(|&tokens| tokens > 0),
        fallback: fallback
            .collect::<Result<_, _>>()
            .map_err(|rule| refuse("fallback", rule))?,
        patience: table
            .patience
            .map_or(Duration::from_mins(15), |time| time.0),
    })
}

/// Provider and model.
type Choice = (String, Option<String>);

/// A model's own name may hold more slashes.
fn split(named: &str) -> Choice {
    let (provider, model) = named.split_once('/').unwrap_or((named, ""));
    (provider.trim().into(), filled(Some(model.into())))
}

/// A missing key is no error here: commands that call no model must still work.
fn usable(providers: &Providers, (id, model): Choice) -> Result<Choice, String> {
    match providers.get(&id) {
        None if id == DRY_RUN => Ok((id, model)),
        None => {
            let nearest = closest(&id, providers.keys().map(String::as_str).chain([DRY_RUN]))
                .unwrap_or_default();
            // Anything longer than an id may be a key on the wrong line.
            let shown = if id.len() <= 20 {
                format!(" `{id}`")
            } else {
                String::new()
            };
            Err(format!(
                "names an unknown provider{shown}; the nearest is `{nearest}`"
            ))
        }
        Some(Provider { api_base: None, .. }) => Err(format!(
            "names `{id}`, which needs `providers.{id}.api_base`"
        )),
        Some(Provider {
            default_model: None,
            ..
        }) if model.is_none() => Err(format!(
            "names `{id}`, which has no default model; name a model too"
        )),
        Some(_) => Ok((id, model)),
    }
}
