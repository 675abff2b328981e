//! The places of profiled code at which a thread says which way it goes.

/// One such place.
pub enum Mark {
    /// The start of a basic block, with the instructions that it has from each place in the source.
    Block(Vec<Work>),
    /// A conditional branch, before it is taken.
    Branch,
    /// The end of a loop's turn. Its site follows all of the body's.
    Turn,
}

/// Some instructions of a basic block.
pub struct Work {
    /// An index in [`super::Tables::positions`].
    pub position: Option<usize>,
    pub instructions: u64,
}
