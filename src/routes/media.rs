//! A prompt with images and PDFs, in each of the forms that vendors take.

use serde_json::{Value, json};

use crate::model::Attachment;

/// The `content` of a message to Anthropic's API or to Claude Code.
pub fn anthropic(text: &str, media: &[Attachment]) -> Value {
    content(text, media, |file| {
        let source = json!({ "type": "base64", "media_type": file.about.media_type, "data": file.content });
        json!({ "type": if file.is_image() { "image" } else { "document" }, "source": source })
    })
}

/// The `content` of a message in OpenAI's Chat Completions.
pub fn openai(text: &str, media: &[Attachment]) -> Value {
    content(text, media, |file| match file.is_image() {
        true => json!({ "type": "image_url", "image_url": { "url": file.data_url() } }),
        false => {
            json!({ "type": "file", "file": { "filename": file.about.name, "file_data": file.data_url() } })
        }
    })
}

/// The `parts` of a message to Gemini's API.
pub fn gemini(text: &str, media: &[Attachment]) -> Value {
    let inline = |file: &Attachment| json!({ "inlineData": { "mimeType": file.about.media_type, "data": file.content } });
    media.iter().map(inline).chain([json!({ "text": text })]).collect()
}

/// An image block of the Agent Client Protocol, which Pi takes too.
pub fn acp_image(file: &Attachment) -> Value {
    json!({ "type": "image", "mimeType": file.about.media_type, "data": file.content })
}

/// A block for each file, then one for the text.
pub fn blocks(text: &str, media: &[Attachment], block: impl Fn(&Attachment) -> Value) -> Value {
    media.iter().map(block).chain([json!({ "type": "text", "text": text })]).collect()
}

/// Some servers take only a string, so text alone stays one.
fn content(text: &str, media: &[Attachment], block: impl Fn(&Attachment) -> Value) -> Value {
    if media.is_empty() { text.into() } else { blocks(text, media, block) }
}
