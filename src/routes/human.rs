//! A seat for a person. Every turn is a request, which is also how other routes fall back.

use async_trait::async_trait;

use super::route::{Capabilities, Delivery, Prompt, Route, WholeReply};
use crate::model::{Failure, Problem};

pub(super) struct Human;

#[async_trait]
impl Route for Human {
    fn capabilities(&self) -> Capabilities {
        Capabilities { by_hand: true, ..Capabilities::default() }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        Ok("you, at the terminal or with `relay reply`".into())
    }

    async fn deliver(&mut self, _: &Prompt<'_>) -> Result<Delivery, Failure> {
        Ok(Delivery::ByHand(Problem::new("Write this seat's reply, or bring one from any app.")))
    }

    async fn reply(&mut self, _: &Prompt<'_>) -> Result<WholeReply, Failure> {
        std::future::pending().await
    }
}
