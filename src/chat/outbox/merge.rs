//! Steps that are behind share one post. The choice is stored before anything is sent, so that a
//! step is never shown both alone and merged.

use crate::{
    chat::view::Post,
    store::{Delivery, Target},
};

/// Has the first step of which nothing is sent take in the later ones. True if that is a change.
pub fn merge_unsent_steps(posts: &[Post], delivery: &mut Delivery) -> bool {
    let is_unsent = |post: &Post| {
        let posted = delivery.posts.get(&post.key);
        posted.is_none_or(|posted| posted.is_untried())
    };
    let steps: Vec<&Post> = posts
        .iter()
        .filter(|post| post.is_step && !post.is_draft() && !leaves_code_open(post))
        .filter(|post| is_unsent(post) && !is_merged(post, delivery))
        .collect();
    let [first, later @ ..] = &steps[..] else {
        return false;
    };
    for step in later {
        let its_own = delivery.posts.remove(&step.key).unwrap_or_default().merged;
        let merged = &mut delivery.posts.entry(first.key.clone()).or_default().merged;
        merged.push(step.key.clone());
        merged.extend(its_own);
    }
    !later.is_empty()
}

/// The posts, with each merged step inside the post that has taken it in.
pub fn with_steps_merged(posts: &[Post], delivery: &Delivery) -> Vec<Post> {
    let standing_alone = posts.iter().filter(|post| !is_merged(post, delivery));
    standing_alone
        .map(|post| match delivery.posts.get(&post.key) {
            Some(posted) if !posted.merged.is_empty() => {
                let later = posts
                    .iter()
                    .filter(|step| posted.merged.contains(&step.key));
                join(post, later)
            }
            _ => post.clone(),
        })
        .collect()
}

fn join<'a>(first: &Post, later: impl Iterator<Item = &'a Post>) -> Post {
    let mut body = first.body.to_string();
    for step in later {
        body += &format!("\n\n{}\n\n{}", step.heading, step.body);
    }
    Post {
        body: body.into(),
        // A reply to it can mean any of its authors.
        target: first.target.map(|target| Target::Other(target.run())),
        ..first.clone()
    }
}

fn is_merged(post: &Post, delivery: &Delivery) -> bool {
    let mut records = delivery.posts.values();
    records.any(|posted| posted.merged.contains(&post.key))
}

/// Its last code block would swallow the step after it.
fn leaves_code_open(post: &Post) -> bool {
    let lines = post.body.lines().map(str::trim_start);
    let fences = lines.filter(|line| line.starts_with("```") || line.starts_with("~~~"));
    fences.count() % 2 == 1
}
