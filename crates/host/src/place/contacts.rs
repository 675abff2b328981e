//! What an op of host code does to the contents of buffers.

use crate::buffers::ranked_source;
use warpbound_analysis::usage::Usage;
use warpbound_ir::{Use, Value};
use warpbound_runtime::{Access, Side};

/// One thing that an op does to one buffer.
pub enum Contact<'a> {
    /// The runtime must hear of it first.
    Needs(Need<'a>),
    /// The op tells the runtime by itself, and may choose either side. Copies and calls do.
    EitherSide {
        /// `None` for any foreign one.
        buffer: Option<Value<'a>>,
        writes: bool,
    },
}

/// Bytes that must be current on one side.
pub struct Need<'a> {
    pub buffer: Value<'a>,
    pub side: Side,
    pub access: Access,
    pub extent: Extent<'a>,
    /// The operands that must name the device's copy.
    pub operands: Vec<Use<'a>>,
}

/// Which bytes of a buffer are meant.
#[derive(Clone, PartialEq, Eq)]
pub enum Extent<'a> {
    /// The element at these indices.
    Element(Vec<Value<'a>>),
    /// All its elements.
    View,
    /// The whole allocation that it is a part of.
    Whole,
}

impl<'a> Need<'a> {
    /// What it takes to use a buffer in some way, if that touches it at all.
    pub fn new(buffer: Value<'a>, side: Side, usage: Usage) -> Option<Self> {
        let buffer = if side == Side::Host { ranked_source(buffer) } else { buffer };
        let has_bounds = buffer.ty().memref().is_some() && !usage.leaves_view;
        usage.touches().then(|| Self {
            buffer,
            side,
            access: if usage.writes { Access::Update } else { Access::Read },
            extent: if has_bounds { Extent::View } else { Extent::Whole },
            operands: Vec::new(),
        })
    }

    pub fn writes(&self) -> bool {
        self.access != Access::Read
    }
}
