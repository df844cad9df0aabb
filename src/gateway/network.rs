//! Hands the adapters the gateway's HTTP client and back-off.

use std::time::Duration;

use teamgate_adapters::{Finding, Network};

use crate::{
    net::{self, Backoff},
    secret::Secret,
};

/// The network as one channel sees it.
pub struct ChannelNetwork {
    pub proxy: Option<Secret>,
}

impl Network for ChannelNetwork {
    fn client_for(&self, url: &str) -> Result<reqwest::Client, Finding> {
        net::client_for(url, self.proxy.as_ref().map(Secret::expose))
            .map_err(|finding| Finding::new(finding.problem, finding.fix))?
            .build()
            .map_err(|error| Finding::new(net::root_cause(&error), "check the proxy settings"))
    }

    fn pause_after(&self, failures: u32) -> Duration {
        Backoff::CHAT.spread_after(failures)
    }
}
