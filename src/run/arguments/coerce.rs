//! Gives each value the form that its part of a JSON schema asks for, where it has one reading.

use std::{cell::Cell, collections::HashSet};

use serde_json::{Map, Number, Value};

/// A server's schema may refer to itself, so the walk is bounded. What it does not reach is kept.
const MAX_DEPTH: usize = 32;
const MAX_STEPS: usize = 200_000;
/// From here on, a float no longer tells whole numbers apart.
const EXACT_FLOATS: f64 = (1u64 << 53) as f64;

/// `written` is the text that `arguments` were parsed from.
pub fn by_schema(
    arguments: Map<String, Value>,
    schema: &Value,
    written: &str,
) -> Map<String, Value> {
    let is_in_number = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
    let walk = Walk {
        root: schema,
        written_numbers: written.split(|c| !is_in_number(c)).collect(),
        steps: Cell::new(0),
    };
    let mut value = Value::Object(arguments);
    walk.coerce(&mut value, schema, 0);
    match value {
        Value::Object(arguments) => arguments,
        _ => Map::new(),
    }
}

struct Walk<'a> {
    root: &'a Value,
    written_numbers: HashSet<&'a str>,
    steps: Cell<usize>,
}

impl Walk<'_> {
    /// Changes `value` towards `schema`, and says whether it then fits.
    fn coerce(&self, value: &mut Value, schema: &Value, depth: usize) -> bool {
        self.steps.set(self.steps.get() + 1);
        if depth > MAX_DEPTH || self.steps.get() > MAX_STEPS {
            return false;
        }
        if value.is_null() && schema["nullable"] == true {
            return true;
        }
        let mut fits = self.coerce_type(value, schema, depth) & coerce_choice(value, schema);
        match value {
            Value::Object(fields) => fits &= self.coerce_fields(fields, schema, depth),
            Value::Array(items) => fits &= self.coerce_items(items, schema, depth),
            _ => {}
        }
        for part in self
            .referred_to(schema)
            .into_iter()
            .chain(list(&schema["allOf"]))
        {
            fits &= self.coerce(value, part, depth + 1);
        }
        for branches in [list(&schema["anyOf"]), list(&schema["oneOf"])] {
            if !branches.is_empty() {
                fits &= self.coerce_union(value, branches, depth);
            }
        }
        fits
    }

    fn referred_to(&self, schema: &Value) -> Option<&Value> {
        self.root
            .pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
    }

    fn coerce_union(&self, value: &mut Value, branches: &[Value], depth: usize) -> bool {
        let mut readings = Vec::new();
        for branch in branches {
            let mut reading = value.clone();
            if self.coerce(&mut reading, branch, depth + 1) {
                readings.push(reading);
            }
        }
        take_only_reading(value, readings)
    }

    fn coerce_type(&self, value: &mut Value, schema: &Value, depth: usize) -> bool {
        let types: Vec<&str> = match &schema["type"] {
            Value::String(name) => vec![name],
            names => list(names).iter().filter_map(Value::as_str).collect(),
        };
        if types.is_empty() || types.iter().any(|name| is_of_type(value, name)) {
            return true;
        }
        let readings = types
            .iter()
            .filter_map(|name| self.read_as(value, name, schema, depth));
        let readings = readings.collect();
        take_only_reading(value, readings)
    }

    fn read_as(
        &self,
        value: &Value,
        type_name: &str,
        schema: &Value,
        depth: usize,
    ) -> Option<Value> {
        match (type_name, value) {
            ("integer", Value::Number(number)) => whole(number),
            ("integer", Value::String(text)) => whole(&parse_number(text)?),
            ("number", Value::String(text)) => parse_number(text).map(Value::Number),
            ("boolean", Value::String(text)) => {
                text.trim().to_lowercase().parse().ok().map(Value::Bool)
            }
            ("string", Value::Bool(flag)) => Some(flag.to_string().into()),
            ("string", Value::Number(number)) => {
                // Parsing has made `1.1` of the version `1.10`.
                let text = number.to_string();
                self.written_numbers.contains(&*text).then(|| text.into())
            }
            ("object", Value::String(text)) => serde_json::from_str(text).ok().map(Value::Object),
            ("array", Value::String(text)) if text.trim_start().starts_with('[') => {
                serde_json::from_str(text).ok().map(Value::Array)
            }
            ("array", _) => self.list_of_one(value, &schema["items"], depth),
            _ => None,
        }
    }

    fn list_of_one(&self, value: &Value, item_schema: &Value, depth: usize) -> Option<Value> {
        let mut item = value.clone();
        if value.is_null() || !self.coerce(&mut item, item_schema, depth + 1) {
            return None;
        }
        // "a, b" may be one item or two, and "" one or none.
        let is_unclear =
            |text: &str| text.trim().is_empty() || text.contains([',', '，', '、', '\n']);
        if item.as_str().is_some_and(is_unclear) {
            return None;
        }
        Some(Value::Array(vec![item]))
    }

    fn coerce_items(&self, items: &mut [Value], schema: &Value, depth: usize) -> bool {
        let mut fits = true;
        for (index, item) in items.iter_mut().enumerate() {
            let by_position = schema["prefixItems"]
                .get(index)
                .or(schema["items"].get(index));
            fits &= self.coerce(item, by_position.unwrap_or(&schema["items"]), depth + 1);
        }
        fits
    }

    fn coerce_fields(&self, fields: &mut Map<String, Value>, schema: &Value, depth: usize) -> bool {
        respell_names(fields, schema);
        let required = list(&schema["required"]);
        let mut fits = true;
        fields.retain(|name, value| {
            let own_schema = schema["properties"].get(name);
            let field_schema = own_schema.unwrap_or(&schema["additionalProperties"]);
            if self.coerce(value, field_schema, depth + 1) {
                return true;
            }
            let is_optional = !required.iter().any(|required| required == name);
            let gave_up = depth >= MAX_DEPTH || self.steps.get() > MAX_STEPS;
            if is_optional && says_nothing(value) && !gave_up {
                return false;
            }
            fits = false;
            true
        });
        let mut required_names = required.iter().filter_map(Value::as_str);
        fits && required_names.all(|name| fields.contains_key(name))
    }
}

/// Matches a value to the schema's `enum` or `const`, whatever its case and its quotes.
fn coerce_choice(value: &mut Value, schema: &Value) -> bool {
    let choices = match schema.get("const") {
        Some(only) => std::slice::from_ref(only),
        None => list(&schema["enum"]),
    };
    if choices.is_empty() || choices.contains(value) {
        return true;
    }
    let spelling = |value: &Value| match value {
        Value::String(text) => text.trim().to_lowercase(),
        other => other.to_string(),
    };
    let written = spelling(value);
    let readings = choices.iter().filter(|choice| spelling(choice) == written);
    take_only_reading(value, readings.cloned().collect())
}

/// Gives `URL` or `teamName` the name of the one absent parameter that is spelled alike.
fn respell_names(fields: &mut Map<String, Value>, schema: &Value) {
    let Some(parameters) = schema["properties"].as_object() else {
        return;
    };
    let takes_any_name = schema
        .get("additionalProperties")
        .is_some_and(|extra| extra != false);
    if takes_any_name {
        return;
    }
    let letters = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let unknown = fields.keys().filter(|name| !parameters.contains_key(*name));
    for name in unknown.cloned().collect::<Vec<_>>() {
        let written = letters(&name);
        let alike: Vec<_> = parameters
            .keys()
            .filter(|known| letters(known) == written)
            .collect();
        if let [known] = alike[..]
            && !fields.contains_key(known)
            && let Some(value) = fields.remove(&name)
        {
            fields.insert(known.clone(), value);
        }
    }
}

/// Whether `value` fits afterwards: it is among the readings, or they all agree and replace it.
fn take_only_reading(value: &mut Value, mut readings: Vec<Value>) -> bool {
    if readings.contains(value) {
        return true;
    }
    readings.dedup();
    if readings.len() != 1 {
        return false;
    }
    *value = readings.remove(0);
    true
}

/// The ways in which models spell out an argument that they mean to leave out.
fn says_nothing(value: &Value) -> bool {
    match value {
        Value::String(text) => matches!(text.trim(), "" | "null" | "None"),
        other => other.is_null(),
    }
}

/// A type that JSON Schema does not define admits anything.
pub fn is_of_type(value: &Value, type_name: &str) -> bool {
    match type_name {
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        "null" => value.is_null(),
        _ => true,
    }
}

fn parse_number(text: &str) -> Option<Number> {
    let text = text.trim();
    match text.parse::<i64>() {
        Ok(number) => Some(number.into()),
        Err(_) => text.parse().ok(),
    }
}

fn whole(number: &Number) -> Option<Value> {
    if !number.is_f64() {
        return Some(number.clone().into());
    }
    let float = number.as_f64()?;
    (float.fract() == 0.0 && float.abs() < EXACT_FLOATS).then(|| (float as i64).into())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
