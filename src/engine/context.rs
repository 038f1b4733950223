//! What the discussion and the turns in flight share.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    Event, Frontend,
    meter::{Clock, Wait},
    unrecorded,
};
use crate::{
    guard::Guard,
    ledger::{Ledger, Order},
    model::{Ending, Outcome, Problem, Request, RequestKind, Turn, text},
    notice,
};

/// How often a waiting run looks for orders, answers and deadlines.
pub const TICK: Duration = Duration::from_millis(50);

pub struct Context {
    pub run: String,
    pub ledger: Ledger,
    pub guard: Guard,
    pub front: Frontend,
    pub clock: Clock,
}

/// A request that is withdrawn when this is dropped, unless it has been answered.
pub struct OpenRequest {
    context: Arc<Context>,
    id: u32,
    _wait: Wait,
}

impl Context {
    /// Fails once the kill switch has been used, in this process or through the ledger.
    pub fn check_stop(&self) -> Result<(), Outcome> {
        let switch = &self.front.switch;
        if switch.stopped_by().is_none() {
            match self.ledger.order(&self.run).map_err(unrecorded)? {
                Some(Order::Stop) => {
                    switch.stop("an order from outside (`relay stop`, the hotkey, MCP or the page)")
                }
                Some(Order::WrapUp) => switch.wrap_up(),
                None => {}
            }
        }
        let stopped = |by| Outcome::new(Ending::Stopped, Problem::new(format!("stopped by {by}")));
        switch.stopped_by().map(stopped).map_or(Ok(()), Err)
    }

    /// Asks a person for something, about `turn` if it concerns one.
    pub fn request(
        self: &Arc<Self>,
        subject: &str,
        kind: RequestKind,
        question: &str,
        turn: Option<&Turn>,
    ) -> Result<OpenRequest, Outcome> {
        let request = Request {
            id: 0,
            kind,
            question: self.guard.scrub(question),
            seat: turn.map(|turn| turn.seat.clone()),
            turn: turn.map(|turn| turn.number),
            prompt: turn.filter(|_| kind == RequestKind::Paste).map(|turn| turn.prompt.clone()),
            asked_at: Timestamp::now(),
            answered: None,
        };
        let request = self.ledger.open_request(&self.run, subject, request).map_err(unrecorded)?;
        let (title, body) =
            (format!("relay needs you (run {})", self.run), text::excerpt(&request.question, 200));
        let open = OpenRequest { context: self.clone(), id: request.id, _wait: self.clock.wait() };
        self.front.show(Event::Asked(request));
        // A slow notification service must not hold up the kill switch.
        std::thread::spawn(move || notice::show(&title, &body));
        Ok(open)
    }

    pub fn warn(&self, warning: &str) {
        self.front.show(Event::Warning(self.guard.scrub(warning)));
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        // If this write fails, the end of the run withdraws the request.
        let _ = self.context.ledger.withdraw_request(&self.context.run, self.id);
        self.context.front.show(Event::Settled(self.id));
    }
}
