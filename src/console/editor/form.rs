//! The editor's form as it was submitted, and what can be wrong with it.

use std::str::FromStr;

use crate::{
    config::Language,
    console::typed,
    secret::{MASK, Secret},
    service::ModelSettings,
    team::{Invalid, ModelChoice, PathPart},
};

/// What is wrong, and the field beside which to say so.
#[derive(Debug, Clone, PartialEq)]
pub struct Flaw {
    pub member: Option<usize>,
    pub field: String,
    pub message: String,
}

impl Flaw {
    pub fn new(field: &str, message: impl Into<String>) -> Self {
        Self {
            member: None,
            field: field.into(),
            message: message.into(),
        }
    }
}

impl From<Invalid> for Flaw {
    fn from(Invalid { path, message, .. }: Invalid) -> Self {
        let (member, field) = match &path[..] {
            [_, PathPart::Index(index), PathPart::Field(field)] => {
                (Some(*index), format!("member.{field}"))
            }
            [PathPart::Field(table), PathPart::Field(key)] => (None, format!("{table}.{key}")),
            [PathPart::Field(field), ..] => (None, field.clone()),
            _ => (None, "name".into()),
        };
        Self {
            member,
            field,
            message,
        }
    }
}

/// A submitted form. Each method leaves its target alone when the form had no such field.
pub struct SubmittedForm {
    pub fields: Vec<(String, String)>,
    pub language: Language,
}

impl SubmittedForm {
    /// Of a check box, the last value: a hidden field before it says that it was there.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.fields
            .iter()
            .rfind(|(field, _)| field == name)
            .map(|(_, value)| value.as_str())
    }

    /// Browsers rewrite line breaks, which is no change.
    pub fn text(&self, name: &str, target: &mut String) {
        let typed = self.get(name).map(typed::lines);
        if let Some(typed) = typed.filter(|typed| *typed != typed::lines(target)) {
            *target = typed;
        }
    }

    /// A field of one line drops the line breaks of its value, which is no change.
    pub fn line(&self, name: &str, target: &mut String) {
        if self.get(name) != Some(&target.replace(['\r', '\n'], "")) {
            self.text(name, target);
        }
    }

    pub fn optional(&self, name: &str, target: &mut Option<String>) {
        let mut text = target.clone().unwrap_or_default();
        self.text(name, &mut text);
        if text != target.as_deref().unwrap_or_default() {
            *target = Some(text).filter(|text| !text.trim().is_empty());
        }
    }

    pub fn word(&self, name: &str, target: &mut Option<String>) {
        if let Some(typed) = self.get(name) {
            *target = Some(typed.trim().to_owned()).filter(|word| !word.is_empty());
        }
    }

    pub fn list(&self, name: &str, target: &mut Vec<String>) {
        if let Some(typed) = self.get(name).filter(|typed| *typed != target.join(", ")) {
            let items = typed.split([',', '，', '、']).map(str::trim);
            *target = items
                .filter(|item| !item.is_empty())
                .map(String::from)
                .collect();
        }
    }

    pub fn flag(&self, name: &str, target: &mut bool) {
        *target = self.get(name).map_or(*target, |typed| !typed.is_empty());
    }

    pub fn number<T: FromStr>(&self, name: &str, target: &mut Option<T>) -> Result<(), Flaw> {
        let Some(typed) = self.get(name).map(typed::number) else {
            return Ok(());
        };
        let is_finite = typed.parse().is_ok_and(f64::is_finite);
        *target = match typed.parse() {
            Ok(number) if is_finite => Some(number),
            _ if typed.is_empty() => None,
            _ if is_finite => {
                return Err(self.flaw(
                    name,
                    (
                        "Enter a whole number in range, not negative.",
                        "请输入范围内的非负整数。",
                    ),
                ));
            }
            _ => {
                return Err(self.flaw(
                    name,
                    ("Enter a number, or leave it empty.", "请输入数字，或留空。"),
                ));
            }
        };
        Ok(())
    }

    /// The ticked ones of a group of boxes, as `meaning` reads them. Those that stay keep their order.
    pub fn ticked(
        &self,
        name: &str,
        meaning: impl Fn(&str) -> Option<String>,
        target: &mut Vec<String>,
    ) {
        if self.get(name).is_none() {
            return;
        }
        let boxes = self
            .fields
            .iter()
            .filter(|(field, value)| field == name && !value.is_empty());
        let mut chosen: Vec<_> = boxes.filter_map(|(_, value)| meaning(value)).collect();
        chosen.sort_by_key(|item| {
            target
                .iter()
                .position(|old| old == item)
                .unwrap_or(usize::MAX)
        });
        *target = chosen;
    }

    fn flaw(&self, field: &str, message: (&str, &str)) -> Flaw {
        Flaw::new(field, self.language.pick(message.0, message.1))
    }

    /// The team's own model. Its key is never in the form: an empty field keeps the stored one.
    pub fn model(
        &self,
        stored: Option<&ModelChoice>,
        models: &ModelSettings,
    ) -> Result<Option<ModelChoice>, Flaw> {
        if self.get("use_custom_model").is_none_or(str::is_empty) {
            return Ok(None);
        }
        let mut new = stored.cloned().unwrap_or_default();
        self.word("model.provider", &mut new.provider);
        self.word("model.model", &mut new.model);
        self.word("model.api_base", &mut new.api_base);
        self.number("model.temperature", &mut new.temperature)?;
        self.number("model.max_tokens", &mut new.max_tokens)?;
        if new
            .temperature
            .is_some_and(|temperature| !(0.0..=2.0).contains(&temperature))
        {
            return Err(self.flaw(
                "model.temperature",
                ("It must be from 0 to 2.", "应在 0 到 2 之间。"),
            ));
        }
        let is_web = |base: &str| {
            url::Url::parse(base).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        if !new.api_base.as_deref().is_none_or(is_web) {
            return Err(self.flaw(
                "model.api_base",
                (
                    "It must start with https:// or http://.",
                    "应以 https:// 或 http:// 开头。",
                ),
            ));
        }
        match self.get("model.api_key").unwrap_or_default().trim() {
            "" if self
                .get("model.remove_key")
                .is_some_and(|ticked| !ticked.is_empty()) =>
            {
                new.api_key = None
            }
            "" => new.api_key = new.api_key.map(|key| Secret::new(key.masked())),
            key if key.contains(MASK) => {
                let why = (
                    "This holds a mask. Enter the whole key.",
                    "其中含有掩码，请输入完整的密钥。",
                );
                return Err(self.flaw("model.api_key", why));
            }
            key => new.api_key = Some(Secret::new(key)),
        }
        let why = (
            "The stored key was given for another address. Enter a key, or remove that one.",
            "已保存的密钥属于另一个地址，请重新输入或将其删除。",
        );
        let replaced = models.replace(stored, new);
        replaced
            .map(Some)
            .map_err(|_| self.flaw("model.api_key", why))
    }
}
