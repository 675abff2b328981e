//! The order that a fence, or an atomic access, gives to the accesses around it.

/// The threads with which a fence can order accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Those of its own block.
    Block,
    /// All of the launch.
    Device,
}

/// A fence, or the ordering of an atomic access.
#[derive(Clone, Copy)]
pub struct Fence {
    /// Whether later accesses follow what was released to an atomic read.
    pub acquires: bool,
    /// Whether earlier accesses are released by an atomic write.
    pub releases: bool,
    pub scope: Scope,
}

impl Fence {
    /// One that both acquires and releases.
    pub fn full(scope: Scope) -> Self {
        Self { acquires: true, releases: true, scope }
    }
}

/// The part that an atomic access plays in handing data from one thread to another.
#[derive(Clone, Copy)]
pub struct Signal {
    /// Whether it reads, and so sees what was released to its address.
    pub reads: bool,
    /// Its own ordering, which for a relaxed access neither acquires nor releases.
    pub fence: Fence,
}
