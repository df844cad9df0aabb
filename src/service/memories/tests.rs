//! Who changes a chat's facts, and which of them a task gets.

use super::*;
use crate::{
    config::Language,
    engine::tests::rig::{DRY, Rig, from},
};

fn person(room: &str, is_private: bool) -> Origin {
    let mut origin = from(room).origin;
    origin.address.as_mut().unwrap().place.private = is_private;
    origin
}

async fn rig() -> Rig {
    let mut rig = Rig::new(DRY).await;
    rig.news.close();
    rig
}

async fn keep(rig: &Rig, by: &Origin, text: &str) -> Result<Memory, MemoryError> {
    let memories = &rig.services.memories;
    memories
        .remember(by, Scope::Chat, text, Tell::Reply(None))
        .await
}

async fn given(rig: &Rig, by: &Origin, task: &str) -> String {
    let task = task.into();
    let lines = rig.services.memories.for_task(by.room(), &task).await;
    lines.unwrap().join("\n")
}

#[tokio::test]
async fn a_chat_gets_its_own_facts_and_those_for_everywhere() {
    let rig = rig().await;
    let ada = person("one", true);
    keep(&rig, &Origin::operator(Language::En), "shared")
        .await
        .unwrap();
    keep(&rig, &ada, "first").await.unwrap();
    keep(&rig, &ada, "second\nline").await.unwrap();
    assert_eq!(keep(&rig, &ada, " first ").await.unwrap().number, 1);
    assert_eq!(
        given(&rig, &ada, "").await,
        "- [everywhere] shared\n- [1] first\n- [2] second line"
    );
    assert_eq!(
        given(&rig, &person("two", true), "").await,
        "- [everywhere] shared"
    );

    let memories = &rig.services.memories;
    memories
        .forget(&ada, Scope::Chat, 1, Tell::Reply(None))
        .await
        .unwrap();
    keep(&rig, &ada, "third").await.unwrap();
    assert_eq!(
        given(&rig, &ada, "").await,
        "- [everywhere] shared\n- [2] second line\n- [3] third"
    );
}

#[tokio::test]
async fn a_member_of_a_group_changes_nothing() {
    let rig = rig().await;
    let refused = keep(&rig, &person("group", false), "planted").await;
    assert!(matches!(refused, Err(MemoryError::NeedsApprover)));
    let ada = person("one", true);
    let memories = &rig.services.memories;
    let refused = memories.remember(&ada, Scope::Everywhere, "planted", Tell::Reply(None));
    assert!(matches!(refused.await, Err(MemoryError::NeedsOwner)));
    assert!(memories.all().await.unwrap().is_empty());
}

#[test]
fn of_a_full_chats_facts_a_task_gets_those_that_match() {
    let fact = |number: u64| {
        let text = match number {
            7 => "数据库备份每周三凌晨执行".into(),
            8 => "An invoice from Lisbon needs a purchase number".into(),
            _ if number.is_multiple_of(2) => format!("{number} 号会议室的数据线放在前台"),
            _ => format!("The plants on floor {number} need water"),
        };
        Arc::new(Fact::of(&Memory {
            id: String::new(),
            chat: Some("room".into()),
            number,
            text,
            by: Default::default(),
            created_at: Default::default(),
        }))
    };
    let facts: Vec<_> = (1..=MAX_MEMORIES as u64).map(fact).collect();
    for (task, wanted) in [("请问数据库什么时候备份", 7), ("Check the INVOICES", 8)] {
        let chosen = relevance::best_for(task, facts.clone());
        assert!(chosen.iter().any(|fact| fact.number == wanted), "{task}");
        assert!(relevance::all_fit(&chosen));
    }
}
