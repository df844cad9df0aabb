//! What a soak did, and what went wrong.

use std::{collections::BTreeMap, iter::Sum};

#[derive(Default)]
pub struct Tally {
    counts: BTreeMap<&'static str, usize>,
    wrongs: Vec<String>,
}

impl Tally {
    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn wrong(&mut self, what: String) {
        self.wrongs.push(what);
    }

    pub fn is_clean(&self) -> bool {
        self.wrongs.is_empty()
    }

    pub fn judge(self) {
        println!("{:#?}\n{} wrong", self.counts, self.wrongs.len());
        assert!(self.counts.contains_key("results"));
        assert!(self.is_clean(), "{}", self.wrongs.join("\n"));
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut whole, part| {
            part.counts
                .into_iter()
                .for_each(|(what, count)| *whole.counts.entry(what).or_default() += count);
            whole.wrongs.extend(part.wrongs);
            whole
        })
    }
}
