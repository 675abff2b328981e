//! Moves the shared buffers of a kernel that has too many for static memory into dynamic shared memory.
//!
//! The buffers lie in an *arena* at its start, and the program's own dynamic memory follows them:
//!
//! ```text
//! | buffer | buffer | ... | the program's own dynamic memory |
//! ```
//!
//! This runs on lowered code, where each buffer of either route is a global. A function may serve several
//! kernels, so a global has one offset in the arenas of all that reach it.

use crate::types::{SHARED_SPACE, array_of};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use warpbound_bounds::{SharedPiece, padded_bytes, shared_pieces};
use warpbound_ir::{Builder, Diagnostic, Op, Symbols};
use warpbound_ops::{OpKind, llvm, prelude::*};
use warpbound_target::Target;

/// On a lowered kernel: the bytes at the start of dynamic shared memory that hold its buffers.
pub const ARENA_BYTES: &str = "wb.arena_bytes";

/// In bytes: enough for the widest access.
const LEAST_ALIGNMENT: u64 = 16;

/// The dynamic shared memory that a kernel's launches must add to their own.
pub struct Arena<'a> {
    /// The kernel.
    pub kernel: Op<'a>,
    /// What they must add.
    pub bytes: u64,
    /// The most of their own that then fits on the chip.
    pub room_left: u64,
}

/// Gives an arena to each kernel of a lowered module that needs one. Their launches are left to the caller.
pub fn make_arenas(device: Op<'_>, target: Target) -> Result<Vec<Arena<'_>>, Diagnostic<'_>> {
    let mut members = device.body().ops();
    if !members.iter().any(|&op| is_shared_global(op)) {
        return Ok(Vec::new());
    }
    members.retain(|op| op.is_defined_function() && op.is_kernel());
    let pieces = shared_pieces(device, members.iter().copied());
    let kernels = members.into_iter().zip(pieces).map(|(op, pieces)| Kernel { op, pieces, arena_bytes: 0 });
    let mut plan =
        Plan { kernels: kernels.collect(), offsets: FxHashMap::default(), alignment: LEAST_ALIGNMENT };
    plan.place_buffers(target);
    if plan.offsets.is_empty() {
        return Ok(Vec::new());
    }
    let uses = uses_of_shared_globals(device);
    let common_start = plan.start_own_memory(&uses);
    let arenas = plan.arenas(target)?;
    plan.rewrite(device, &uses, common_start)?;
    Ok(arenas)
}

fn is_shared_global(op: Op<'_>) -> bool {
    op.cast::<llvm::MlirGlobal>().is_some_and(|global| global.addr_space() == Some(SHARED_SPACE.into()))
}

fn has_initial_value(global: llvm::MlirGlobal<'_>) -> bool {
    let gives_value = |op: Op<'_>| {
        !matches!(op.kind(), OpKind::LlvmMlirUndef | OpKind::LlvmMlirPoison | OpKind::LlvmReturn)
    };
    global.has(llvm::MlirGlobal::VALUE) || global.blocks().flat_map(|block| block.ops()).any(gives_value)
}

struct Kernel<'a> {
    op: Op<'a>,
    /// The shared globals that it reaches.
    pieces: Vec<SharedPiece<'a>>,
    arena_bytes: u64,
}

/// A place that takes the address of a shared global.
struct GlobalUse<'a> {
    address: llvm::MlirAddressof<'a>,
    global: Op<'a>,
    /// Whether the global stands for the program's own dynamic memory.
    is_dynamic: bool,
    /// The function or global that it is in.
    holder: Op<'a>,
}

fn uses_of_shared_globals(device: Op<'_>) -> Vec<GlobalUse<'_>> {
    let symbols = Symbols::of(device);
    let mut uses = Vec::new();
    for holder in device.body().ops() {
        for address in holder.find_all::<llvm::MlirAddressof>() {
            let Some(global) = symbols.get(address.global_name()).filter(|&op| is_shared_global(op)) else {
                continue;
            };
            let layout = global.cast::<llvm::MlirGlobal>().and_then(|global| global.global_type().layout());
            let is_dynamic = layout.is_some_and(|layout| layout.bytes == 0);
            uses.push(GlobalUse { address, global, is_dynamic, holder });
        }
    }
    uses
}

/// The arenas of one module.
struct Plan<'a> {
    kernels: Vec<Kernel<'a>>,
    /// The place of each global that moves.
    offsets: FxHashMap<Op<'a>, u64>,
    /// What the start of dynamic memory needs.
    alignment: u64,
}

impl<'a> Plan<'a> {
    /// Puts each buffer of the kernels that are too large after all that share a kernel with it.
    fn place_buffers(&mut self, target: Target) {
        let limit = target.limits().static_shared_bytes;
        let too_large = self.kernels.iter().filter(|kernel| padded_bytes(&kernel.pieces, target) > limit);
        let mut seen = FxHashSet::default();
        let mut moved: Vec<_> = too_large.flat_map(|kernel| kernel.pieces.clone()).collect();
        moved.retain(|piece| piece.layout.bytes > 0 && seen.insert(piece.owner));
        moved.sort_by_key(|piece| Reverse(piece.layout.alignment));

        let mut users = FxHashMap::<_, Vec<usize>>::default();
        for (position, kernel) in self.kernels.iter().enumerate() {
            for piece in &kernel.pieces {
                users.entry(piece.owner).or_default().push(position);
            }
        }
        for SharedPiece { owner, layout } in moved {
            let taken = users[&owner].iter().map(|&user| self.kernels[user].arena_bytes).max();
            let offset = round_up(taken.unwrap_or(0), layout.alignment);
            for &user in &users[&owner] {
                self.kernels[user].arena_bytes = offset.saturating_add(layout.bytes);
            }
            self.offsets.insert(owner, offset);
            self.alignment = self.alignment.max(layout.alignment);
        }
    }

    /// Pads the arenas of the kernels that have dynamic memory of their own, which starts at their end.
    /// If a callee names that memory, it must start at one offset in all, which is returned.
    fn start_own_memory(&mut self, uses: &[GlobalUse<'a>]) -> Option<u64> {
        let mut with_own = Vec::new();
        for kernel in &mut self.kernels {
            let dynamic = kernel.pieces.iter().filter(|piece| piece.layout.bytes == 0);
            if let Some(alignment) = dynamic.map(|piece| piece.layout.alignment).max() {
                self.alignment = self.alignment.max(alignment);
                with_own.push(kernel);
            }
        }
        for kernel in &mut with_own {
            kernel.arena_bytes = round_up(kernel.arena_bytes, self.alignment);
        }
        if uses.iter().all(|found| !found.is_dynamic || found.holder.is_kernel()) {
            return None;
        }
        let common = with_own.iter().map(|kernel| kernel.arena_bytes).max()?;
        for kernel in with_own {
            kernel.arena_bytes = common;
        }
        Some(common)
    }

    /// The arenas, if each fits on the chip beside what stays static.
    fn arenas(&self, target: Target) -> Result<Vec<Arena<'a>>, Diagnostic<'a>> {
        let limit = target.limits().shared_bytes;
        let mut arenas = Vec::new();
        for kernel in self.kernels.iter().filter(|kernel| kernel.arena_bytes > 0) {
            let mut staying = kernel.pieces.clone();
            staying.retain(|piece| !self.offsets.contains_key(&piece.owner));
            let total =
                round_up(padded_bytes(&staying, target), self.alignment).saturating_add(kernel.arena_bytes);
            let Some(room_left) = limit.checked_sub(total) else {
                return Err(kernel.op.error(format!(
                    "with its padding, the kernel has {total} bytes of shared memory, above the limit of {limit} on {target}"
                )));
            };
            arenas.push(Arena { kernel: kernel.op, bytes: kernel.arena_bytes, room_left });
        }
        Ok(arenas)
    }

    /// Replaces the globals that move, and the program's own dynamic memory, by places in one array.
    fn rewrite(
        &self,
        device: Op<'a>,
        uses: &[GlobalUse<'a>],
        common_start: Option<u64>,
    ) -> Result<(), Diagnostic<'a>> {
        let sizes: FxHashMap<_, _> =
            self.kernels.iter().map(|kernel| (kernel.op, kernel.arena_bytes)).collect();
        let array = self.declare_array(device);
        for &GlobalUse { address, global, is_dynamic, holder } in uses {
            let offset = if is_dynamic {
                common_start.or(sizes.get(&holder).copied()).filter(|&start| start > 0)
            } else {
                self.offsets.get(&global).copied()
            };
            let Some(offset) = offset else { continue };
            if global.cast().is_some_and(has_initial_value) {
                return Err(
                    global.error("shared memory cannot have an initial value: store to it in the kernel")
                );
            }
            if !holder.is_function() {
                return Err(address.error("a global cannot hold an address in shared memory this large"));
            }
            let at = Builder::before(*address);
            let pointer = address.res().ty();
            let start = llvm::MlirAddressof::new(at, pointer, array).value();
            let place =
                llvm::Getelementptr::new(at, pointer, start, &[], &[offset as i32], at.context.int(8));
            address.replace_with(&[place.value()]);
        }
        for global in self.offsets.keys() {
            global.erase();
        }
        for kernel in self.kernels.iter().filter(|kernel| kernel.arena_bytes > 0) {
            // Code that is lowered a second time may have an arena already, in what is now its own memory.
            let earlier = kernel.op.int(ARENA_BYTES).unwrap_or(0);
            let bytes = earlier.saturating_add(kernel.arena_bytes as i64);
            kernel.op.set_attr(ARENA_BYTES, device.context().i64(bytes));
        }
        Ok(())
    }

    /// Declares dynamic shared memory, and gives its name. Linking merges declarations of one name, so
    /// that says the alignment.
    fn declare_array(&self, device: Op<'a>) -> &'a str {
        let at = Builder::at_start(device.body(), device.location());
        let name = format!("__wb_arena_{}", self.alignment);
        let mut symbols = Symbols::of(device);
        let global =
            llvm::MlirGlobal::new(at, array_of(at.context.int(8), 0), &name, llvm::Linkage::External)
                .addr_space(i64::from(SHARED_SPACE))
                .alignment(self.alignment as i64)
                .build();
        symbols.define(*global, &name)
    }
}

fn round_up(bytes: u64, alignment: u64) -> u64 {
    bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}
