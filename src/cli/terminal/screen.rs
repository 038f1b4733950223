//! Progress on standard error: lines that stay, and at a terminal a live part beneath them.

use std::time::Instant;

use console::{Style, Term};

use crate::{
    cli::output::{
        self, dim, paint, say_styled,
        stderr::{self, ScreenUpdate},
    },
    model::{EntryKind, Status, Turn, TurnState, text},
    runner::RunEvent,
    transcript::wording,
};

/// How much of a reply stays on a terminal's screen.
const REPLY_LINES: usize = 30;
const LIVE_LINES: usize = 4;

pub struct Screen {
    /// Whether standard error is a terminal.
    pub is_live: bool,
    /// A single send has no rounds, and its reply goes to standard output.
    is_single: bool,
    started: Instant,
    seats: Vec<String>,
    speaking: Vec<Speaker>,
}

struct Speaker {
    seat: String,
    title: String,
    since: Instant,
    text: String,
}

impl Screen {
    pub fn new(is_single: bool) -> Self {
        let (seats, speaking) = Default::default();
        Self { is_live: stderr::is_live(), is_single, started: Instant::now(), seats, speaking }
    }

    /// Shows an event, and gives it back if it concerns the person.
    pub fn show(&mut self, event: RunEvent) -> Option<RunEvent> {
        match event {
            RunEvent::Seated { seat, found } => {
                self.seats.push(seat.name.clone());
                let app = dim(&format!("{} ({})", seat.app, text::excerpt(&found, 300)));
                say_styled(&if self.is_single { app } else { format!("{}: {app}", self.name(&seat.name)) });
            }
            RunEvent::Turn { turn, is_summary } => self.turn(&turn, is_summary),
            RunEvent::Live { seat, text } => {
                self.speaking
                    .iter_mut()
                    .filter(|speaker| speaker.seat == seat)
                    .for_each(|speaker| speaker.text = text.clone());
            }
            RunEvent::Progress { seat, text } if !self.is_live => {
                say_styled(&text::printable(&format!("  {seat}: {}", text::excerpt(&text, 200))))
            }
            RunEvent::Progress { .. } => {}
            RunEvent::Entry(entry) => {
                say_styled(&paint(Style::new().italic(), &describe(&entry).replace('\n', "\n  ")))
            }
            RunEvent::Warning(warning) => output::warn(&warning),
            RunEvent::Begun { .. } | RunEvent::Asked(_) | RunEvent::Settled(_) | RunEvent::Question(_) => {
                return Some(event);
            }
        }
        None
    }

    fn name(&self, seat: &str) -> String {
        let colours = [Style::cyan, Style::magenta, Style::green, Style::yellow, Style::blue];
        let colour = colours[self.seats.iter().position(|other| other == seat).unwrap_or(0) % colours.len()];
        paint(colour(Style::new().bold()), seat)
    }

    fn turn(&mut self, turn: &Turn, is_summary: bool) {
        let title = match (self.is_single, is_summary) {
            (true, _) => self.name(&turn.seat),
            (_, true) => format!("Summary · {}", self.name(&turn.seat)),
            _ => format!("Round {} · {}", turn.round, self.name(&turn.seat)),
        };
        if !turn.state.is_open() {
            self.speaking.retain(|speaker| speaker.seat != turn.seat);
            return say_styled(&self.result(&title, turn, is_summary || self.is_single));
        }
        if self.speaking.iter().all(|speaker| speaker.seat != turn.seat) {
            if !self.is_live && !self.is_single {
                say_styled(&format!("{title}: asking {}", text::printable(&turn.app)));
            }
            self.speaking.push(Speaker {
                seat: turn.seat.clone(),
                title: title.clone(),
                since: Instant::now(),
                text: String::new(),
            });
        }
        if self.is_single && turn.state != TurnState::Sending {
            let why =
                turn.problem.as_ref().map(|why| format!(" and not sent, because {why}")).unwrap_or_default();
            say_styled(&format!("{title}: {}{why}", turn.state));
        }
    }

    /// A turn that has ended. Each line of its reply has a margin, so that none can pass for relay's own.
    fn result(&self, title: &str, turn: &Turn, goes_to_output: bool) -> String {
        let state =
            turn.status.filter(|status| *status != Status::Done).map_or(turn.state.name(), Status::name);
        let outcome = format!("{state} in {:.1} s", turn.seconds().unwrap_or_default());
        let style = if turn.answer().is_some() { Style::new().dim() } else { Style::new().red() };
        let mut lines =
            vec![format!("{}{title}: {}", if self.is_live { "\n" } else { "" }, paint(style, &outcome))];
        let reply = turn.answer().filter(|_| !goes_to_output).unwrap_or_default();
        let margin = dim("│");
        if self.is_live {
            lines.extend(
                reply.lines().take(REPLY_LINES).map(|line| format!("{margin} {}", text::printable(line))),
            );
            lines.extend(
                reply.lines().nth(REPLY_LINES).map(|_| format!("{margin} … the rest is in the transcript")),
            );
        } else if !reply.is_empty() {
            lines.push(format!("{margin} {}", text::excerpt(reply, 200)));
        }
        // Beside other turns, one that fails does not end the run, so no error will give its cause.
        let problem = turn.problem.iter().filter(|_| turn.batch.is_some());
        lines.extend(problem.chain(&turn.notes).map(|note| dim(&format!("  {}", text::excerpt(note, 300)))));
        lines.join("\n")
    }

    /// Redraws the live part: who is speaking, then `prompt`'s lines, which end with how to stop.
    pub fn draw(&self, prompt: impl FnOnce() -> Vec<String>) {
        if !self.is_live {
            return;
        }
        let (rows, columns) = Term::stderr().size();
        let width = usize::from(columns).saturating_sub(3).max(10);
        let tail = (usize::from(rows) / 2 / self.speaking.len().max(1)).saturating_sub(1).min(LIVE_LINES);
        let spinner =
            ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧'][(self.started.elapsed().as_millis() / 100 % 8) as usize];
        let mut lines = vec![" ".to_owned()];
        for Speaker { title, since, text, .. } in &self.speaking {
            lines.push(format!("{spinner} {title} {}", dim(&clock(since))));
            let rows = wrap(&text::printable(text), width);
            lines.extend(rows[rows.len().saturating_sub(tail)..].iter().map(|row| dim(&format!("│ {row}"))));
        }
        lines.extend(prompt());
        if let Some(last) = lines.last_mut() {
            *last = dim(&format!("{} · {last}", clock(&self.started)));
        }
        stderr::send(ScreenUpdate::Live(lines.join("\n")));
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        stderr::send(ScreenUpdate::EndLive);
    }
}

fn clock(since: &Instant) -> String {
    let seconds = since.elapsed().as_secs();
    format!("{}:{:02}", seconds / 60, seconds % 60)
}

/// Rows of at most `width` columns. Japanese has no spaces to break at, so a row breaks anywhere.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let mut used = width;
        for character in line.chars().map(|character| if character == '\t' { ' ' } else { character }) {
            let columns = console::measure_text_width(character.encode_utf8(&mut [0; 4]));
            if used + columns > width {
                rows.push(String::new());
                used = 0;
            }
            rows.iter_mut().next_back().into_iter().for_each(|row| row.push(character));
            used += columns;
        }
    }
    rows
}

fn describe(entry: &EntryKind) -> String {
    match entry {
        EntryKind::Note { text } => format!("Note: {}", text::excerpt(text, 1000)),
        EntryKind::Notice { text } => text.clone(),
        EntryKind::Remark { text } => format!("Passing on your remark: {}", text::excerpt(text, 1000)),
        EntryKind::Approval { question, approved } => {
            format!("{}: {}", wording::verdict(*approved), text::excerpt(question, 200))
        }
        EntryKind::Vote { ballots: choices, winner, .. } => {
            let ballots = choices
                .iter()
                .map(|(seat, choice)| format!("{seat}: {}", choice.as_deref().unwrap_or("abstained")));
            format!(
                "Vote: {} ({})",
                wording::vote_result(winner, choices),
                ballots.collect::<Vec<_>>().join(", ")
            )
        }
        EntryKind::Ranking { places, abstained, ballots, .. } => {
            let tiers =
                places.chunk_by(|one, next| wording::place(places, one.1) == wording::place(places, next.1));
            let tiers =
                tiers.map(|tier| tier.iter().map(|(seat, _)| seat.as_str()).collect::<Vec<_>>().join(" = "));
            let order = wording::is_ranked(places, ballots)
                .then(|| format!("Ranking: {}", tiers.collect::<Vec<_>>().join(" > ")));
            order
                .into_iter()
                .chain(wording::ballots(places, abstained, ballots))
                .collect::<Vec<_>>()
                .join("\n")
        }
    }
}
