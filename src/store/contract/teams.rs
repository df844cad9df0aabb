//! The contract of `TeamStore`.

use super::samples::named;
use crate::{
    store::{Starters, Store, StoredTeam, TeamError, TeamRevision},
    team::starters,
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
    };
    store.change_team(&dev.id, Box::new(retire)).await.unwrap();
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
    let teams = vec![named("dev", &[]), named("ops", &[])];
    let saved = store.save_teams(teams).await.unwrap();
    let rename = |stored: &mut StoredTeam| stored.team.name = "OPS".into();
    let changed = store.change_team(&saved[0].id, Box::new(rename)).await;
    assert!(
        matches!(changed, Err(TeamError::NameTaken(_))),
        "{changed:?}"
    );
    assert_eq!(
        store.team(&saved[0].id).await.unwrap().as_ref(),
        saved.first()
    );
    let changed = store.change_team("none", Box::new(rename)).await;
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

pub async fn a_revision_sees_the_holders_of_names_and_lands_whole(store: Store) {
    let teams = vec![named("old", &["alias"]), named("other", &[])];
    let old = store.save_teams(teams).await.unwrap().remove(0);
    let record = Starters::from([("old".to_owned(), None)]);
    let replace_old_by = async |new: StoredTeam| {
        let record = record.clone();
        let revise = move |holders: Vec<StoredTeam>, _| {
            assert_eq!(holders.len(), 1);
            Ok(TeamRevision {
                save: vec![new],
                delete: vec![holders[0].id.clone()],
                starters: Some(record),
            })
        };
        let names = ["OLD", "alias", "nobody"].map(String::from).into();
        store.revise_teams(names, Box::new(revise)).await
    };

    let clash = replace_old_by(named("alias", &["other"])).await;
    assert!(matches!(clash, Err(TeamError::NameTaken(_))), "{clash:?}");
    assert_eq!(store.team(&old.id).await.unwrap().as_ref(), Some(&old));
    assert_eq!(store.starters().await.unwrap(), None);

    let mut saved = replace_old_by(named("alias", &[])).await.unwrap();
    assert_eq!(store.team_named("alias").await.unwrap(), saved.pop());
    assert_eq!(store.team_named("old").await.unwrap(), None);
    assert_eq!(store.team(&old.id).await.unwrap(), None);
    assert_eq!(store.starters().await.unwrap(), Some(record));
}
