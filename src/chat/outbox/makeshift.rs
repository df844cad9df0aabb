//! What a post becomes on a platform that lacks edits or buttons.

use teamgate_adapters::{Buttons, Limits};

use crate::chat::view::{Post, Urgency};

/// The post as a chat with these limits can show it. `None` if it is left out there.
pub fn within(limits: &Limits, post: Post) -> Option<Post> {
    let post = if limits.edits {
        post
    } else {
        without_edits(post)?
    };
    Some(with_typed_choices(limits.buttons, post))
}

/// A card says only that its run has started, and results come whole.
fn without_edits(post: Post) -> Option<Post> {
    if post.is_card() {
        return Some(Post {
            body: post.opening.as_str().into(),
            buttons: Vec::new(),
            urgency: Urgency::Content,
            ..post
        });
    }
    (!post.is_draft() && !post.is_optional).then_some(post)
}

/// Buttons that stand apart come beside the typed choices, since the platform may refuse them.
fn with_typed_choices(room: Buttons, mut post: Post) -> Post {
    let count = post.buttons.len();
    let keeps_buttons = match room {
        _ if count == 0 => return post,
        Buttons::InMessage(most) if count <= most => return post,
        Buttons::Apart(most) => count <= most && !post.heading.is_empty(),
        Buttons::InMessage(_) | Buttons::None => false,
    };
    if !keeps_buttons {
        post.buttons.clear();
    }
    post.body = format!("{}\n\n{}", post.body, post.typed_choices).into();
    post
}
