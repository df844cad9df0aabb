//! One setting as a field of a form: what it shows, and what its text means.

use maud::{Markup, html};
use serde_json::Value;

use crate::{
    config::{Key, Language, Lock},
    console::{layout::icon, pickers, typed, visit::Visit, words},
};

/// In English and in Chinese.
pub type Words<'a> = (&'a str, &'a str);

/// How an empty list is written where it means something else than no list.
const EMPTY_LIST: &str = "[]";

pub struct Field {
    pub key: Key,
    pub label: String,
    pub hint: String,
    pub kind: Kind,
}

pub enum Kind {
    Line,
    Lines,
    Number,
    /// Written with commas. An empty one is the default.
    List,
    /// A list that differs from the default even when it is empty.
    OptionalList,
    /// Each option's value and text. `true` and `false` stand for those values.
    Choice(Vec<(String, String)>),
    /// It is never shown, and an empty field keeps it.
    Secret,
    /// Those that a member can have, and these.
    Tools(&'static [&'static str]),
    /// One of this provider's models, or with none `provider/model`.
    Model(String),
}

impl Kind {
    pub fn choice(visit: &Visit, options: &[(&str, Words)]) -> Self {
        let worded = options
            .iter()
            .map(|&(value, (english, chinese))| (value.into(), visit.t(english, chinese).into()));
        Self::Choice(worded.collect())
    }
}

impl Field {
    /// Its name in the form.
    pub fn name(&self) -> String {
        self.key.to_string()
    }

    /// Its text, from the settings in the file's shape. A secret's is its mask.
    pub fn text(&self, values: &Value) -> String {
        let plain = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), String::from)
        };
        match (self.key.find(values), &self.kind) {
            (None | Some(Value::Null), _) => String::new(),
            (Some(Value::Array(items)), Kind::OptionalList) if items.is_empty() => {
                EMPTY_LIST.into()
            }
            (Some(Value::Array(items)), Kind::Tools(_)) => {
                tools_text(items.iter().map(plain).collect())
            }
            (Some(Value::Array(items)), _) => {
                items.iter().map(plain).collect::<Vec<_>>().join(", ")
            }
            (Some(Value::Number(number)), Kind::Number) => match number.as_f64() {
                Some(whole) if whole.fract() == 0.0 && whole >= 0.0 => words::number(whole as u64),
                _ => number.to_string(),
            },
            (Some(value), _) => plain(value),
        }
    }

    /// What is typed or ticked, in the form that [`Self::text`] has. `None` if the form lacks the field.
    pub fn typed(&self, form: &[(String, String)]) -> Option<String> {
        let name = self.name();
        let mut given = form
            .iter()
            .filter(|(field, _)| *field == name)
            .map(|(_, text)| text);
        let first = given.next()?;
        Some(match self.kind {
            Kind::Tools(_) => tools_text(given.cloned().collect()),
            _ => typed::lines(first),
        })
    }

    /// The value for a patch. An empty text removes the setting, and what fits no type is left for the patch to refuse.
    pub fn value(&self, text: &str) -> Value {
        let list = |separators: &[char]| {
            let items = text.split(separators).map(str::trim);
            items.filter(|item| !item.is_empty()).collect()
        };
        match (&self.kind, text.trim()) {
            (Kind::Tools(_), _) => list(&[',']),
            (_, "") => Value::Null,
            (Kind::OptionalList, EMPTY_LIST) => Value::Array(Vec::new()),
            (Kind::List | Kind::OptionalList, _) => list(&[',', '，', '、']),
            (Kind::Number, text) => typed::number(text)
                .parse()
                .map_or(Value::Bool(false), Value::Number),
            (Kind::Choice(_), "true") => true.into(),
            (Kind::Choice(_), "false") => false.into(),
            (_, text) => text.into(),
        }
    }

    pub fn draw(
        &self,
        visit: &Visit,
        text: &str,
        lock: Option<&Lock>,
        fault: Option<&str>,
    ) -> Markup {
        let name = self.name();
        let is_secret = matches!(self.kind, Kind::Secret);
        let is_wide = matches!(self.kind, Kind::Lines | Kind::Tools(_));
        html! { fieldset.field.whole[is_wide] id={ (name) "-field" } disabled[lock.is_some()] {
            @if matches!(self.kind, Kind::Tools(_)) { legend { (self.label) } }
            @else { label for=(name) { (self.label) } }
            input type="hidden" name={ "shown:" (name) } value=(text);
            (self.control(visit, text, fault.is_some()))
            div id={ (name) "-note" } {
                @if let Some(fault) = fault { p.hint.error { (fault) } }
                @if let Some(lock) = lock {
                    p.hint { (icon("lock")) (locked_by(lock, visit.language)) }
                } @else if is_secret && !text.is_empty() {
                    p.hint { (words::secret_is_kept(text, visit.language)) }
                    label.check.hint {
                        input type="checkbox" name={ "remove:" (name) };
                        (visit.t("Remove it", "删除"))
                    }
                } @else {
                    p.hint { (self.hint) }
                }
            }
        } }
    }

    fn control(&self, visit: &Visit, text: &str, is_at_fault: bool) -> Markup {
        let name = self.name();
        let note = format!("{name}-note");
        let invalid = is_at_fault.then_some("true");
        html! { @match &self.kind {
            // A browser drops the first line break of a text area.
            Kind::Lines => textarea id=(name) name=(name) rows="2" aria-describedby=(note) { "\n" (text) },
            Kind::Choice(options) => select id=(name) name=(name) aria-invalid=[invalid] aria-describedby=(note) {
                @if options.iter().all(|(value, _)| value != text) { option value=(text) selected { (text) } }
                @for (value, label) in options { option value=(value) selected[value == text] { (label) } }
            },
            Kind::Secret => {
                input id=(name) name=(name) type="password" autocomplete="new-password" placeholder=(text)
                    aria-invalid=[invalid] aria-describedby=(note);
            },
            Kind::Tools(further) => {
                @let chosen: Vec<_> = text.split(", ").filter(|tool| !tool.is_empty()).map(String::from).collect();
                input type="hidden" name=(name);
                (pickers::tools(visit, &name, &chosen, further))
            },
            Kind::Model(provider) => {
                input id=(name) name=(name) value=(text) list=(pickers::model_list_id(&name, provider))
                    aria-invalid=[invalid] aria-describedby=(note);
                (pickers::model_list(&name, provider))
            },
            Kind::Line | Kind::Number | Kind::List | Kind::OptionalList => {
                input id=(name) name=(name) value=(text) aria-invalid=[invalid] aria-describedby=(note);
            },
        } }
    }
}

/// Sorted, since boxes are sent in the order in which they stand.
fn tools_text(mut tools: Vec<String>) -> String {
    tools.sort();
    tools.join(", ")
}

/// Says where a locked value is set.
pub fn locked_by(lock: &Lock, language: Language) -> String {
    match lock {
        Lock::File { path, line } => language.pick(
            format!("Set in {path}, line {line}."),
            format!("在 {path} 第 {line} 行设置。"),
        ),
        Lock::Variable(name) => language.pick(
            format!("Set by the environment variable {name}."),
            format!("由环境变量 {name} 设置。"),
        ),
        Lock::AddressOf(secret) => language.pick(
            format!("Only the file can set it, as it decides where {secret} is sent."),
            format!("它决定 {secret} 发往何处，因此只能在配置文件中设置。"),
        ),
        Lock::FileOnly => language
            .pick("Only the file can set it.", "只能在配置文件中设置。")
            .into(),
    }
}
