//! The state behind its lock, and the signals that go with changing it.

use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};

use crate::clock::{Clock, Now, duration};
use crate::state::State;

pub(crate) struct Shared {
    guarded: Mutex<(State, Clock)>,
    stirred: Notify,
    alarm_moved: Notify,
}

/// The state, with its time brought up to date. Unlocking it wakes whoever the changes concern.
pub(crate) struct Locked<'a> {
    guard: MutexGuard<'a, (State, Clock)>,
    shared: &'a Shared,
    alarm: i64,
}

impl Shared {
    pub fn new(state: State) -> Self {
        Self {
            guarded: Mutex::new((state, Clock::start())),
            stirred: Notify::new(),
            alarm_moved: Notify::new(),
        }
    }

    pub fn lock(&self) -> Locked<'_> {
        // A panic ends the connection that caused it, and must not end the others.
        let mut guard = self.guarded.lock().unwrap_or_else(PoisonError::into_inner);
        guard.0.now = guard.1.now();
        Locked { alarm: guard.0.alarm, guard, shared: self }
    }

    /// Calls `attempt` whenever the logs change, until it answers. It is told when the time is up, and must then.
    pub async fn poll<T>(&self, wait: Duration, mut attempt: impl FnMut(&mut State, bool) -> Option<T>) -> T {
        let (deadline, mut time_is_up) = (Instant::now() + wait, wait.is_zero());
        loop {
            let stirred = self.stirred.notified();
            if let Some(answer) = attempt(&mut self.lock(), time_is_up) {
                return answer;
            }
            time_is_up = timeout_at(deadline, stirred).await.is_err() || Instant::now() >= deadline;
        }
    }

    pub async fn keep_time(self: Arc<Self>) {
        loop {
            let wait = {
                let mut state = self.lock();
                if state.alarm <= state.now.timer {
                    state.tick();
                }
                duration(state.alarm - state.now.timer)
            };
            let _ = timeout(wait, self.alarm_moved.notified()).await;
        }
    }
}

impl Locked<'_> {
    pub fn advance(&mut self, by: Now) {
        let (state, clock) = &mut *self.guard;
        clock.ahead = Now { log: clock.ahead.log + by.log, timer: clock.ahead.timer + by.timer };
        state.now = clock.now();
        state.tick();
        self.shared.alarm_moved.notify_one();
    }
}

impl Deref for Locked<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.guard.0
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.guard.0
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if mem::take(&mut self.guard.0.stirred) {
            self.shared.stirred.notify_waiters();
        }
        if self.guard.0.alarm < self.alarm {
            self.shared.alarm_moved.notify_one();
        }
    }
}
