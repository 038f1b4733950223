//! The mailbox's tools, with the names and result shapes of mcp-relay.

use std::time::Duration;

use rmcp::{
    model::{CallToolResult, ContentBlock},
    schemars::{self, JsonSchema},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    session::McpSession,
    tool::{Effect, Tool, ToolCall, ToolResult, fingerprint, loose, part, refusal, result},
};
use crate::{
    config::Safety,
    mailbox::{ClientName, Draft, FetchLimit, Letter},
    model::Problem,
    notice,
};

/// How often the server looks for new mail to tell the person about.
const GLANCE: Duration = Duration::from_millis(500);

/// Leave a message for the user's other AI apps: "tell Code", "ask Desktop", "send this to Codex's mailbox".
/// It waits until they fetch it. Also answers a fetched prompt that has a `request_id`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendMail {
    /// The text, passed on unchanged.
    message: String,
    /// Your own client name. By default, the one that this server was started with.
    #[schemars(with = "Option<String>")]
    sender: Option<ClientName>,
    /// The one client that should get it, such as desktop, code, codex or antigravity. By default, all others.
    #[schemars(with = "Option<String>")]
    recipient: Option<ClientName>,
    /// The `id` or `request_id` of the message that this answers.
    #[serde(default, alias = "request_id", deserialize_with = "loose")]
    reply_to: Option<i64>,
}

/// Fetch messages from the user's other AI apps, oldest first: "get", "check the relay", "what did Code say".
/// Give `reader`. A full page may have more behind it, so fetch until nothing comes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FetchMail {
    /// The most messages to return, from 1 to 20. By default 5.
    #[serde(default, deserialize_with = "loose")]
    limit: Option<i64>,
    /// Your own client name: returns the mail meant for you and marks it read. Without it, you see
    /// everyone's latest mail and nothing is marked.
    #[schemars(with = "Option<String>")]
    reader: Option<ClientName>,
    /// By default true. False includes mail that `reader` has fetched before.
    #[serde(default, deserialize_with = "loose")]
    unread_only: Option<bool>,
    /// If `reader` has no unread mail, wait this many seconds for some, up to 45.
    #[serde(default, deserialize_with = "loose")]
    timeout_sec: Option<f64>,
    /// To page through old mail: the id to start after, from 0. Not for unread mail.
    #[serde(default, deserialize_with = "loose")]
    after: Option<i64>,
    /// Only for retrying a fetch whose result may have been lost: the same key returns the same messages.
    request_key: Option<String>,
}

/// Read a long message in parts, if your client cut it short. Marks nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadMail {
    /// The message's id.
    #[serde(deserialize_with = "loose")]
    id: i64,
    /// The `next_offset` of the part before.
    #[serde(default, deserialize_with = "loose")]
    offset: usize,
}

/// Count the unread mail and preview the oldest, without fetching it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MailStatus {
    /// Whose mail. By default, your own.
    #[schemars(with = "Option<String>")]
    reader: Option<ClientName>,
}

/// Delete all mail, read or not, for every client. Only when the user asks for it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClearMail {}

impl Tool for SendMail {
    const NAME: &str = "relay_send";
    const EFFECT: Effect = Effect::Writes;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let sender = self.sender.as_ref().or(call.session.client.as_ref());
        let sender = sender
            .ok_or_else(|| Problem::new("no sender is known").help("give `sender`, your client name"))?;
        let draft = Draft {
            sender,
            recipient: self.recipient.as_ref(),
            reply_to: self.reply_to,
            message: &self.message,
        };
        let mailbox = call.session.mailbox()?;
        let doubt = draft.recipient.map(|name| mailbox.doubt(name)).transpose()?.flatten();
        Ok(result(&match (mailbox.send(&Safety::load(&call.session.home)?, &draft), doubt) {
            (Ok(id), None) => json!({ "ok": true, "id": id }),
            (Ok(id), Some(doubt)) => json!({ "ok": true, "id": id, "warning": doubt }),
            // Callers of mcp-relay read `ok`, and do not expect a refusal to be an error of the call.
            (Err(problem), _) => refusal(&problem),
        }))
    }
}

impl Tool for FetchMail {
    const NAME: &str = "relay_fetch";
    const EFFECT: Effect = Effect::Writes;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let mailbox = call.session.mailbox()?;
        let page =
            FetchLimit { messages: self.limit.unwrap_or(5).clamp(1, 20) as usize, bytes: call.page_bytes() };
        let (patience, key) = (self.timeout_sec.unwrap_or(0.0), self.request_key.as_deref().map(fingerprint));
        let parcel = match (&self.reader, self.unread_only.unwrap_or(true)) {
            (None, _) | (_, false) if patience > 0.0 => {
                return Err(Problem::new("only unread mail can be waited for")
                    .help("give `reader`, and not `unread_only`"));
            }
            (None, _) => return Ok(listing(&mailbox.history(self.after, page)?, page)),
            (Some(reader), false) => mailbox.fetch_again(reader, self.after, page)?,
            (Some(reader), true) => {
                mailbox.fetch(reader, page, key.as_deref(), call.patience(patience)).await?
            }
        };
        let listing = listing(&parcel.letters, page);
        if !call.context.ct.is_cancelled() {
            call.session.link.hold_mail(call.context.id.clone(), parcel);
        }
        Ok(listing)
    }
}

impl Tool for ReadMail {
    const NAME: &str = "relay_read";
    const EFFECT: Effect = Effect::Reads;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let letter = call.session.mailbox()?.letter(self.id)?;
        let (text, next) = part(&letter.message, self.offset, call.page_bytes());
        Ok(result(&json!({ "id": letter.id, "sender": letter.sender, "message": text, "next_offset": next })))
    }
}

impl Tool for MailStatus {
    const NAME: &str = "relay_status";
    const EFFECT: Effect = Effect::Reads;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let reader = self.reader.as_ref().or(call.session.client.as_ref());
        Ok(result(&json!(call.session.mailbox()?.status(reader)?)))
    }
}

impl Tool for ClearMail {
    const NAME: &str = "relay_clear";
    const EFFECT: Effect = Effect::Deletes;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        Ok(result(&json!({ "ok": true, "deleted": call.session.mailbox()?.clear()? })))
    }
}

/// A block for each message, and all of them again as structured content.
fn listing(letters: &[Letter], page: FetchLimit) -> CallToolResult {
    let letters: Vec<Value> = letters.iter().map(|letter| with_advice(letter, page)).collect();
    let mut listing = CallToolResult::success(
        letters.iter().map(|letter| ContentBlock::text(letter.to_string())).collect(),
    );
    listing.structured_content = Some(json!({ "result": letters }));
    listing
}

fn with_advice(letter: &Letter, page: FetchLimit) -> Value {
    let (mut value, id) = (json!(letter), letter.id);
    if letter.request_id.is_some() {
        value["how_to_reply"] = format!(
            "A relay run is waiting. Send your whole answer with relay_send and reply_to {id}, then call \
             relay_fetch with timeout_sec 45 in case it has another prompt."
        )
        .into();
    }
    // A message is given whole, as mcp-relay gives it. A client that cuts it keeps the start or both ends.
    if let Some(fields) =
        value.as_object_mut().filter(|_| json!(letter.message).to_string().len() > page.bytes)
    {
        let advice = format!("This message is long. Call relay_read with id {id} to read it in parts.");
        fields.shift_insert(0, "if_cut_short".into(), advice.into());
    }
    value
}

/// The resource `messages://latest`.
pub fn latest(server: &McpSession) -> Result<String, Problem> {
    let letters = server.mailbox()?.history(None, FetchLimit::of(10))?;
    let lines = (1..).zip(&letters).map(|(number, letter)| format!("{number}. {}", letter.preview(1000)));
    Ok(match letters.is_empty() {
        true => "No messages in relay buffer.".into(),
        false => lines.collect::<Vec<_>>().join("\n"),
    })
}

/// Tells the person of `client`'s new mail for as long as the server runs. It fetches nothing.
pub async fn announce(server: McpSession, client: ClientName, sound: Option<String>) {
    let mut seen = None;
    loop {
        tokio::time::sleep(GLANCE).await;
        // A ledger that cannot be read is reported by the next tool that needs it.
        let Ok(mailbox) = server.mailbox() else { continue };
        let version = mailbox.version().ok();
        if std::mem::replace(&mut seen, version) == version {
            continue;
        }
        let Ok((count @ 1.., preview)) = mailbox.announce(&client) else { continue };
        let what = if count == 1 { "New message".into() } else { format!("{count} new messages") };
        let (title, sound) = (format!("{what} for {client}"), sound.clone());
        tokio::task::spawn_blocking(move || {
            notice::show_with_sound(&title, &preview.join(" "), sound.as_deref())
        });
    }
}
