//! Which chip a piece of IR is for.

mod attach;
mod attr;
mod choice;
mod functions;
mod version;

pub use attach::{attach_target, check_attached};
pub use choice::TargetChoice;
pub use version::pin_version;
