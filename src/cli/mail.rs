use std::{env, path::PathBuf, time::Duration};

use serde_json::json;

use super::{
    Exit,
    output::{self, stdout},
    stdin,
};
use crate::{
    config::{Home, Safety},
    ledger::Ledger,
    mailbox::{ClientName, Draft, FetchLimit, Letter, Mailbox},
    model::{Problem, text},
};

/// Send and fetch the mail that AI apps leave for one another
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git diff | relay mail send --to desktop    leave it for Claude Desktop
  relay mail fetch --wait 60                 fetch the shell's own mail, waiting for some
  relay mail fetch --all                     look at everyone's, marking nothing
  relay mail import                          copy the mail of mcp-relay")]
pub struct MailArguments {
    #[command(subcommand)]
    action: MailAction,
}

#[derive(clap::Subcommand)]
enum MailAction {
    Send(MailSendArguments),
    Fetch(FetchArguments),
    Status(StatusArguments),
    /// Delete all mail, read or not
    Clear,
    /// Copy the messages of mcp-relay, leaving its database as it is
    Import {
        /// [default: .relay_buffer.db in your home folder]
        file: Option<PathBuf>,
    },
}

/// Send a message, and print its id
#[derive(clap::Args)]
struct MailSendArguments {
    /// The message [default: standard input]
    text: Option<String>,
    /// The sender
    #[arg(long, value_name = "NAME", default_value = "shell", aliases = ["as", "client", "sender"])]
    from: ClientName,
    /// The one client that should get it [default: all others]
    #[arg(long, value_name = "NAME", alias = "recipient")]
    to: Option<ClientName>,
    /// The message, or the run's prompt, that this answers
    #[arg(long, value_name = "ID")]
    reply_to: Option<i64>,
}

/// Print unread mail, oldest first, and mark it read
#[derive(clap::Args)]
struct FetchArguments {
    /// Whose mail
    #[arg(long = "as", value_name = "NAME", default_value = "shell", aliases = ["client", "reader"])]
    reader: ClientName,
    /// The most messages [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// If there is none, wait this long for some
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,
    /// Print everyone's mail, read or not, and mark nothing
    #[arg(long, conflicts_with_all = ["reader", "wait"])]
    all: bool,
    /// Print the messages as JSON, exactly as they were sent
    #[arg(long)]
    json: bool,
}

/// Count unread mail and preview the oldest, marking nothing
#[derive(clap::Args)]
struct StatusArguments {
    /// Whose mail [default: whatever nobody has fetched]
    #[arg(long = "as", value_name = "NAME", aliases = ["client", "reader"])]
    reader: Option<ClientName>,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    /// Print it as a SessionStart hook of Claude Code
    #[arg(long, hide = true)]
    hook: bool,
    /// `RELAY_HOME`, since a hook has no environment of its own
    #[arg(long, hide = true)]
    home: Option<PathBuf>,
}

pub async fn run(MailArguments { action }: MailArguments, home: &Home) -> Exit {
    let home = match &action {
        MailAction::Status(StatusArguments { home: Some(path), .. }) => &Home::at(path)?,
        _ => home,
    };
    let mailbox = Mailbox::new(Ledger::open(home)?);
    match action {
        MailAction::Send(arguments) => send(&mailbox, &Safety::load(home)?, arguments)?,
        MailAction::Fetch(arguments) => fetch(&mailbox, arguments).await?,
        MailAction::Status(arguments) => status(&mailbox, arguments)?,
        MailAction::Clear => output::say(&format!("Deleted {}.", text::count(mailbox.clear()?, "message"))),
        MailAction::Import { file } => {
            let file = file.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".relay_buffer.db"));
            let (count, notes) = mailbox.import(&Safety::load(home)?, &file)?;
            notes.iter().for_each(|note| output::say(note));
            output::say(&format!("Imported {}.", text::count(count, "message")));
        }
    }
    Ok(0)
}

fn send(
    mailbox: &Mailbox,
    safety: &Safety,
    MailSendArguments { text, from, to, reply_to }: MailSendArguments,
) -> Result<(), Problem> {
    let limit = text::INPUT_BYTES.max(safety.limits.reply_bytes as u64);
    let message = &text.map_or_else(|| stdin::read_as_written(limit), Ok)?;
    // A pipe from a command that failed, or had nothing to say.
    if message.is_empty() {
        return Err(
            Problem::new("the message is empty").help("give its text as an argument or on standard input")
        );
    }
    let doubt = to.as_ref().map(|to| mailbox.doubt(to)).transpose()?.flatten();
    let id = mailbox.send(safety, &Draft { sender: &from, recipient: to.as_ref(), reply_to, message })?;
    doubt.iter().for_each(|doubt| output::say(&format!("Sent, but {doubt}")));
    output::print(&id.to_string())
}

async fn fetch(
    mailbox: &Mailbox,
    FetchArguments { reader, limit, wait, all, json }: FetchArguments,
) -> Result<(), Problem> {
    let limit = FetchLimit::of(limit.map_or(usize::MAX, |limit| limit as usize));
    if all {
        let letters = mailbox.history(None, limit)?;
        return if json { output::print_json(&letters) } else { output::print(&listing(&letters)) };
    }
    let patience = tokio::time::sleep(wait.unwrap_or_default());
    let fetched = mailbox.fetch(&reader, limit, None, patience).await?;
    if fetched.letters.is_empty() && !json {
        output::say(&format!("No unread mail for {reader}."));
        return Ok(());
    }
    let written = if json {
        stdout::write_json(&fetched.letters)
    } else {
        stdout::write_text(&listing(&fetched.letters))
    };
    written.map(|()| fetched.delivered()).map_err(|error| {
        Problem::new(format!("cannot write the mail: {error}")).help("it is still unread; fetch it again")
    })
}

/// Each message is indented under its heading, so that none can forge one.
fn listing(letters: &[Letter]) -> String {
    let entry = |letter: &Letter| {
        let to = letter.recipient.as_ref().map(|recipient| format!(" to {recipient}")).unwrap_or_default();
        let awaited =
            letter.request_id.map(|id| format!(" (answer with --reply-to {id})")).unwrap_or_default();
        let body: String = letter.message.lines().map(|line| format!("  {line}\n")).collect();
        format!("#{} from {}{to}, {}{awaited}\n{body}", letter.id, letter.sender, letter.timestamp)
    };
    letters.iter().map(entry).collect::<Vec<_>>().join("\n")
}

fn status(
    mailbox: &Mailbox,
    StatusArguments { reader, json, hook, .. }: StatusArguments,
) -> Result<(), Problem> {
    let status = mailbox.status(reader.as_ref())?;
    let whose = reader.map(|reader| format!(" for {reader}")).unwrap_or_default();
    let count = format!("{}{whose}", text::count(status.unread as usize, "unread message"));
    let preview: String = status.preview.iter().map(|line| format!("\n  {line}")).collect();
    match (hook, json) {
        (true, _) if status.unread == 0 => Ok(()),
        // The person sees the words. The model gets only the count, so that no mail acts before it is fetched.
        (true, _) => output::print_json(&json!({
            "systemMessage": format!("relay has {count}. Type /get to fetch.{preview}"),
            "hookSpecificOutput": {
                "hookEventName": "SessionStart",
                "additionalContext": format!("relay has {count}. Fetch only when the user asks."),
            },
        })),
        (_, true) => output::print_json(&status),
        _ => output::print(&format!("{count}, of {} in all.{preview}", status.total)),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds")
}
