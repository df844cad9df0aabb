//! The checks that a team passes before it is saved or run.

use std::collections::{HashMap, HashSet};

use super::{
    Invalid, MAIN, Member, Mode, PathPart, Team, comparable, invalid::member_label,
    names::LONGEST_NAME,
};

const MOST_MEMBERS: usize = 200;
/// Of any other list in a team or a member.
const MOST_ENTRIES: usize = 1000;

/// Each member's place, by id.
type Places<'a> = HashMap<&'a str, usize>;

/// An error is the field and the cause.
fn check_lengths<const N: usize>(
    lists: [(&'static str, &[String]); N],
) -> Result<(), (&'static str, String)> {
    match lists
        .into_iter()
        .find(|(_, list)| list.len() > MOST_ENTRIES)
    {
        Some((field, list)) => Err((
            field,
            format!(
                "`{field}` has at most {MOST_ENTRIES} entries, not {}",
                list.len()
            ),
        )),
        None => Ok(()),
    }
}

impl Team {
    /// Checks what the team says of itself. Whether its tools and providers exist is not known here.
    pub fn validate(&self) -> Result<(), Invalid> {
        check_lengths([("aliases", &self.aliases[..]), ("answer", &self.answer[..])])
            .map_err(|(field, cause)| Invalid::new([field.into()], cause).of_kind("too_long"))?;
        self.check_names()?;
        if let Some((key, rule)) = self.limits.flaw() {
            return Err(Invalid::new(
                ["limits".into(), key.into()],
                format!("`limits.{key}` {rule}"),
            ));
        }
        if self.agents.len() > MOST_MEMBERS {
            let message = format!(
                "a team has at most {MOST_MEMBERS} members, not {}",
                self.agents.len()
            );
            return Err(Invalid::new(["agents".into()], message).of_kind("too_long"));
        }
        let places = self.check_ids()?;
        if let Some(lead) = self
            .lead
            .as_deref()
            .filter(|lead| !places.contains_key(lead))
        {
            return Err(Invalid::new(
                ["lead".into()],
                format!("the lead {}", self.no_member(lead)),
            ));
        }
        self.check_answer(&places)?;
        for (index, member) in self.agents.iter().enumerate() {
            self.check_member(member, &places)
                .map_err(|(field, cause)| self.refuse(index, field, &cause))?;
        }
        if self.mode == Mode::Graph {
            let mut cleared = vec![false; self.agents.len()];
            for index in 0..self.agents.len() {
                self.check_for_cycle(index, &places, &mut Vec::new(), &mut cleared)?;
            }
        }
        Ok(())
    }

    fn check_names(&self) -> Result<(), Invalid> {
        let mut seen = HashSet::new();
        for (index, name) in self.names().enumerate() {
            let (path, what) = match index.checked_sub(1) {
                None => (vec!["name".into()], "the team's name"),
                Some(alias) => (vec!["aliases".into(), PathPart::Index(alias)], "an alias"),
            };
            if name.trim().is_empty() {
                return Err(
                    Invalid::new(path, format!("{what} is empty")).of_kind("string_too_short")
                );
            }
            if name.chars().count() > LONGEST_NAME {
                let message = format!("{what} is longer than {LONGEST_NAME} characters");
                return Err(Invalid::new(path, message).of_kind("string_too_long"));
            }
            if name.contains(char::is_control) {
                return Err(Invalid::new(
                    path,
                    format!("{what} holds a line break or another control character"),
                ));
            }
            if !seen.insert(comparable(name)) {
                return Err(Invalid::new(
                    path,
                    format!("the alias `{name}` repeats a name of this team"),
                ));
            }
        }
        Ok(())
    }

    fn check_answer(&self, places: &Places) -> Result<(), Invalid> {
        for (index, id) in self.answer.iter().enumerate() {
            let cause = if !places.contains_key(id.as_str()) {
                self.no_member(id)
            } else if self.answer[..index].contains(id) {
                format!("`{id:.80}` is repeated")
            } else {
                continue;
            };
            let path = ["answer".into(), PathPart::Index(index)];
            return Err(Invalid::new(path, format!("in `answer`, {cause}")));
        }
        Ok(())
    }

    /// Models name members in any case, so ids must differ in more than that.
    fn check_ids(&self) -> Result<Places<'_>, Invalid> {
        let mut seen = HashSet::new();
        for (index, member) in self.agents.iter().enumerate() {
            let id = comparable(&member.id);
            let cause = if id.is_empty() {
                "its id is empty"
            } else if self.mode == Mode::Mesh
                && id == MAIN
                && self.lead.as_ref() != Some(&member.id)
            {
                "in a mesh, `main` is the lead's name; make it the `lead` or give it another id"
            } else if !seen.insert(id) {
                "its id is repeated (case and surrounding space do not count)"
            } else {
                continue;
            };
            return Err(self.refuse(index, "id", cause));
        }
        Ok(self
            .agents
            .iter()
            .map(|member| member.id.as_str())
            .zip(0..)
            .collect())
    }

    /// An error is the field and the cause.
    fn check_member(&self, member: &Member, places: &Places) -> Result<(), (&'static str, String)> {
        check_lengths([
            ("depends_on", &member.depends_on[..]),
            ("tools", &member.tools[..]),
            ("tags", &member.tags[..]),
            ("subscribes", &member.subscribes[..]),
            (
                "can_dispatch_to",
                member.can_dispatch_to.as_deref().unwrap_or_default(),
            ),
        ])?;
        let unknown = |id: &&String| !places.contains_key(id.as_str());
        if let Some(id) = member
            .can_dispatch_to
            .iter()
            .flatten()
            .filter(|id| *id != MAIN)
            .find(unknown)
        {
            return Err((
                "can_dispatch_to",
                format!("in `can_dispatch_to`, {}", self.no_member(id)),
            ));
        }
        if member.max_turns == Some(0) {
            return Err(("max_turns", "`max_turns` must be at least 1".into()));
        }
        if member
            .model
            .as_ref()
            .and_then(|model| model.temperature)
            .is_some_and(|t| !(0.0..=2.0).contains(&t))
        {
            return Err(("model", "`temperature` must be from 0 to 2".into()));
        }
        if self.mode != Mode::Graph {
            return Ok(());
        }
        if let Some(id) = member.depends_on.iter().find(unknown) {
            return Err((
                "depends_on",
                format!("its dependency {}", self.no_member(id)),
            ));
        }
        let Some(condition) = &member.condition else {
            return Ok(());
        };
        if let Some(flaw) = condition.flaw() {
            return Err(("condition", flaw));
        }
        if unknown(&&condition.node) {
            return Err((
                "condition",
                format!("its condition's node {}", self.no_member(&condition.node)),
            ));
        }
        Ok(())
    }

    /// Depth first. `trail` never repeats a member, so [`MOST_MEMBERS`] bounds the recursion.
    fn check_for_cycle(
        &self,
        index: usize,
        places: &Places,
        trail: &mut Vec<usize>,
        cleared: &mut [bool],
    ) -> Result<(), Invalid> {
        if cleared[index] {
            return Ok(());
        }
        if let Some(start) = trail.iter().position(|&earlier| earlier == index) {
            let ids: Vec<_> = trail[start..]
                .iter()
                .chain([&index])
                .map(|&i| self.agents[i].id.as_str())
                .collect();
            let cause = format!("its dependencies form a cycle: {}", ids.join(" -> "));
            return Err(self.refuse(index, "depends_on", &cause));
        }
        trail.push(index);
        for dependency in self.agents[index].dependencies() {
            self.check_for_cycle(places[dependency], places, trail, cleared)?;
        }
        trail.pop();
        cleared[index] = true;
        Ok(())
    }

    fn no_member(&self, id: &str) -> String {
        let like = self.agents.iter().find(|member| {
            strsim::jaro(&comparable(&member.id), &comparable(&format!("{id:.80}"))) > 0.8
        });
        let hint = like
            .map(|member| format!("; did you mean `{:.80}`?", member.id))
            .unwrap_or_default();
        format!("`{id:.80}` is not a member{hint}")
    }

    fn refuse(&self, index: usize, field: &str, cause: &str) -> Invalid {
        let message = format!("{}: {cause}", member_label(index, &self.agents[index].id));
        Invalid::new(
            ["agents".into(), PathPart::Index(index), field.into()],
            message,
        )
    }
}
