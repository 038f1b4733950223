//! What sits in a seat under `--rehearse` and `--replies`. It touches no app.

use async_trait::async_trait;

use super::route::{Capabilities, Delivery, Prompt, Route, WholeReply};
use crate::model::{Facts, Failure, MediaSupport, Problem, Scripted, StandIns, TurnEvent, Usage, text};

pub const APP: &str = "stand-in";

struct StandIn {
    seat: String,
    /// `None` in a rehearsal.
    replies: Option<std::vec::IntoIter<Scripted>>,
    next: Scripted,
}

/// Opens a stand-in for a seat that has had `turns` turns already.
pub fn open(stand_ins: &StandIns, seat: &str, turns: usize) -> Box<dyn Route> {
    let replies = match stand_ins {
        StandIns::Rehearsal => None,
        StandIns::Replies { seats, .. } => {
            Some(seats.get(seat).into_iter().flatten().skip(turns).cloned().collect::<Vec<_>>().into_iter())
        }
    };
    Box::new(StandIn { seat: seat.into(), replies, next: Scripted::default() })
}

impl StandIn {
    fn rehearse(&self, prompt: &Prompt) -> Scripted {
        let text = format!(
            "[Rehearsal] Stand-in reply {} from {}, to a prompt of {}. No app was asked.{}",
            prompt.history.len() + 1,
            self.seat,
            text::count(prompt.text.chars().count(), "character"),
            prompt.sample.map(|verdict| format!("\n\n{verdict}")).unwrap_or_default(),
        );
        Scripted { text, ..Scripted::default() }
    }
}

#[async_trait]
impl Route for StandIn {
    fn capabilities(&self) -> Capabilities {
        Capabilities { enforces_access: true, media: MediaSupport::ImagesAndPdfs, ..Capabilities::default() }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        Ok("no app is asked".into())
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        self.next = match &mut self.replies {
            None => self.rehearse(prompt),
            Some(replies) => replies.next().ok_or_else(|| {
                let problem = Problem::new(format!("the replies given for `{}` have run out", self.seat));
                Failure::NotSent(problem.help("add another to the --replies file"))
            })?,
        };
        if self.next.instruction.as_ref().is_some_and(|instruction| !prompt.text.contains(instruction)) {
            prompt.watch.signal(TurnEvent::Note(
                "The recorded reply was given to another prompt than this one.".into(),
            ));
        }
        Ok(Delivery::Sent)
    }

    async fn reply(&mut self, _: &Prompt<'_>) -> Result<WholeReply, Failure> {
        match std::mem::take(&mut self.next) {
            Scripted { hang: true, .. } => std::future::pending().await,
            Scripted { error: Some(error), .. } => Err(Failure::Failed(Problem::new(error))),
            Scripted { partial: Some(text), .. } => {
                Err(Failure::Partial { text, problem: Problem::new("the reply was cut off") })
            }
            Scripted { text, status, exit_code, .. } => {
                let usage = Usage { cost: Some(0.0), ..Usage::default() };
                Ok(WholeReply {
                    text,
                    status,
                    facts: Facts { usage, exit_code: exit_code.or(Some(0)), ..Facts::default() },
                })
            }
        }
    }
}
