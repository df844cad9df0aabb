//! Evals and their trials.

use chrono::Utc;

use crate::{
    eval::{Contestant, Eval, Outcome, Trial},
    store::Store,
};

pub async fn an_eval_is_replaced_and_removed_with_its_trials(store: Store) {
    let eval = Eval {
        id: "e1".into(),
        team: Contestant {
            id: "t".into(),
            name: "crew".into(),
        },
        rival: None,
        judge: None,
        created_at: Utc::now(),
    };
    let trial = |number, outcome| Trial {
        number,
        outcome,
        ..Trial::default()
    };
    store
        .save_eval(eval.clone(), vec![trial(1, None), trial(2, None)])
        .await
        .unwrap();
    store
        .save_trial("e1", trial(2, Some(Outcome::Win)))
        .await
        .unwrap();
    store
        .save_trial("e1", trial(3, Some(Outcome::Win)))
        .await
        .unwrap();
    assert_eq!(
        store.trials("e1").await.unwrap(),
        [trial(1, None), trial(2, Some(Outcome::Win))]
    );

    store
        .save_eval(eval.clone(), vec![trial(1, None)])
        .await
        .unwrap();
    assert_eq!(store.evals().await.unwrap(), [eval]);
    assert_eq!(store.trial("e1", 1).await.unwrap(), Some(trial(1, None)));
    assert_eq!(store.trial("e1", 2).await.unwrap(), None);

    assert!(store.remove_eval("e1").await.unwrap());
    assert!(!store.remove_eval("e1").await.unwrap());
    assert_eq!(store.trials("e1").await.unwrap(), []);
}
