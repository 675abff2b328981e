//! The sizes of AMD's blocks and grids, which are in memory.
//!
//! A grid is given in threads, so its last block may be cut short, unless the kernel is known to be
//! uniform. The dispatch packet holds the grid as given. From code object version 5, the implicit
//! arguments hold it in blocks too.

use crate::{emit::intrinsic, ids::Reader};
use warpbound_ir::Value;
use warpbound_ops::{IdKind, OpKind, Predicate, llvm, prelude::*};

/// Where three sizes are, one after another for x, y and z.
#[derive(Clone, Copy)]
struct Entry {
    /// The intrinsic that points to the table.
    table: &'static str,
    /// Of x, in bytes.
    offset: i32,
    /// Of each size.
    bytes: i32,
}

const PACKET: &str = "llvm.amdgcn.dispatch.ptr";
const IMPLICIT_ARGUMENTS: &str = "llvm.amdgcn.implicitarg.ptr";
/// The address space of both tables.
const CONSTANT_SPACE: u32 = 4;
const FIRST_VERSION_WITH_IMPLICIT_SIZES: u32 = 5;

/// Threads in a whole block.
const PACKET_BLOCK: Entry = Entry { table: PACKET, offset: 4, bytes: 2 };
/// Threads in the grid.
const PACKET_THREADS: Entry = Entry { table: PACKET, offset: 12, bytes: 4 };
/// Whole blocks in the grid.
const WHOLE_BLOCKS: Entry = Entry { table: IMPLICIT_ARGUMENTS, offset: 0, bytes: 4 };
/// Threads in a whole block.
const NOMINAL_BLOCK: Entry = Entry { table: IMPLICIT_ARGUMENTS, offset: 12, bytes: 2 };
/// Threads in the block that is cut short, or zero.
const PARTIAL_BLOCK: Entry = Entry { table: IMPLICIT_ARGUMENTS, offset: 18, bytes: 2 };

/// The threads of a whole block.
pub fn nominal_block<'a>(reader: &Reader<'a, '_>, axis: usize) -> Value<'a> {
    match reader.bounds.nominal_block(axis).constant() {
        Some(size) => reader.int(size),
        None if has_implicit_sizes(reader) => load(reader, NOMINAL_BLOCK, axis),
        None => load(reader, PACKET_BLOCK, axis),
    }
}

/// The threads of this block.
pub fn block<'a>(reader: &Reader<'a, '_>, axis: usize) -> Value<'a> {
    let at = reader.at;
    let nominal = nominal_block(reader, axis);
    if reader.bounds.is_uniform {
        return nominal;
    }
    let block = reader.read(IdKind::Block, axis);
    if has_implicit_sizes(reader) {
        let is_whole = at.compare(Predicate::Ult, block, load(reader, WHOLE_BLOCKS, axis));
        return at.select(is_whole, nominal, load(reader, PARTIAL_BLOCK, axis));
    }
    let threads = load(reader, PACKET_THREADS, axis);
    let earlier = at.binary(OpKind::ArithMuli, block, nominal);
    let remaining = at.binary(OpKind::ArithSubi, threads, earlier);
    at.binary(OpKind::ArithMinui, nominal, remaining)
}

/// The blocks of the grid, with the one that is cut short.
pub fn grid<'a>(reader: &Reader<'a, '_>, axis: usize) -> Value<'a> {
    if has_implicit_sizes(reader) {
        grid_from_arguments(reader, axis)
    } else {
        grid_from_packet(reader, axis)
    }
}

fn grid_from_arguments<'a>(reader: &Reader<'a, '_>, axis: usize) -> Value<'a> {
    let whole = load(reader, WHOLE_BLOCKS, axis);
    if reader.bounds.is_uniform {
        return whole;
    }
    let partial = reader.at.with_constant(OpKind::ArithMinui, load(reader, PARTIAL_BLOCK, axis), 1);
    reader.at.binary(OpKind::ArithAddi, whole, partial)
}

fn grid_from_packet<'a>(reader: &Reader<'a, '_>, axis: usize) -> Value<'a> {
    let at = reader.at;
    let threads = load(reader, PACKET_THREADS, axis);
    if reader.bounds.is_uniform {
        return at.binary(OpKind::ArithDivui, threads, nominal_block(reader, axis));
    }
    let last_thread = at.with_constant(OpKind::ArithSubi, threads, 1);
    let last_block = at.binary(OpKind::ArithDivui, last_thread, nominal_block(reader, axis));
    at.with_constant(OpKind::ArithAddi, last_block, 1)
}

fn has_implicit_sizes(reader: &Reader<'_, '_>) -> bool {
    reader.target.code_object_version().is_some_and(|version| version >= FIRST_VERSION_WITH_IMPLICIT_SIZES)
}

fn load<'a>(reader: &Reader<'a, '_>, entry: Entry, axis: usize) -> Value<'a> {
    let at = reader.at;
    let pointer = at.context.pointer(CONSTANT_SPACE);
    let table = intrinsic(at, entry.table, &[]).results_type(pointer).value();
    let offset = entry.offset + entry.bytes * axis as i32;
    let address = llvm::Getelementptr::new(at, pointer, table, &[], &[offset], at.context.int(8)).value();
    let ty = at.context.int(8 * entry.bytes as u32);
    let size = llvm::Load::new(at, ty, address).invariant(true).alignment(i64::from(entry.bytes)).value();
    at.resize_unsigned(size, reader.word())
}
