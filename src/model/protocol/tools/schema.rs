//! Rewrites a tool's JSON schema into one that providers accept, keeping every argument in sight.

use serde_json::{Map, Value, json};

type Fields = Map<String, Value>;

const UNIONS: [&str; 2] = ["anyOf", "oneOf"];
/// Keywords whose value is a schema or a list of them.
const NESTING: [&str; 11] = [
    "items",
    "prefixItems",
    "additionalProperties",
    "contains",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "if",
    "then",
    "else",
];
/// Keywords whose value has a schema for each name.
const NAMING: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];
/// Keywords that every provider knows, and that hold no schema.
const PLAIN: [&str; 9] = [
    "description",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "pattern",
    "default",
];
/// References can be circular, and a few can stand for a huge schema. So many are followed in one.
const MOST_REFERENCES: usize = 256;
const DEEPEST_REFERENCES: usize = 8;

/// Whether a call, whose arguments are always an object, can meet the schema.
pub fn admits_object(schema: &Value) -> bool {
    schema.get("type").is_none() || types(schema).contains(&"object")
}

/// An object at the top with no union there, and `items` for every array.
pub fn acceptable(schema: &Value) -> Value {
    let mut top = References::new(schema).as_one_object(schema);
    for keyword in ["enum", "const", "not"] {
        top.shift_remove(keyword);
    }
    top.insert("type".into(), "object".into());
    if !top.get("properties").is_some_and(Value::is_object) {
        top.insert("properties".into(), json!({}));
    }
    let mut top = Value::Object(top);
    mend(&mut top);
    top
}

/// An [`acceptable`] schema in the few keywords that every provider knows, without references.
pub fn simplest(schema: &Value) -> Value {
    References::new(schema).simplest(schema).into()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(name) => vec![name],
        names => list(names).iter().filter_map(Value::as_str).collect(),
    }
}

/// Mends what is refused at any depth.
fn mend(schema: &mut Value) {
    let is_array = types(schema).contains(&"array");
    let Some(fields) = schema.as_object_mut() else {
        return;
    };
    if fields
        .get("required")
        .is_some_and(|required| !required.is_array())
    {
        fields.shift_remove("required");
    }
    if is_array {
        let items = fields.entry("items").or_insert(Value::Null);
        match items.take() {
            Value::Object(each) => *items = each.into(),
            Value::Array(by_place) if !by_place.is_empty() => *items = json!({"anyOf": by_place}),
            _ => *items = json!({}),
        }
    }
    for (keyword, value) in fields {
        match value {
            Value::Object(named) if NAMING.contains(&keyword.as_str()) => {
                named.values_mut().for_each(mend)
            }
            Value::Array(schemas) if NESTING.contains(&keyword.as_str()) => {
                schemas.iter_mut().for_each(mend)
            }
            inner if NESTING.contains(&keyword.as_str()) => mend(inner),
            _ => {}
        }
    }
}

/// Follows the references of one schema, within bounds.
struct References<'a> {
    root: &'a Value,
    /// Those that are being followed.
    open: Vec<&'a str>,
    followed: usize,
}

impl<'a> References<'a> {
    fn new(root: &'a Value) -> Self {
        Self {
            root,
            open: Vec::new(),
            followed: 0,
        }
    }

    /// What `rewrite` makes of the schema that `schema` refers to, if it has a reference to follow.
    fn follow(
        &mut self,
        schema: &'a Value,
        rewrite: fn(&mut Self, &'a Value) -> Fields,
    ) -> Option<Fields> {
        let reference = schema["$ref"].as_str()?;
        let referred = self.root.pointer(reference.strip_prefix('#')?)?;
        if self.open.contains(&reference)
            || self.open.len() == DEEPEST_REFERENCES
            || self.followed == MOST_REFERENCES
        {
            return None;
        }
        self.followed += 1;
        self.open.push(reference);
        let rewritten = rewrite(self, referred);
        self.open.pop();
        Some(rewritten)
    }

    /// One object with the properties of all of the schema's parts and alternatives.
    fn as_one_object(&mut self, schema: &'a Value) -> Fields {
        let mut object = schema.as_object().cloned().unwrap_or_default();
        object
            .retain(|keyword, _| !matches!(keyword.as_str(), "$ref" | "allOf" | "anyOf" | "oneOf"));
        let mut parts: Vec<Fields> = self
            .follow(schema, Self::as_one_object)
            .into_iter()
            .collect();
        parts.extend(
            list(&schema["allOf"])
                .iter()
                .map(|part| self.as_one_object(part)),
        );
        for part in &parts {
            add_properties(&mut object, part);
            add_required(&mut object, required(part));
        }
        for union in UNIONS {
            let objects = list(&schema[union]).iter().filter(|it| admits_object(it));
            let alternatives: Vec<Fields> = objects.map(|it| self.as_one_object(it)).collect();
            add_alternatives(&mut object, &alternatives);
        }
        object
    }

    fn simplest(&mut self, schema: &'a Value) -> Fields {
        let mut simple = self.follow(schema, Self::simplest).unwrap_or_default();
        for part in list(&schema["allOf"]) {
            let part = self.simplest(part);
            add_properties(&mut simple, &part);
            add_required(&mut simple, required(&part));
            for (keyword, value) in part {
                simple.entry(keyword).or_insert(value);
            }
        }
        if let Some(name) = types(schema).into_iter().find(|&name| name != "null") {
            simple.insert("type".into(), name.into());
        }
        for keyword in PLAIN {
            if let Some(value) = schema.get(keyword).filter(|value| !value.is_null()) {
                simple.insert(keyword.into(), value.clone());
            }
        }
        add_allowed_values(&mut simple, schema);
        if let Some(properties) = schema["properties"].as_object() {
            let mut own = Fields::new();
            for (name, property) in properties {
                own.insert(name.clone(), self.simplest(property).into());
            }
            add_properties(
                &mut simple,
                &Fields::from_iter([("properties".into(), own.into())]),
            );
            simple.entry("properties").or_insert(json!({}));
            let described = list(&schema["required"]).iter().filter(|name| {
                name.as_str()
                    .is_some_and(|name| properties.contains_key(name))
            });
            add_required(&mut simple, &described.cloned().collect::<Vec<_>>());
        }
        if types(schema).contains(&"array") {
            let mut items = self.simplest(&schema["items"]);
            if !items.contains_key("anyOf") {
                items.entry("type").or_insert("string".into());
            }
            simple.insert("items".into(), items.into());
        }
        self.add_simplest_union(&mut simple, schema);
        simple
    }

    /// An optional value is often written as a union with null, which leaves one alternative.
    fn add_simplest_union(&mut self, simple: &mut Fields, schema: &'a Value) {
        let alternatives = UNIONS.iter().flat_map(|union| list(&schema[union]));
        let mut alternatives: Vec<Fields> = alternatives
            .filter(|it| it["type"] != "null")
            .map(|it| self.simplest(it))
            .collect();
        alternatives.retain(|alternative| !alternative.is_empty());
        match alternatives.as_slice() {
            [] => {}
            [only] => {
                for (keyword, value) in only {
                    simple.entry(keyword).or_insert(value.clone());
                }
            }
            _ => {
                simple.insert("anyOf".into(), alternatives.into());
            }
        }
    }
}

/// Only strings can be listed for every provider. Other values are told in the description.
fn add_allowed_values(simple: &mut Fields, schema: &Value) {
    let values = schema.get("const").into_iter().chain(list(&schema["enum"]));
    let values: Value = values.filter(|value| !value.is_null()).cloned().collect();
    if list(&values).is_empty() {
        return;
    }
    if list(&values).iter().all(Value::is_string) {
        simple.insert("type".into(), "string".into());
        simple.insert("enum".into(), values);
    } else {
        add_sentence(simple, &format!("One of {values}."));
    }
}

fn required(object: &Fields) -> &[Value] {
    object.get("required").map_or(&[], list)
}

fn add_required(object: &mut Fields, names: &[Value]) {
    let mut all = required(object).to_vec();
    for name in names {
        if !all.contains(name) {
            all.push(name.clone());
        }
    }
    if !all.is_empty() {
        object.insert("required".into(), all.into());
    }
}

/// A property that the object describes in another way may then be either.
fn add_properties(object: &mut Fields, other: &Fields) {
    let Some(Value::Object(added)) = other.get("properties") else {
        return;
    };
    let Value::Object(properties) = object.entry("properties").or_insert(json!({})) else {
        return;
    };
    for (name, property) in added {
        let known = properties.entry(name).or_insert_with(|| property.clone());
        if known == property {
            continue;
        }
        match known.get_mut("anyOf").and_then(Value::as_array_mut) {
            Some(alternatives) if alternatives.contains(property) => {}
            Some(alternatives) => alternatives.push(property.clone()),
            None => *known = json!({"anyOf": [known, property]}),
        }
    }
}

/// Requires what all alternatives require, and tells the rest in the description.
fn add_alternatives(object: &mut Fields, alternatives: &[Fields]) {
    let Some(first) = alternatives.first() else {
        return;
    };
    for alternative in alternatives {
        add_properties(object, alternative);
    }
    let mut always = required(first).to_vec();
    always.retain(|name| alternatives.iter().all(|it| required(it).contains(name)));
    add_required(object, &always);
    if alternatives
        .iter()
        .all(|it| required(it).len() > always.len())
    {
        let sets: Vec<String> = alternatives
            .iter()
            .map(|it| Value::from(required(it)).to_string())
            .collect();
        add_sentence(
            object,
            &format!("Give the arguments {}.", sets.join(" or ")),
        );
    }
}

fn add_sentence(schema: &mut Fields, sentence: &str) {
    let description = schema
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or("");
    let description = format!("{description} {sentence}");
    schema.insert("description".into(), description.trim_start().into());
}
