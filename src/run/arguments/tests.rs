use serde_json::{Value, json};

use super::{check_arguments, read_arguments};

/// What becomes of `written` as the value of a required parameter with this schema.
fn read_value(written: &str, schema: &Value) -> Value {
    let schema = json!({
        "properties": {"x": schema},
        "required": ["x"],
        "$defs": {"count": {"type": "integer"}},
    });
    read_arguments(&format!(r#"{{"x": {written}}}"#), &schema).unwrap()["x"].clone()
}

fn of(type_name: &str) -> Value {
    json!({"type": type_name})
}

fn list_of(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

#[test]
fn a_value_with_one_reading_gets_it() {
    let point = json!({"type": "object", "properties": {"n": of("integer")}});
    let tuple = json!({"type": "array", "prefixItems": [of("integer"), of("string")]});
    for (written, schema, expected) in [
        (r#""5""#, of("integer"), json!(5)),
        (r#"" -5 ""#, of("integer"), json!(-5)),
        ("5.0", of("integer"), json!(5)),
        (r#""5.0""#, of("integer"), json!(5)),
        (r#""18446744073709551615""#, of("integer"), json!(u64::MAX)),
        (r#""0.5""#, of("number"), json!(0.5)),
        (r#""True""#, of("boolean"), json!(true)),
        ("5", of("string"), json!("5")),
        ("2.5", of("string"), json!("2.5")),
        ("false", of("string"), json!("false")),
        (r#""[\"1\", 2]""#, list_of(of("integer")), json!([1, 2])),
        (r#""a""#, list_of(of("string")), json!(["a"])),
        (r#""7""#, list_of(of("integer")), json!([7])),
        (r#"{"n": "1"}"#, list_of(point.clone()), json!([{"n": 1}])),
        (r#""{\"n\": \"1\"}""#, point, json!({"n": 1})),
        (r#"["1", 2]"#, tuple, json!([1, "2"])),
        (
            r#""Graph ""#,
            json!({"enum": ["graph", "mesh"]}),
            json!("graph"),
        ),
        (r#""2""#, json!({"enum": [1, 2]}), json!(2)),
        (r#""5""#, json!({"type": ["integer", "null"]}), json!(5)),
        (
            r#""5""#,
            json!({"anyOf": [of("integer"), of("number"), of("null")]}),
            json!(5),
        ),
        (
            r#""5""#,
            json!({"allOf": [{"$ref": "#/$defs/count"}]}),
            json!(5),
        ),
        (
            r#"{"k": "5"}"#,
            json!({"additionalProperties": of("integer")}),
            json!({"k": 5}),
        ),
    ] {
        assert_eq!(
            read_value(written, &schema),
            expected,
            "{written} for {schema}"
        );
    }
}

#[test]
fn a_value_that_fits_or_has_no_single_reading_stays() {
    for (written, schema) in [
        (r#""5""#, json!({"type": ["integer", "string"]})),
        (r#""5""#, json!({"anyOf": [of("integer"), of("string")]})),
        (
            r#""5""#,
            json!({"anyOf": [of("integer"), list_of(of("string"))]}),
        ),
        (r#""5""#, json!({})),
        (r#""{}""#, of("string")),
        ("5.5", of("integer")),
        ("1e30", of("integer")),
        (r#""five""#, of("integer")),
        (r#""1,000""#, of("integer")),
        (r#""NaN""#, of("number")),
        ("1.10", of("string")),
        ("2", of("boolean")),
        ("null", of("string")),
        (r#""a, b""#, list_of(of("string"))),
        (r#""[a""#, list_of(of("string"))),
        (r#""ab""#, json!({"enum": ["Ab", "aB"]})),
    ] {
        let as_written: Value = serde_json::from_str(written).unwrap();
        assert_eq!(
            read_value(written, &schema),
            as_written,
            "{written} for {schema}"
        );
    }
}

#[test]
fn the_object_is_found_however_it_is_wrapped() {
    let schema = json!({"properties": {"max_count": of("integer"), "tags": of("array")}});
    for written in [
        r#"{"max_count": 5}"#,
        r#""{\"max_count\": 5}""#,
        "```json\n{\"max_count\": 5}\n```",
        "```{\"max_count\": 5}```",
        r#"{"arguments": {"max_count": 5}}"#,
        r#"{"arguments": "{\"max_count\": 5}"}"#,
        r#"{"maxCount": "5"}"#,
        r#"{"max_count": 5, "tags": null}"#,
        r#"{"max_count": 5, "tags": ""}"#,
    ] {
        let read = read_arguments(written, &schema).map(Value::Object);
        assert_eq!(read, Ok(json!({"max_count": 5})), "{written}");
    }
    for written in ["", " null ", r#""""#] {
        assert_eq!(read_arguments(written, &schema), Ok(Default::default()));
    }
    for written in [r#"{"a": "#, "[]", r#""words""#, "{}{}"] {
        assert!(
            read_arguments(written, &schema)
                .unwrap_err()
                .contains("malformed")
        );
    }
}

#[test]
fn a_union_at_the_top_is_read_by_the_branch_that_fits() {
    let schema = json!({"anyOf": [
        {"properties": {"id": of("integer")}, "required": ["id"]},
        {"properties": {"name": of("string")}, "required": ["name"]},
    ]});
    assert_eq!(read_arguments(r#"{"id": "5"}"#, &schema).unwrap()["id"], 5);
}

#[test]
fn a_schema_that_refers_to_itself_ends() {
    let schema = json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}, {"$ref": "#"}]});
    assert_eq!(read_arguments(r#"{"a": "5"}"#, &schema).unwrap()["a"], "5");
}

#[test]
fn the_check_names_what_is_missing_or_of_the_wrong_type() {
    let schema = json!({"properties": {"a": of("string"), "n": of("integer")}, "required": ["a"]});
    for (written, expected) in [
        (r#"{"a": "x", "n": "1", "other": []}"#, Ok(())),
        (r#"{"a": "x", "n": null}"#, Ok(())),
        ("", Err("`a` is missing")),
        (r#"{"a": null}"#, Err("`a` must be of type string")),
        (
            r#"{"a": "x", "n": "many"}"#,
            Err("`n` must be of type integer"),
        ),
    ] {
        let arguments = read_arguments(written, &schema).unwrap();
        assert_eq!(
            check_arguments(&arguments, &schema),
            expected.map_err(String::from)
        );
    }
}
