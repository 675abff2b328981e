//! Reads what kernels declare about their launches.

use super::ir::{Value, llvm};
use crate::tables::{AMD_INPUTS, Kernel, Register};
use llvm_sys::prelude::LLVMModuleRef;
use warpbound_llvm::Module;
use warpbound_target::Target;

/// The kernels of a device module, in order.
pub fn describe_kernels(module: &Module, module_name: &str, target: Target) -> Vec<Kernel> {
    let version = pinned_version(module.to_raw()).or(target.code_object_version()).unwrap_or(0);
    let kernels = module.symbols().filter(|symbol| symbol.is_kernel() && symbol.is_exported());
    kernels.map(|symbol| describe(Value(symbol.to_raw()), module_name, version)).collect()
}

fn pinned_version(module: LLVMModuleRef) -> Option<u32> {
    let key = "amdhsa_code_object_version";
    let flag = Some(llvm!(LLVMGetModuleFlag(module, key.as_ptr().cast(), key.len())))
        .filter(|flag| !flag.is_null())?;
    let text = Value(llvm!(LLVMMetadataAsValue(LLVMGetModuleContext(module), flag))).print();
    Some(text.rsplit(' ').next()?.parse::<u32>().ok()? / 100)
}

fn required_size(function: Value) -> Option<[i64; 3]> {
    let (name, context) = ("reqd_work_group_size", llvm!(LLVMGetTypeContext(function.ty().0)));
    let kind = llvm!(LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), name.len() as u32));
    let mut count = 0;
    let entries = llvm!(LLVMGlobalCopyAllMetadata(function.0, &mut count));
    let found =
        (0..count as u32).find(|&index| llvm!(LLVMValueMetadataEntriesGetKind(entries, index)) == kind);
    let node = found.map(|index| {
        llvm!(LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, index)))
    });
    llvm!(LLVMDisposeValueMetadataEntries(entries));
    let node = node.filter(|&node| llvm!(LLVMGetMDNodeNumOperands(node)) == 3)?;
    let [x, y, z] = [0, 1, 2].map(|d| Value(node).operand(d).constant());
    Some([x?, y?, z?])
}

fn describe(function: Value, module: &str, code_object_version: u32) -> Kernel {
    let sizes = |name: &str| {
        let text = function.attribute(name)?;
        let mut numbers = text.split(',').map(|number| number.trim().parse::<i64>().unwrap_or(1));
        Some([(); 3].map(|()| numbers.next().unwrap_or(1)))
    };
    let most = sizes("nvvm.maxntid").map_or(i64::MAX, |sizes| sizes.into_iter().fold(1, i64::saturating_mul));
    Kernel {
        module: module.to_owned(),
        name: function.name(),
        position: function.position(),
        parameters: function.parameters().into_iter().map(|parameter| parameter.ty().is_pointer()).collect(),
        exact_block: sizes("nvvm.reqntid").or_else(|| required_size(function)),
        threads: sizes("amdgpu-flat-work-group-size").map_or((1, most), |[fewest, most, _]| (fewest, most)),
        largest_grid: sizes("amdgpu-max-num-workgroups"),
        exact_cluster: sizes("nvvm.cluster_dim")
            .or_else(|| sizes("amdgpu-cluster-dims").filter(|sizes| (1..1024).contains(&sizes[0]))),
        code_object_version,
    }
}

/// A bit for each of [`AMD_INPUTS`] that a function does without. A kernel always gets the x ids.
pub fn disclaimed_inputs(function: Value, is_kernel: bool) -> u64 {
    let is_given = |input| {
        is_kernel && matches!(input, Register::ThreadId(0) | Register::BlockId(0) | Register::ClusterId(0))
    };
    AMD_INPUTS.iter().enumerate().fold(0, |bits, (bit, &(input, name))| {
        bits | u64::from(!is_given(input) && function.attribute(&format!("amdgpu-no-{name}")).is_some())
            << bit
    })
}
