use serde_json::json;

use super::*;

fn spec(name: &str, parameters: Value) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: String::new(),
        parameters,
    }
}

fn shown(parameters: Value, rules: Rules) -> Value {
    Tool::new(&spec("f", parameters), rules, &RefusedTools::default()).parameters
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

#[test]
fn schemas_become_acceptable_to_all() {
    let text = json!({"type": "string"});
    let untouched = json!({
        "type": "object",
        "properties": {"items": {"oneOf": [text, {"type": "null"}], "default": {"type": "array"}}},
        "additionalProperties": false,
    });
    for (given, expected) in [
        (untouched.clone(), untouched),
        (json!({}), object(json!({}))),
        (
            object(
                json!({"a": {"anyOf": [{"type": "array"}]}, "b": {"type": ["array", "null"], "required": true}}),
            ),
            object(
                json!({"a": {"anyOf": [{"type": "array", "items": {}}]}, "b": {"type": ["array", "null"], "items": {}}}),
            ),
        ),
        (
            json!({"properties": {"a": text}, "anyOf": [{"required": ["a"]}, {"properties": {"b": text}, "required": ["b"]}]}),
            json!({"type": "object", "properties": {"a": text, "b": text}, "description": r#"Give the arguments ["a"] or ["b"]."#}),
        ),
        (
            json!({"oneOf": [
                {"properties": {"kind": {"const": "x"}}, "required": ["kind"]},
                {"properties": {"kind": {"const": "y"}}, "required": ["kind"]},
                {"type": "null"},
            ]}),
            json!({"type": "object", "properties": {"kind": {"anyOf": [{"const": "x"}, {"const": "y"}]}}, "required": ["kind"]}),
        ),
        (
            json!({"allOf": [{"$ref": "#"}, {"$ref": "#/$defs/A"}], "not": {}, "$defs": {"A": {"properties": {"a": text}, "required": ["a"]}}}),
            json!({"type": "object", "properties": {"a": text}, "required": ["a"], "$defs": {"A": {"properties": {"a": text}, "required": ["a"]}}}),
        ),
    ] {
        assert_eq!(shown(given.clone(), Rules::Usual), expected, "{given}");
    }
}

#[test]
fn gemini_is_shown_only_the_keywords_that_it_knows() {
    let given = json!({
        "$schema": "draft",
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "const": {"const": "x"},
            "size": {"type": ["integer", "null"], "enum": [1, 2]},
            "tags": {"anyOf": [{"type": "array"}, {"type": "null"}]},
            "tree": {"$ref": "#/$defs/Tree"},
        },
        "$defs": {"Tree": {"type": "object", "propertyNames": {}, "properties": {"next": {"$ref": "#/$defs/Tree"}}}},
    });
    let expected = object(json!({
        "const": {"type": "string", "enum": ["x"]},
        "size": {"type": "integer", "description": "One of [1,2]."},
        "tags": {"type": "array", "items": {"type": "string"}},
        "tree": object(json!({"next": {}})),
    }));
    assert_eq!(shown(given, Rules::Gemini), expected);
}

#[test]
fn a_refused_name_has_an_alias_that_the_tool_never_sees() {
    let specs = [spec(
        "2fa",
        json!({"properties": {"ids[]": {}, "ids": {}, "城市": {}}, "required": ["城市"]}),
    )];
    let own = ToolCall {
        id: "x".into(),
        name: "2fa".into(),
        arguments: r#"{"ids[]":1,"ids":2,"城市":3}"#.into(),
    };
    for (rules, name, arguments, required) in [
        (
            Rules::Claude,
            "2fa",
            r#"{"ids_2":1,"ids":2,"argument":3}"#,
            "argument",
        ),
        (Rules::Gemini, "_2fa", own.arguments.as_str(), "城市"),
    ] {
        let tools = Toolset::new(&specs, rules, &RefusedTools::default());
        assert_eq!(tools.0[0].parameters["required"], json!([required]));
        let mut call = tools.as_shown(&own);
        assert_eq!(
            (call.name.as_str(), call.arguments.as_str()),
            (name, arguments)
        );
        tools.restore_names(&mut call);
        assert_eq!(call, own);
    }
}

#[test]
fn only_a_tool_that_cannot_be_mended_is_left_out() {
    let specs = [
        spec("text", json!({"type": "string"})),
        spec("good", json!({})),
        spec(
            "odd",
            object(json!({"a": {"type": "string", "format": "odd"}})),
        ),
    ];
    for clues in [
        "invalid schema for function 'odd': no",
        "tools.1.custom.input_schema: no",
        "unknown name at 'tools[0].function_declarations[1].parameters'",
    ] {
        let mut refused = RefusedTools::default();
        assert_eq!(refused.leave_out_impossible(&specs), ["text"]);
        assert!(
            refused.leave_out_impossible(&specs).is_empty(),
            "one warning is enough"
        );
        for expected in [
            "with a simpler schema for the tool `odd`",
            "without the tool `odd`",
        ] {
            let tools = Toolset::new(&specs, Rules::Usual, &refused);
            assert_eq!(refused.note(tools.blamed_by(clues).unwrap()), expected);
        }
        let tools = Toolset::new(&specs, Rules::Usual, &refused);
        assert_eq!(
            tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(),
            ["good"]
        );
    }
}
