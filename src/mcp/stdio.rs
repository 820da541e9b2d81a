//! Serves a relay on this process's standard streams.
//!
//! Each direction has a plain thread that reads, calls the relay and writes, since the relay blocks
//! on the store and every hand-over between threads adds to each call's time.

use std::io::{self, Read, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc, oneshot};

use super::lines::{Line, Lines};
use super::{Event, Exit, Link, Output, Relay};

/// Runs until the client leaves, the server ends or a signal comes.
pub async fn run(relay: Relay, link: Link) -> io::Result<Exit> {
    give_back_large_buffers();
    let to_server = Mutex::new(Some(link.to_server));
    let driver = Arc::new(Driver {
        relay,
        to_server,
        runtime: Handle::current(),
        client_left: Notify::new(),
    });
    let (ended, mut exit) = oneshot::channel();
    let (client_side, server_side) = (driver.clone(), driver.clone());
    worker().spawn(move || client_side.read_client())?;
    worker().spawn(move || ended.send(server_side.read_server(link.from_server)))?;

    let lost = || Exit::Died("standin met an internal fault".into());
    tokio::select! {
        exit = &mut exit => return Ok(exit.unwrap_or_else(|_| lost())),
        () = driver.client_left.notified() => {}
        () = stop_signal() => {}
    }
    driver.to_server.lock().take();
    tokio::select! {
        exit = &mut exit => Ok(exit.unwrap_or_else(|_| lost())),
        // A server that has stopped reading holds up its link. It is killed as this process ends.
        () = tokio::time::sleep(LAST_WAIT) => Ok(Exit::Asked),
    }
}

/// Resolves when the user or a supervisor asks this process to stop.
pub async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        };
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

struct Driver {
    relay: Relay,
    to_server: Mutex<Option<mpsc::Sender<Vec<u8>>>>,
    runtime: Handle,
    client_left: Notify,
}

impl Driver {
    fn read_client(&self) {
        let mut lines =
            Lines::new(Blocking(io::stdin()), self.relay.engine().policy().limits().message_bytes);
        while let Some(line) = self.runtime.block_on(lines.next()) {
            let outputs = match line {
                Line::Whole(message) => self.relay.handle_client(&message),
                Line::Oversize(envelope) => self.relay.handle_client_oversize(&envelope),
            };
            // Waiting here for a slow server slows the client in turn.
            self.write(outputs, |server, message| drop(server.blocking_send(message)));
        }
        self.client_left.notify_one();
    }

    fn read_server(&self, mut events: mpsc::Receiver<Event>) -> Exit {
        let exit = thread::scope(|threads| {
            // Large messages wait their turn on a second thread, so that small ones go on.
            let (large, queue) = std::sync::mpsc::sync_channel(1);
            let _ = worker()
                .spawn_scoped(threads, || queue.into_iter().for_each(|event| self.pass_on(event)));
            loop {
                match events.blocking_recv() {
                    Some(Event::Message(message)) if message.len() > LARGE => {
                        large
                            .send(Event::Message(message))
                            .unwrap_or_else(|unsent| self.pass_on(unsent.0));
                    }
                    Some(Event::Exit(exit)) => return exit,
                    Some(event) => self.pass_on(event),
                    None => return Exit::Died("the connection to the server was lost".into()),
                }
            }
        });
        self.pass_on(Event::Exit(exit.clone()));
        exit
    }

    fn pass_on(&self, event: Event) {
        let outputs = self.relay.handle_event(&event);
        drop(event);
        // The server may be waiting for us to read, so this thread must not wait for it.
        self.write(outputs, |server, message| {
            drop(self.runtime.spawn(async move { server.send(message).await }))
        });
    }

    fn write(&self, outputs: Vec<Output>, send: impl Fn(mpsc::Sender<Vec<u8>>, Vec<u8>)) {
        for output in outputs {
            match output {
                Output::Client(message) => {
                    let mut line = message.into_bytes();
                    line.reserve_exact(1);
                    line.push(b'\n');
                    if io::stdout().lock().write_all(&line).is_err() {
                        self.client_left.notify_one();
                    }
                }
                Output::Server(message) => {
                    let server = self.to_server.lock().clone();
                    server
                        .into_iter()
                        .zip([message])
                        .for_each(|(server, message)| send(server, message));
                }
                Output::Log(text) => drop(io::stderr().write_all(text.as_bytes())),
            }
        }
    }
}

/// A reader that blocks, for a thread that has nothing else to do.
struct Blocking<R>(R);

impl<R: Read + Unpin> AsyncRead for Blocking<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            match self.0.read(buffer.initialize_unfilled()) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => return Poll::Ready(read.map(|count| buffer.advance(count))),
            }
        }
    }
}

/// Once glibc has freed a large buffer, it takes those up to that size from the heap, and keeps
/// them. That adds the size of a message to the peak, and to what is held while idle.
fn give_back_large_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `mallopt` takes no pointers, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 * LARGE as i32);
    }
}

/// With stack enough for a message as deep as a policy may allow.
fn worker() -> thread::Builder {
    thread::Builder::new().stack_size(64 << 20)
}

const LARGE: usize = 256 << 10;
const LAST_WAIT: Duration = Duration::from_secs(30);
