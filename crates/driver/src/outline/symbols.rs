//! Gives each device module its own copies of the functions and globals that its kernel names.

use rustc_hash::FxHashSet;
use warpbound_ir::{Builder, Diagnostic, Op, Symbols};
use warpbound_ops::{OpKind, Space, Typed, func, memref, prelude::*};

/// The attribute that holds the visibility of any symbol.
const VISIBILITY: &str = func::Func::SYM_VISIBILITY;
const PRIVATE: &str = "private";

/// The symbols of the builtin module whose launches are outlined.
pub struct HostSymbols<'a> {
    module: Op<'a>,
    table: Symbols<'a>,
    /// Those that device modules have copies of.
    copied: FxHashSet<Op<'a>>,
}

impl<'a> HostSymbols<'a> {
    /// Reads those of `module`.
    pub fn of(module: Op<'a>) -> Self {
        Self { module, table: Symbols::of(module), copied: FxHashSet::default() }
    }

    /// The op of this name.
    pub fn get(&self, name: &str) -> Option<Op<'a>> {
        self.table.get(name)
    }

    /// Gives `op` this name, with a suffix if it is taken.
    pub fn define(&mut self, op: Op<'a>, wanted: &str) {
        self.table.define(op, wanted);
    }

    /// Copies what `kernel` names, and what that names, to `at`. Returns what device code cannot do.
    pub fn copy_those_named_by(&mut self, kernel: Op<'a>, at: Builder<'a>) -> Vec<Diagnostic<'a>> {
        let mut errors = Vec::new();
        let mut seen = FxHashSet::default();
        let mut unvisited = vec![kernel];
        while let Some(holder) = unvisited.pop() {
            for user in holder.all() {
                if is_launch(user) {
                    errors.push(nested_launch(user));
                    continue;
                }
                for name in user.symbol_refs() {
                    if seen.insert(name)
                        && let Some(original) = self.get(name)
                    {
                        if is_host_variable(original) {
                            errors.push(unreachable_variable(user, name));
                        }
                        unvisited.push(self.copy(original, at));
                    }
                }
            }
        }
        errors
    }

    fn copy(&mut self, original: Op<'a>, at: Builder<'a>) -> Op<'a> {
        self.copied.insert(original);
        let copy = at.copy(original);
        // Only this kernel can name the copy.
        let is_defined_global =
            copy.cast::<memref::Global>().is_some_and(|global| global.initial_value().is_some());
        if copy.is::<func::Func>() || is_defined_global {
            copy.set_attr(VISIBILITY, at.context.string(PRIVATE));
        }
        copy
    }

    /// Erases the originals that only kernels used. Device-only code and shared globals would not
    /// lower for the host.
    pub fn erase_unused_originals(self) {
        let unused = self.unused_originals();
        // A kernel made its own reference to a global, and may have left the host's without users.
        if unused.iter().any(|op| op.is::<memref::Global>()) {
            for reference in self.module.find(is_dead_reference) {
                reference.erase();
            }
        }
        for original in unused {
            original.erase();
        }
    }

    /// The copied symbols that nothing outside the module can name, and that the host does not reach.
    fn unused_originals(&self) -> FxHashSet<Op<'a>> {
        let mut unused = self.copied.clone();
        unused.retain(|&op| op.string(VISIBILITY) == Some(PRIVATE) || is_shared_global(op));
        if unused.is_empty() {
            return unused;
        }
        let mut reached = self.module.body().ops();
        reached.retain(|op| !unused.contains(op) && !op.is_module());
        while let Some(holder) = reached.pop() {
            let users = holder.find(|op| !is_dead_reference(op));
            for name in users.into_iter().flat_map(Op::symbol_refs) {
                if let Some(named) = self.get(name)
                    && unused.remove(&named)
                {
                    reached.push(named);
                }
            }
        }
        unused
    }
}

/// Whether an op starts a kernel.
pub fn is_launch(op: Op<'_>) -> bool {
    matches!(op.kind(), OpKind::GpuLaunch | OpKind::GpuLaunchFunc)
}

/// The error for such an op in device code.
pub fn nested_launch(op: Op<'_>) -> Diagnostic<'_> {
    op.error("device code cannot launch a kernel")
}

/// Whether a copy of a global in a device module would drift from the host's.
pub fn is_host_variable(op: Op<'_>) -> bool {
    let is_variable = match op.typed() {
        Typed::MemrefGlobal(global) => !global.constant(),
        Typed::LlvmMlirGlobal(global) => !global.constant(),
        _ => false,
    };
    is_variable && !is_shared_global(op)
}

/// Whether each block has a copy of a global.
pub fn is_shared_global(op: Op<'_>) -> bool {
    match op.typed() {
        Typed::MemrefGlobal(global) => {
            global.type_().memref().is_some_and(|ty| ty.space() == Space::Workgroup)
        }
        Typed::LlvmMlirGlobal(global) => global.addr_space() == Space::Workgroup.number().map(i64::from),
        _ => false,
    }
}

fn is_dead_reference(op: Op<'_>) -> bool {
    op.is::<memref::GetGlobal>() && !op.is_used()
}

fn unreachable_variable<'a>(user: Op<'a>, name: &str) -> Diagnostic<'a> {
    user.error(format!(
        "device code cannot reach the host's variable @{name} from here: pass it as an argument"
    ))
}
