//! The settings' two layers: the file and the environment, laid over the values in the store.

mod addresses;
mod change;
mod locks;
mod mask;
#[cfg(test)]
mod tests;
mod typed;
mod view;

use std::sync::Arc;

use anyhow::{Result, anyhow};

pub use self::change::PatchError;
use super::{
    Config, ConfigFile, Key, Lock, Mistake, StoredSettings, document, load, origin::Layers,
};

impl ConfigFile {
    /// The settings that this file and the environment come to over `stored`.
    /// The error says in which layer the mistake is.
    pub fn over(&self, stored: StoredSettings) -> Result<Config> {
        self.lay_over(stored)
            .map_err(|error| match error.downcast_ref() {
                Some(Mistake {
                    line: None, key, ..
                }) => {
                    anyhow!(
                        "the stored setting {error}; `teamgate config unset '{key}'` removes it"
                    )
                }
                _ => self.blame(error),
            })
    }

    fn lay_over(&self, stored: StoredSettings) -> Result<Config> {
        let source = self.source()?;
        let locks = locks::find(self, &source)?;
        let in_file = source.document()?;

        let mut beneath = document::empty();
        for (key, value) in document::leaves(&stored.values) {
            if locks::against(&locks, &key).is_none() {
                document::merge(&mut beneath, &key.patch(value.clone()));
            }
        }
        let mut written = beneath.clone();
        document::merge(&mut written, &in_file);
        let withheld = addresses::misdirected(&stored, &beneath, &written);
        for key in &withheld {
            document::remove(&mut beneath, key);
            document::remove(&mut written, key);
        }

        let beneath_as_toml = toml::to_string(&beneath)?;
        let source = source.over(&beneath_as_toml, withheld.clone())?;
        let layers = Layers {
            file: self.clone(),
            stored,
            locks,
            written,
            withheld,
        };
        load::read(&source, Arc::new(layers))
    }
}

impl Config {
    /// The settings of a file with this text, and nothing stored.
    #[cfg(test)]
    pub fn parse(text: &str, folder: &std::path::Path, env: super::source::Env) -> Result<Self> {
        ConfigFile::parse(text, folder, env)?.over(StoredSettings::default())
    }

    /// The same stored values under the file as it is on disk at this moment.
    pub fn read_again(&self) -> Result<Config> {
        self.file().read_again()?.over(self.stored().clone())
    }

    /// The file, as it was when these settings were read.
    pub fn file(&self) -> &ConfigFile {
        &self.layers.file
    }

    /// The lower layer, with the values that the upper one hides.
    pub fn stored(&self) -> &StoredSettings {
        &self.layers.stored
    }

    /// The keys that a patch may not touch, in order, each with the reason.
    pub fn locks(&self) -> impl Iterator<Item = (&Key, &Lock)> {
        self.layers.locks.iter()
    }

    /// The stored secrets that are not used, because the file has since named another address for them.
    pub fn withheld_secrets(&self) -> &[Key] {
        &self.layers.withheld
    }

    /// Keeps what cannot change while a gateway runs as it is in `running`.
    /// Gives the keys whose change must wait for a restart.
    pub fn keep_fixed_keys_of(&mut self, running: &Config) -> Vec<&'static str> {
        let changed = [
            ("data_dir", self.data_dir != running.data_dir),
            ("store.url", self.database != running.database),
            ("http.listen", self.http.listen != running.http.listen),
            ("http.token", self.http.token != running.http.token),
        ];
        self.data_dir = running.data_dir.clone();
        self.database = running.database.clone();
        self.http.listen = running.http.listen;
        self.http.token = running.http.token.clone();
        changed
            .into_iter()
            .filter_map(|(key, is_changed)| is_changed.then_some(key))
            .collect()
    }
}
