//! The subject's processes and the timeline. Steps and the proxy both act on them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use nix::sys::signal::Signal as Unix;

use super::process::Process;
use crate::outcome::{Event, EventKind};
use crate::scenario::{Fault, Signal, Step};

pub(super) struct Stage {
    began: Instant,
    /// The latest process of each name.
    pub processes: Mutex<BTreeMap<String, Arc<Process>>>,
    pub timeline: Mutex<Vec<Event>>,
}

impl Stage {
    pub(super) fn new() -> Self {
        Self { began: Instant::now(), processes: Mutex::default(), timeline: Mutex::default() }
    }

    pub(super) fn now_ms(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    pub(super) fn note(&self, kind: EventKind, text: impl ToString) {
        self.timeline.lock().unwrap().push(Event { at_ms: self.now_ms(), kind, text: text.to_string() });
    }

    pub(super) fn process(&self, name: &str) -> Option<Arc<Process>> {
        self.processes.lock().unwrap().get(name).cloned()
    }

    /// False if no process of this name runs.
    pub(super) fn signal(&self, name: &str, signal: Signal) -> bool {
        let (unix, kind) = match signal {
            Signal::Kill => (Unix::SIGKILL, EventKind::Kill),
            Signal::Freeze => (Unix::SIGSTOP, EventKind::Fault),
        };
        let hit = self.process(name).is_some_and(|process| !process.is_doomed() && process.signal(unix));
        if hit {
            self.note(kind, format_args!("{name} got {unix}"));
        }
        hit
    }

    /// What happens when a fault in the proxy fires on a request of `client`.
    pub(super) fn on_fault(&self, fault: &Fault, client: &str) {
        if let Some(signal) = fault.signal {
            self.signal(client, signal);
        }
        self.note(EventKind::Fault, format_args!("{client} was hit by {}", Step::Fault(fault.clone())));
    }
}
