//! Has the runtime do the ops and requests that concern memory.

use super::{
    Lowered,
    descriptor::{Descriptor, Stretch, Unranked, Word, element_bytes, word_of},
    services::Services,
};
use crate::{
    buffers::{KEPT, MIRRORED, TEMPORARY, dense_dimensions, is_unranked, ranked_source},
    requests::{self, Request},
};
use warpbound_ir::{Builder, Diagnostic, Op, Value};
use warpbound_ops::{OpKind, Typed, gpu, memref, prelude::*, scf};
use warpbound_runtime::{Access, Placement, Service, Side, WHOLE};

/// What `malloc` gives.
const LEAST_ALIGNMENT: u64 = 16;

/// Has the runtime make and free the buffers of the host's heap.
pub fn allocate_by_runtime<'a>(module: Op<'a>, services: &mut Services<'a>) -> Lowered<'a> {
    for op in module.all() {
        match op.typed() {
            Typed::MemrefAlloc(alloc) => allocate_on_host(alloc, services)?,
            Typed::MemrefDealloc(free) => pass_allocation(op, free.memref(), Service::Free, services)?,
            _ => continue,
        }
        op.erase();
    }
    Ok(())
}

fn allocate_on_host<'a>(alloc: memref::Alloc<'a>, services: &mut Services<'a>) -> Lowered<'a> {
    let placement = if alloc.has(MIRRORED) { Placement::Both } else { Placement::Host };
    allocate(*alloc, &alloc.dynamic_sizes(), alloc.alignment(), placement, services)
}

pub fn allocate_on_device<'a>(alloc: gpu::Alloc<'a>, services: &mut Services<'a>) -> Lowered<'a> {
    let placement = if alloc.host_shared() {
        Placement::Shared
    } else if alloc.has(TEMPORARY) {
        Placement::Device
    } else {
        Placement::UserDevice
    };
    allocate(*alloc, &alloc.dynamic_sizes(), alloc.int(memref::Alloc::ALIGNMENT), placement, services)
}

fn allocate<'a>(
    op: Op<'a>,
    dynamic_sizes: &[Value<'a>],
    declared_alignment: Option<i64>,
    placement: Placement,
    services: &mut Services<'a>,
) -> Lowered<'a> {
    let element = op.result(0).ty().memref().and_then(|ty| ty.element.layout());
    let natural_alignment = element.map_or(1, |layout| layout.alignment).max(LEAST_ALIGNMENT);
    let alignment = declared_alignment.unwrap_or(1).max(natural_alignment as i64);
    let [alignment, placement, is_kept] =
        [alignment, placement as i64, op.has(KEPT).into()].map(Word::Constant);
    let call = |bytes| {
        services.call(Builder::before(op), Service::Allocate, &[bytes, alignment, placement, is_kept])
    };
    op.result(0).replace_with(Descriptor::allocated(op, dynamic_sizes, call)?);
    Ok(())
}

/// Calls a service with the address that a memref was allocated at.
pub fn pass_allocation<'a>(
    op: Op<'a>,
    buffer: Value<'a>,
    service: Service,
    services: &mut Services<'a>,
) -> Lowered<'a> {
    let allocation = match is_unranked(buffer.ty()) {
        true => Unranked::of(buffer, op).allocation(),
        false => Descriptor::of(buffer, op)?.allocation(),
    };
    services.call(Builder::before(op), service, &[allocation]);
    Ok(())
}

/// Calls a service with the address and the number of the bytes of an op's first operand.
pub fn pass_bytes<'a>(op: Op<'a>, service: Service, services: &mut Services<'a>) -> Lowered<'a> {
    let bytes = bytes_of(op)?;
    services.call(Builder::before(op), service, &bytes);
    Ok(())
}

fn bytes_of(op: Op<'_>) -> Result<[Word<'_>; 2], Diagnostic<'_>> {
    let at = Builder::before(op);
    let buffer = ranked_source(op.operand(0));
    if let Some(element) = buffer.ty().unranked_element() {
        // As in stock's runtime, it is taken to have no gaps.
        let element_bytes = Word::Constant(element_bytes(element, op)?);
        let unranked = Unranked::of(buffer, op);
        let first = unranked.base().plus(at, unranked.offset().times(at, element_bytes));
        return Ok([first, word_of(at, count_elements(at, buffer)).times(at, element_bytes)]);
    }
    if let (Some(_), &[pointer, bytes]) = (buffer.ty().pointer_space(), &op.operands()[..]) {
        return Ok([word_of(at, pointer), word_of(at, bytes)]);
    }
    let descriptor = Descriptor::of(buffer, op)?;
    let hull = descriptor.hull();
    Ok([descriptor.base().plus(at, hull.first), hull.bytes])
}

fn count_elements<'a>(at: Builder<'a>, unranked: Value<'a>) -> Value<'a> {
    let index = at.context.index();
    let rank = memref::Rank::new(at, unranked).value();
    let product =
        scf::For::new(at, at.index(0), rank, at.index(1), &[at.index(1)]).results_types(&[index]).build();
    let body = product.region().add_block();
    let dimension = body.add_argument(index, at.location);
    let so_far = body.add_argument(index, at.location);
    let inside = Builder::at_end(body, at.location);
    let size = memref::Dim::new(inside, unranked, dimension).value();
    scf::Yield::new(inside, &[inside.binary(OpKind::ArithMuli, so_far, size)]).build();
    product.result(0)
}

/// The inside of loops over all but the last `dense` dimensions of a memref.
struct Rows<'a> {
    inside: Builder<'a>,
    indices: Vec<Word<'a>>,
}

impl<'a> Rows<'a> {
    fn of(op: Op<'a>, buffer: &Descriptor<'a>, dense: usize) -> Self {
        let mut rows = Self { inside: Builder::before(op), indices: Vec::new() };
        for dimension in 0..buffer.ty.shape.len() - dense {
            let size = buffer.read_at(rows.inside).size(dimension);
            let [zero, size, one] =
                [Word::Constant(0), size, Word::Constant(1)].map(|word| word.value(rows.inside));
            let each = rows.inside.repeat(zero, size, one);
            rows.indices.push(Word::Computed(each.counter));
            rows.inside = each.inside;
        }
        rows
    }

    /// Of the row at hand.
    fn address_in(&self, buffer: &Descriptor<'a>) -> Word<'a> {
        let buffer = buffer.read_at(self.inside);
        buffer.base().plus(self.inside, buffer.position(&self.indices))
    }
}

pub fn copy<'a>(copy: gpu::Memcpy<'a>, services: &mut Services<'a>) -> Lowered<'a> {
    let target = Descriptor::of(copy.dst(), *copy)?;
    let source = Descriptor::of(copy.src(), *copy)?;
    let dense = dense_dimensions(&target.ty).min(dense_dimensions(&source.ty));
    let bytes =
        source.elements_in_last(dense).times(Builder::before(*copy), Word::Constant(source.element_bytes));
    let rows = Rows::of(*copy, &source, dense);
    services.call(rows.inside, Service::Copy, &[rows.address_in(&target), rows.address_in(&source), bytes]);
    Ok(())
}

pub fn fill<'a>(fill: gpu::Memset<'a>, services: &mut Services<'a>) -> Lowered<'a> {
    let target = Descriptor::of(fill.dst(), *fill)?;
    let element_bytes = Word::Constant(target.element_bytes);
    if fill.value().ty().scalar_bits().is_some_and(|bits| bits <= u64::BITS) {
        let pattern = word_of(Builder::before(*fill), fill.value());
        let dense = dense_dimensions(&target.ty);
        let count = target.elements_in_last(dense);
        let rows = Rows::of(*fill, &target, dense);
        services.call(rows.inside, Service::Fill, &[rows.address_in(&target), pattern, element_bytes, count]);
    } else {
        let pattern = on_stack(fill.value(), *fill)?;
        let elements = Rows::of(*fill, &target, 0);
        services.call(
            elements.inside,
            Service::Copy,
            &[elements.address_in(&target), pattern, element_bytes],
        );
    }
    Ok(())
}

/// The address of a copy of a value.
fn on_stack<'a>(value: Value<'a>, user: Op<'a>) -> Result<Word<'a>, Diagnostic<'a>> {
    let at = Builder::before(user);
    let cell = memref::Alloca::new(at, value.ty().buffer(&[], None)).value();
    memref::Store::new(at, value, cell, &[]).build();
    Ok(Descriptor::of(cell, user)?.base())
}

pub fn serve<'a>(call: Op<'a>, request: Request, services: &mut Services<'a>) -> Lowered<'a> {
    match request {
        Request::Use(side, access) => announce(call, side, access, services),
        Request::Track(storage) => {
            let [address, bytes] = bytes_of(call)?;
            services.call(
                Builder::before(call),
                Service::Track,
                &[address, bytes, Word::Constant(storage as i64)],
            );
            Ok(())
        }
        Request::Forget => {
            let at = Builder::before(call);
            services.call(at, Service::Forget, &[word_of(at, call.operand(0))]);
            Ok(())
        }
        Request::Retain => pass_allocation(call, call.operand(0), Service::Retain, services),
        Request::Release => pass_allocation(call, call.operand(0), Service::Release, services),
        Request::Overwrites => Ok(()),
    }
}

fn announce<'a>(call: Op<'a>, side: Side, access: Access, services: &mut Services<'a>) -> Lowered<'a> {
    let at = Builder::before(call);
    let service = if side == Side::Host { Service::UseOnHost } else { Service::UseOnDevice };
    let mut announce = |base, Stretch { first, bytes }| {
        services.call(at, service, &[base, first, bytes, Word::Constant(access as i64)])
    };
    let whole = Stretch { first: Word::Constant(0), bytes: Word::Constant(WHOLE as i64) };
    let buffer = call.operand(0);
    if side == Side::Host && is_unranked(buffer.ty()) {
        announce(Unranked::of(buffer, call).base(), whole);
        return Ok(());
    }
    if buffer.ty().pointer_space().is_some() {
        let address = announce(word_of(at, buffer), whole);
        if side == Side::Device {
            call.result(0).replace_with(Word::Computed(address).pointer(at, buffer.ty()));
        }
        return Ok(());
    }
    let descriptor = Descriptor::of(buffer, call)?;
    let indices: Vec<_> = call.operands()[1..].iter().map(|&index| word_of(at, index)).collect();
    if !indices.is_empty() && indices.len() != descriptor.ty.shape.len() {
        return Err(call.error("a request for one element needs an index for each dimension"));
    }
    let stretch = if call.has(requests::WHOLE) {
        whole
    } else if indices.is_empty() {
        descriptor.hull()
    } else {
        Stretch { first: descriptor.position(&indices), bytes: Word::Constant(descriptor.element_bytes) }
    };
    let address = announce(descriptor.base(), stretch);
    if side == Side::Device {
        call.result(0).replace_with(descriptor.moved_to(address));
    }
    Ok(())
}
