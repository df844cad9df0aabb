//! The services' rules, on a real store.

use std::{path::Path, sync::Arc};

use tokio::sync::mpsc;

use super::Services;
use crate::{
    config::{Config, Settings},
    engine::Engine,
    model::{LiveModels, Models},
    run::Address,
    store::Store,
    tools::Toolbox,
};

/// Services with no model set up, and the engine's news.
pub fn wire(store: &Store) -> (Arc<Services>, mpsc::Receiver<Address>) {
    let config = Arc::new(Config::parse("", Path::new("unused"), &|_| None).unwrap());

    let (announce, news) = mpsc::channel(8);
    let toolbox = Arc::new(Toolbox::new(&config).unwrap());
    let settings = Settings::new(config);
    let models = LiveModels::new(settings.clone(), Models::new(&settings.now()));
    let engine = Engine::new(
        settings.clone(),
        store.clone(),
        models.clone(),
        toolbox,
        announce,
    )
    .unwrap();
    (
        Arc::new(Services::new(settings, store.clone(), models, engine)),
        news,
    )
}
