//! What the generated code is written in terms of.

mod enums;
mod new;
mod view;

pub use enums::{Case, Enum};
pub(crate) use enums::{Spelling, read_numbered, read_spelled, write_spelled};
pub use new::New;
pub(crate) use view::{Arity, Groups, required, set_unit};
pub use view::{Definition, OpView};
