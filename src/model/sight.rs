//! Whether a model takes images and PDFs: by the catalogue, and by its own refusals.

use super::{
    Models, cache,
    catalogue::{self, Entry},
    choice::{CallTarget, Choice},
    fault::{Fault, Recourse},
};
use crate::{
    config::{DRY_RUN, Protocol},
    run::{Cause, Prompt, Sight},
};

/// How servers say that a model reads only text. They share no code for it, and no status.
const TEXT_ONLY: [&str; 9] = [
    "image_url is only supported by certain models",
    "unknown variant `image_url`",
    "no endpoints found that support image input",
    "is not a multimodal model",
    "image input is not supported",
    "does not support image",
    "does not support vision",
    "does not support multimodal",
    "不支持图片",
];
/// A refusal with one of these words is about the pictures of one prompt.
const ABOUT_PICTURES: [&str; 5] = ["image", "pdf", "file", "document", "图片"];
/// A relay passes a PDF on to a model of theirs.
const MAKERS_THAT_TAKE_PDFS: [&str; 3] = ["openai", "anthropic", "gemini"];

impl Models {
    /// A model is taken to see images unless something says otherwise. Many servers drop a PDF
    /// without a word, so that needs a sign that it is taken.
    pub(super) fn sight(&self, choice: &Choice) -> Sight {
        if choice.provider == DRY_RUN {
            return Sight::FULL;
        }
        if cache(&self.refuses_pictures).contains_key(&choice.origin()) {
            return Sight::NONE;
        }
        let lists = |entry: &Entry, input| entry.inputs.contains(&input);
        if let Some(entry) = choice.entry() {
            return Sight {
                images: lists(entry, "image"),
                pdfs: lists(entry, "pdf"),
            };
        }
        let model = choice.model.unwrap_or_default();
        let bare_name = model.rsplit('/').next().unwrap_or_default();
        let mut namesakes = MAKERS_THAT_TAKE_PDFS
            .iter()
            .filter_map(|maker| catalogue::find(maker, bare_name));
        let protocol = choice.settings.map(|settings| settings.protocol);
        Sight {
            images: true,
            pdfs: matches!(protocol, Some(Protocol::Anthropic | Protocol::Responses))
                || choice.provider == "openai"
                || namesakes.any(|entry| lists(entry, "pdf")),
        }
    }

    /// Whether the model takes every picture of the prompt. One that does not may drop them unnoticed.
    pub(super) fn can_see(&self, choice: &Choice, prompt: &Prompt) -> bool {
        prompt.pictures().all(|picture| {
            let Sight { images, pdfs } = self.sight(choice);
            if picture.is_pdf() { pdfs } else { images }
        })
    }

    /// The fault as [`Cause::CannotSee`], if it is about the prompt's pictures. A model that says
    /// that it reads only text is not shown one again.
    pub(super) fn blame_pictures(
        &self,
        fault: Fault,
        prompt: &Prompt,
        target: &CallTarget,
    ) -> Fault {
        if prompt.pictures().next().is_none() {
            return fault;
        }
        let is_text_only = TEXT_ONLY.iter().any(|words| fault.says(words));
        if is_text_only {
            cache(&self.refuses_pictures).insert(target.origin.clone(), ());
        }
        let names_them =
            fault.cause == Cause::Rejected && ABOUT_PICTURES.iter().any(|word| fault.says(word));
        let is_too_many_bytes = fault.status == Some(413);
        if !(is_text_only || names_them || is_too_many_bytes) {
            return fault;
        }
        Fault {
            cause: Cause::CannotSee,
            recourse: Recourse::None,
            ..fault
        }
    }
}
