//! Who decides in a chat: its bot's owners, and the approvers that its rules name.

use super::Rules;
use crate::{
    config::{Approver, ChatRules},
    identity::PersonId,
    run::Origin,
    store::Result,
};

/// An owner or an approver, as others are told whom to ask.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decider {
    /// The platform's id.
    pub id: String,
    /// Known once they have written to the bot in private.
    pub name: Option<String>,
}

/// Whether this person is an owner, or an approver by the `rules` of the chat from which they ask.
/// `"requester"` makes nobody an approver: it is about a person's own tool calls alone.
pub(super) fn is_approver(by: &Origin, rules: &ChatRules) -> bool {
    let Some(address) = by.address.as_ref().filter(|_| !by.owner) else {
        return by.owner;
    };
    named_approvers(rules).any(|id| PersonId::new(&address.channel, id) == by.person)
}

/// Whether this person may approve a tool call in a run that `requester` asked for.
pub fn may_approve(by: &Origin, requester: &PersonId, rules: &ChatRules) -> bool {
    let is_own_call = by.person == *requester;
    is_approver(by, rules) || is_own_call && rules.approvers.contains(&Approver::Requester)
}

fn named_approvers(rules: &ChatRules) -> impl Iterator<Item = &String> {
    rules
        .approvers
        .iter()
        .filter_map(|approver| match approver {
            Approver::Person(id) => Some(id),
            Approver::Requester => None,
        })
}

impl Rules {
    /// Whether this person is an owner, or an approver in the chat from which they ask.
    pub fn is_approver(&self, by: &Origin) -> bool {
        is_approver(by, &self.of(by))
    }

    /// Whether this person may change what a whole chat shares, such as its session and its persona.
    /// A private chat is its one person's.
    pub fn may_shape_chat(&self, by: &Origin) -> bool {
        let is_private = by.address.as_ref().is_some_and(|it| it.place.private);
        is_private || self.is_approver(by)
    }

    /// Whether the tool calls of this person's runs wait for someone else.
    pub fn needs_an_approver(&self, requester: &Origin) -> bool {
        !may_approve(requester, &requester.person, &self.of(requester))
    }

    /// The approvers of the chat from which this person asks, and then the owners.
    pub async fn deciders(&self, by: &Origin) -> Result<Vec<Decider>> {
        let Some(address) = &by.address else {
            return Ok(Vec::new());
        };
        let owners = self.access.admissions(&address.channel).await?.owners;
        let rules = self.of(by);
        let mut ids: Vec<&String> = named_approvers(&rules).collect();
        ids.retain(|id| !owners.contains(*id));
        ids.extend(&owners);

        let mut deciders = Vec::new();
        for id in ids {
            let chat = self.store.private_chat(&address.channel, id).await?;
            deciders.push(Decider {
                id: id.clone(),
                name: chat.map(|chat| chat.title).filter(|name| !name.is_empty()),
            });
        }
        Ok(deciders)
    }
}
