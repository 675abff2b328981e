//! Loads and stores as a base pointer plus one 32-bit offset.
//!
//! An access is in bounds, or the program is undefined, so a small buffer proves the offset small
//! even when the indices do not.

use crate::{emit::Emitter, place::Key, views::View};
use warpbound_analysis::ranges::{Atom, Expr, Range};
use warpbound_ir::{Builder, MemRef, Op, Type, Value};
use warpbound_ops::{Space, prelude::*};
use warpbound_target::Target;

const GLOBAL: u32 = 1;
/// `llvm.getelementptr`'s `inbounds`, which includes `nusw`, and its `nuw`.
const IN_BOUNDS: i32 = 3;
const NO_UNSIGNED_WRAP: i32 = 4;

/// LLVM's address space for a memref, as stock's conversions choose it.
pub fn address_space(ty: &MemRef<'_>, target: Target) -> Option<u32> {
    ty.memory_space.and_then(|space| space.int()).and_then(|number| u32::try_from(number).ok()).or(
        match ty.space() {
            Space::Generic => Some(0),
            Space::Global => Some(GLOBAL),
            Space::Workgroup => Some(3),
            Space::Private => Some(if target.is_amd() { 5 } else { 0 }),
            Space::Other => None,
        },
    )
}

/// The struct that a memref of this rank becomes.
pub fn descriptor_type(pointer: Type<'_>, rank: usize) -> Type<'_> {
    let space = pointer.pointer_space().unwrap_or(0);
    let arrays =
        if rank == 0 { String::new() } else { format!(", array<{rank} x i64>, array<{rank} x i64>") };
    pointer.context().parse_type(&format!("!llvm.struct<(ptr<{space}>, ptr<{space}>, i64{arrays})>"))
}

/// Whether the LLVM dialect takes this scalar type as it is.
pub fn is_llvm_scalar(ty: Type<'_>) -> bool {
    let is_float = || ["f32", "f16", "f64", "bf16"].iter().any(|name| ty == ty.context().parse_type(name));
    !ty.is_index() && (ty.is_signless() || (ty.float_bits().is_some() && is_float()))
}

impl<'a> Emitter<'a> {
    /// One field of a memref's descriptor.
    pub fn field(&mut self, memref: Value<'a>, position: &[i64], ty: Type<'a>) -> Value<'a> {
        let (context, shape) = (self.context(), memref.ty().memref());
        let space = shape.as_ref().zip(self.target).and_then(|(shape, target)| address_space(shape, target));
        let descriptor =
            descriptor_type(context.pointer(space.unwrap_or(0)), shape.map_or(0, |shape| shape.shape.len()));
        let whole = self.unary("builtin.unrealized_conversion_cast", memref, descriptor);
        let key = Key::Op(
            "llvm.extractvalue",
            [Some(whole), None],
            ty,
            position.iter().fold(0, |all, i| all * 1024 + i),
        );
        self.places.make(key, &[whole], |at| {
            at.op("llvm.extractvalue", &[whole]).attr("position", context.i64s(position)).value(ty)
        })
    }

    fn step(&mut self, pointer: Value<'a>, index: Value<'a>, element: Type<'a>, flags: i32) -> Value<'a> {
        let key = Key::Op("llvm.getelementptr", [Some(pointer), Some(index)], element, flags.into());
        self.places.make(key, &[pointer, index], |at| {
            let attrs =
                [("elem_type", element.as_attr()), ("rawConstantIndices", at.context.i32s(&[i32::MIN]))];
            let op = at
                .op("llvm.getelementptr", &[pointer, index])
                .old_attrs(attrs)
                .results([pointer.ty()])
                .build();
            if flags != 0 {
                op.set_property("noWrapFlags", at.context.i32(flags));
            }
            op.result(0)
        })
    }

    /// Adds `offset` elements to a pointer. The offset is known to lie in `range`.
    fn advance(
        &mut self,
        pointer: Value<'a>,
        offset: Expr,
        range: Range,
        element: Type<'a>,
        in_bounds: bool,
    ) -> Value<'a> {
        let (i64, flags) = (
            self.context().int(64),
            if in_bounds { IN_BOUNDS | if range.lo >= 0 { NO_UNSIGNED_WRAP } else { 0 } } else { 0 },
        );
        if let Some(constant) = self.range(offset).constant() {
            let index = (constant != 0).then(|| self.constant(i64, constant));
            return index.map_or(pointer, |index| self.step(pointer, index, element, flags));
        }
        let bytes = element.old_layout().map_or(1, |layout| i128::from(layout.0));
        // AMD's loads take a 32-bit byte offset, and NVIDIA's multiply-add scales an index for free.
        let in_bytes = self.target.is_some_and(Target::is_amd)
            && range.times(Range::exactly(bytes)).within(Range::unsigned(32));
        let (offset, element) = if in_bytes {
            (self.facts.algebra.scale(offset, bytes), self.context().int(8))
        } else {
            (offset, element)
        };
        if !range.fits(32) {
            self.note_wide(offset);
        }
        let mut index = self.emit(offset, if range.fits(32) { 32 } else { 64 });
        index.range = range;
        let index = self.convert(index, i64);
        self.step(pointer, index, element, flags)
    }

    fn pointer_to(
        &mut self,
        memref: Value<'a>,
        indices: &[Value<'a>],
        element: Type<'a>,
        is_in_bounds: bool,
    ) -> Option<Value<'a>> {
        let (view, context) = (View::of(memref, &mut self.facts)?, self.context());
        let space = address_space(&view.root.ty().memref()?, self.target?)?;
        let mut pointer = self.field(view.root, &[1], context.pointer(space));
        // The host can only pass device memory.
        let is_parameter = |kernel: Op<'a>| {
            let signature = kernel.attr("function_type").and_then(|ty| ty.as_type()?.old_signature());
            kernel.has("gpu.kernel")
                && view.root.block() == Some(kernel.body())
                && signature.is_some_and(|signature| view.root.position() < signature.0.len())
        };
        if view.root.producer().is_none()
            && view.root.ty().memref()?.memory_space.is_none()
            && view.root.block()?.parent().is_some_and(is_parameter)
        {
            pointer = self.unary("llvm.addrspacecast", pointer, context.pointer(GLOBAL));
        }
        pointer = self.advance(pointer, view.shift, self.range(view.shift), context.int(8), false);

        let mut offset = view.offset;
        for (&index, &stride) in indices.iter().zip(&view.strides) {
            let index = self.facts.expr(index);
            let part = self.facts.algebra.mul(index, stride);
            offset = self.facts.algebra.add(offset, part);
        }
        let range = if is_in_bounds { self.range(offset).refined(view.extent) } else { self.range(offset) };

        // Shared memory's pointers are 32-bit themselves.
        let (offset, range, steps) =
            if space == 3 { (offset, range, Vec::new()) } else { self.without_counters(offset, range) };
        pointer = self.advance_with_constant(pointer, offset, range, element, is_in_bounds)?;
        for (counter, stride) in steps {
            let row = context
                .parse_type(&format!("!llvm.array<{} x i8>", stride * i128::from(element.old_layout()?.0)));
            let counter = self.materialize(counter, context.int(64));
            pointer =
                self.step(pointer, counter, row, if is_in_bounds { IN_BOUNDS | NO_UNSIGNED_WRAP } else { 0 });
        }
        Some(pointer)
    }

    /// Takes the plain multiples of loop counters out of an offset, outermost first. As steps from
    /// a pointer that the loop does not change, they unroll into constants and reduce to one add.
    fn without_counters(&mut self, mut offset: Expr, mut range: Range) -> (Expr, Range, Vec<(Expr, i128)>) {
        let mut steps = Vec::new();
        for counter in self.counters.clone().into_iter().rev() {
            let expr = self.facts.expr(counter);
            let sum = self.facts.algebra.sum(offset);
            let term = sum.terms.iter().find(|term| self.facts.algebra.atom(term.0) == Atom::Value(counter));
            let Some(&(_, stride @ 1..0x100_0000)) = term else { continue };
            let rest = self.facts.algebra.add_scaled(offset, expr, -stride);
            // Parts that are not negative lie between the base and the whole.
            if self.range(expr).lo < 0 || self.range(rest).lo < 0 || self.changes_in(rest, counter) {
                break;
            }
            steps.insert(0, (expr, stride));
            (offset, range) = (rest, self.range(rest).refined(Range::new(0, range.hi)));
        }
        (offset, range, steps)
    }

    /// Whether `expr` can differ between the turns of the loop that `counter` counts.
    fn changes_in(&self, expr: Expr, counter: Value<'a>) -> bool {
        let algebra = &self.facts.algebra;
        algebra.sum(expr).terms.iter().any(|term| match algebra.atom(term.0) {
            Atom::Value(value) | Atom::Size(value, _) | Atom::Stride(value, _) | Atom::Offset(value) => {
                self.places.loops_around(value) >= self.places.loops_around(counter)
            }
            Atom::Quotient(a, _) | Atom::Remainder(a, _) | Atom::Wrapped(a) => self.changes_in(a, counter),
            Atom::Product(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => {
                self.changes_in(a, counter) || self.changes_in(b, counter)
            }
        })
    }

    fn advance_with_constant(
        &mut self,
        mut pointer: Value<'a>,
        offset: Expr,
        range: Range,
        element: Type<'a>,
        is_in_bounds: bool,
    ) -> Option<Value<'a>> {
        let space = pointer.ty().pointer_space()?;
        // A constant part goes into the instruction, and lets neighbours share the rest.
        let constant = self.facts.algebra.sum(offset).constant;
        let variable = self.facts.algebra.offset(offset, -constant.clamp(-1 << 20, 1 << 20));
        let variable_range = self.range(variable).refined(range.minus(Range::exactly(constant)));
        // The bytes that a load's immediate field reaches. AMD's shared memory has a wider one.
        let reach = if self.target?.is_amd() && space != 3 { 1 << 11 } else { 1 << 20 };
        if constant == 0
            || constant.abs() >= reach / i128::from(element.old_layout()?.0)
            || (range.fits(32) && !variable_range.within(Range::unsigned(32)))
        {
            return Some(self.advance(pointer, offset, range, element, is_in_bounds));
        }
        // Between the base and an address in bounds, every address is.
        let stays_inside = is_in_bounds && constant > 0 && variable_range.lo >= 0;
        pointer = self.advance(pointer, variable, variable_range, element, stays_inside);
        let rest = self.facts.algebra.constant(constant);
        Some(self.advance(pointer, rest, Range::exactly(constant), element, stays_inside))
    }

    /// Replaces a load, store or atomic update by LLVM's, if its types allow.
    pub fn rewrite_access(&mut self, op: Op<'a>) -> Option<()> {
        let position = match op.name() {
            "memref.load" | "vector.load" => 0,
            "memref.store" | "vector.store" | "memref.atomic_rmw" => 1,
            _ => return None,
        };
        let (operands, context, _) = (op.operands(), self.context(), self.target?);
        let held = operands[position].ty().memref()?.element;
        let value_type = if position == 0 { op.result(0).ty() } else { operands[0].ty() };
        let element = if held.is_index() { context.int(64) } else { held };
        let moved = if value_type.is_index() { element } else { value_type };
        let is_plain = |ty: Type<'a>| {
            is_llvm_scalar(ty.scalar())
                && ty.scalar().old_layout().is_some()
                && ty.old_vector().is_none_or(|(shape, scalar)| {
                    shape.len() == 1
                        && scalar.scalar_bits().is_some_and(|bits| bits >= 8 && bits.is_power_of_two())
                })
        };
        let update = if op.name() == "memref.atomic_rmw" { Some(atomic_kind(op)?) } else { None };
        if !is_plain(element) || !is_plain(moved) {
            return None;
        }
        // A vector may start out of bounds.
        let pointer = self.pointer_to(
            operands[position],
            &operands[position + 1..],
            element,
            op.old_dialect() == "memref",
        )?;
        let at = Builder::before(op);
        let stored = (position == 1).then(|| self.operand_as(operands[0], moved));
        let alignment =
            op.attr("alignment").or(element.old_layout().map(|layout| context.i64(layout.1 as i64)));
        let new = match (stored, update) {
            (None, _) => at.op("llvm.load", &[pointer]).results([moved]),
            (Some(value), None) => at.op("llvm.store", &[value, pointer]),
            (Some(value), Some(kind)) => at
                .op("llvm.atomicrmw", &[pointer, value])
                .attr("bin_op", context.i64(kind))
                .attr("ordering", context.i64(ACQUIRE_RELEASE))
                .results([moved]),
        };
        let is_nontemporal = op.int("nontemporal").is_some_and(|flag| flag != 0);
        let new = new
            .optional("alignment", alignment)
            .optional("nontemporal", is_nontemporal.then(|| context.unit()))
            .build();
        // Users of an integer are rewritten from its leaf; the cast keeps any others well typed.
        let results: Vec<_> = new
            .results()
            .into_iter()
            .map(|value| at.old_cast("arith.index_cast", value, value_type))
            .collect();
        if let (Some(&result), true) = (results.first(), value_type.is_signless()) {
            self.facts.alias(result, op.result(0));
            self.leaves.insert(op.result(0), new.result(0));
        }
        self.places.advance(new);
        op.replace_with(&results);
        Some(())
    }
}

const ACQUIRE_RELEASE: i64 = 6;

/// LLVM's number for the update that an op makes, if one instruction does it everywhere.
fn atomic_kind(op: Op<'_>) -> Option<i64> {
    // `arith`'s addf, addi, andi, assign, maxs, maxu, mins, minu, ori and xori.
    let kind = op.int("kind")?;
    [(0, 11), (1, 1), (2, 3), (3, 0), (6, 7), (7, 9), (10, 8), (11, 10), (14, 5), (15, 6)]
        .iter()
        .find(|row| row.0 == kind)
        .map(|row| row.1)
}
