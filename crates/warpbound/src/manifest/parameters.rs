//! Which of a kernel's parameters belong to each of its arguments.

use super::{Argument, Parameter, Role};
use crate::Target;
use warpbound_analysis::usage::Usage;
use warpbound_bounds::{PackedParameter, packed_parameters};
use warpbound_driver::{KernelReport, WrittenArgument};
use warpbound_ir::Op;
use warpbound_ops::gpu;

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
    let values = packed_parameters(function, target);
    let convention =
        if values.len() == written.len() { Convention::BarePointer } else { Convention::Descriptor };
    let mut values = values.into_iter();
    let mut arguments = Vec::new();
    for WrittenArgument { mlir_type, rank } in written {
        let mut parameters = Vec::new();
        for (role, value) in roles(rank, convention).into_iter().zip(&mut values) {
            parameters.push(describe(role, value, &mlir_type));
        }
        arguments.push(Argument { mlir_type, parameters });
    }
    arguments
}

/// What a lowered kernel may do to the memory of each of its `arguments`.
pub fn usages(function: Op<'_>, arguments: &[Argument]) -> Vec<Usage> {
    let mut values = function.body().arguments().into_iter();
    let mut usages = Vec::new();
    for argument in arguments {
        let parameters = values.by_ref().take(argument.parameters.len());
        let pointers = parameters.filter(|value| value.ty().pointer_space().is_some());
        usages.push(pointers.fold(Usage::default(), |all, pointer| all | Usage::of(pointer, |_| None)));
    }
    usages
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

/// Describes a parameter that is part of an argument of `mlir_type`.
fn describe(role: Role, packed: PackedParameter<'_>, mlir_type: &str) -> Parameter {
    if !packed.is_certain {
        let message = format!(
            "the manifest's offsets may not hold from this {mlir_type} on: pass each parameter on its own"
        );
        packed.value.location().error(message).warn();
    }
    Parameter { role, offset: packed.offset, bytes: packed.bytes }
}
