//! The WebSocket to a browser. All of a process's seats share one, so the person is asked to allow it once.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    net::{SocketAddr, TcpStream},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tungstenite::{Error, HandshakeError, WebSocket, protocol};

use super::{CALL_TIMEOUT, endpoint::Endpoint};
use crate::{
    config::app::desktop::Browser,
    desktop::{WindowError, WindowResult},
};

/// How long the person has to press Allow.
const CONSENT_WAIT: Duration = Duration::from_secs(120);

/// By the browser's address. A refusal is kept too, so that the next seat does not ask again.
static CONNECTIONS: Mutex<BTreeMap<SocketAddr, WindowResult<Arc<Connection>>>> = Mutex::new(BTreeMap::new());

/// A command's result, or the browser's words on why there is none.
pub type CommandResult = Result<Value, String>;

pub struct Connection {
    writer: Mutex<WebSocket<TcpStream>>,
    last_id: AtomicU64,
    /// `None` once the browser has hung up.
    waiting: Mutex<Option<HashMap<u64, PendingCall>>>,
    /// The sessions whose tab has crashed, where a command would wait for ever.
    crashed: Mutex<HashSet<String>>,
}

struct PendingCall {
    session: Option<String>,
    response: mpsc::Sender<CommandResult>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Connection {
    pub fn shared(browser: &Browser, stopped: &dyn Fn() -> bool) -> WindowResult<Arc<Self>> {
        let endpoint = Endpoint::reach(browser)?;
        let mut connections = locked(&CONNECTIONS);
        connections.retain(|_, known| match known {
            Ok(connection) => locked(&connection.waiting).is_some(),
            Err(error) => *error != WindowError::Stopped,
        });
        let entry = connections.entry(endpoint.address);
        entry
            .or_insert_with(|| {
                handshake(browser, &endpoint.url(), endpoint.stream, stopped).and_then(Self::listen)
            })
            .clone()
    }

    fn listen(mut reader: WebSocket<TcpStream>) -> WindowResult<Arc<Self>> {
        let stream = reader.get_ref();
        let stream = (stream.set_nonblocking(false).and_then(|()| stream.set_nodelay(true)))
            .and_then(|()| stream.set_write_timeout(Some(CALL_TIMEOUT)))
            .and_then(|()| stream.try_clone());
        let writer = WebSocket::from_raw_socket(stream.map_err(|_| hung_up())?, protocol::Role::Client, None);
        let waiting = Mutex::new(Some(HashMap::new()));
        let connection = Arc::new(Self {
            writer: Mutex::new(writer),
            last_id: AtomicU64::new(0),
            waiting,
            crashed: Mutex::default(),
        });
        let listener = connection.clone();
        thread::spawn(move || {
            while let Ok(message) = reader.read() {
                listener.take(serde_json::from_slice(&message.into_data()).unwrap_or_default());
            }
            locked(&listener.waiting).take();
        });
        Ok(connection)
    }

    fn take(&self, mut message: Value) {
        let mut waiting = locked(&self.waiting);
        let Some(waiting) = waiting.as_mut() else { return };
        if let Some(caller) = message["id"].as_u64().and_then(|id| waiting.remove(&id)) {
            let error = message["error"]["message"].as_str().map(Into::into);
            // The caller may have given up.
            let _ = caller.response.send(error.map_or_else(|| Ok(message["result"].take()), Err));
        }
        // A tab that has gone does not answer what it was asked.
        let ended = match message["method"].as_str() {
            Some("Target.detachedFromTarget") => &message["params"]["sessionId"],
            Some("Inspector.targetCrashed") => {
                locked(&self.crashed).extend(message["sessionId"].as_str().map(Into::into));
                &message["sessionId"]
            }
            _ => return,
        };
        for (_, caller) in waiting.extract_if(|_, caller| caller.session.as_deref() == ended.as_str()) {
            let _ = caller.response.send(Err("the tab has gone".into()));
        }
    }

    /// Sends a command to the browser, or to the tab that `session` is attached to.
    pub fn call(&self, session: Option<&str>, method: &str, params: Value) -> WindowResult<CommandResult> {
        let (id, (response, answered)) = (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, mpsc::channel());
        let mut command = json!({ "id": id, "method": method });
        command["params"] = params;
        if let Some(session) = session {
            if locked(&self.crashed).contains(session) {
                return Ok(Err("the tab has crashed".into()));
            }
            command["sessionId"] = session.into();
        }
        let caller = PendingCall { session: session.map(Into::into), response };
        locked(&self.waiting).as_mut().ok_or_else(hung_up)?.insert(id, caller);
        locked(&self.writer).send(command.to_string().into()).map_err(|_| hung_up())?;
        answered.recv_timeout(CALL_TIMEOUT).map_err(|error| match error {
            RecvTimeoutError::Timeout => WindowError::Hung,
            RecvTimeoutError::Disconnected => hung_up(),
        })
    }
}

/// A browser in consent mode answers only once the person has.
fn handshake(
    browser: &Browser,
    url: &str,
    stream: TcpStream,
    stopped: &dyn Fn() -> bool,
) -> WindowResult<WebSocket<TcpStream>> {
    let not_allowed = |what: &str| {
        WindowError::new(
            format!("the browser `{browser}` {what}"),
            "start relay again, and press Allow when the browser asks about remote debugging",
        )
    };
    stream.set_nonblocking(true).map_err(|_| hung_up())?;
    // A long thread's tree is one message.
    let unlimited = protocol::WebSocketConfig::default().max_frame_size(None);
    let (start, mut step) =
        (Instant::now(), tungstenite::client::client_with_config(url, stream, Some(unlimited)));
    loop {
        step = match step {
            Ok((socket, _)) => return Ok(socket),
            Err(HandshakeError::Interrupted(_)) if stopped() => return Err(WindowError::Stopped),
            Err(HandshakeError::Interrupted(_)) if start.elapsed() > CONSENT_WAIT => {
                return Err(not_allowed("has not let relay connect in two minutes"));
            }
            Err(HandshakeError::Interrupted(unfinished)) => {
                thread::sleep(
                    (start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(20)),
                );
                unfinished.handshake()
            }
            Err(HandshakeError::Failure(Error::Http(response))) if response.status() == 403 => {
                return Err(not_allowed("refused relay's connection"));
            }
            Err(HandshakeError::Failure(error)) => {
                let cause =
                    format!("what listens for `{browser}` does not speak the DevTools protocol: {error}");
                return Err(WindowError::new(
                    cause,
                    "restart the browser, or correct `devtools` in apps.json",
                ));
            }
        };
    }
}

fn hung_up() -> WindowError {
    WindowError::new(
        "the browser has quit, or has closed relay's connection",
        "open the conversation again and look at its last reply",
    )
}
