//! A form of settings. It changes only the fields that were edited, and none that has changed elsewhere unseen.

use maud::{Markup, html};
use serde_json::{Map, Value};

use super::field::{Field, Kind, Words, locked_by};
use crate::{
    config::Key,
    console::visit::{Answer, Visit, patch, refuse_with},
    service::SettingsError,
};

pub struct SettingsForm<'a> {
    visit: &'a Visit,
    /// Of its element.
    id: String,
    /// Where it is sent.
    action: String,
    fields: Vec<Field>,
    buttons: Markup,
}

/// Why nothing was saved, and the field beside which to say so.
pub struct Fault {
    pub key: Option<Key>,
    pub why: String,
}

impl<'a> SettingsForm<'a> {
    /// It has no field yet, and a Save button.
    pub fn new(visit: &'a Visit, id: &str, action: String) -> Self {
        Self {
            visit,
            id: id.into(),
            action,
            fields: Vec::new(),
            buttons: html! { button.primary { (visit.t("Save", "保存")) } },
        }
    }

    pub fn add(&mut self, key: &[&str], kind: Kind, label: Words, hint: Words) {
        self.fields.push(Field {
            key: Key::of(key),
            label: self.visit.t(label.0, label.1).into(),
            hint: self.visit.t(hint.0, hint.1).into(),
            kind,
        });
    }

    /// In the place of Save.
    pub fn set_buttons(&mut self, buttons: Markup) {
        self.buttons = buttons;
    }

    /// With the settings in effect.
    pub fn draw(&self) -> Markup {
        self.draw_with(&[], html! {})
    }

    /// Saves what was edited, and answers with the form as it then is.
    pub async fn save(&self, submitted: &[(String, String)]) -> Answer {
        let changes = match self.changes(submitted) {
            Ok(changes) => changes,
            Err(faults) => return self.refuse(&faults),
        };
        if let Err(error) = self.visit.services().settings.patch(changes).await {
            return self.refuse(&[self.fault(error)]);
        }
        patch(self.draw_with(
            &[],
            html! { span.badge.saved data-state="done" { (self.visit.t("Saved", "已保存")) } },
        ))
    }

    /// The merge patch for the fields that were edited.
    pub fn changes(&self, submitted: &[(String, String)]) -> Result<Value, Vec<Fault>> {
        let values = self.visit.services().config().values();
        let sent = |prefix: &str, field: &Field| {
            let name = format!("{prefix}:{}", field.name());
            submitted
                .iter()
                .find(|(sent, _)| *sent == name)
                .map(|(_, text)| text.replace("\r\n", "\n"))
        };
        let mut changes = Value::Object(Map::new());
        let mut faults = Vec::new();
        for field in &self.fields {
            let Some((typed, shown)) = field.typed(submitted).zip(sent("shown", field)) else {
                continue;
            };
            let is_edited = match field.kind {
                Kind::Secret => !typed.trim().is_empty() || sent("remove", field).is_some(),
                _ => typed != shown,
            };
            if !is_edited {
                continue;
            }
            let present = field.text(&values);
            if present != shown && present != typed {
                faults.push(self.changed_elsewhere(field, &present));
            }
            set(&mut changes, &field.key, field.value(&typed));
        }
        if faults.is_empty() {
            Ok(changes)
        } else {
            Err(faults)
        }
    }

    /// In the visitor's language.
    pub fn fault(&self, error: SettingsError) -> Fault {
        match error {
            SettingsError::Locked { key, lock } => Fault {
                why: format!("{key}: {}", locked_by(&lock, self.visit.language)),
                key: None,
            },
            SettingsError::Invalid { key, problem } => Fault {
                key,
                why: self.visit.worded(&problem),
            },
            SettingsError::Store(error) => Fault {
                key: None,
                why: self.visit.worded(&error.to_string()),
            },
        }
    }

    /// Answers with the form and its faults. What was typed stays in the browser's fields.
    pub fn refuse(&self, faults: &[Fault]) -> Answer {
        let has_field = |fault: &&Fault| {
            self.fields
                .iter()
                .any(|field| fault.key.as_ref() == Some(&field.key))
        };
        let outcome = html! { .error {
            (self.visit.t("Nothing was saved. ", "未保存任何内容。"))
            @for fault in faults.iter().filter(|fault| !has_field(fault)) { (fault.why) }
        } };
        refuse_with(self.draw_with(faults, outcome))
    }

    fn changed_elsewhere(&self, field: &Field, present: &str) -> Fault {
        Fault {
            key: Some(field.key.clone()),
            why: self.visit.t(
                format!(
                    "It has been changed elsewhere to “{present}”. Save again to replace that."
                ),
                format!("此项已在别处改为“{present}”。再次保存即可覆盖。"),
            ),
        }
    }

    fn draw_with(&self, faults: &[Fault], outcome: Markup) -> Markup {
        let config = self.visit.services().config();
        let values = config.values();
        html! { form.stack id=(self.id) method="post" action=(self.action) autocomplete="off" data-edits {
            .pair { @for field in &self.fields {
                @let lock = config.locks().find(|(key, _)| key.holds(&field.key)).map(|(_, lock)| lock);
                @let fault = faults.iter().find(|fault| fault.key.as_ref() == Some(&field.key));
                (field.draw(self.visit, &field.text(&values), lock, fault.map(|fault| fault.why.as_str())))
            } }
            .actions {
                (self.buttons)
                span.hint.working { (self.visit.t("One moment…", "请稍候…")) }
                .outcome role="status" { (outcome) }
            }
        } }
    }
}

/// Adds a key to a merge patch.
fn set(patch: &mut Value, key: &Key, value: Value) {
    let mut place = patch;
    for part in key.parts() {
        place = &mut place[part];
    }
    *place = value;
}
