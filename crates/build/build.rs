//! Says what to install if MLIR 22 is missing. So much depends on this script that cargo runs it
//! before those of `mlir-sys` and `tblgen`, whose messages do not say.

// Only the search is wanted here, and not what it finds.
#[allow(dead_code)]
#[path = "src/find.rs"]
mod find;

fn main() {
    find::Mlir::find();
}
