//! The contract of `TeamStore`.

use super::samples::named;
use crate::{
    store::{Store, StoredTeam, TeamError},
    team::{Team, starters},
};

pub async fn names_are_unique_and_a_save_is_all_or_nothing(store: Store) {
    let dev = store
        .save_teams(vec![named("Dev", &["评审"])])
        .await
        .unwrap()
        .remove(0);
    for clash in [
        named("ＤＥＶ", &[]),
        named("x", &["评审"]),
        named("NEW", &[]),
    ] {
        let saved = store.save_teams(vec![named("new", &[]), clash]).await;
        assert!(matches!(saved, Err(TeamError::NameTaken(_))), "{saved:?}");
        assert_eq!(store.teams().await.unwrap(), std::slice::from_ref(&dev));
        assert_eq!(store.team_named("new").await.unwrap(), None);
    }
    assert_eq!(store.team_named("评审").await.unwrap().as_ref(), Some(&dev));
    assert_eq!(store.names().await.unwrap().nearest("dev"), ["Dev"]);

    let retire = |stored: &mut StoredTeam| {
        stored.team.name = "old".into();
        stored.team.is_active = false;
        Ok(())
    };
    store.update_team(&dev.id, retire).await.unwrap();
    assert!(store.names().await.unwrap().nearest("dev").is_empty());
    store
        .save_teams(vec![named("dev", &["alias"])])
        .await
        .unwrap();
    assert_eq!(
        (
            store.teams().await.unwrap().len(),
            store.active_teams(9).await.unwrap().len()
        ),
        (2, 1)
    );
}

pub async fn a_change_that_fails_saves_nothing(store: Store) {
    let saved = store.save_teams(vec![named("dev", &[])]).await.unwrap();
    let unname = |stored: &mut StoredTeam| {
        stored.team.name.clear();
        Ok(())
    };
    let changed = store.update_team(&saved[0].id, unname).await;
    assert!(matches!(changed, Err(TeamError::Invalid(_))), "{changed:?}");
    assert_eq!(
        store.team(&saved[0].id).await.unwrap().as_ref(),
        saved.first()
    );
    let changed = store.update_team("none", unname).await;
    assert!(
        matches!(changed, Err(TeamError::NotFound(_))),
        "{changed:?}"
    );
}

pub async fn a_deleted_starter_stays_deleted(store: Store) {
    store.seed(starters).await.unwrap();
    let teams = store.teams().await.unwrap();
    assert_eq!(
        teams
            .iter()
            .map(|stored| stored.team.clone())
            .collect::<Vec<_>>(),
        starters()
    );
    for stored in &teams {
        store.delete_team(&stored.id).await.unwrap();
    }
    store.seed(starters).await.unwrap();
    assert_eq!(store.teams().await.unwrap(), []);
    assert!(!store.is_new().await.unwrap());
    assert!(matches!(
        store.delete_team(&teams[0].id).await,
        Err(TeamError::NotFound(_))
    ));
}

pub async fn an_import_replaces_by_name_and_never_by_alias(store: Store) {
    store.seed(starters).await.unwrap();
    let old = store.teams().await.unwrap().remove(0);
    let import = async |name: &str| {
        store
            .import_teams(vec![Team::new(name, Default::default(), Vec::new())], true)
            .await
    };
    assert!(matches!(
        import(&old.team.aliases[0]).await,
        Err(TeamError::NameTaken(_))
    ));
    assert_eq!(import(&old.team.name).await.unwrap()[0].id, old.id);
}
