//! Files, remarks and follow-ups for a client. It gives a file's content, never a path for relay to read.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    ledger::Ledger,
    model::{Attachment, Exchange, Problem, SingleSend},
    runner,
};

/// Contents by file name.
pub type Files = BTreeMap<String, String>;

pub fn attachments(texts: Files, encoded: Files) -> Result<Vec<Attachment>, Problem> {
    let decoded = encoded.into_iter().map(|(name, content)| {
        let bytes = BASE64_STANDARD.decode(content.split_ascii_whitespace().collect::<String>()).map_err(
            |error| {
                Problem::new(format!("`{name}` is not Base64: {error}"))
                    .help("give its bytes in Base64, or its text in `files`")
            },
        )?;
        Attachment::new(&name, &bytes)
    });
    texts.into_iter().map(|(name, text)| Ok(Attachment::text(&name, text))).chain(decoded).collect()
}

/// The conversation with `app` that the send `run` belongs to, with that send's own exchange.
pub fn conversation_of(ledger: &Ledger, run: &str, app: &str) -> Result<SingleSend, Problem> {
    let mut report = runner::look(ledger, run)?;
    let (run, plan) = (&report.run.id, ledger.plan(&report.run.id)?);
    let earlier = plan.single_send().filter(|send| send.app == app && send.other_apps.is_empty());
    let (Some(earlier), Some(turn)) =
        (earlier.cloned(), report.turns.pop().filter(|turn| turn.answer().is_some()))
    else {
        return Err(Problem::new(format!("run {run} is not a prompt that `{app}` alone has answered"))
            .help("wait for its reply, name an earlier one, or use continue_relay"));
    };
    let SingleSend { mut history, session, first_run, .. } = earlier;
    let media = plan.files.into_iter().filter(|file| !file.is_text()).collect();
    history.push(Exchange { prompt: turn.prompt, media, reply: turn.reply.unwrap_or_default() });
    let (session, first_run) = (turn.facts.session.or(session), first_run.or(Some(run.clone())));
    Ok(SingleSend { history, session, first_run, ..SingleSend::default() })
}
