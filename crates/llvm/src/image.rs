//! Tells the runtime what the optimized kernels declare about their launches, in either vendor's
//! attributes.

use crate::{Error, Module, Symbol};
use llvm_sys::{LLVMAttributeFunctionIndex, core::*, prelude::*, target::*};
use rustc_hash::FxHashMap;
use std::{ffi::CString, iter::successors, ops::Range};
use warpbound_runtime::{Api, ByValue, Image, Kernel, Limits};
use warpbound_target::{Target, Vendor};

/// The attributes of a pointer in whose place the driver passes the value, on NVIDIA and on AMD.
const BY_VALUE: [&str; 2] = ["byval", "byref"];
/// The x of an `amdgpu-cluster-dims` that is a size. Zero means no clusters, and 1024 any.
const FIXED_CLUSTER_SIZES: Range<u64> = 1..1024;

/// A stack whose depth only shows at run time gets this much, and room for some of its largest frame.
const LEAST_STACK_BYTES: u64 = 8 << 10;
const FRAMES_ON_STACK: u64 = 16;
/// A GPU sets a stack aside for every thread that it can hold at once.
const MOST_STACK_BYTES: u64 = 64 << 10;

/// An image of these kernels, without its code.
pub fn describe(module: &Module, kernel_symbols: &[String], target: Target) -> Result<Image, Error> {
    let kernels: FxHashMap<_, _> =
        module.symbols().filter(|symbol| symbol.is_kernel()).map(|symbol| (symbol.name(), symbol)).collect();
    let kernel = |name: &String| match kernels.get(name) {
        Some(&symbol) => Ok(describe_kernel(symbol, target)),
        None => Err(Error::backend(format!("the kernel '{name}' is lost"))),
    };
    let limits = target.limits();
    Ok(Image {
        api: if target.vendor() == Vendor::Amd { Api::Hip } else { Api::Cuda },
        chip: target.chip().into(),
        code: Vec::new().into(),
        kernels: kernel_symbols.iter().map(kernel).collect::<Result<_, _>>()?,
        limits: Limits {
            block: limits.block,
            work_items: limits.work_items.unwrap_or(u64::MAX),
            cluster_total: limits.cluster_total.unwrap_or(1),
            shared_bytes: limits.shared_bytes,
        },
        stack_bytes: stack_bytes(module),
    })
}

fn describe_kernel(kernel: Symbol<'_>, target: Target) -> Kernel {
    let limits = target.limits();
    let declared_grid = numbers(kernel, "amdgpu-max-num-workgroups").unwrap_or(limits.grid);
    // PTX bounds only the product of a block's sizes.
    let product = |block: [u64; 3]| [1, block.into_iter().fold(1, u64::saturating_mul)];
    let [fewest, most] = numbers(kernel, "amdgpu-flat-work-group-size")
        .or_else(|| numbers(kernel, "nvvm.maxntid").map(product))
        .unwrap_or([1, u64::MAX]);
    let amd_cluster =
        numbers(kernel, "amdgpu-cluster-dims").filter(|[x, _, _]| FIXED_CLUSTER_SIZES.contains(x));
    // SAFETY: the symbol is a live function.
    let parameters = unsafe { LLVMCountParams(kernel.to_raw()) } as usize;
    Kernel {
        symbol: CString::new(kernel.name()).unwrap_or_default(),
        parameters,
        by_value: (0..parameters).filter_map(|index| by_value(kernel, index)).collect(),
        largest_grid: std::array::from_fn(|axis| declared_grid[axis].min(limits.grid[axis])),
        threads: fewest..=most.min(limits.block_total),
        exact_block: numbers(kernel, "nvvm.reqntid").or_else(|| required_work_group(kernel)),
        exact_cluster: numbers(kernel, "nvvm.cluster_dim").or(amd_cluster),
    }
}

/// An attribute that lists numbers. One that is missing or malformed counts as 1.
fn numbers<const N: usize>(function: Symbol<'_>, name: &str) -> Option<[u64; N]> {
    // SAFETY: the symbol is a live function, and LLVM gives text of that length.
    let text = unsafe {
        let raw = function.to_raw();
        let key = name.as_ptr().cast();
        let attribute =
            present(LLVMGetStringAttributeAtIndex(raw, LLVMAttributeFunctionIndex, key, name.len() as u32))?;
        let mut length = 0;
        let start = present(LLVMGetStringAttributeValue(attribute, &mut length).cast_mut())?;
        String::from_utf8_lossy(std::slice::from_raw_parts(start.cast(), length as usize))
    };
    let mut numbers = [1; N];
    for (number, part) in numbers.iter_mut().zip(text.split(',')) {
        *number = part.trim().parse().unwrap_or(1);
    }
    Some(numbers)
}

fn required_work_group(kernel: Symbol<'_>) -> Option<[u64; 3]> {
    const NAME: &str = "reqd_work_group_size";
    let raw = kernel.to_raw();
    // SAFETY: the symbol is a live function, each value is checked before it is read as a constant,
    // and the list is freed once.
    unsafe {
        let context = LLVMGetTypeContext(LLVMTypeOf(raw));
        let kind = LLVMGetMDKindIDInContext(context, NAME.as_ptr().cast(), NAME.len() as u32);
        let mut count = 0;
        let entries = LLVMGlobalCopyAllMetadata(raw, &mut count);
        let position =
            (0..count as u32).find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == kind);
        let node = position
            .map(|index| LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, index)));
        LLVMDisposeValueMetadataEntries(entries);
        let node = node.filter(|&node| LLVMGetMDNodeNumOperands(node) == 3)?;
        let size = |index| {
            present(LLVMIsAConstantInt(LLVMGetOperand(node, index)))
                .map(|size| LLVMConstIntGetZExtValue(size))
        };
        Some([size(0)?, size(1)?, size(2)?])
    }
}

fn by_value(kernel: Symbol<'_>, index: usize) -> Option<ByValue> {
    let raw = kernel.to_raw();
    // SAFETY: the symbol is a live function with that parameter, and both attributes hold a sized type.
    BY_VALUE.into_iter().find_map(|name| unsafe {
        let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
        // Position zero is the result's.
        let attribute = present(LLVMGetEnumAttributeAtIndex(raw, index as u32 + 1, kind))?;
        let layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(raw));
        Some(ByValue { index, bytes: LLVMABISizeOfType(layout, LLVMGetTypeAttributeValue(attribute)) })
    })
}

/// What one function puts on the stack.
#[derive(Default)]
struct Frame {
    bytes: u64,
    callees: Vec<LLVMValueRef>,
    /// Whether it has a buffer of run-time size, or calls through a pointer.
    is_open_ended: bool,
}

/// Zero unless the code recurses or has an open-ended frame: the driver sizes any other stack.
fn stack_bytes(module: &Module) -> u64 {
    let mut frames: FxHashMap<_, _> =
        module.symbols().map(|symbol| (symbol.to_raw(), frame_of(symbol))).collect();
    let largest = frames.values().map(|frame| frame.bytes).max().unwrap_or(0);
    if !frames.values().any(|frame| frame.is_open_ended) {
        // Functions whose callees are all gone go too, which leaves those that reach a cycle.
        loop {
            let is_leaf = |frame: &Frame| !frame.callees.iter().any(|callee| frames.contains_key(callee));
            let leaves: Vec<_> =
                frames.iter().filter(|(_, frame)| is_leaf(frame)).map(|(&key, _)| key).collect();
            if leaves.is_empty() {
                break;
            }
            leaves.iter().for_each(|leaf| drop(frames.remove(leaf)));
        }
    }
    if frames.is_empty() {
        return 0;
    }
    let wanted = LEAST_STACK_BYTES.saturating_add(largest.saturating_mul(FRAMES_ON_STACK));
    wanted.min(MOST_STACK_BYTES).max(largest.saturating_add(LEAST_STACK_BYTES))
}

fn frame_of(symbol: Symbol<'_>) -> Frame {
    let mut frame = Frame::default();
    // SAFETY: the symbol is alive, and each value's kind is checked before it is used as one.
    unsafe {
        let Some(function) = present(LLVMIsAFunction(symbol.to_raw())) else { return frame };
        let layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
        let blocks = successors(present(LLVMGetFirstBasicBlock(function)), |&block| {
            present(LLVMGetNextBasicBlock(block))
        });
        let instructions = blocks.flat_map(|block| {
            successors(present(LLVMGetFirstInstruction(block)), |&last| present(LLVMGetNextInstruction(last)))
        });
        for instruction in instructions {
            if let Some(call) = present(LLVMIsACallInst(instruction)) {
                let callee = LLVMGetCalledValue(call);
                frame.is_open_ended |=
                    LLVMIsAFunction(callee).is_null() && LLVMIsAInlineAsm(callee).is_null();
                frame.callees.push(callee);
            } else if let Some(buffer) = present(LLVMIsAAllocaInst(instruction)) {
                let count = present(LLVMIsAConstantInt(LLVMGetOperand(buffer, 0)));
                frame.is_open_ended |= count.is_none();
                let count = count.map_or(0, |count| LLVMConstIntGetZExtValue(count));
                let bytes = count.saturating_mul(LLVMABISizeOfType(layout, LLVMGetAllocatedType(buffer)));
                frame.bytes = frame.bytes.saturating_add(bytes);
            }
        }
    }
    frame
}

fn present<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}
