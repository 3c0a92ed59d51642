//! A point at which a provider stream, a hook or a shell command blocks until the test opens it.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use tokio::io::AsyncWriteExt;
use tokio::sync::{Notify, watch};
use tokio::task::spawn_local;

use crate::loopback::bind_loopback;

#[derive(Clone, Default)]
pub struct Gate {
    is_open: watch::Sender<bool>,
    arrival_count: Rc<Cell<usize>>,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Releases all current and future arrivals.
    pub fn open(&self) {
        self.is_open.send_replace(true);
    }

    pub fn arrival_count(&self) -> usize {
        self.arrival_count.get()
    }

    pub(crate) async fn wait_until_open(&self, activity: &Notify) {
        self.arrival_count.update(|count| count + 1);
        activity.notify_waiters();
        // The sender is in `self`, so the channel cannot close.
        let _ = self.is_open.subscribe().wait_for(|is_open| *is_open).await;
    }

    /// Serves the gate to other processes, which connect to the returned port and read one line.
    pub(crate) fn start_server(&self, activity: Rc<Notify>) -> io::Result<u16> {
        let (listener, port) = bind_loopback()?;
        let gate = self.clone();
        spawn_local(async move {
            while let Ok((mut socket, _)) = listener.accept().await {
                let (gate, activity) = (gate.clone(), activity.clone());
                spawn_local(async move {
                    gate.wait_until_open(&activity).await;
                    // The client may have been killed while it waited.
                    let _ = socket.write_all(b"\n").await;
                });
            }
        });
        Ok(port)
    }
}

/// A bash command that blocks at the gate that `Pi::with_gate` was given as `name`.
pub fn build_gate_command(name: &str) -> String {
    format!("read -r </dev/tcp/127.0.0.1/$GATE_{name}")
}
