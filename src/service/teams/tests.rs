//! Starter teams and imports, on a real store.

use serde_json::json;
use tempfile::TempDir;

use super::{Releases, Teams};
use crate::{
    store::{Store, StoredTeam, TeamError},
    team::{ModelChoice, Team, first_starters, starters},
};

fn team(name: &str, aliases: &[&str], task: &str) -> Team {
    let agents = json!([{"id": "a", "task": task}]);
    Team::from_json(json!({"name": name, "aliases": aliases, "agents": agents})).unwrap()
}

fn first_release() -> Vec<Team> {
    vec![
        team("甲", &["one"], "old"),
        team("乙", &["two"], "old"),
        team("丙", &["three"], "old"),
    ]
}

/// The first release's teams with this task, and one more.
fn later_release(task: &str) -> Releases {
    let names = [
        ("甲", "one"),
        ("乙", "two"),
        ("丙", "three"),
        ("丁", "four"),
    ];
    Releases {
        present: names.map(|(name, alias)| team(name, &[alias], task)).into(),
        first: first_release(),
    }
}

async fn seeded(starters: fn() -> Vec<Team>) -> (Teams, TempDir) {
    let folder = TempDir::new().unwrap();
    let store = Store::open(folder.path()).unwrap();
    store.seed(starters).await.unwrap();
    (Teams::new(store), folder)
}

async fn updated() -> (Teams, TempDir) {
    let (teams, folder) = seeded(first_release).await;
    teams.update_to(later_release("new")).await.unwrap();
    (teams, folder)
}

async fn named(teams: &Teams, name: &str) -> StoredTeam {
    teams.named(name).await.unwrap().expect(name)
}

/// Each team as `NAME/ALIAS:TASK`, sorted.
async fn listed(teams: &Teams) -> Vec<String> {
    let mut lines = Vec::new();
    for StoredTeam { team, .. } in teams.all().await.unwrap() {
        let names: Vec<_> = team.names().collect();
        lines.push(format!("{}:{}", names.join("/"), team.agents[0].task));
    }
    lines.sort();
    lines
}

#[tokio::test]
async fn only_an_unchanged_starter_follows_each_release() {
    let (teams, _folder) = seeded(first_release).await;
    let before = named(&teams, "one").await;
    let changed = named(&teams, "two").await;
    teams
        .update(&changed.id, json!({"description": "mine"}))
        .await
        .unwrap();
    teams
        .delete(&named(&teams, "three").await.id)
        .await
        .unwrap();

    teams.update_to(later_release("new")).await.unwrap();
    assert_eq!(
        listed(&teams).await,
        ["丁/four:new", "乙/two:old", "甲/one:new"]
    );
    let after = named(&teams, "one").await;
    assert_eq!(
        (&after.id, after.created_at),
        (&before.id, before.created_at)
    );

    let all = teams.all().await.unwrap();
    teams.update_to(later_release("new")).await.unwrap();
    assert_eq!(teams.all().await.unwrap(), all);

    teams.delete(&named(&teams, "four").await.id).await.unwrap();
    teams.update_to(later_release("newer")).await.unwrap();
    assert_eq!(listed(&teams).await, ["乙/two:old", "甲/one:newer"]);
}

#[tokio::test]
async fn a_new_starter_takes_only_the_names_that_are_free() {
    for (mine, expected) in [
        (team("FOUR", &[], "mine"), vec!["FOUR:mine", "丁:newer"]),
        (team("丁", &[], "mine"), vec!["four:newer", "丁:mine"]),
        (team("four", &["丁"], "mine"), vec!["four/丁:mine"]),
    ] {
        let (teams, _folder) = seeded(Vec::new).await;
        let mine = teams.create(mine).await.unwrap();
        teams.update_to(later_release("new")).await.unwrap();
        teams.update_to(later_release("newer")).await.unwrap();
        assert_eq!(listed(&teams).await, expected);

        teams.delete(&mine.id).await.unwrap();
        teams.update_to(later_release("newer")).await.unwrap();
        assert_eq!(teams.all().await.unwrap().len(), expected.len() - 1);
    }
}

#[tokio::test]
async fn a_new_starter_gives_way_name_by_name() {
    let (teams, _folder) = updated().await;
    let starter = named(&teams, "four").await;
    let draft = StoredTeam::new(team("four", &["one"], "mine"));
    assert_eq!(
        teams.first_taken_name(&draft).await.unwrap().unwrap(),
        "one"
    );
    assert!(matches!(
        teams.save(draft).await,
        Err(TeamError::NameTaken(_))
    ));
    assert_eq!(named(&teams, "four").await, starter);

    let imported = teams
        .import(vec![team("Four", &[], "mine")], false)
        .await
        .unwrap();
    assert_eq!(imported, [named(&teams, "four").await]);
    assert_eq!(named(&teams, "丁").await.id, starter.id);

    teams.create(team("other", &["丁"], "mine")).await.unwrap();
    assert_eq!(teams.get(&starter.id).await.unwrap(), None);
    assert_eq!(named(&teams, "丁").await.team.name, "other");
}

#[tokio::test]
async fn a_starter_with_a_model_of_its_own_is_its_users() {
    let (teams, _folder) = updated().await;
    let starter = named(&teams, "four").await;
    teams
        .set_model(&starter.id, Some(ModelChoice::default()))
        .await
        .unwrap();
    let created = teams.create(team("four", &[], "mine")).await;
    assert!(matches!(created, Err(TeamError::NameTaken(_))));
    let imported = teams.import(vec![team("丁", &[], "mine")], false).await;
    assert!(matches!(imported, Err(TeamError::AlreadyStored(_))));
}

#[tokio::test]
async fn an_import_replaces_an_unchanged_starter_and_keeps_its_alias() {
    let (teams, _folder) = updated().await;
    let starter = named(&teams, "one").await;
    let by_alias = teams.import(vec![team("one", &[], "mine")], true).await;
    assert!(matches!(by_alias, Err(TeamError::NameTaken(_))));

    teams
        .import(vec![team("甲", &[], "mine")], false)
        .await
        .unwrap();
    teams.update_to(later_release("newer")).await.unwrap();
    let replaced = named(&teams, "one").await;
    assert_eq!(replaced.id, starter.id);
    assert_eq!(replaced.team, team("甲", &["one"], "mine"));

    let again = vec![team("甲", &[], "again")];
    let refused = teams.import(again.clone(), false).await;
    assert!(matches!(refused, Err(TeamError::AlreadyStored(names)) if names == ["甲"]));
    teams.import(again, true).await.unwrap();
    assert_eq!(
        named(&teams, "one").await.team,
        team("甲", &["one"], "again")
    );
}

#[tokio::test]
async fn an_import_that_would_empty_a_team_writes_nothing() {
    let (teams, _folder) = updated().await;
    teams.create(team("crew", &[], "mine")).await.unwrap();
    let before = teams.all().await.unwrap();
    for (name, replace) in [("crew", true), ("甲", true), ("甲", false)] {
        let empty = Team::new(name, Default::default(), Vec::new());
        let refused = teams
            .import(vec![team("four", &[], "mine"), empty], replace)
            .await;
        assert!(
            matches!(refused, Err(TeamError::WouldBeEmptied(_))),
            "{refused:?}"
        );
        assert_eq!(teams.all().await.unwrap(), before);
    }
}

#[tokio::test]
async fn the_starters_of_the_first_release_keep_their_names_and_their_members_ids() {
    let (teams, _folder) = seeded(first_starters).await;
    let before = teams.all().await.unwrap();
    teams.update_starters().await.unwrap();
    for old in before {
        let new = teams.get(&old.id).await.unwrap().unwrap().team;
        assert!(starters().contains(&new), "{}", new.name);
        assert!(old.team.names().eq(new.names()));
        for member in &old.team.agents {
            assert!(new.position(&member.id).is_some(), "{}", member.id);
        }
    }
    assert_eq!(teams.all().await.unwrap().len(), starters().len());
}
