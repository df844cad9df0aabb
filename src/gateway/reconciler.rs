//! Starts, stops and resizes the gateway's parts as the settings change. What has not changed is left alone.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use async_trait::async_trait;

use super::{Role, network::connect};
use crate::{
    chat::{Bot, Chat},
    config::{self, Config, DRY_RUN},
    engine::Engine,
    finding::Finding,
    model::{HOW_TO_ADD_A_MODEL, Layers, LiveModels},
    service::Follower,
    tools::Toolbox,
};

/// Holds the parts that have connections or queues. All others read the settings at each request.
pub struct Reconciler {
    pub role: Role,
    pub models: Arc<LiveModels>,
    pub toolbox: Arc<Toolbox>,
    pub engine: Arc<Engine>,
    pub chat: Arc<Chat>,
}

#[async_trait]
impl Follower for Reconciler {
    fn check(&self, config: &Config) -> Result<()> {
        Toolbox::check_settings(config)?;
        for (name, settings) in &config.channels {
            bot(name, settings)?;
        }
        Ok(())
    }

    async fn try_channel(&self, channel: &config::Channel) -> Result<(), Finding> {
        connect(channel)?.check().await.map(drop)
    }

    async fn follow(&self, before: &Config, config: &Config) {
        self.models.catch_up();
        self.engine.set_limits(&config.limits);
        if let Err(error) = self.toolbox.set_up(config) {
            tracing::error!("the tools stay as they were: {error:#}");
        }
        if self.role != Role::Server {
            return;
        }
        self.toolbox.start();
        self.follow_channels(before, config).await;
        if names_another_model(before, config) {
            self.log_model();
        }
        log_withheld_secrets(config);
    }
}

impl Reconciler {
    /// Says what the gateway starts with.
    pub fn log_start(&self, config: &Config) {
        self.log_model();
        log_withheld_secrets(config);
    }

    async fn follow_channels(&self, before: &Config, config: &Config) {
        for name in before.channels.keys() {
            if !config.channels.contains_key(name) {
                self.chat.remove_bot(name);
            }
        }
        for (name, settings) in &config.channels {
            let old = before.channels.get(name);
            if old.is_some_and(|old| connects_alike(old, settings)) {
                self.chat.review_pairing(name).await;
                continue;
            }
            match bot(name, settings) {
                Ok(bot) => self.chat.put_bot(bot),
                Err(error) => tracing::error!("{error}"),
            }
        }
    }

    fn log_model(&self) {
        let models = self.models.now();
        let choice = models.in_effect(None);
        let provider = choice.provider.unwrap_or_default();
        let model = choice.model.unwrap_or_default();
        match models.usable(Layers::default()) {
            Ok(()) if provider == DRY_RUN => {
                tracing::warn!(
                    "no model is set up, so every run is a dry run; {HOW_TO_ADD_A_MODEL}"
                )
            }
            Ok(()) => tracing::info!("the model is {provider}/{model}"),
            Err(failure) => tracing::warn!("the model cannot be used: {}", failure.detail),
        }
    }
}

/// A bot that has made no request yet.
pub fn bot(name: &str, settings: &config::Channel) -> Result<Bot> {
    match connect(settings) {
        Ok(channel) => Ok(Bot::new(name, channel, settings)),
        Err(Finding { problem, fix }) => Err(anyhow!("channels.{name}: {problem}; {fix}")),
    }
}

/// Who is admitted is read at each message, so it needs no other connection.
fn connects_alike(before: &config::Channel, after: &config::Channel) -> bool {
    let admitting_the_same = config::Channel {
        owners: before.owners.clone(),
        allow_users: before.allow_users.clone(),
        allow_chats: before.allow_chats.clone(),
        ..after.clone()
    };
    admitting_the_same == *before
}

fn names_another_model(before: &Config, after: &Config) -> bool {
    before.model.provider != after.model.provider || before.model.model != after.model.model
}

fn log_withheld_secrets(config: &Config) {
    for key in config.withheld_secrets() {
        tracing::warn!(
            "the stored `{key}` was given for another address, so it is not used; set it again"
        );
    }
}
