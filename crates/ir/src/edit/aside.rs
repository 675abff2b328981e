//! Calling a frontend's code in the middle of an edit.

use super::{EDITS, Edit};

/// Runs a frontend's code as if no edit were under way. It may call Warpbound on IR of its own, and
/// what is erased there must be freed while that IR's context still lives, not when our edit ends.
pub(crate) fn aside<T>(frontend: impl FnOnce() -> T) -> T {
    struct Suspended(Vec<Edit>);

    impl Drop for Suspended {
        fn drop(&mut self) {
            let Self(edits) = self;
            EDITS.set(std::mem::take(edits));
        }
    }

    let _suspended = Suspended(EDITS.take());
    frontend()
}
