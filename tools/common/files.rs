//! What the tools take for a file's name.

use std::path::Path;

/// The name that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";

/// Whether a name stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path == STANDARD_STREAM
}
