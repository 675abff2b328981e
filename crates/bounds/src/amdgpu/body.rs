//! The hidden inputs that one function's own body needs. The rules are those of LLVM's
//! `amdgpu-attributor`.

use super::{
    flow::choices,
    implicit,
    inputs::{Abi, Input, Inputs, Needs},
};
use crate::passthrough;
use rustc_hash::FxHashSet;
use warpbound_analysis::calls::CallGraph;
use warpbound_ir::{Callee, Op, Value};
use warpbound_ops::{Dialect, OpKind, Space, Typed, llvm, prelude::*};

/// The attributes of a function that LLVM will add checks to.
const SANITIZERS: [&str; 5] =
    ["sanitize_address", "sanitize_thread", "sanitize_memory", "sanitize_hwaddress", "sanitize_memtag"];

/// What the ops of one function ask for.
pub struct Body {
    /// Without those of its callees.
    pub needs: Needs,
    /// The functions that it may call, by their positions in the graph.
    pub callees: Vec<usize>,
}

impl Body {
    pub fn of<'a>(function: Op<'a>, graph: &CallGraph<'a>, abi: Abi) -> Self {
        let mut reader = Reader { graph, abi, is_kernel: function.is_kernel(), callees: Vec::new() };
        let mut needs = Needs::NOTHING;
        if passthrough::entries(function).iter().any(|entry| SANITIZERS.contains(&entry.name)) {
            needs.certain = Inputs::of([Input::ImplicitargPtr, Input::HostcallPtr, Input::FlatScratchInit]);
        }
        for op in function.all() {
            needs |= reader.needs_of(op);
        }
        Self { needs, callees: reader.callees }
    }
}

/// Reads the ops of one function.
struct Reader<'g, 'a> {
    /// The module's functions.
    graph: &'g CallGraph<'a>,
    /// The target.
    abi: Abi,
    /// Whether the function is a kernel.
    is_kernel: bool,
    /// The functions that the ops so far may call.
    callees: Vec<usize>,
}

impl<'a> Reader<'_, 'a> {
    fn needs_of(&mut self, op: Op<'a>) -> Needs {
        let kind = op.kind();
        if let Some(intrinsic) = Intrinsic::of_op(kind) {
            return self.needs_of_intrinsic(intrinsic, op);
        }
        if matches!(kind.dialect(), Dialect::Llvm | Dialect::Func)
            && let Some(callee) = op.callee()
        {
            return self.needs_of_call(callee, op);
        }
        match op.typed() {
            Typed::LlvmCallIntrinsic(call) => match Intrinsic::named(call.intrin()) {
                Some(intrinsic) => self.needs_of_intrinsic(intrinsic, op),
                None => Needs::NOTHING,
            },
            Typed::LlvmAddrspacecast(cast) => Needs::certainly(self.inputs_of_cast(cast)),
            Typed::LlvmMlirAddressof(address) => Needs::certainly(self.inputs_of_address(address)),
            _ if matches!(kind.dialect(), Dialect::Llvm | Dialect::Rocdl) => Needs::NOTHING,
            // An op that is not lowered yet could become anything.
            _ => Needs::UNKNOWN,
        }
    }

    fn needs_of_intrinsic(&self, intrinsic: Intrinsic, op: Op<'a>) -> Needs {
        use Input::{ClusterIdX, ImplicitargPtr, QueuePtr, WorkgroupIdX, WorkitemIdX};
        let abi = self.abi;
        let inputs = match intrinsic {
            // A kernel gets the ids along x whatever it says.
            Intrinsic::Reads(WorkitemIdX | WorkgroupIdX | ClusterIdX) if self.is_kernel => Inputs::NONE,
            Intrinsic::Reads(QueuePtr) => abi.queue(),
            Intrinsic::Reads(ImplicitargPtr) if op.result_count() == 1 => {
                let mut needs = implicit::arguments_read(op.result(0), self.graph, abi);
                needs.certain |= Inputs::of([ImplicitargPtr]);
                return needs;
            }
            Intrinsic::Reads(input) => Inputs::of([input]),
            Intrinsic::Trap => abi.before_gfx9(abi.queue()),
            Intrinsic::TestsSpace => abi.before_gfx9(abi.apertures()),
            Intrinsic::CastsNonNull => Inputs::of([Input::FlatScratchInit]),
            Intrinsic::LibraryCall => return Needs::UNKNOWN,
            Intrinsic::Other => Inputs::NONE,
        };
        Needs::certainly(inputs)
    }

    /// Notes what a call may reach. The needs of those functions are added later.
    fn needs_of_call(&mut self, callee: Callee<'a>, call: Op<'a>) -> Needs {
        if let Some(intrinsic) = callee.symbol().and_then(Intrinsic::named) {
            return self.needs_of_intrinsic(intrinsic, call);
        }
        match self.functions_behind(callee) {
            Some(functions) => {
                self.callees.extend(functions);
                Needs::NOTHING
            }
            None => Needs::UNKNOWN,
        }
    }

    /// The functions that a call can reach, if all are known.
    fn functions_behind(&self, callee: Callee<'a>) -> Option<Vec<usize>> {
        let names = match callee {
            Callee::Direct(reference) => vec![reference.symbol()?],
            Callee::Indirect(pointer) => symbols_behind(pointer)?,
        };
        names.into_iter().map(|name| self.graph.position(name)).collect()
    }

    /// A cast from shared or private memory adds its aperture to the pointer.
    fn inputs_of_cast(&self, cast: llvm::Addrspacecast<'a>) -> Inputs {
        let apertures = self.abi.before_gfx9(self.abi.apertures());
        match space_of(cast.arg()) {
            Some(Space::Workgroup) => apertures,
            Some(Space::Private) => apertures | Inputs::of([Input::FlatScratchInit]),
            _ => Inputs::NONE,
        }
    }

    /// LLVM may have to trap where a function that is no kernel uses a shared global.
    fn inputs_of_address(&self, address: llvm::MlirAddressof<'a>) -> Inputs {
        let is_shared = address.res().ty().pointer_space() == Space::Workgroup.number();
        if is_shared && !self.is_kernel && address.is_used() { self.abi.apertures() } else { Inputs::NONE }
    }
}

/// Where a pointer, or a vector of them, points.
fn space_of(pointer: Value<'_>) -> Option<Space> {
    pointer.ty().scalar().pointer_space().map(Space::numbered)
}

/// The symbols whose address a pointer can be, if all are known.
fn symbols_behind(pointer: Value<'_>) -> Option<Vec<&str>> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut work = vec![pointer];
    while let Some(value) = work.pop() {
        if let Some(address) = value.produced_by::<llvm::MlirAddressof>() {
            found.push(address.global_name());
        } else if seen.insert(value) {
            work.extend(choices(value)?);
        }
    }
    Some(found)
}

/// What an intrinsic does, as far as hidden inputs go.
#[derive(Clone, Copy)]
enum Intrinsic {
    /// It gives an input.
    Reads(Input),
    /// It ends the kernel with an error.
    Trap,
    /// It tells whether a flat pointer is to shared or private memory.
    TestsSpace,
    /// It casts between address spaces a pointer that is not null.
    CastsNonNull,
    /// It becomes a call of ROCm's device library.
    LibraryCall,
    /// It needs no input.
    Other,
}

impl Intrinsic {
    /// The intrinsic that an op stands for, if that has to do with inputs.
    fn of_op(kind: OpKind) -> Option<Self> {
        use OpKind::*;
        Some(match kind {
            RocdlWorkitemIdX => Self::Reads(Input::WorkitemIdX),
            RocdlWorkitemIdY => Self::Reads(Input::WorkitemIdY),
            RocdlWorkitemIdZ => Self::Reads(Input::WorkitemIdZ),
            RocdlWorkgroupIdX => Self::Reads(Input::WorkgroupIdX),
            RocdlWorkgroupIdY => Self::Reads(Input::WorkgroupIdY),
            RocdlWorkgroupIdZ => Self::Reads(Input::WorkgroupIdZ),
            RocdlClusterIdX => Self::Reads(Input::ClusterIdX),
            RocdlClusterIdY => Self::Reads(Input::ClusterIdY),
            RocdlClusterIdZ => Self::Reads(Input::ClusterIdZ),
            RocdlWorkgroupDimX | RocdlWorkgroupDimY | RocdlWorkgroupDimZ => Self::LibraryCall,
            RocdlGridDimX | RocdlGridDimY | RocdlGridDimZ => Self::LibraryCall,
            LlvmIntrTrap | LlvmIntrDebugtrap | LlvmIntrUbsantrap => Self::Trap,
            _ => return None,
        })
    }

    /// The intrinsic of this full name; `None` for the name of any other function.
    fn named(full_name: &str) -> Option<Self> {
        let name = full_name.strip_prefix("llvm.")?.trim_start_matches("amdgcn.");
        Some(match name {
            "trap" | "debugtrap" | "ubsantrap" => Self::Trap,
            "is.shared" | "is.private" => Self::TestsSpace,
            _ if name.starts_with("addrspacecast.nonnull") => Self::CastsNonNull,
            _ if name.starts_with("workgroup.dim") || name.starts_with("grid.dim") => Self::LibraryCall,
            // One that gives an input is named as its attribute is: `dispatch.ptr` as `amdgpu-no-dispatch-ptr`.
            _ => Input::disclaimed_by(&format!("amdgpu-no-{}", name.replace('.', "-")))
                .map_or(Self::Other, Self::Reads),
        })
    }
}
