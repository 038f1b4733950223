//! Reads a response body into a [`StreamedReply`].

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use futures_util::StreamExt;
use reqwest::{Response, header::CONTENT_TYPE};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    reply::{StreamEnd, StreamedReply, error_in},
    server::body,
};
use crate::http::cause;

/// How long the token counts may lag behind the end of the reply.
const USAGE_WAIT: Duration = Duration::from_secs(2);
/// A connection can be used again only once its body has ended, which is normally at once.
const BODY_END_WAIT: Duration = Duration::from_millis(20);

/// `show` is given all of the text whenever it has grown.
pub async fn read(response: Response, reply: &mut StreamedReply, reply_bytes: usize, show: impl FnMut(&str)) {
    // JSON spells a byte with at most six, so a longer event cannot be within the limit.
    let event_bytes = reply_bytes.saturating_mul(6).saturating_add(1 << 20);
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let kind = kind.to_lowercase();
    if kind.starts_with("application/x-ndjson") {
        return read_lines(response, reply, reply_bytes, show, event_bytes).await;
    }
    if !kind.starts_with("application/json") && !kind.starts_with("text/html") {
        return read_events(response, reply, reply_bytes, show, event_bytes).await;
    }
    match body(response, event_bytes).await {
        Ok(body) => reply.take(&body),
        Err(why) => reply.close(StreamEnd::Broken(why)),
    }
}

/// Ollama sends an event on each line.
async fn read_lines(
    mut response: Response,
    reply: &mut StreamedReply,
    reply_bytes: usize,
    mut show: impl FnMut(&str),
    event_bytes: usize,
) {
    let mut line = Vec::new();
    while !reply.closed && reply.text.len() <= reply_bytes {
        let chunk = match response.chunk().await {
            Ok(Some(chunk)) if line.len() <= event_bytes => chunk,
            Ok(Some(_)) => return reply.close(StreamEnd::Broken("one event is too large".into())),
            Ok(None) => return reply.take(&String::from_utf8_lossy(&line)),
            Err(error) => return reply.close(StreamEnd::Broken(cause(&error))),
        };
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend(piece);
            if piece.ends_with(b"\n") && !reply.closed {
                reply.take(&String::from_utf8_lossy(&std::mem::take(&mut line)));
            }
        }
        show(&reply.text);
    }
}

async fn read_events(
    response: Response,
    reply: &mut StreamedReply,
    reply_bytes: usize,
    mut show: impl FnMut(&str),
    event_bytes: usize,
) {
    let pending = AtomicUsize::new(0);
    // Some servers report an error in a field named `error`, which a reader of events must ignore.
    let (has_error_field, mut window) = (AtomicBool::new(false), *b"      \n");
    let watched = response.bytes_stream().inspect(|chunk| {
        for &byte in chunk.as_deref().unwrap_or_default() {
            window.rotate_left(1);
            window[6] = byte;
            if &window == b"\nerror:" {
                has_error_field.store(true, Relaxed);
            }
        }
    });
    let chunks = watched.map(|chunk| match chunk {
        Ok(chunk) if pending.fetch_add(chunk.len(), Relaxed) <= event_bytes => Ok(chunk),
        Ok(_) => Err(std::io::Error::other("one event is too large")),
        Err(error) => Err(std::io::Error::other(cause(&error))),
    });
    let mut events = std::pin::pin!(SseByteStream::new(chunks));
    let mut deadline = None;
    while !reply.closed {
        let next = match deadline {
            Some(deadline) => timeout_at(deadline, events.next()).await.unwrap_or_default(),
            None => events.next().await,
        };
        let shown = reply.text.len();
        match next {
            Some(Ok(event)) if event.event.as_deref() == Some("error") => {
                let data = event.data.unwrap_or_default();
                let body = serde_json::from_str(&data).unwrap_or(Value::String(data));
                reply.fail(StreamEnd::Error(error_in(&body).unwrap_or(&body).clone()));
            }
            Some(Ok(event))
                if has_error_field.load(Relaxed)
                    && event.data.as_deref().is_some_and(|data| data.trim() == "[DONE]") =>
            {
                reply.fail(StreamEnd::Error("the server reported an error in mid-reply".into()));
            }
            Some(Ok(event)) => reply.take(&event.data.unwrap_or_default()),
            Some(Err(error)) => return reply.close(StreamEnd::Broken(cause(&error))),
            None => return,
        }
        pending.store(0, Relaxed);
        if reply.text.len() > reply_bytes {
            return;
        }
        if reply.text.len() > shown {
            show(&reply.text);
            // Some gateways put a finish reason on every event, so only silence ends their reply.
            deadline = None;
        }
        deadline = deadline.or_else(|| reply.end.as_ref().map(|_| Instant::now() + USAGE_WAIT));
    }
    let _ = timeout(BODY_END_WAIT, events.next()).await;
}
