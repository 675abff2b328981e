//! Defines the functions of a library.

use super::{
    body::{Body, Module},
    entries::Entry,
};
use crate::{
    BufferType, Signature, Type,
    c_interface::{Extent, Names, Passing},
    frame::WORD_BYTES,
};
use std::ops::Range;
use warpbound_ir::{self as ir, Value};
use warpbound_llvm::Exposed;
use warpbound_ops::llvm;
use warpbound_runtime::native::{Convention, library};

/// The global that holds what [`library_data`](warpbound_runtime::native::library_data) gave.
pub const DATA_SYMBOL: &str = "wb.data";

/// One public function.
pub struct Callee<'a, 's> {
    /// Its position in the library's data.
    pub index: usize,
    pub signature: &'s Signature,
    pub entry: Entry<'a>,
}

pub fn declare_data(module: &mut Module<'_>, bytes: usize) {
    let ty = module.context().parse_type(&format!("!llvm.array<{bytes} x i8>"));
    let global = llvm::MlirGlobal::new(module.at_end(), ty, DATA_SYMBOL, llvm::Linkage::External);
    global.constant(true).alignment(WORD_BYTES as i64).build();
}

pub fn define<'a>(module: &mut Module<'a>, callee: &Callee<'a, '_>, names: Names) -> [Exposed; 5] {
    let pointer = module.pointer;
    let exposed = |name, symbol: &str| Exposed { symbol: symbol.into(), name };
    [
        exposed(names.stock, define_stock(module, callee)),
        exposed(names.call, define_plain(module, callee)),
        exposed(names.error, define_forward(module, library::LAST_ERROR, &[], Some(pointer))),
        exposed(names.free, define_forward(module, library::FREE, &[pointer], None)),
        exposed(names.unload, define_forward(module, library::UNLOAD, &[], None)),
    ]
}

/// A function that only calls one of the runtime.
fn define_forward<'a>(
    module: &mut Module<'a>,
    name: &str,
    parameters: &[ir::Type<'a>],
    result: Option<ir::Type<'a>>,
) -> &'a str {
    let body = module.function(parameters, result);
    let call = module.call_outside(&body, name, &body.parameters, result);
    body.give(call.results().first().copied());
    body.symbol()
}

/// As stock's C interface has it: a memref is a pointer to its descriptor, and a result that is a
/// struct goes to where a first parameter points.
fn define_stock<'a>(module: &mut Module<'a>, callee: &Callee<'a, '_>) -> &'a str {
    let Callee { signature, entry, .. } = callee;
    let in_memory = entry.returned.filter(|ty| ty.llvm_fields().is_some());
    let in_register = entry.returned.filter(|_| in_memory.is_none());
    let mut types = Vec::from_iter(in_memory.map(|_| module.pointer));
    for (ty, &lowered) in signature.parameters.iter().zip(&entry.parameters) {
        types.push(if let Type::Value(_) = ty { lowered } else { module.pointer });
    }
    // C takes all eight bits of a `bool` that is returned.
    let in_register =
        in_register.map(|ty| if ty.int_bits() == Some(1) { ty.context().int(u8::BITS) } else { ty });
    let body = module.function(&types, in_register);

    let frame = body.reserve(entry.frame.words * WORD_BYTES, WORD_BYTES);
    let arguments = &body.parameters[in_memory.iter().len()..];
    for ((ty, place), &argument) in signature.parameters.iter().zip(&entry.frame.parameters).zip(arguments) {
        let to = body.word_at(frame, place.start);
        match ty {
            Type::Value(_) => body.store(argument, to),
            _ => body.copy(argument, to, bytes_of(ty, place)),
        }
    }
    call_runtime(module, &body, callee, frame, body.zero(module.pointer), Convention::Stock);

    let results = &entry.frame.results;
    if let Some(whole) = in_memory {
        for (index, (ty, place)) in signature.results.iter().zip(results).enumerate() {
            let offset = whole.member(index as u64).map_or(0, |member| member.offset);
            let to = body.offset(body.parameters[0], offset as i64);
            body.copy(body.word_at(frame, place.start), to, bytes_of(ty, place));
        }
    }
    body.give(in_register.map(|ty| body.load(ty, body.word_at(frame, results[0].start))));
    body.symbol()
}

/// Takes a stream, the arguments, and a pointer for each result. Gives a status.
fn define_plain<'a>(module: &mut Module<'a>, callee: &Callee<'a, '_>) -> &'a str {
    let Callee { signature, entry, .. } = callee;
    let passed_as = |(ty, &lowered)| plain_types(module, ty, lowered);
    let groups: Vec<_> = signature.parameters.iter().zip(&entry.parameters).map(passed_as).collect();
    let types =
        [vec![module.pointer], groups.concat(), vec![module.pointer; signature.results.len()]].concat();
    let mut body = module.function(&types, Some(module.context().int(i32::BITS)));

    let frame = body.reserve(entry.frame.words * WORD_BYTES, WORD_BYTES);
    let mut given = body.parameters.clone().into_iter();
    let stream = body.parameters[0];
    given.next();
    for ((ty, place), group) in signature.parameters.iter().zip(&entry.frame.parameters).zip(&groups) {
        let values: Vec<_> = given.by_ref().take(group.len()).collect();
        let to = body.word_at(frame, place.start);
        match ty {
            Type::Value(item) if Passing::of(item) != Passing::Pointer => body.store(values[0], to),
            Type::Buffer(buffer) => write_descriptor(&body, buffer, &values, to),
            _ => body.copy(values[0], to, bytes_of(ty, place)),
        }
    }
    let status = call_runtime(module, &body, callee, frame, stream, Convention::Plain);

    body.continue_if_zero(status, |body| body.give(Some(status)));
    for ((ty, place), to) in signature.results.iter().zip(&entry.frame.results).zip(given) {
        body.copy(body.word_at(frame, place.start), to, bytes_of(ty, place));
    }
    body.give(Some(status));
    body.symbol()
}

/// The parameters of the plain function that stand for one of the function's own.
fn plain_types<'a>(module: &Module<'a>, ty: &Type, lowered: ir::Type<'a>) -> Vec<ir::Type<'a>> {
    match ty {
        Type::Value(item) => match Passing::of(item) {
            Passing::Itself => vec![lowered],
            Passing::Bits => vec![module.context().int(u16::BITS)],
            Passing::Pointer => vec![module.pointer],
        },
        Type::Buffer(buffer) => {
            [vec![module.pointer], vec![module.word; Extent::all_of(buffer).len()]].concat()
        }
        Type::Unranked(_) => vec![module.pointer],
    }
}

/// `given` are the pointer to the first element, and the [`Extent`]s. The descriptor names no
/// allocation, so that the function cannot free its caller's memory.
fn write_descriptor<'a>(body: &Body<'a>, buffer: &BufferType, given: &[Value<'a>], to: Value<'a>) {
    let mut extents = given[1..].iter().copied();
    let mut numbers = |known: &[Option<i64>]| -> Vec<_> {
        known
            .iter()
            .filter_map(|number| number.map(|number| body.word(number)).or_else(|| extents.next()))
            .collect()
    };
    let sizes = numbers(&buffer.sizes);
    let strides = buffer.strides.as_deref().map_or_else(|| row_major_strides(body, &sizes), numbers);
    let offset = buffer.offset.unwrap_or(0);
    let base = body.offset(given[0], offset.wrapping_mul(buffer.item.bytes as i64).wrapping_neg());
    let fields = [body.word(0), base, body.word(offset)].into_iter().chain(sizes).chain(strides);
    for (index, field) in fields.enumerate() {
        body.store(field, body.word_at(to, index));
    }
}

fn row_major_strides<'a>(body: &Body<'a>, sizes: &[Value<'a>]) -> Vec<Value<'a>> {
    let mut strides = Vec::new();
    let mut stride = body.word(1);
    for &size in sizes.iter().rev() {
        strides.insert(0, stride);
        stride = llvm::Mul::new(body.at, stride, size).value();
    }
    strides
}

/// What a value takes in its caller's memory.
fn bytes_of(ty: &Type, place: &Range<usize>) -> usize {
    match ty {
        Type::Value(item) => item.bytes as usize,
        _ => place.len() * WORD_BYTES,
    }
}

/// Gives the status.
fn call_runtime<'a>(
    module: &mut Module<'a>,
    body: &Body<'a>,
    callee: &Callee<'a, '_>,
    frame: Value<'a>,
    stream: Value<'a>,
    convention: Convention,
) -> Value<'a> {
    let arguments = [
        body.address_of(DATA_SYMBOL),
        body.word(callee.index as i64),
        body.address_of(callee.entry.symbol),
        frame,
        stream,
        body.constant(u32::BITS, convention as i64),
    ];
    module.call_outside(body, library::CALL, &arguments, Some(module.context().int(i32::BITS))).result(0)
}
