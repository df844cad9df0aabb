//! The requests that Open WebUI makes about a chat, such as for its title. They need one call, and no team.

use crate::run::shorten;

const OPENING: &str = "### Task:";
const HISTORY_START: &str = "<chat_history>";
const HISTORY_END: &str = "</chat_history>";
/// What its built-in prompts ask for.
const SUBJECTS: [&str; 3] = ["title", "tags", "follow-up"];
/// Enough to tell what a chat is about.
const HISTORY_TOKENS: u64 = 2000;

/// The prompt with its chat cut short, if `message` is such a request.
pub fn prompt_in(message: &str) -> Option<String> {
    let quoted = message
        .trim()
        .strip_prefix(OPENING)?
        .strip_suffix(HISTORY_END)?;
    let (instructions, history) = quoted.split_once(HISTORY_START)?;
    let task = instructions.trim_start().lines().next()?.to_lowercase();
    if !SUBJECTS.iter().any(|subject| task.contains(subject)) {
        return None;
    }
    let history = shorten(history, HISTORY_TOKENS);
    Some(format!(
        "{OPENING}{instructions}{HISTORY_START}{history}{HISTORY_END}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::estimate_tokens;

    fn request(task: &str, history: &str) -> String {
        format!(
            "### Task:\r\n{task}\r\n### Chat History:\r\n<chat_history>{history}</chat_history>\n"
        )
    }

    #[test]
    fn only_a_request_about_a_quoted_chat_is_a_chore() {
        for task in [
            "Give it a short Title.",
            "Find some tags.",
            "Suggest follow-up questions.",
        ] {
            let message = request(task, "USER: hi");
            assert_eq!(prompt_in(&message).as_deref(), Some(message.trim()));
        }
        for message in [
            "### Task:\nWrite a title for my essay.".into(),
            request("Review this support chat.", "USER: a title"),
            request("Give it a title.", "USER: hi") + "What is wrong with this prompt?",
        ] {
            assert_eq!(prompt_in(&message), None, "{message}");
        }
    }

    #[test]
    fn a_long_chat_is_cut() {
        let prompt = prompt_in(&request("Give it a title.", &"word ".repeat(50_000))).unwrap();
        assert!(estimate_tokens(&prompt) < HISTORY_TOKENS + 100);
        assert!(prompt.ends_with(HISTORY_END));
    }
}
