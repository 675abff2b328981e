//! Reads host code into *segments*: runs of ops of one block that can all be computed at the last of them.
//!
//! Each op becomes a [`Piece`], and each segment a [`Program`].

mod attention;
mod body;
mod buffers;
mod causal;
mod piece;
mod products;
mod program;
mod regroup;
mod sizes;
mod softmax;
mod structured;
mod tensors;
mod trace;

pub use body::Gather;
pub use buffers::Overlap;
pub use piece::{Binding, Body, Obstacle, Recipe, Window};
pub use products::element_of;
pub use program::{Array, Home, Program};
pub use regroup::{Regrouping, Start};
pub use sizes::{Sizes, shaped};
pub use trace::Place;

use crate::{
    fusion::{MOST_INPUT_BYTES, MOST_OTHER_BYTES},
    graph::{SCALAR_BYTES, parameter_bytes},
    host,
};
use buffers::Touched;
use piece::Piece;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use warpbound_analysis::effects::{AccessKind, Summaries, accesses};
use warpbound_ir::{Block, Op, Value};
use warpbound_ops::{Dialect, OpKind, arith, prelude::*, tensor};

/// Which ops are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Those on tensors, before bufferization.
    Tensors,
    /// Those on memrefs, after it.
    Memrefs,
}

/// All that is read of a module.
#[derive(Default)]
pub struct Reading<'a> {
    /// Each comes after those whose results it uses.
    pub segments: Vec<Segment<'a>>,
    pub sizes: Sizes<'a>,
    /// The linalg ops that are in no segment.
    pub refused: Vec<Refused<'a>>,
    /// The tensors that any segment may compute for itself.
    free: FxHashMap<Value<'a>, Rc<Piece<'a>>>,
}

/// An op, and what keeps it out.
pub struct Refused<'a> {
    pub op: Op<'a>,
    pub obstacle: Obstacle,
}

/// A run of ops. Nothing between them uses their results or changes their operands.
#[derive(Default)]
pub struct Segment<'a> {
    pieces: Vec<Rc<Piece<'a>>>,
    /// The tensors that they give.
    results: FxHashSet<Value<'a>>,
    /// The memrefs that they use.
    touched: Touched<'a>,
}

impl<'a> Segment<'a> {
    /// In order. There is at least one.
    pub fn ops(&self) -> Vec<Op<'a>> {
        self.pieces.iter().map(|piece| piece.op).collect()
    }

    /// What must be tested at run time before kernels may take its place.
    pub fn overlaps(&self) -> Vec<Overlap<'a>> {
        self.touched.overlaps(&self.pieces)
    }
}

impl<'a> Reading<'a> {
    /// It answers the `tensor.dim` ops of host code on the way.
    pub fn of(module: Op<'a>, phase: Phase) -> Self {
        let is_of_phase = |op: Op<'a>| match op.dialect() {
            Dialect::Linalg => (op.result_count() > 0) == (phase == Phase::Tensors),
            Dialect::Tensor => phase == Phase::Tensors,
            _ => phase == Phase::Tensors && op.is::<arith::Constant>() && op.result(0).ty().is_tensor(),
        };
        let candidates: FxHashSet<_> = host::array_work(module, is_of_phase).into_iter().collect();
        let mut reader =
            Reader { phase, candidates, reading: Self::default(), summaries: Summaries::default() };
        if !reader.candidates.is_empty() {
            module
                .body()
                .ops()
                .into_iter()
                .filter(|op| !op.is_module())
                .for_each(|op| reader.read_regions(op));
        }
        reader.reading
    }
}

struct Reader<'a> {
    phase: Phase,
    candidates: FxHashSet<Op<'a>>,
    reading: Reading<'a>,
    summaries: Summaries<'a>,
}

impl<'a> Reader<'a> {
    fn read_regions(&mut self, op: Op<'a>) {
        for block in op.regions().flat_map(|region| region.blocks_in_flow_order()) {
            self.read_block(block);
        }
    }

    fn read_block(&mut self, block: Block<'a>) {
        let mut open = Segment::default();
        for op in block.ops() {
            let is_candidate = self.candidates.contains(&op);
            if is_candidate {
                op.find_all::<tensor::Dim>().into_iter().for_each(|query| self.reading.sizes.answer(query));
            }
            if op.block().is_none() {
                continue;
            }
            match is_candidate.then(|| self.piece(op, &open)).flatten() {
                Some(piece) if self.phase == Phase::Tensors => self.add_on_tensors(&mut open, Rc::new(piece)),
                Some(piece) => self.add_on_memrefs(&mut open, piece),
                None => {
                    if !open.pieces.is_empty() && op.any(|inner| self.ends(&open, inner)) {
                        self.close(&mut open);
                    }
                    self.read_regions(op);
                }
            }
        }
        self.close(&mut open);
    }

    fn piece(&mut self, op: Op<'a>, open: &Segment<'a>) -> Option<Piece<'a>> {
        if op.dialect() != Dialect::Linalg {
            // Bufferization inserts in place, where a kernel would copy all the rest, as on each turn of a loop.
            let destination = op.cast::<tensor::InsertSlice>().map(|insertion| insertion.dest());
            if destination.is_some_and(|destination| !self.needs_new_buffer(destination, open)) {
                return None;
            }
            return tensors::read(op, &mut self.reading.sizes, &mut self.summaries).filter(fits_a_kernel);
        }
        let piece = structured::read(op, &mut self.reading.sizes, &mut self.summaries);
        let piece = piece
            .and_then(|piece| if fits_a_kernel(&piece) { Ok(piece) } else { Err(Obstacle::TooManyOperands) });
        piece.map_err(|obstacle| self.reading.refused.push(Refused { op, obstacle })).ok()
    }

    /// Whether a tensor has no buffer yet, or one that must stay as it is.
    fn needs_new_buffer(&self, tensor: Value<'a>, open: &Segment<'a>) -> bool {
        let owner = tensor.block().and_then(Block::parent);
        let is_parameter = tensor.producer().is_none() && owner.is_some_and(|owner| owner.is_function());
        is_parameter || open.results.contains(&tensor) || self.reading.free.contains_key(&tensor)
    }

    fn add_on_tensors(&mut self, open: &mut Segment<'a>, piece: Rc<Piece<'a>>) {
        for output in piece.parts.iter().flat_map(|part| &part.outputs) {
            self.reading.sizes.set_shape(output.value, output.shape.clone());
            if piece.is_free() {
                self.reading.free.insert(output.value, piece.clone());
            }
        }
        // These need no kernel, whoever uses them.
        if !matches!(piece.op.kind(), OpKind::ArithConstant | OpKind::TensorEmpty) {
            open.results.extend(piece.op.results());
            open.pieces.push(piece);
        }
    }

    fn add_on_memrefs(&mut self, open: &mut Segment<'a>, piece: Piece<'a>) {
        if !open.touched.admits(&piece) {
            self.close(open);
        }
        let must_be_alone = open.touched.is_in_place(&piece);
        open.touched.add(&piece);
        open.pieces.push(Rc::new(piece));
        if must_be_alone {
            self.close(open);
        }
    }

    /// Whether a segment must be computed before `op` runs.
    fn ends(&self, segment: &Segment<'a>, op: Op<'a>) -> bool {
        if op.operands().iter().any(|operand| segment.results.contains(operand)) {
            return true;
        }
        match op.kind() {
            // On memrefs, what is written before a failure can be seen.
            OpKind::CfAssert => self.phase == Phase::Memrefs,
            OpKind::BufferizationDeallocTensor | OpKind::MemrefDealloc => true,
            _ => accesses(op)
                .iter()
                .any(|access| access.kind == AccessKind::Write || self.phase == Phase::Memrefs),
        }
    }

    fn close(&mut self, open: &mut Segment<'a>) {
        if !open.pieces.is_empty() {
            self.reading.segments.push(std::mem::take(open));
        }
    }
}

fn fits_a_kernel(piece: &Piece<'_>) -> bool {
    let bytes = |value: Value<'_>| parameter_bytes(shaped(value).map_or(0, |ty| ty.shape.len()));
    piece.parts.iter().all(|part| {
        let inputs: FxHashSet<_> = part.operands.iter().copied().collect();
        let of_inputs: usize = inputs.into_iter().map(bytes).sum();
        let of_outputs: usize = part.outputs.iter().map(|output| bytes(output.value)).sum();
        of_inputs + of_outputs + part.node.scalars * SCALAR_BYTES <= MOST_INPUT_BYTES + MOST_OTHER_BYTES
    })
}
