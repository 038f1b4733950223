//! A scripted model server on loopback that speaks all three protocols and records what it is asked.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::Instant,
};

use serde_json::{Value, json};

use crate::harness::eventually;

/// One request, as the server saw it.
#[derive(Clone, Debug)]
pub struct Call {
    /// Counted from 1.
    pub number: usize,
    /// The client's port, which tells its connections apart.
    pub port: u16,
    pub at: Instant,
    pub path: String,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

/// What the server does with a request.
#[derive(Clone, Debug)]
pub enum Serve {
    /// A whole reply that counts 100 tokens in and 20 out.
    Reply(String),
    /// This text, and then the connection breaks.
    CutOff(String),
    /// This text, ended by the model's length limit.
    TooLong(String),
    /// This text, and then silence until the client goes away.
    Stall(String),
    /// Silence until the client goes away.
    Hang,
    /// The connection closes with no response.
    Close,
    /// An error with this status.
    Status(u16),
    /// Exactly this status, header line and body.
    Raw(u16, String, String),
}

pub fn reply(text: impl Into<String>) -> Serve {
    Serve::Reply(text.into())
}

pub struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    decide: Box<dyn Fn(&Call) -> Serve + Send + Sync>,
    calls: Mutex<Vec<Call>>,
    ended: AtomicBool,
}

impl ModelServer {
    /// `decide` runs on the connection's own thread, so it may block to hold a reply back.
    pub fn start(decide: impl Fn(&Call) -> Serve + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared =
            Arc::new(Shared { decide: Box::new(decide), calls: Mutex::default(), ended: false.into() });
        let server = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.ended.load(SeqCst)) {
                let shared = shared.clone();
                thread::spawn(move || shared.converse(&stream));
            }
        });
        server
    }

    /// Answers `REPLY-1`, `REPLY-2` and so on.
    pub fn counting() -> Self {
        Self::start(|call| reply(format!("REPLY-{}", call.number)))
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// An entry for `apps.json`. Set its `protocol` to use another than OpenAI's.
    pub fn app(&self, model: &str) -> Value {
        json!({ "route": "api", "base_url": self.url(), "model": model })
    }

    pub fn calls(&self) -> Vec<Call> {
        self.shared.calls.lock().unwrap().clone()
    }

    /// Waits until `count` requests have arrived.
    #[track_caller]
    pub fn await_calls(&self, count: usize) -> Vec<Call> {
        eventually("the model is called", || Some(self.calls()).filter(|calls| calls.len() >= count))
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.shared.ended.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn converse(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        loop {
            let call = self.receive(&mut reader)?;
            let serve = (self.decide)(&call);
            stream.write_all(call.response(&serve).as_bytes())?;
            match serve {
                Serve::Hang | Serve::Stall(_) => return reader.read(&mut [0]).map(drop),
                Serve::Close | Serve::CutOff(_) => return Ok(()),
                _ => {}
            }
        }
    }

    fn receive(&self, reader: &mut BufReader<&TcpStream>) -> io::Result<Call> {
        let head: Vec<_> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let path =
            head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?;
        let fields = head.iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> =
            fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let (port, body) = (reader.get_ref().peer_addr()?.port(), serde_json::from_slice(&body)?);
        let mut calls = self.calls.lock().unwrap();
        let call =
            Call { number: calls.len() + 1, port, at: Instant::now(), path: path.into(), headers, body };
        calls.push(call.clone());
        Ok(call)
    }
}

impl Call {
    pub fn model(&self) -> &str {
        let in_path = || self.path.rsplit('/').next()?.split(':').next();
        self.body["model"].as_str().or_else(in_path).unwrap()
    }

    /// The text of every message, oldest first.
    pub fn messages(&self) -> Vec<&str> {
        let messages = self.body.get("messages").unwrap_or(&self.body["contents"]).as_array().unwrap().iter();
        messages
            .filter_map(|message| message.get("content").unwrap_or(&message["parts"][0]["text"]).as_str())
            .collect()
    }

    /// The newest message.
    pub fn prompt(&self) -> &str {
        self.messages().last().unwrap()
    }

    fn response(&self, serve: &Serve) -> String {
        let (text, whole) = match serve {
            Serve::Hang | Serve::Close => return String::new(),
            Serve::Status(status) => {
                let body = json!({ "error": { "message": "scripted failure" } }).to_string();
                return self.response(&Serve::Raw(*status, "Retry-After: 0".into(), body));
            }
            Serve::Raw(status, header, body) => {
                return format!(
                    "HTTP/1.1 {status} X\r\n{header}\r\nContent-Length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
            Serve::Reply(text) => (text, Some(true)),
            Serve::TooLong(text) => (text, Some(false)),
            Serve::CutOff(text) | Serve::Stall(text) => (text, None),
        };
        let characters: Vec<char> = text.chars().collect();
        let pieces = characters.chunks(64).map(|piece| self.piece(piece.iter().collect()).to_string());
        let events = pieces.chain(whole.into_iter().flat_map(|whole| self.ending(whole)));
        let chunks = events.map(|event| format!("{:x}\r\ndata: {event}\n\n\r\n", event.len() + 8));
        let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
        [head.to_owned()].into_iter().chain(chunks).chain(whole.map(|_| "0\r\n\r\n".into())).collect()
    }

    fn endpoint(&self) -> &str {
        self.path.split('?').next().unwrap().rsplit('/').next().unwrap()
    }

    fn piece(&self, text: String) -> Value {
        match self.endpoint() {
            "completions" => json!({ "model": self.model(), "choices": [{ "delta": { "content": text } }] }),
            "messages" => {
                json!({ "type": "content_block_delta", "delta": { "type": "text_delta", "text": text } })
            }
            _ => json!({ "candidates": [{ "content": { "role": "model", "parts": [{ "text": text }] } }] }),
        }
    }

    fn ending(&self, whole: bool) -> Vec<String> {
        let reason = |natural, cut| if whole { natural } else { cut };
        match self.endpoint() {
            "completions" => vec![
                json!({ "choices": [{ "delta": {}, "finish_reason": reason("stop", "length") }] })
                    .to_string(),
                json!({ "choices": [], "usage": { "prompt_tokens": 100, "completion_tokens": 20 } })
                    .to_string(),
                "[DONE]".into(),
            ],
            "messages" => {
                let delta = json!({ "stop_reason": reason("end_turn", "max_tokens") });
                let usage = json!({ "input_tokens": 100, "output_tokens": 20 });
                let last = json!({ "type": "message_delta", "delta": delta, "usage": usage });
                vec![last.to_string(), json!({ "type": "message_stop" }).to_string()]
            }
            _ => {
                let candidates = json!([{ "finishReason": reason("STOP", "MAX_TOKENS") }]);
                let usage = json!({ "promptTokenCount": 100, "candidatesTokenCount": 20 });
                vec![json!({ "candidates": candidates, "usageMetadata": usage }).to_string()]
            }
        }
    }
}
