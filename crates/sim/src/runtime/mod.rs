//! The machine that instrumented code runs on.
//!
//! Compiled code calls `hooks`, which reach the `machine` through `control`. The host's code and
//! each device thread are a `task` of their own, and one runs at a time. The other modules each
//! give the machine one of its duties:
//!
//! | Duty | Modules |
//! |---|---|
//! | Serving host code | `services`, `sides` |
//! | Launching | `launch`, `legality`, `packets`, `simulator`, `workers` |
//! | Memory | `access`, `buffers`, `copies`, `races`, `resources` |
//! | Copies and products that go on by themselves | `asynchronous` |
//! | Waiting | `meetings`, `barriers`, `clusters`, `lanes`, `lane_ops`, `exchanges`, `matrices`, `stalls` |
//! | The rest | `registers`, `promises`, `printf`, `profiler` |

mod access;
mod asynchronous;
mod barriers;
mod buffers;
mod clusters;
mod control;
mod copies;
mod exchanges;
mod grid;
pub mod hooks;
mod lane_ops;
mod lanes;
mod launch;
mod legality;
mod machine;
mod matrices;
mod meetings;
mod packets;
mod printf;
mod profiler;
mod promises;
mod races;
mod registers;
mod resources;
mod services;
mod sides;
mod simulator;
mod stalls;
mod task;
mod thread;
mod workers;

pub use launch::launch;
pub use machine::Machine;
pub use services::run_host_code;
pub use sides::{SimulatedDevice, SimulatedHost};
