//! The bodies that are being built.
//!
//! A body is a block of its own until it is complete, and only then joins its op. So the op's result types
//! may follow from the body, and a body that fails is never part of the module.

use crate::Position;
use melior::ir::Block;
use std::fmt;
use warpbound_ir::Draft;

/// What a body belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Function,
    Loop,
    Branch,
    /// The caller's own block.
    Block,
}

/// Names one body of a builder, or the module, for as long as the builder lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeId {
    Module,
    Body(usize),
}

/// A body, as a message names it.
pub(super) struct Origin {
    pub owner: Owner,
    pub position: Position,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = match self.owner {
            Owner::Function => "function",
            Owner::Loop => "loop",
            Owner::Branch => "branch",
            Owner::Block => "block",
        };
        write!(f, "the {owner} at {}", self.position)
    }
}

struct Open {
    /// Its place among the origins.
    number: usize,
    /// With no lifetime here, a builder's own can shrink to that of its values.
    draft: Draft<'static>,
}

/// All bodies of one builder.
#[derive(Default)]
pub(super) struct Scopes {
    /// Of every body so far.
    origins: Vec<Origin>,
    /// Outermost first.
    open: Vec<Open>,
}

impl Scopes {
    /// Starts a body inside the innermost one.
    pub fn open(&mut self, origin: Origin) {
        self.open.push(Open { number: self.origins.len(), draft: Draft::new(Block::new(&[])) });
        self.origins.push(origin);
    }

    /// Ends the innermost body.
    pub fn close(&mut self) -> Draft<'static> {
        self.open.pop().expect("a body for each that was opened").draft
    }

    pub fn any_is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn innermost(&self) -> ScopeId {
        self.open.last().map_or(ScopeId::Module, |open| ScopeId::Body(open.number))
    }

    /// The block of a body that is open.
    pub fn block(&self, id: ScopeId) -> Option<&Block<'static>> {
        let open = self.open.iter().rev().find(|open| ScopeId::Body(open.number) == id)?;
        Some(open.draft.block())
    }

    pub fn origin(&self, id: ScopeId) -> Option<&Origin> {
        match id {
            ScopeId::Module => None,
            ScopeId::Body(number) => Some(&self.origins[number]),
        }
    }

    /// The origin of a body whose values can no longer be used.
    pub fn ended(&self, id: ScopeId) -> Option<&Origin> {
        self.origin(id).filter(|_| self.block(id).is_none())
    }
}
