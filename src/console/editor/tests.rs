use serde_json::{Value, json};

use super::{
    draft::EditedTeam,
    form::{Flaw, SubmittedForm},
};
use crate::{
    config::Language,
    secret::Secret,
    service::tests::wire,
    store::{Store, StoredTeam},
    team::{ModelChoice, Team},
};

fn draft() -> EditedTeam {
    let team = json!({
        "name": "crew", "mode": "graph", "lead": "a", "aliases": ["x, y"], "limits": {"rounds": 2},
        "agents": [
            {"id": "a", "task": "one\r\ntwo", "role": "two\nlines", "perspective": "kept", "tags": ["kept"]},
            {"id": "b", "depends_on": ["c", "a"], "can_dispatch_to": ["a"],
             "condition": {"type": "verdict", "node": "a", "text": "PASS"}},
            {"id": "c"},
        ],
    });
    let mut draft = EditedTeam::of(StoredTeam::new(Team::from_json(team).unwrap()));
    draft.open = Some(0);
    draft
}

fn typed(form: &str) -> SubmittedForm {
    SubmittedForm {
        fields: url::form_urlencoded::parse(form.as_bytes())
            .into_owned()
            .collect(),
        language: Language::En,
    }
}

/// The value at `pointer` after the form and its button.
fn check(open: usize, form: &str, pointer: &str, expected: Value) {
    let mut draft = draft();
    draft.open = Some(open);
    let typed = typed(form);
    draft
        .read_and_act(&typed, typed.get("do").unwrap_or_default())
        .unwrap();
    assert_eq!(
        json!(draft.team).pointer(pointer),
        Some(&expected),
        "{form}"
    );
}

#[test]
fn what_is_not_shown_or_not_touched_stays_exactly() {
    let untouched = "name=crew&aliases=x,+y&description=&member.id=a&member.role=twolines&member.task=one%0Atwo";
    check(0, untouched, "", json!(draft().team));
    check(0, "mode=pipeline", "/agents", json!(draft().team.agents));
    check(
        1,
        "member.depends_on=&member.depends_on=0&member.depends_on=2",
        "/agents/1/depends_on",
        json!(["c", "a"]),
    );
}

#[test]
fn fields_are_read_as_people_type_them() {
    check(
        0,
        "aliases=甲，乙、+c,",
        "/aliases",
        json!(["甲", "乙", "c"]),
    );
    check(
        0,
        "limits.calls=+１２+&limits.rounds=",
        "/limits",
        json!({"calls": 12}),
    );
    check(0, "member.task=onetwo", "/agents/0/task", json!("onetwo"));
    check(0, "answer=&answer=2", "/answer", json!(["c"]));
    check(0, "restricted=&restricted=on", "/restricted", json!(true));
    check(0, "is_active=", "/is_active", json!(false));
    check(
        0,
        "member.approval=&member.approval=on",
        "/agents/0/approval",
        json!(true),
    );
    check(
        0,
        "member.limited=&member.limited=on",
        "/agents/0/can_dispatch_to",
        json!([]),
    );
    check(
        1,
        "member.limited=",
        "/agents/1/can_dispatch_to",
        json!(null),
    );
    check(
        1,
        "member.condition=&member.condition.text=PASS",
        "/agents/1/condition",
        json!(null),
    );
}

#[test]
fn references_follow_a_member_that_is_renamed_or_removed() {
    for (pointer, renamed, removed) in [
        ("/lead", json!("z"), json!(null)),
        ("/agents/1/depends_on", json!(["c", "z"]), json!(["c"])),
        ("/agents/1/can_dispatch_to", json!(["z"]), json!([])),
        (
            "/agents/1/condition",
            json!({"type": "verdict", "node": "z", "text": "PASS"}),
            json!(null),
        ),
    ] {
        check(0, "member.id=z&lead=0", pointer, renamed);
        check(0, "do=remove+0", &pointer.replace('1', "0"), removed);
    }
    check(0, "do=down+0", "/agents/1/id", json!("a"));
    check(0, "do=up+0", "/agents/0/id", json!("a"));
    check(0, "do=remove+7", "/agents/2/id", json!("c"));
}

#[test]
fn a_flaw_names_its_field_and_changes_nothing() {
    for (form, member, field) in [
        ("member.id=C", Some(0), "member.id"),
        ("member.id=+", Some(0), "member.id"),
        ("member.max_turns=1.5", Some(0), "member.max_turns"),
        ("limits.cost=NaN", None, "limits.cost"),
    ] {
        let mut edited = draft();
        let flaw = edited.read_and_act(&typed(form), "").unwrap_err();
        assert_eq!(
            (flaw.member, &*flaw.field, edited.team),
            (member, field, draft().team),
            "{form}"
        );
    }
    let mut cyclic = draft();
    cyclic
        .read_and_act(&typed("member.depends_on=1"), "")
        .unwrap();
    assert_eq!(
        Flaw::from(cyclic.team.validate().unwrap_err()).field,
        "member.depends_on"
    );
}

#[tokio::test]
async fn a_stored_key_is_kept_only_for_its_address() {
    let folder = tempfile::tempdir().unwrap();
    let (services, _news) = wire(&Store::open(folder.path()).unwrap());
    let stored = ModelChoice {
        api_base: Some("https://a.test".into()),
        api_key: Some(Secret::new("old")),
        ..ModelChoice::default()
    };
    for (form, expected) in [
        ("model.api_key=&model.model=other", Ok(Some("old"))),
        (
            "model.api_key=&model.api_base=https://b.test",
            Err("model.api_key"),
        ),
        ("model.api_key=&model.provider=openai", Err("model.api_key")),
        (
            "model.api_key=+new+&model.api_base=https://b.test",
            Ok(Some("new")),
        ),
        ("model.api_key=&model.remove_key=on", Ok(None)),
        ("model.api_key=****new", Err("model.api_key")),
        ("model.api_base=b.test", Err("model.api_base")),
    ] {
        let model =
            typed(&format!("use_custom_model=on&{form}")).model(Some(&stored), &services.models);
        let key = model
            .map(|model| model.unwrap().api_key)
            .map_err(|flaw| flaw.field);
        assert_eq!(
            key,
            expected
                .map(|key| key.map(Secret::new))
                .map_err(String::from),
            "{form}"
        );
    }
}

#[test]
fn a_button_means_its_member_wherever_that_has_moved() {
    let mut draft = draft();
    for action in ["up 2", "remove 0", "remove 0", "add", "remove 1"] {
        draft.act(action);
    }
    let ids: Vec<_> = draft
        .team
        .agents
        .iter()
        .map(|member| member.id.as_str())
        .collect();
    assert_eq!((ids, draft.open), (vec!["c", "member-3"], Some(1)));
}

#[tokio::test]
async fn only_the_version_that_was_read_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let (services, _news) = wire(&Store::open(folder.path()).unwrap());
    let teams = &services.teams;
    let read = teams
        .create(Team::new("crew", Default::default(), Vec::new()))
        .await
        .unwrap();
    let mut renamed = read.clone();
    renamed.team.name = "other".into();
    assert!(teams.save_unless_changed(renamed).await.unwrap());
    assert!(!teams.save_unless_changed(read.clone()).await.unwrap());
    assert_eq!(
        teams.get(&read.id).await.unwrap().unwrap().team.name,
        "other"
    );
}
