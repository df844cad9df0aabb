//! A model's context and price, against loopback servers that answer as the real ones do.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::{
    Json, Router,
    http::{StatusCode, Uri},
};
use serde_json::{Value, json};

use super::*;
use crate::{
    config::Config,
    model::{Layers, Models},
};

fn models(settings: &str) -> Models {
    Models::new(&Config::parse(settings, "/".as_ref(), &|_| None).unwrap())
}

fn context(models: &Models) -> u64 {
    models.facts(Layers::default()).context_tokens
}

struct Stub {
    api_base: String,
    requests: Arc<AtomicUsize>,
    _task: AbortOnDropHandle<()>,
}

impl Stub {
    /// `answers` is by path.
    async fn start(answers: Value) -> Self {
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = requests.clone();
        let routes = Router::new().fallback(async move |uri: Uri| {
            counter.fetch_add(1, SeqCst);
            answers
                .get(uri.path())
                .cloned()
                .map(Json)
                .ok_or(StatusCode::NOT_FOUND)
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let api_base = format!("http://{}/v1", listener.local_addr().unwrap());
        let task = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self {
            api_base,
            requests,
            _task: AbortOnDropHandle::new(task),
        }
    }

    fn models(&self, provider: &str) -> Models {
        models(&format!(
            "model.model = '{provider}/m'\nproviders.{provider}.api_base = '{}'",
            self.api_base
        ))
    }
}

#[tokio::test]
async fn a_server_tells_its_context() {
    let props = json!({"default_generation_settings": {"n_ctx": 3000}});
    let running = json!({"models": [{"name": "other", "context_length": 1}, {"name": "m:latest", "context_length": 9000}]});
    let trained = json!({"llama.context_length": 131_072});
    let list = |model: Value| json!({"data": [{"id": "other", "max_model_len": 1, "owned_by": model["owned_by"]}, model]});
    for (provider, answers, expected) in [
        (
            "vllm",
            json!({"/v1/models": list(json!({"id": "m", "max_model_len": 7000}))}),
            7000,
        ),
        (
            "openrouter",
            json!({"/v1/models": list(json!({"id": "m", "context_length": 8000}))}),
            8000,
        ),
        ("llama_cpp", json!({"/props": props}), 3000),
        ("ollama", json!({"/api/ps": running}), 9000),
        (
            "ollama",
            json!({"/api/show": {"model_info": trained}}),
            4096,
        ),
        (
            "ollama",
            json!({"/api/show": {"model_info": trained, "parameters": "stop x\nnum_ctx   16000"}}),
            16_000,
        ),
        (
            "own",
            json!({"/v1/models": list(json!({"id": "x.gguf", "owned_by": "llamacpp"})), "/props": props}),
            3000,
        ),
        (
            "own",
            json!({"/v1/models": list(json!({"id": "m:latest", "owned_by": "library"})), "/api/ps": running}),
            9000,
        ),
        (
            "vllm",
            json!({"/v1/models": list(json!({"id": "m", "max_model_len": 0}))}),
            32_000,
        ),
        ("vllm", json!({"/v1/models": "no list"}), 32_000),
        ("own", json!({}), 128_000),
    ] {
        let stub = Stub::start(answers.clone()).await;
        let models = stub.models(provider);
        models.learn(Layers::default()).await;
        assert_eq!(context(&models), expected, "{provider} {answers}");
    }
}

#[tokio::test]
async fn many_runs_ask_once_and_openrouter_tells_its_price() {
    let model = json!({"id": "m", "pricing": {"prompt": "0.0000001", "completion": "0.000002"}});
    let stub = Stub::start(json!({"/v1/models": {"data": [model]}})).await;
    let models = stub.models("openrouter");
    futures_util::future::join_all((0..20).map(|_| models.learn(Layers::default()))).await;
    let price = models.facts(Layers::default()).price.unwrap();
    assert_eq!((price.input, price.output), (0.1, 2.0));
    assert_eq!(stub.requests.load(SeqCst), 1);
}

#[test]
fn what_is_configured_wins_over_the_catalogue() {
    let catalogued = crate::model::catalogue::find("moonshot", "kimi-k3").unwrap();
    let with = |setting: &str| {
        models(&format!(
            "model.model = 'kimi/kimi-k3'\n[providers.kimi]\n{setting}"
        ))
        .facts(Layers::default())
    };
    for (setting, expected) in [
        ("", catalogued.context_tokens.unwrap()),
        (
            "context_tokens.other = 5",
            catalogued.context_tokens.unwrap(),
        ),
        ("context_tokens = 5000", 5000),
        ("context_tokens = { other = 5, '*' = 6000 }", 6000),
        ("context_tokens = { kimi-k3 = 7000, '*' = 6000 }", 7000),
    ] {
        assert_eq!(with(setting).context_tokens, expected, "{setting}");
    }
    assert!(catalogued.price.is_some() && with("").price == catalogued.price);
    assert_eq!(
        with("prices.kimi-k3 = { input = 0, output = 0 }")
            .price
            .unwrap()
            .input,
        0.0
    );
}

#[tokio::test(start_paused = true)]
async fn a_stated_limit_is_kept_and_a_guess_lapses() {
    let models = models("model.provider = 'groq'\nproviders.groq.context_tokens = 50000");
    let refuse = |message: &str, prompt_tokens| {
        let fault = Fault::reported(Some(400), message);
        models
            .learning
            .note_overflow(&models.choose(Layers::default()), &fault, prompt_tokens);
        context(&models)
    };
    assert_eq!(refuse("exceeds the context window", 100), 50_000);
    assert_eq!(
        refuse("maximum context length is 20000 tokens", 30_000),
        20_000
    );
    assert_eq!(refuse("exceeds the context window", 16_000), 12_000);
    tokio::time::advance(GUESS_HOLDS_FOR).await;
    assert_eq!(context(&models), 20_000);
}

#[test]
fn a_closed_provider_loads_and_says_so() {
    for provider in ["yi", "hunyuan"] {
        let failure = models(&format!("model.provider = '{provider}'"))
            .usable(Layers::default())
            .unwrap_err();
        assert!(failure.detail.contains("closed"), "{}", failure.detail);
    }
    let elsewhere = models("model.provider = 'yi'\nproviders.yi.api_base = 'http://127.0.0.1:1'");
    assert!(elsewhere.usable(Layers::default()).is_ok());
}
