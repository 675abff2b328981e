//! What device code does to the buffers that it is given.

use crate::buffers::is_buffer;
use rustc_hash::FxHashMap;
use std::ops::BitOr;
use warpbound_analysis::{effects::Summaries, nvgpu_types::TensorMapType, usage::Usage};
use warpbound_ir::{Op, Use, Value};
use warpbound_ops::{Dialect, OpKind, gpu, kernels::BodyArguments, prelude::*};
use warpbound_runtime::descriptor_fields;

/// What these uses of one buffer by device code, and all that follows from them, may do to it.
pub fn usage_on_device<'a>(uses: &[Use<'a>], summaries: &mut Summaries<'a>) -> Usage {
    // Stock declares nothing for these. An asynchronous copy writes only shared memory.
    let only_reads = |operand: Use<'a>| match operand.user.kind() {
        OpKind::NvvmCpAsyncSharedGlobal | OpKind::NvvmWmmaLoad => true,
        // A map stands for its tensor.
        OpKind::NvgpuTmaAsyncStore => false,
        kind => kind.dialect() == Dialect::Nvgpu && TensorMapType::of(operand.value().ty()).is_some(),
    };
    Usage::through(uses, summaries, |operand| only_reads(operand).then_some(Usage::READ))
}

/// What each kernel of a module does to each of its parameters. It outlasts their lowering.
#[derive(Clone, Default)]
pub struct Survey {
    /// By the names of the device module and of the kernel.
    kernels: FxHashMap<String, FxHashMap<String, Vec<Usage>>>,
}

impl Survey {
    /// Reads the kernels of a module, which tell the more the less they are lowered.
    pub fn of(module: Op<'_>) -> Self {
        let name = |op: Op<'_>| op.symbol_name().unwrap_or_default().to_owned();
        let mut survey = Self::default();
        let mut summaries = Summaries::default();
        for device in module.body().ops().into_iter().filter(|op| op.is::<gpu::Module>()) {
            let of_device = survey.kernels.entry(name(device)).or_default();
            for kernel in device.body().ops() {
                if kernel.is_defined_function() && kernel.is_kernel() {
                    of_device.insert(name(kernel), parameter_usages(kernel, &mut summaries));
                }
            }
        }
        survey
    }

    /// What a launch does to each of its kernel's operands.
    pub(crate) fn of_launch(&self, launch: gpu::LaunchFunc<'_>) -> Vec<Usage> {
        let operands = launch.kernel_operands();
        let path = launch.kernel().symbol_path();
        let known = path.and_then(|path| self.kernels.get(path.root)?.get(path.leaf));
        let fields =
            |operand: &Value<'_>| operand.ty().memref().map_or(1, |ty| descriptor_fields(ty.shape.len()));
        match known {
            Some(usages) if usages.len() == operands.len() => usages.clone(),
            // A lowered kernel takes a memref as each field of its descriptor.
            Some(usages) if usages.len() == operands.iter().map(fields).sum::<usize>() => {
                let mut rest = usages.iter().copied();
                let of_operand =
                    |operand| rest.by_ref().take(fields(operand)).fold(Usage::default(), Usage::bitor);
                operands.iter().map(of_operand).collect()
            }
            _ => vec![Usage::ANY; operands.len()],
        }
    }
}

fn parameter_usages<'a>(kernel: Op<'a>, summaries: &mut Summaries<'a>) -> Vec<Usage> {
    let parameters = match kernel.cast::<gpu::Func>() {
        Some(function) => BodyArguments::of_function(function).plain,
        None => kernel.body().arguments(),
    };
    let usage = |parameter: Value<'a>| {
        if parameter.ty().is_memref() || TensorMapType::of(parameter.ty()).is_some() {
            return usage_on_device(&parameter.uses(), summaries);
        }
        if !is_buffer(parameter) {
            return Usage::default();
        }
        // The launch itself reads what is passed by value.
        Usage { reads: true, leaves_view: true, ..usage_on_device(&parameter.uses(), summaries) }
    };
    parameters.into_iter().map(usage).collect()
}
