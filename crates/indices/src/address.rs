//! The address of an element, as a base pointer plus one 32-bit offset.
//!
//! An access is in bounds, or the program is undefined, so a small buffer proves the offset small
//! even when the indices do not. For `%m[%k, %t + 1]` in a loop over `%k`, the pointer takes up to
//! four steps from the root's base:
//!
//! 1. the bytes that a `memref.view` skips;
//! 2. `%t`, the part of the offset that is computed;
//! 3. `1`, its constant, which fits the instruction;
//! 4. `%k` rows, so that the pointer before this step does not change in the loop.

use crate::{
    descriptor::tuned_address_space,
    emitter::Emitter,
    field::Field,
    layout::RootedLayout,
    places::Key,
    registers::{Register, Width},
    tuning::{MOST_IMMEDIATE_BYTES, OffsetUnit},
};
use warpbound_analysis::ranges::{Atom, Expr, Range};
use warpbound_ir::{Type, Value};
use warpbound_ops::{OpKind, Space, Typed, attrs, llvm, llvm::GEPNoWrapFlags, prelude::*};

/// Among the constant indices of an `llvm.getelementptr`, this stands for an operand.
const OPERAND_INDEX: i32 = i32::MIN;

/// A counter that moves an address by this many elements or more is left in the offset.
const HUGE_STRIDE: i128 = 1 << 24;

/// What a pointer steps over.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    /// As the LLVM dialect has it.
    pub ty: Type<'a>,
    /// From one to the next.
    pub bytes: i128,
}

/// Where an address may lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    /// In its buffer.
    Inside,
    /// Anywhere.
    Unknown,
}

/// A number of elements to add to a pointer.
#[derive(Clone, Copy)]
struct Offset {
    expr: Expr,
    /// Its values where the access runs, which may be fewer than the expression's.
    range: Range,
    /// Where the sum lies.
    bounds: Bounds,
}

impl Offset {
    /// The flags of a step by it.
    fn flags(self) -> Option<GEPNoWrapFlags> {
        match self.bounds {
            Bounds::Inside if self.range.is_natural() => Some(GEPNoWrapFlags::INBOUNDS | GEPNoWrapFlags::NUW),
            Bounds::Inside => Some(GEPNoWrapFlags::INBOUNDS),
            Bounds::Unknown => None,
        }
    }
}

/// A term of an offset that is a plain multiple of a loop's counter.
struct CounterStep {
    counter: Expr,
    /// In elements.
    stride: i128,
}

impl<'a> Emitter<'a> {
    /// A pointer to one element of a memref, unless its layout or its memory space is not understood.
    pub fn pointer_to(
        &mut self,
        memref: Value<'a>,
        indices: &[Value<'a>],
        element: Element<'a>,
        bounds: Bounds,
    ) -> Option<Value<'a>> {
        self.tuning?;
        let layout = self.layouts.of(memref, &mut self.facts)?;
        let space = self.space_of(&layout)?;
        let mut pointer = self.base_pointer(&layout)?;
        let mut offset = self.offset_of(&layout, indices, bounds);
        // Shared memory's pointers are 32-bit themselves.
        let steps = if space == Space::Workgroup { Vec::new() } else { self.take_counters(&mut offset) };
        pointer = self.advance_with_immediate(pointer, offset, element, space)?;
        for step in steps {
            pointer = self.step_by_counter(pointer, step, element, bounds);
        }
        Some(pointer)
    }

    /// The memory space of a layout's root, as the target numbers it.
    pub fn space_of(&self, layout: &RootedLayout<'a>) -> Option<Space> {
        Some(Space::numbered(tuned_address_space(&layout.root.ty().memref()?, self.tuning?)?))
    }

    /// The pointer in a memref's descriptor.
    pub fn root_pointer(&mut self, root: Value<'a>) -> Option<Value<'a>> {
        let pointer = self.field(root, Field::Aligned);
        // The host can only pass device memory.
        if is_kernel_parameter(root) && root.ty().memref()?.memory_space.is_none() {
            let global = self.context().pointer(Space::Global.number()?);
            return Some(self.cast(OpKind::LlvmAddrspacecast, pointer, global));
        }
        Some(pointer)
    }

    /// The pointer that a layout's offset counts from.
    fn base_pointer(&mut self, layout: &RootedLayout<'a>) -> Option<Value<'a>> {
        let pointer = self.root_pointer(layout.root)?;
        let shift = Offset { expr: layout.shift, range: self.range(layout.shift), bounds: Bounds::Unknown };
        Some(self.advance(pointer, shift, self.byte()))
    }

    /// Tells LLVM what a memref's pointer is a multiple of, if that is more than its elements need. LLVM can then
    /// join the accesses of the loops that it unrolls. It knows the alignment of a kernel's own buffers.
    pub fn state_alignment(&mut self, memref: Value<'a>, element: Element<'a>) -> Option<Value<'a>> {
        let alignment = i128::from(self.alignments.of(memref));
        if alignment <= element.bytes || self.counters.is_empty() {
            return None;
        }
        let layout = self.layouts.of(memref, &mut self.facts)?;
        if !is_kernel_parameter(layout.root) {
            return None;
        }
        let pointer = self.base_pointer(&layout)?;
        let context = self.context();
        let holds = self.constant(context.int(1), 1);
        let bytes = self.constant(context.int(64), alignment);
        Some(self.places.make(Key::Aligned { pointer, bytes }, &[pointer, memref], |at| {
            let assume = llvm::IntrAssume::new(at, holds, &[pointer, bytes]).op_bundle_sizes(&[2][..]);
            assume.op_bundle_tags(context.array(&[context.string("align")])).build();
            pointer
        }))
    }

    /// How many elements past a layout's base pointer one lies.
    pub fn element_offset(&mut self, layout: &RootedLayout<'a>, indices: &[Value<'a>]) -> Expr {
        let mut expr = layout.offset;
        for (&index, &stride) in indices.iter().zip(&layout.strides) {
            let index = self.facts.expr(index);
            let skipped = self.facts.algebra.mul(index, stride);
            expr = self.facts.algebra.add(expr, skipped);
        }
        expr
    }

    /// Moves a pointer by a constant.
    pub fn step_by_bytes(&mut self, pointer: Value<'a>, bytes: i64) -> Value<'a> {
        let expr = self.facts.algebra.constant(bytes);
        let offset = Offset { expr, range: Range::exactly(bytes), bounds: Bounds::Unknown };
        self.advance(pointer, offset, self.byte())
    }

    fn offset_of(&mut self, layout: &RootedLayout<'a>, indices: &[Value<'a>], bounds: Bounds) -> Offset {
        let expr = self.element_offset(layout, indices);
        let range = match bounds {
            Bounds::Inside => self.range(expr).refined(layout.extent),
            Bounds::Unknown => self.range(expr),
        };
        Offset { expr, range, bounds }
    }

    /// [`Self::advance`], with the offset's constant as a step of its own where that pays. It then
    /// goes into the instruction, and lets neighbours share the rest.
    fn advance_with_immediate(
        &mut self,
        pointer: Value<'a>,
        offset: Offset,
        element: Element<'a>,
        space: Space,
    ) -> Option<Value<'a>> {
        let tuning = self.tuning?;
        let reach =
            if space == Space::Workgroup { tuning.shared_immediate_bytes } else { tuning.immediate_bytes };
        let constant = self.facts.algebra.sum(offset.expr).constant;
        // A larger constant is not taken out, and could overflow here.
        let clamped = constant.clamp(-MOST_IMMEDIATE_BYTES, MOST_IMMEDIATE_BYTES);
        let rest = self.facts.algebra.offset(offset.expr, -clamped);
        let rest_range = self.range(rest).refined(offset.range.minus(Range::exactly(constant)));

        let fits_instruction = constant != 0 && constant.abs() < reach / element.bytes;
        let rest_is_dearer = offset.range.fits(32) && !rest_range.within(Range::unsigned(32));
        if !fits_instruction || rest_is_dearer {
            return Some(self.advance(pointer, offset, element));
        }
        // Between the base and an address in bounds, every address is.
        let bounds = if constant > 0 && rest_range.is_natural() { offset.bounds } else { Bounds::Unknown };
        let pointer = self.advance(pointer, Offset { expr: rest, range: rest_range, bounds }, element);
        let immediate =
            Offset { expr: self.facts.algebra.constant(constant), range: Range::exactly(constant), bounds };
        Some(self.advance(pointer, immediate, element))
    }

    /// Adds an offset to a pointer.
    fn advance(&mut self, pointer: Value<'a>, offset: Offset, element: Element<'a>) -> Value<'a> {
        let i64 = self.context().int(64);
        match self.range(offset.expr).constant() {
            Some(0) => return pointer,
            Some(constant) => {
                let index = self.constant(i64, constant);
                return self.step(pointer, index, element.ty, offset.flags());
            }
            None => {}
        }
        let mut count = offset.expr;
        let mut unit = element;
        if self.counts_bytes(offset, element) {
            count = self.facts.algebra.scale(count, element.bytes);
            unit = self.byte();
        }
        let width = Width::holding(offset.range);
        if width == Width::Bits64 {
            self.note_wide(count);
        }
        // The offset's range decides how the register is extended. Counting bytes keeps its sign.
        let index = Register { value: self.emit(count, width).value, range: offset.range };
        let index = self.convert(index, i64);
        self.step(pointer, index, unit.ty, offset.flags())
    }

    /// Whether the target wants an offset in bytes, and this one then fits 32 unsigned bits.
    fn counts_bytes(&self, offset: Offset, element: Element<'a>) -> bool {
        self.tuning.is_some_and(|tuning| tuning.offset_unit == OffsetUnit::Bytes)
            && offset.range.times(Range::exactly(element.bytes)).within(Range::unsigned(32))
    }

    fn step(
        &mut self,
        pointer: Value<'a>,
        index: Value<'a>,
        element: Type<'a>,
        flags: Option<GEPNoWrapFlags>,
    ) -> Value<'a> {
        self.places.make(Key::Step { pointer, index, element, flags }, &[pointer, index], |at| {
            llvm::Getelementptr::new(at, pointer.ty(), pointer, &[index], &[OPERAND_INDEX], element)
                .no_wrap_flags(flags)
                .value()
        })
    }

    fn byte(&self) -> Element<'a> {
        Element { ty: self.context().int(8), bytes: 1 }
    }
}

/// Stepping by loop counters.
impl<'a> Emitter<'a> {
    /// Takes the plain multiples of loop counters out of an offset, and returns them outermost first.
    /// As steps from a pointer that the loop does not change, they unroll into constants and reduce
    /// to one add.
    fn take_counters(&mut self, offset: &mut Offset) -> Vec<CounterStep> {
        let mut steps = Vec::new();
        for counter in self.counters.clone().into_iter().rev() {
            let expr = self.facts.expr(counter);
            let Some(stride @ 1..HUGE_STRIDE) = self.coefficient_of(counter, offset.expr) else { continue };
            let rest = self.facts.algebra.add_scaled(offset.expr, expr, -stride);
            // Parts that are not negative lie between the base and the whole.
            let stays_between = self.range(expr).is_natural() && self.range(rest).is_natural();
            if !stays_between || self.changes_in_loop(rest, counter) {
                break;
            }
            steps.push(CounterStep { counter: expr, stride });
            offset.expr = rest;
            offset.range = self.range(rest).refined(Range::new(0, offset.range.hi));
        }
        steps.reverse();
        steps
    }

    fn step_by_counter(
        &mut self,
        pointer: Value<'a>,
        step: CounterStep,
        element: Element<'a>,
        bounds: Bounds,
    ) -> Value<'a> {
        let context = self.context();
        let row = context.parse_type(&format!("!llvm.array<{} x i8>", step.stride * element.bytes));
        let rows = Offset { expr: step.counter, range: self.range(step.counter), bounds };
        let index = self.materialize(rows.expr, context.int(64));
        self.step(pointer, index, row, rows.flags())
    }

    /// What `expr` multiplies `value` by, if that is one of its atoms.
    fn coefficient_of(&self, value: Value<'a>, expr: Expr) -> Option<i128> {
        let algebra = &self.facts.algebra;
        let mut terms = algebra.sum(expr).terms.iter();
        let term = terms.find(|term| algebra.atom(term.atom) == Atom::Value(value))?;
        Some(term.coefficient)
    }

    /// Whether `expr` can differ between the turns of the loop that `counter` counts.
    fn changes_in_loop(&self, expr: Expr, counter: Value<'a>) -> bool {
        let algebra = &self.facts.algebra;
        let changes = |inner| self.changes_in_loop(inner, counter);
        algebra.sum(expr).atoms().any(|atom| match algebra.atom(atom) {
            Atom::Value(value) | Atom::Size(value, _) | Atom::Stride(value, _) | Atom::Offset(value) => {
                self.places.loops_around(value) >= self.places.loops_around(counter)
            }
            Atom::Quotient(inner, _) | Atom::Remainder(inner, _) | Atom::Wrapped(inner) => changes(inner),
            Atom::Product(left, right) | Atom::Min(left, right) | Atom::Max(left, right) => {
                changes(left) || changes(right)
            }
        })
    }
}

/// Whether the host passes `value`. A kernel's own buffers are the arguments after its parameters.
fn is_kernel_parameter(value: Value<'_>) -> bool {
    if value.producer().is_some() {
        return false;
    }
    let Some(block) = value.block() else { return false };
    let Some(function) = block.parent() else { return false };
    let ty = match function.typed() {
        Typed::GpuFunc(function) => function.function_type(),
        Typed::FuncFunc(function) => function.function_type(),
        _ => return false,
    };
    function.has(attrs::gpu::KERNEL)
        && block == function.body()
        && ty.signature().is_some_and(|signature| value.position() < signature.inputs.len())
}
