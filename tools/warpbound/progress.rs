//! A line on the terminal that appears once a run has taken a while.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};
use warpbound::run::Progress;

const BEFORE_FIRST: Duration = Duration::from_secs(1);
const BETWEEN_DRAWS: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";
const MILLION: u64 = 1_000_000;

/// The line. It is wiped when this is dropped.
pub struct ProgressLine {
    state: Mutex<State>,
}

struct State {
    next_draw: Instant,
    is_drawn: bool,
}

impl ProgressLine {
    pub fn start() -> Self {
        Self { state: Mutex::new(State { next_draw: Instant::now() + BEFORE_FIRST, is_drawn: false }) }
    }

    /// Draws it, if that is due.
    pub fn show(&self, Progress { steps, launches, blocks_done, blocks, .. }: Progress) {
        let Ok(mut state) = self.state.lock() else { return };
        if Instant::now() < state.next_draw {
            return;
        }
        *state = State { next_draw: Instant::now() + BETWEEN_DRAWS, is_drawn: true };
        let place = if blocks_done < blocks {
            format!("launch {launches}: block {blocks_done} of {blocks}")
        } else {
            "host code".into()
        };
        eprint!("{CLEAR_LINE}{place}, {} million steps", steps / MILLION);
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if self.state.get_mut().is_ok_and(|state| state.is_drawn) {
            eprint!("{CLEAR_LINE}");
        }
    }
}
