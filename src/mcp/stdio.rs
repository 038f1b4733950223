//! JSON-RPC over standard input and output, a message to a line.
//!
//! rmcp's own transport passes over a line that it cannot parse, which leaves the client waiting, and it cannot
//! say whether a response was written, which fetched mail needs to know.

use std::{
    collections::HashMap,
    io::{self, BufRead, Read, Write},
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

use rmcp::{
    RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, ErrorCode, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
    },
    transport::Transport,
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::json;
use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot},
};
use tokio_util::sync::CancellationToken;

use crate::{mailbox::FetchedMail, model::text};

const REQUEST_BYTES: u64 = 16 << 20;
/// How long the lines that are still queued may take, once the client has closed its end.
const LAST_WRITES: Duration = Duration::from_secs(2);

/// What the tools share with the transport.
#[derive(Clone, Default)]
pub struct ClientLink {
    /// Cancelled when the client has gone.
    pub closed: CancellationToken,
    parcels: Arc<Mutex<HashMap<RequestId, FetchedMail>>>,
}

pub struct StdioTransport {
    link: ClientLink,
    worker: Handle,
    incoming: mpsc::UnboundedReceiver<Incoming>,
    outgoing: mpsc::UnboundedSender<OutgoingLine>,
}

#[derive(Debug)]
enum Incoming {
    Message(Box<ClientJsonRpcMessage>),
    Refused {
        id: Option<RequestId>,
        code: ErrorCode,
        why: String,
    },
    /// A blank line, a response, or a notification that makes no sense. None of them may be answered.
    Nothing,
}

/// As much of a message as says whether and how to answer it.
#[derive(Default, Deserialize)]
struct RequestHead {
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
}

/// A message with an id of any kind, valid or not.
#[derive(Deserialize)]
struct Identified {
    #[serde(rename = "id")]
    _id: serde_json::Value,
}

impl ClientLink {
    /// Holds fetched mail until the response to `request` has been written.
    pub fn hold_mail(&self, request: RequestId, parcel: FetchedMail) {
        self.parcels.lock().unwrap_or_else(PoisonError::into_inner).insert(request, parcel);
    }

    /// Makes the mail of every response that was never written unread again.
    pub fn return_mail(&self) {
        let parcels = std::mem::take(&mut *self.parcels.lock().unwrap_or_else(PoisonError::into_inner));
        drop(parcels);
    }

    fn release(&self, request: Option<&RequestId>) -> Option<FetchedMail> {
        self.parcels.lock().unwrap_or_else(PoisonError::into_inner).remove(request?)
    }
}

/// A line for the client, the request that it answers, and who waits to hear that it was written.
type OutgoingLine = (Vec<u8>, Option<RequestId>, oneshot::Sender<io::Result<()>>);

impl StdioTransport {
    /// Each direction has a thread, so that a client that has stopped reading can still send a stop.
    pub fn open(link: ClientLink, worker: Handle) -> Self {
        let (sender, incoming) = mpsc::unbounded_channel();
        thread::spawn(move || {
            let mut input = io::stdin().lock();
            while next(&mut input, REQUEST_BYTES).is_some_and(|message| sender.send(message).is_ok()) {}
        });
        let ((outgoing, mut lines), mail) = (mpsc::unbounded_channel::<OutgoingLine>(), link.clone());
        thread::spawn(move || {
            while let Some((line, request, done)) = lines.blocking_recv() {
                let written = io::stdout().write_all(&line);
                let parcel = mail.release(request.as_ref());
                let _ = done.send(written.map(|()| parcel.into_iter().for_each(FetchedMail::delivered)));
            }
        });
        Self { link, worker, incoming, outgoing }
    }

    /// Queues `line` at once. The result may be awaited.
    fn write(
        &self,
        line: Vec<u8>,
        request: Option<RequestId>,
    ) -> impl Future<Output = io::Result<()>> + use<> {
        let (done, written) = oneshot::channel();
        let _ = self.outgoing.send((line, request, done));
        async { written.await.map_err(io::Error::other)? }
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let request = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            _ => None,
        };
        self.write(line_of(&message), request)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(incoming) = self.incoming.recv().await {
            match incoming {
                Incoming::Message(message) => {
                    if let JsonRpcMessage::Notification(notice) = &*message
                        && let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    {
                        // Making the mail unread again is a write to the ledger.
                        let parcel = self.link.release(cancelled.params.request_id.as_ref());
                        self.worker.spawn(async { drop(parcel) });
                    }
                    return Some(*message);
                }
                Incoming::Refused { id, code, why } => {
                    let error =
                        json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": why } });
                    drop(self.write(line_of(&error), None));
                }
                Incoming::Nothing => {}
            }
        }
        self.link.closed.cancel();
        let _ = tokio::time::timeout(LAST_WRITES, self.write(Vec::new(), None)).await;
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn line_of(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("a message is plain JSON");
    line.push(b'\n');
    line
}

/// Reads one line, holding at most `limit` bytes of it. `None` at the end of the input.
fn next(input: &mut impl BufRead, limit: u64) -> Option<Incoming> {
    let mut line = Vec::new();
    input.take(limit).read_until(b'\n', &mut line).ok().filter(|bytes| *bytes > 0)?;
    if line.len() as u64 == limit && !line.ends_with(b"\n") {
        // Some clients write the id last, so the rest is searched for it on its way past.
        let mut rest = RestOfLine { input, ended: false };
        let envelope: RequestHead =
            serde_json::from_reader(io::BufReader::new(line.chain(&mut rest))).unwrap_or_default();
        io::copy(&mut rest, &mut io::sink()).ok()?;
        let why = format!("the request is larger than the limit of {}; send less at once", text::size(limit));
        return Some(Incoming::Refused { id: envelope.id, code: ErrorCode::INVALID_REQUEST, why });
    }
    Some(parse(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii()))
}

fn parse(line: &[u8]) -> Incoming {
    let error = match serde_json::from_slice(line) {
        Ok(message @ (JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_))) => {
            return Incoming::Message(Box::new(message));
        }
        Err(error) if !line.is_empty() => error,
        _ => return Incoming::Nothing,
    };
    let RequestHead { id, method } = serde_json::from_slice(line).unwrap_or_default();
    let (code, why) = match error.is_data() {
        _ if method.is_some() && serde_json::from_slice::<Identified>(line).is_err() => {
            return Incoming::Nothing;
        }
        true => {
            (ErrorCode::INVALID_REQUEST, "this is not a JSON-RPC 2.0 request with an id and a method".into())
        }
        false => (ErrorCode::PARSE_ERROR, format!("the request is not valid JSON: {error}")),
    };
    Incoming::Refused { id, code, why }
}

struct RestOfLine<R> {
    input: R,
    ended: bool,
}

impl<R: BufRead> Read for RestOfLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut piece = Vec::new();
        if !self.ended {
            self.input.by_ref().take(buffer.len() as u64).read_until(b'\n', &mut piece)?;
            self.ended = piece.ends_with(b"\n");
        }
        piece.as_slice().read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const PING: &[u8] = br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_line_spoils_the_next(mut line in prop::collection::vec(any::<u8>(), 0..200)) {
            line.retain(|byte| *byte != b'\n');
            let mut input = &[&line, &b"\n"[..], PING].concat()[..];
            prop_assert!(!matches!(next(&mut input, 64), None | Some(Incoming::Message(_))));
            prop_assert!(matches!(next(&mut input, 64), Some(Incoming::Message(_))));
            prop_assert!(next(&mut input, 64).is_none());
        }

        #[test]
        fn an_oversized_request_is_refused_by_its_id(text in ".{64,200}", number: i64) {
            let line = json!({ "method": "ping", "params": { "text": text, "id": 0 }, "id": number }).to_string();
            let refused = next(&mut line.as_bytes(), 64);
            let id = Some(RequestId::Number(number));
            prop_assert!(matches!(&refused, Some(Incoming::Refused { id: found, .. }) if *found == id), "{refused:?}");
        }
    }
}
