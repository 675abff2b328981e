//! Reads what ops do to memory, through the views that they do it by.

use super::Reader;
use crate::overlap::Extent;
use warpbound_analysis::{
    aliases::may_overlap,
    effects::{AccessKind, accesses, is_allocation},
    views::{Mixed, Slice, View, ViewKind},
};
use warpbound_ir::{DYNAMIC, MemRef, Op, Type, Value};
use warpbound_nests::{Access, Buffer, BufferId, Constraint, Depths, Sum};
use warpbound_ops::{Typed, memref, prelude::*};

/// A memref is passed as two pointers, an offset, and a size and a stride for each dimension.
const FIELD_BYTES: u64 = 8;
const FIXED_FIELDS: u64 = 3;

/// What tells one buffer from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Identity<'a> {
    Value(Value<'a>),
    Global(&'a str),
}

/// Elements of a memref: those whose subscripts start with these.
struct Elements<'a> {
    memref: Value<'a>,
    subscripts: Vec<Sum>,
}

impl<'a> Reader<'a, '_> {
    /// Adds the accesses of an op, but not of those in it.
    pub(super) fn note_accesses(&mut self, op: Op<'a>) {
        if is_allocation(op) {
            self.depth_of_allocations.insert(op.result(0), self.loops.len());
        }
        let (kind, elements) = match op.typed() {
            Typed::MemrefLoad(load) => (AccessKind::Read, self.element(load.memref(), load.indices())),
            Typed::MemrefStore(store) => (AccessKind::Write, self.element(store.memref(), store.indices())),
            Typed::MemrefAtomicRmw(update) => {
                (AccessKind::Write, self.element(update.memref(), update.indices()))
            }
            Typed::MemrefGenericAtomicRmw(update) => {
                (AccessKind::Write, self.element(update.memref(), update.indices()))
            }
            Typed::VectorLoad(load) => {
                (AccessKind::Read, self.vector(load.base(), load.indices(), load.result().ty()))
            }
            Typed::VectorStore(store) => {
                (AccessKind::Write, self.vector(store.base(), store.indices(), store.value_to_store().ty()))
            }
            Typed::MemrefDealloc(free) => (AccessKind::Write, self.element(free.memref(), Vec::new())),
            // It fires in any order of the iterations.
            Typed::CfAssert(_) => return,
            _ => return self.note_declared_accesses(op),
        };
        self.add_access(op, kind, Some(elements));
    }

    fn note_declared_accesses(&mut self, op: Op<'a>) {
        if op.callee().is_some() {
            let summary = self.inspector.summaries.of(op);
            if summary.writes || summary.reads {
                self.add_access(op, if summary.writes { AccessKind::Write } else { AccessKind::Read }, None);
            }
            return;
        }
        for access in accesses(op) {
            let memref = access.buffer.filter(|buffer| buffer.ty().is_memref());
            self.add_access(
                op,
                access.kind,
                memref.map(|memref| Elements { memref, subscripts: Vec::new() }),
            );
        }
    }

    fn element(&mut self, memref: Value<'a>, indices: Vec<Value<'a>>) -> Elements<'a> {
        Elements { memref, subscripts: indices.into_iter().map(|index| self.sum_of(index)).collect() }
    }

    /// A vector lies along the last dimensions of a memref, unless it is one element of that.
    fn vector(&mut self, memref: Value<'a>, indices: Vec<Value<'a>>, ty: Type<'a>) -> Elements<'a> {
        let mut elements = self.element(memref, indices);
        let is_one_element = memref.ty().memref().is_some_and(|buffer| buffer.element == ty);
        let Some(shape) = ty.vector().map(|vector| vector.shape) else {
            return Elements { memref, subscripts: Vec::new() };
        };
        for (subscript, length) in elements.subscripts.iter_mut().rev().zip(shape.into_iter().rev()) {
            if !is_one_element {
                let lane = self.any_below(Mixed::Constant(length));
                *subscript = subscript.plus(&lane).unwrap_or_else(|| self.unknown(Depths::ALWAYS, 0));
            }
        }
        elements
    }

    /// Stands for every index from zero up to a size.
    fn any_below(&mut self, size: Mixed<'a>) -> Sum {
        let size = self.mixed(size);
        let index = self.unknown(Depths::ALWAYS, 0);
        let facts = [Constraint::at_most(&Sum::default(), &index), Constraint::below(&index, &size)];
        self.nest.variables.last_mut().expect("the new variable").facts.extend(facts.into_iter().flatten());
        index
    }

    fn add_access(&mut self, op: Op<'a>, kind: AccessKind, elements: Option<Elements<'a>>) {
        let mut access = Access {
            buffer: None,
            writes: kind == AccessKind::Write,
            subscripts: Vec::new(),
            loops: self.loops.clone(),
            guards: self.guards.clone(),
        };
        if let Some(Elements { memref, subscripts }) = elements.and_then(|elements| self.trace(elements)) {
            // Each iteration of the loops around an allocation has a buffer of its own.
            let depth = self.depth_of_allocations.get(&memref).copied().unwrap_or(0);
            let counters = self.loops.iter().take(depth).map(|&each| Sum::of(self.nest.loops[each].counter));
            access.subscripts = counters.chain(subscripts).collect();
            access.buffer = Some(self.buffer_of(memref));
        }
        self.nest.accesses.push(access);
        self.source.accesses.push(op);
    }

    /// The same elements or more, in an allocation of the nest or a memref from outside it.
    fn trace(&mut self, mut elements: Elements<'a>) -> Option<Elements<'a>> {
        loop {
            let Elements { memref, subscripts } = elements;
            let producer = memref.producer().filter(|_| memref.position() == 0);
            let view = producer.and_then(View::of);
            let is_inside = memref.is_defined_in(self.root);
            if self.depth_of_allocations.contains_key(&memref)
                || !(is_inside || view.as_ref().is_some_and(is_transparent))
            {
                return Some(Elements { memref, subscripts });
            }
            elements = match view {
                Some(View { source, kind: ViewKind::Cast | ViewKind::Aligned }) => {
                    Elements { memref: source, subscripts }
                }
                Some(View { source, kind: ViewKind::Slice(slice) }) => {
                    Elements { memref: source, subscripts: self.through_slice(&slice, &subscripts) }
                }
                Some(View {
                    source,
                    kind: ViewKind::Bytes(_) | ViewKind::Expand(_) | ViewKind::Collapse(_),
                }) => Elements { memref: source, subscripts: Vec::new() },
                // These may reach past the elements of their source.
                Some(View { kind: ViewKind::Base | ViewKind::Reinterpret(_), .. }) => return None,
                None => {
                    Elements { memref: producer?.cast::<memref::Transpose>()?.in_(), subscripts: Vec::new() }
                }
            };
        }
    }

    /// The subscripts in the source of a slice.
    fn through_slice(&mut self, slice: &Slice<'a>, subscripts: &[Sum]) -> Vec<Sum> {
        let mut found = Vec::new();
        for axis in 0..slice.starts.len() {
            let index = match slice.kept.iter().position(|&kept| kept == axis) {
                Some(position) => {
                    subscripts.get(position).cloned().unwrap_or_else(|| self.any_below(slice.sizes[axis]))
                }
                None => Sum::default(),
            };
            let start = self.mixed(slice.starts[axis]);
            let step = self.mixed(slice.steps[axis]).as_number();
            let subscript = step.and_then(|step| start.plus_multiple(&index, step));
            found.push(subscript.unwrap_or_else(|| self.unknown(Depths::ALWAYS, 0)));
        }
        found
    }

    fn buffer_of(&mut self, memref: Value<'a>) -> BufferId {
        let global = memref.produced_by::<memref::GetGlobal>();
        let identity = global.map_or(Identity::Value(memref), |global| Identity::Global(global.name()));
        if let Some(&known) = self.buffers.get(&identity) {
            return known;
        }
        let is_outer = |buffer: &Value<'a>| !self.depth_of_allocations.contains_key(buffer);
        let overlaps =
            |other: &Value<'a>| is_outer(&memref) && is_outer(other) && may_overlap(memref, *other);
        let earlier = &self.source.buffers;
        let ty = memref.ty().memref();
        let fields = FIXED_FIELDS + 2 * ty.as_ref().map_or(0, |ty| ty.shape.len() as u64);
        self.nest.buffers.push(Buffer {
            may_overlap: (0..earlier.len()).filter(|&other| overlaps(&earlier[other])).collect(),
            may_repeat: !ty.as_ref().is_some_and(has_distinct_elements),
            can_be_tested: is_outer(&memref) && Extent::exists_for(memref),
            parameter_bytes: if is_outer(&memref) { fields * FIELD_BYTES } else { 0 },
        });
        self.source.buffers.push(memref);
        self.buffers.insert(identity, self.source.buffers.len() - 1);
        self.source.buffers.len() - 1
    }
}

/// Whether a view from outside the nest says more when it is seen as part of its source. One at a place
/// that is only known at run time is better left to a test.
fn is_transparent(view: &View<'_>) -> bool {
    let is_constant = |&number: &Mixed<'_>| crate::nests::counted::known(number).is_some();
    let has_plain_source = view.source.ty().memref().is_some_and(|ty| has_distinct_elements(&ty));
    has_plain_source
        && match &view.kind {
            ViewKind::Cast | ViewKind::Aligned => true,
            ViewKind::Slice(slice) => slice.starts.iter().chain(&slice.steps).all(is_constant),
            _ => false,
        }
}

/// Whether a type alone shows that no two lists of subscripts name the same element: each dimension steps
/// over all that those of smaller strides can reach.
fn has_distinct_elements(ty: &MemRef<'_>) -> bool {
    if ty.is_row_major() {
        return true;
    }
    let Some(layout) = ty.strided_layout() else { return false };
    let mut axes: Vec<_> = (0..ty.shape.len()).filter(|&axis| !matches!(ty.shape[axis], 0 | 1)).collect();
    axes.sort_by_key(|&axis| layout.strides[axis].unsigned_abs());
    let mut reach = 0u64;
    for axis in axes {
        let stride = layout.strides[axis];
        if stride == DYNAMIC || stride.unsigned_abs() <= reach {
            return false;
        }
        // A run-time size counts as a huge one.
        reach = reach.saturating_add(stride.unsigned_abs().saturating_mul(ty.shape[axis].unsigned_abs() - 1));
    }
    true
}
