//! Reads a model's context from its refusal of a prompt as too long.

/// What stands just before the limit. A refusal may give the prompt's size too, so the surest come first.
const LEAD_INS: &[&str] = &[
    "n_ctx ",
    "context length is",
    "context length of only",
    "context length of",
    "context length (",
    "context size (",
    "context size is",
    "context size of",
    "context window is",
    "context window of",
    "maximum number of tokens allowed (",
    "range of input length should be [1,",
    "exceeded model token limit",
    "too large for model with",
    " > ",
];
/// No model that can hold a conversation has less.
const SMALLEST_CONTEXT: u64 = 256;

/// `clues` is the refusal in lower case.
pub fn stated_limit(clues: &str) -> Option<u64> {
    LEAD_INS.iter().find_map(|lead_in| {
        let (_, rest) = clues.split_once(lead_in)?;
        leading_number(rest).filter(|&tokens| tokens >= SMALLEST_CONTEXT)
    })
}

/// Commas may group its digits.
fn leading_number(text: &str) -> Option<u64> {
    let characters = text.trim_start_matches([' ', ':', '=']).chars();
    let number = characters.take_while(|&c| c.is_ascii_digit() || c == ',');
    number
        .filter(char::is_ascii_digit)
        .collect::<String>()
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::fault::Fault;

    #[test]
    fn the_limit_is_told_from_the_other_numbers() {
        for (message, limit) in [
            (
                "This model's maximum context length is 2000 tokens. However, you requested 2600",
                Some(2000),
            ),
            (
                "This model's maximum context length is 128,000 tokens",
                Some(128_000),
            ),
            (
                "prompt is too long: 210000 tokens > 200000 maximum",
                Some(200_000),
            ),
            (
                "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000",
                Some(200_000),
            ),
            (
                "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
                Some(8192),
            ),
            ("Range of input length should be [1, 30720]", Some(30_720)),
            (
                "Your request exceeded model token limit: 262144 (requested: 300000)",
                Some(262_144),
            ),
            (
                "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
                Some(32_768),
            ),
            (
                "The input (5000 tokens) is longer than the model's context length (4096 tokens).",
                Some(4096),
            ),
            (
                "the model is loaded with context length of only 4096 tokens",
                Some(4096),
            ),
            (
                "request (2500 tokens) exceeds the available context size (2048 tokens)",
                Some(2048),
            ),
            (
                "Your input of 9000 tokens exceeds the context window of this model.",
                None,
            ),
            ("maximum context length is 0 tokens", None),
            (
                "maximum context length is 99999999999999999999999 tokens",
                None,
            ),
        ] {
            let fault = Fault::reported(
                Some(400),
                &json!({"error": {"message": message}}).to_string(),
            );
            assert_eq!(stated_limit(&fault.clues), limit, "{message}");
        }
    }

    #[test]
    fn llama_cpp_states_it_in_a_field() {
        let error =
            json!({"type": "exceed_context_size_error", "n_prompt_tokens": 2500, "n_ctx": 2048});
        let fault = Fault::reported(Some(400), &json!({"error": error}).to_string());
        assert_eq!(stated_limit(&fault.clues), Some(2048));
    }
}
