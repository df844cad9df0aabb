//! The text of a message's embeds, as a person reads it.

use serenity::all::Embed;

/// `text`, then each embed that has words, as paragraphs.
pub fn with_embeds(text: &str, embeds: &[Embed]) -> String {
    let mut paragraphs = vec![text.to_owned()];
    paragraphs.extend(embeds.iter().map(embed_text));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

fn embed_text(embed: &Embed) -> String {
    let mut lines = Vec::new();
    lines.extend(embed.author.as_ref().map(|author| author.name.clone()));
    lines.extend(embed.title.clone());
    lines.extend(embed.url.clone());
    lines.extend(embed.description.clone());
    for field in &embed.fields {
        lines.push(format!("{}: {}", field.name, field.value));
    }
    lines.extend(embed.footer.as_ref().map(|footer| footer.text.clone()));
    lines.join("\n")
}
