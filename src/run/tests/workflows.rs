//! Pipeline, graph and council.

use super::*;

#[test]
fn a_pipeline_runs_in_order_and_each_stage_sees_all_before_it() {
    for script in [
        "= calling a \n = steps a:running b:pending c:pending \n finish \n = done <c> \n = calls 3
         = c reads GOAL & do the c part & Input from a & <a> & Input from b & <b> \n = c holds \n /stop -> has ended",
        "a: ONE \n b fails \n = failed \n = steps a:done b:failed c:blocked
         /retry \n = calling b \n = b reads ONE \n finish \n = done <c> \n = calls 4",
        "a: ONE \n b: old \n /retry -> not ended \n finish \n /retry -> nothing failed \n /retry z -> a, b, c
         /retry B \n = running \n = calling b \n b: new \n = c reads ONE & new \n = c lacks old & <c>",
        "a: ONE \n /stop \n = stopped \n = calling \n = steps a:done b:stopped c:pending
         crash \n = calling \n /retry \n = calling b \n finish \n = done <c>",
        "a: ONE \n crash \n = calling b \n finish \n = done <c> \n = calls 4",
    ] {
        check(team(Pipeline, json!(["a", "b", "c"]), json!({})), script);
    }
}

#[test]
fn a_graph_member_waits_for_its_own_dependencies_only() {
    let members = json!([
        {"id": "join", "depends_on": ["slow", "next"]}, "slow", "fast", {"id": "next", "depends": ["fast"]}
    ]);
    for script in [
        "= calling slow fast \n fast: F \n = calling slow next \n next: NEXT \n = calling slow \n finish
         = join reads <slow> & NEXT \n = join lacks Input from fast \n = done <join>",
        "fast fails \n = running \n finish \n = failed <slow> \n = steps join:blocked slow:done fast:failed next:blocked
         /retry \n = calling fast \n finish \n = done <join> \n = calls 5",
        "finish \n /retry fast \n = steps join:pending slow:done fast:running next:pending \n finish \n = calls 7",
        "slow fails \n finish \n /retry next \n = calling slow next \n finish \n = done <join>",
    ] {
        check(team(Graph, members.clone(), json!({})), script);
    }
}

#[test]
fn a_condition_decides_whether_a_member_runs() {
    for (kind, text, output, runs) in [
        ("output_contains", "通过", "不通过", true),
        ("output_contains", "pass", "PASS", false),
        ("output_not_contains", "bug", "clean", true),
        ("output_not_contains", "bug", "a bug", false),
        ("output_matches", r"\d+ failed", "12 failed", true),
        ("output_matches", r"^ok$", "not ok", false),
        ("verdict", "通过", r"两项失败。\n**VERDICT：不通过**", false),
        ("verdict", "pass", r"VERDICT: fail\nverdict: *Pass*", true),
        ("verdict", "pass", "pass", false),
    ] {
        let members =
            json!(["t", {"id": "x", "condition": {"type": kind, "node": "t", "text": text}}]);
        let after = if runs {
            "= x reads Input from t".into()
        } else {
            format!("= done {output}")
        };
        let told = if kind == "verdict" {
            format!("reads VERDICT: {text}")
        } else {
            "lacks VERDICT".into()
        };
        check(
            team(Graph, members, json!({})),
            &format!("= t {told} \n t: {output} \n {after}"),
        );
    }
}

#[test]
fn a_skip_spreads_until_another_input_stands() {
    let when = |kind, node, text| json!({"type": kind, "node": node, "text": text});
    let members = json!([
        "t", {"id": "ship", "condition": when("verdict", "t", "go")}, {"id": "fix", "condition": when("verdict", "t", "no")},
        {"id": "tell", "depends_on": ["ship"]},
        {"id": "probe", "depends_on": ["t"], "condition": when("output_not_contains", "ship", "x")},
        {"id": "log", "depends_on": ["ship", "fix"]},
    ]);
    check(
        team(Graph, members, json!({})),
        r"= t reads VERDICT: go & VERDICT: no
        t: VERDICT: no
        finish
        = steps t:done ship:skipped fix:done tell:skipped probe:skipped log:done
        = done <log>
        /retry t
        t: VERDICT: go
        finish
        = steps t:done ship:done fix:skipped tell:done probe:done log:done
        = done ## tell\n\n<tell>\n\n## probe\n\n<probe>\n\n## log\n\n<log>",
    );
}

#[test]
fn the_example_in_the_manual_runs() {
    let example = include_str!("../../../docs/teams.md")
        .split("```")
        .nth(1)
        .unwrap();
    let team = toml::from_str(example.trim_start_matches("toml")).unwrap();
    check(
        team,
        "checker: VERDICT: pass \n notes: NOTES \n = waiting \n /approve \n = done NOTES",
    );
}

#[test]
fn a_council_ends_in_a_synthesis() {
    for (cross_review, script) in [
        (false, "= calling a b c \n = a reads VIEW \n finish \n = calls 4 \n = done <synthesis>
                 = synthesis reads <a> & <b> & <c> \n = synthesis lacks ROLE & failed"),
        (true, "a: a1 \n b: b1 \n = calling c \n c: c1 \n = calling a b c \n = a reads a1 & b1 & c1
                a: a2 \n crash \n = b lacks a2 \n b: b2 \n c: c2 \n = synthesis reads a2 & b2 & c2 \n = synthesis lacks a1"),
        (true, "finish \n = calls 7 \n /retry b \n = calling b \n finish \n = calls 10 \n = done <synthesis>"),
        (true, "b fails \n finish \n = calls 6 \n = synthesis reads say so: b. \n = done <synthesis>
                /retry \n = calling b \n finish \n = synthesis reads <b> \n = synthesis lacks failed"),
        (true, "a fails \n b fails \n c: alone \n = calling synthesis"),
        (true, "a: a1 \n b: b1 \n c: c1 \n a fails \n finish \n = synthesis reads say so: a."),
        (true, "a fails \n b fails \n c fails \n = failed \n = calls 3 \n /retry \n = calling a b c"),
        (false, "a: A \n b: B \n c: C \n synthesis fails \n = failed \n /retry \n = calling synthesis"),
        (false, "finish \n /retry synthesis \n finish \n = calls 5"),
    ] {
        let members = json!([{"id": "a", "perspective": "VIEW"}, "b", "c"]);
        check(team(Council, members, json!({"cross_review": cross_review})), script);
    }
}
