//! Where a kernel's arguments lie in a packed parameter buffer.

use super::{Argument, Parameter, Role};
use crate::{Target, Vendor};
use warpbound_driver::{KernelReport, WrittenArgument};
use warpbound_ir::{Layout, Op, Type, Value};
use warpbound_ops::{Space, gpu};

/// How a vendor's parameters depart from the usual layout of their types.
struct Packing {
    /// The spaces whose pointers are [`SHORT_POINTER`]s.
    short_pointers: &'static [Space],
    /// No integer is aligned to more.
    most_integer_alignment: u64,
    /// Only the vendor's assembler knows the offset of what is aligned to more.
    most_known_alignment: u64,
}

const SHORT_POINTER: Layout = Layout { bytes: 4, alignment: 4 };

/// What is assumed of a type whose layout is not known.
const WORD: Layout = Layout { bytes: 8, alignment: 8 };

/// `ptxas` aligns within its constant bank, where the parameters start at an offset of its own.
const NVIDIA: Packing =
    Packing { short_pointers: &[], most_integer_alignment: u64::MAX, most_known_alignment: 16 };

const AMD: Packing = Packing {
    short_pointers: &[Space::Workgroup, Space::Private],
    most_integer_alignment: 8,
    most_known_alignment: u64::MAX,
};

impl Packing {
    fn of(vendor: Vendor) -> &'static Self {
        match vendor {
            Vendor::Amd => &AMD,
            _ => &NVIDIA,
        }
    }

    /// The layout of a parameter, if its offset can be known.
    fn layout(&self, ty: Type<'_>) -> Option<Layout> {
        let mut layout = ty.layout()?;
        let space = ty.pointer_space().map(Space::numbered);
        if space.is_some_and(|space| self.short_pointers.contains(&space)) {
            return Some(SHORT_POINTER);
        }
        if ty.int_bits().is_some() {
            layout.alignment = layout.alignment.min(self.most_integer_alignment);
        }
        (layout.alignment <= self.most_known_alignment).then_some(layout)
    }
}

/// How a kernel takes a memref.
#[derive(Clone, Copy)]
enum Convention {
    BarePointer,
    Descriptor,
}

/// The arguments of a lowered kernel, with the parameters that each has become.
pub fn arguments(
    function: Op<'_>,
    report: &KernelReport,
    launch: Option<gpu::LaunchFunc<'_>>,
    target: Target,
) -> Vec<Argument> {
    let written = written_arguments(report, launch);
    let values = function.body().arguments();
    let convention =
        if values.len() == written.len() { Convention::BarePointer } else { Convention::Descriptor };
    let mut values = values.into_iter();
    let mut buffer = Buffer { packing: Packing::of(target.vendor()), end: 0 };
    let mut arguments = Vec::new();
    for WrittenArgument { mlir_type, rank } in written {
        let mut parameters = Vec::new();
        for (role, value) in roles(rank, convention).into_iter().zip(&mut values) {
            parameters.push(buffer.append(role, value, &mlir_type));
        }
        arguments.push(Argument { mlir_type, parameters });
    }
    arguments
}

/// A kernel that was lowered already has lost its memrefs, but a launch still has them.
fn written_arguments(report: &KernelReport, launch: Option<gpu::LaunchFunc<'_>>) -> Vec<WrittenArgument> {
    match launch {
        Some(launch) => {
            launch.kernel_operands().iter().map(|operand| WrittenArgument::of(operand.ty())).collect()
        }
        None => report.arguments.clone(),
    }
}

fn roles(rank: Option<usize>, convention: Convention) -> Vec<Role> {
    match (rank, convention) {
        (None, _) => vec![Role::Value],
        (Some(_), Convention::BarePointer) => vec![Role::Data],
        (Some(rank), Convention::Descriptor) => {
            let mut roles = vec![Role::Allocation, Role::Data, Role::Offset];
            roles.extend((0..rank).map(Role::Size));
            roles.extend((0..rank).map(Role::Stride));
            roles
        }
    }
}

/// A parameter buffer that is being laid out.
struct Buffer {
    packing: &'static Packing,
    /// The bytes so far.
    end: u64,
}

impl Buffer {
    /// Places the next parameter, which is part of an argument of `mlir_type`.
    fn append(&mut self, role: Role, value: Value<'_>, mlir_type: &str) -> Parameter {
        let layout = self.packing.layout(value.ty()).unwrap_or_else(|| {
            let message = format!(
                "the manifest's offsets may not hold from this {mlir_type} on: pass each parameter on its own"
            );
            value.location().error(message).warn();
            value.ty().layout().unwrap_or(WORD)
        });
        let offset = self.end.next_multiple_of(layout.alignment);
        self.end = offset + layout.bytes;
        Parameter { role, offset, bytes: layout.bytes }
    }
}
