//! The providers that need no `[providers]` table.

use super::Protocol;

/// Whether a provider's service is still the one that its id first stood for. The texts follow its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Open,
    /// The id stands for a successor. The text explains a call that fails.
    Succeeded(&'static str),
    /// No call is sent.
    Closed(&'static str),
}

pub struct Known {
    pub id: &'static str,
    pub protocol: Protocol,
    pub api_base: Option<&'static str>,
    /// The first that is set is read.
    pub key_variables: &'static [&'static str],
    /// In the order in which they are tried.
    pub default_models: &'static [&'static str],
    /// For a model of which nothing else is known.
    pub context_tokens: u64,
    pub standing: Standing,
}

/// What a table with an id of the user's own is laid over.
pub const UNKNOWN: Known = Known {
    id: "",
    protocol: Protocol::Openai,
    api_base: None,
    key_variables: &[],
    default_models: &[],
    context_tokens: 128_000,
    standing: Standing::Open,
};

const fn known(
    id: &'static str,
    api_base: &'static str,
    key_variables: &'static [&'static str],
    default_models: &'static [&'static str],
    context_tokens: u64,
) -> Known {
    Known {
        id,
        api_base: Some(api_base),
        key_variables,
        default_models,
        context_tokens,
        ..UNKNOWN
    }
}

const KIMI: &[&str] = &["kimi-k2.6", "kimi-k3"];
const MINIMAX: &[&str] = &["MiniMax-M3", "MiniMax-M3.1-Flash"];
const DOUBAO: &[&str] = &["doubao-seed-2-1-pro-260628", "doubao-seed-2-1-pro-260915"];

/// When several key variables are set, the first here picks the provider.
#[rustfmt::skip]
pub const KNOWN: &[Known] = &[
    known("openai", "https://api.openai.com/v1", &["OPENAI_API_KEY"],
        &["gpt-6.1-sol", "gpt-6.2-sol", "gpt-6-sol"], 128_000),
    Known {
        protocol: Protocol::Anthropic,
        ..known("anthropic", "https://api.anthropic.com", &["ANTHROPIC_API_KEY"],
            &["claude-sonnet-5-6", "claude-sonnet-5-5", "claude-sonnet-5"], 200_000)
    },
    known("deepseek", "https://api.deepseek.com", &["DEEPSEEK_API_KEY"],
        &["deepseek-flash", "deepseek-v4-pro"], 128_000),
    known("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", &["GEMINI_API_KEY"],
        &["gemini-flash-latest", "gemini-3.8-flash"], 1_000_000),
    known("openrouter", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"],
        &["openrouter/auto", "deepseek/deepseek-v4-pro"], 128_000),
    known("qwen", "https://dashscope.aliyuncs.com/compatible-mode/v1", &["DASHSCOPE_API_KEY"],
        &["qwen-plus", "qwen3.7-plus"], 128_000),
    known("moonshot", "https://api.moonshot.cn/v1", &["MOONSHOT_API_KEY"], KIMI, 256_000),
    known("kimi", "https://api.moonshot.ai/v1", &["KIMI_API_KEY"], KIMI, 256_000),
    known("zhipu", "https://open.bigmodel.cn/api/paas/v4", &["ZHIPUAI_API_KEY", "ZHIPU_API_KEY"],
        &["glm-5.3", "glm-5.3-flash"], 128_000),
    Known {
        protocol: Protocol::Anthropic,
        ..known("minimax", "https://api.minimaxi.com/anthropic", &["MINIMAX_API_KEY"], MINIMAX, 200_000)
    },
    known("minimax_io", "https://api.minimax.io/v1", &["MINIMAX_IO_API_KEY"], MINIMAX, 200_000),
    known("doubao", "https://ark.cn-beijing.volces.com/api/v3", &["ARK_API_KEY"], DOUBAO, 128_000),
    known("volcengine", "https://ark.cn-beijing.volces.com/api/v3", &["ARK_API_KEY"], DOUBAO, 128_000),
    known("siliconflow", "https://api.siliconflow.cn/v1", &["SILICONFLOW_API_KEY"],
        &["deepseek-ai/DeepSeek-V4-Flash"], 64_000),
    known("groq", "https://api.groq.com/openai/v1", &["GROQ_API_KEY"],
        &["openai/gpt-oss-120b", "qwen/qwen3.8-27b"], 128_000),
    known("mistral", "https://api.mistral.ai/v1", &["MISTRAL_API_KEY"],
        &["mistral-large-latest", "mistral-small-latest"], 128_000),
    known("cohere", "https://api.cohere.ai/compatibility/v1", &["COHERE_API_KEY"],
        &["command-a-03-2025", "command-a-plus-05-2026"], 128_000),
    known("together_ai", "https://api.together.xyz/v1", &["TOGETHER_API_KEY"],
        &["meta-models/Muse-Glimmer-30B", "zai-org/GLM-5.3"], 128_000),
    Known {
        standing: Standing::Succeeded(
            "closed its old service on 2026-09-30, and its successor TokenHub needs a new key"),
        ..known("hunyuan", "https://tokenhub.tencentmaas.com/v1",
            &["TENCENT_TOKENHUB_API_KEY", "HUNYUAN_API_KEY"], &["hy4", "hy4-flash"], 32_000)
    },
    known("ernie", "https://qianfan.baidubce.com/v2", &["QIANFAN_API_KEY"],
        &["ernie-4.5-turbo-128k", "ernie-5.1"], 128_000),
    Known {
        standing: Standing::Closed(
            "is reported to have closed its service: choose another, or set its `api_base` to try anyway"),
        ..known("yi", "https://api.lingyiwanwu.com/v1", &["YI_API_KEY"], &["yi-lightning"], 16_000)
    },
    known("baichuan", "https://api.baichuan-ai.com/v1", &["BAICHUAN_API_KEY"], &["Baichuan4"], 32_000),
    known("ollama", "http://localhost:11434/v1", &[], &[], 4_000),
    known("lm_studio", "http://localhost:1234/v1", &[], &[], 4_000),
    known("vllm", "http://localhost:8000/v1", &[], &[], 32_000),
    // It serves one model, whatever name it is asked for.
    known("llama_cpp", "http://localhost:8080/v1", &[], &["default"], 4_000),
    Known { id: "custom_openai", ..UNKNOWN },
    Known { id: "custom_anthropic", protocol: Protocol::Anthropic, ..UNKNOWN },
];
