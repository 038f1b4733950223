//! The accessibility bus: calls on one connection, events on another.

use std::{
    cell::RefCell,
    env,
    sync::mpsc::{self, Receiver, TrySendError},
    thread,
    time::Duration,
};

use futures_util::StreamExt;
use serde::{Serialize, de::DeserializeOwned};
use zbus::{
    Connection, DynamicType, Error, MessageStream, OwnedObjectPath, OwnedVariant, Type, block_on,
    connection::Builder, fdo,
};

use crate::desktop::{WindowError, WindowResult, platform::CALL_TIMEOUT};

/// An object: its app's name on the bus, and its path.
pub type Address = (String, OwnedObjectPath);

pub const REGISTRY: &str = "org.a11y.atspi.Registry";

pub struct Bus {
    address: String,
    connection: Connection,
    events: RefCell<Option<EventListener>>,
}

/// A stream that is not drained blocks its connection's calls, so events have their own connection and thread.
struct EventListener {
    app: String,
    connection: Connection,
    changes: Receiver<()>,
}

impl From<Error> for WindowError {
    fn from(error: Error) -> Self {
        match error {
            Error::InputOutput(error) if error.kind() == std::io::ErrorKind::TimedOut => Self::Hung,
            Error::FDO(error) if matches!(*error, fdo::Error::TimedOut(_) | fdo::Error::Timeout(_)) => {
                Self::Hung
            }
            Error::FDO(_) | Error::MethodError(..) => Self::Gone,
            error => Self::new(
                format!("the accessibility bus failed: {error}"),
                "check that at-spi2-core is running",
            ),
        }
    }
}

async fn connect(address: &str) -> zbus::Result<Connection> {
    Builder::address(address).method_timeout(CALL_TIMEOUT).build().await
}

/// Apps emit only the events that someone has registered for.
async fn register(connection: &Connection, event: &str) -> zbus::Result<()> {
    let (name, arguments) = (Some(REGISTRY), (event, Vec::<String>::new(), ""));
    connection
        .call_method(name, "/org/a11y/atspi/registry", name, "RegisterEvent", &arguments)
        .await
        .map(drop)
}

impl Bus {
    pub async fn connect() -> WindowResult<Self> {
        let address = match env::var("AT_SPI_BUS_ADDRESS") {
            Ok(address) => address,
            Err(_) => {
                let session = Builder::session().method_timeout(CALL_TIMEOUT).build().await?;
                let name = Some("org.a11y.Bus");
                session
                    .call_method(name, "/org/a11y/bus", name, "GetAddress", &())
                    .await?
                    .body()
                    .deserialize()?
            }
        };
        let connection = connect(&address).await?;
        // Chromium says which window is active only once someone has registered for an event. Trees can be read without.
        let _ = register(&connection, "window:activate").await;
        Ok(Self { connection, address, events: RefCell::default() })
    }

    /// `method` is the interface's last word and the method's name: `Accessible.GetRole`.
    pub async fn call<T: DeserializeOwned + Type>(
        &self,
        (app, path): &Address,
        method: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> WindowResult<T> {
        let (interface, method) = method.split_once('.').unwrap_or_default();
        let interface = match interface {
            "Properties" => "org.freedesktop.DBus.Properties".into(),
            _ => format!("org.a11y.atspi.{interface}"),
        };
        let reply = self.connection.call_method(
            Some(app.as_str()),
            path,
            Some(interface.as_str()),
            method,
            arguments,
        );
        Ok(reply.await?.body().deserialize()?)
    }

    pub async fn property<T: TryFrom<OwnedVariant>>(&self, address: &Address, name: &str) -> WindowResult<T> {
        let value: OwnedVariant =
            self.call(address, "Properties.Get", &("org.a11y.atspi.Accessible", name)).await?;
        value.try_into().map_err(|_| WindowError::Gone)
    }

    pub async fn pid(&self, app: &str) -> WindowResult<u32> {
        let bus = Some("org.freedesktop.DBus");
        let reply = self
            .connection
            .call_method(bus, "/org/freedesktop/DBus", bus, "GetConnectionUnixProcessID", &app)
            .await?;
        Ok(reply.body().deserialize()?)
    }

    pub fn changed(&self, (app, _): &Address, timeout: Duration) -> WindowResult<bool> {
        let mut events = self.events.borrow_mut();
        if let Some(events) = events.as_ref().filter(|events| events.app == *app) {
            return match events.changes.recv_timeout(timeout) {
                Err(mpsc::RecvTimeoutError::Disconnected) => Err(WindowError::Gone),
                outcome => Ok(outcome.is_ok()),
            };
        }
        *events = Some(EventListener::subscribe(&self.address, app)?);
        Ok(true)
    }
}

impl EventListener {
    fn subscribe(address: &str, app: &str) -> WindowResult<Self> {
        let (ready, subscribed) = mpsc::channel();
        let (notify, changes) = mpsc::sync_channel(1);
        let (address, sender) = (address.to_owned(), app.to_owned());
        thread::spawn(move || {
            block_on(async {
                let stream = Self::stream(&address, &sender).await;
                let _ = ready
                    .send(stream.as_ref().map(|(connection, _)| connection.clone()).map_err(Clone::clone));
                let Ok((_, mut stream)) = stream else { return };
                while let Some(Ok(_)) = stream.next().await {
                    if let Err(TrySendError::Disconnected(())) = notify.try_send(()) {
                        break;
                    }
                }
            })
        });
        Ok(Self { app: app.into(), connection: subscribed.recv().map_err(|_| WindowError::Gone)??, changes })
    }

    async fn stream(address: &str, app: &str) -> WindowResult<(Connection, MessageStream)> {
        let connection = connect(address).await?;
        for event in ["children-changed", "state-changed", "property-change", "text-changed"] {
            register(&connection, &format!("object:{event}")).await?;
        }
        let rule = format!("type='signal',sender='{app}',interface='org.a11y.atspi.Event.Object'");
        let stream = MessageStream::for_match_rule(rule.as_str(), &connection, None).await?;
        Ok((connection, stream))
    }
}

impl Drop for EventListener {
    fn drop(&mut self) {
        // Closing ends the thread. If it fails, the connection has ended already.
        let _ = block_on(self.connection.clone().close());
    }
}
