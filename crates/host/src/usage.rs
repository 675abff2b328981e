//! What device code does to the buffers that it is given.
//!
//! A value *holds* a buffer if it may be the buffer, a view of it or its address. Holders are followed
//! through regions, branches and calls. Any use that is not understood counts as doing anything.

use crate::buffers::{is_buffer, is_inner_view};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::{
    branches::argument_of,
    effects::Summaries,
    escapes::{op_ended_by, parameters_for},
};
use warpbound_ir::{EffectKind, Op, Use, Value};
use warpbound_ops::{OpKind, gpu, kernels::BodyArguments, prelude::*};
use warpbound_runtime::descriptor_fields;

/// No address fits in fewer bits.
const NARROWEST_ADDRESS_BITS: u32 = 32;

/// What code may do to a buffer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub reads: bool,
    pub writes: bool,
    /// Whether it may touch parts of the allocation that are not in the view that it is given.
    pub leaves_view: bool,
}

impl Usage {
    pub const ANY: Self = Self { reads: true, writes: true, leaves_view: true };
    pub const READ: Self = Self { reads: true, writes: false, leaves_view: false };

    fn or(self, other: Self) -> Self {
        Self {
            reads: self.reads || other.reads,
            writes: self.writes || other.writes,
            leaves_view: self.leaves_view || other.leaves_view,
        }
    }

    pub fn touches(self) -> bool {
        self.reads || self.writes
    }

    /// What an op declares that it does to one of its operands. `None` if it declares no effects.
    pub fn declared(operand: Use<'_>) -> Option<Self> {
        let mut usage = Self::default();
        for effect in operand.user.effects()? {
            if effect.on.is_none_or(|buffer| buffer == operand.value()) {
                usage.reads |= effect.kind == EffectKind::Read;
                usage.writes |= effect.kind == EffectKind::Write;
            }
        }
        Some(usage)
    }

    /// What these uses of one buffer, and all that follows from them, may do to it.
    pub fn through<'a>(uses: &[Use<'a>], summaries: &mut Summaries<'a>) -> Self {
        let mut chase = Chase { summaries, work: Vec::new(), seen: FxHashSet::default() };
        chase.work.extend(uses.iter().map(|&operand| Holding { operand, has_left: false }));
        let mut all = Self::default();
        while all != Self::ANY
            && let Some(holding) = chase.work.pop()
        {
            let mut usage = chase.visit(holding);
            usage.leaves_view |= usage.touches() && (holding.has_left || !holding.is_memref());
            all = all.or(usage);
        }
        all
    }
}

/// A use of a holder.
#[derive(Clone, Copy)]
struct Holding<'a> {
    operand: Use<'a>,
    /// Whether the holder may name more than the view that the chase began with.
    has_left: bool,
}

impl Holding<'_> {
    fn is_memref(self) -> bool {
        self.operand.value().ty().is_memref()
    }
}

/// The search through the holders of one buffer.
struct Chase<'a, 's> {
    summaries: &'s mut Summaries<'a>,
    work: Vec<Holding<'a>>,
    /// Each holder, with its `has_left`.
    seen: FxHashSet<(Value<'a>, bool)>,
}

impl<'a> Chase<'a, '_> {
    fn follow(&mut self, holders: impl IntoIterator<Item = Value<'a>>, has_left: bool) {
        for holder in holders {
            if self.seen.insert((holder, has_left)) {
                self.work.extend(holder.uses().into_iter().map(|operand| Holding { operand, has_left }));
            }
        }
    }

    /// Follows the holders that a use makes, and gives what the use itself does.
    fn visit(&mut self, Holding { operand, has_left }: Holding<'a>) -> Usage {
        let user = operand.user;
        if !user.successors().is_empty() {
            self.follow(argument_of(operand), has_left);
            return Usage::default();
        }
        if user.callee().is_some() {
            let parameters = parameters_for(operand, self.summaries);
            self.follow(parameters, has_left);
            self.follow(user.results().into_iter().filter(|&result| has_room_for_address(result)), true);
            return if self.summaries.targets(user).is_complete { Usage::default() } else { Usage::ANY };
        }
        let owner = op_ended_by(user).unwrap_or(user);
        // What a callee returns is followed from the call.
        if owner.is_function() {
            return Usage::default();
        }
        let flows = owner.flows().into_iter().filter(|flow| flow.from == operand);
        let receivers: Vec<_> = flows.map(|flow| flow.to).collect();
        if !receivers.is_empty() {
            self.follow(receivers, has_left);
            return Usage::default();
        }
        if owner == user && user.only_computes() {
            self.visit_pure(operand, has_left)
        } else {
            access_by(operand)
        }
    }

    fn visit_pure(&mut self, operand: Use<'a>, has_left: bool) -> Usage {
        let user = operand.user;
        if matches!(user.kind(), OpKind::MemrefDim | OpKind::MemrefRank) {
            return Usage::default();
        }
        // The numbers in a descriptor are its sizes and strides.
        let is_descriptor = operand.value().ty().llvm_fields().is_some();
        let gives_layout = is_descriptor || user.kind() == OpKind::MemrefExtractStridedMetadata;
        let holds = |&result: &Value<'a>| {
            has_room_for_address(result) && !(gives_layout && result.ty().int_bits().is_some())
        };
        let stays_in_view = is_inner_view(user) || user.kind() == OpKind::ArithSelect;
        self.follow(user.results().into_iter().filter(holds), has_left || !stays_in_view);

        // An op that makes data of a buffer reads it, whatever it declares.
        let only_names_it = user.results().into_iter().any(is_buffer)
            || user.kind() == OpKind::MemrefExtractAlignedPointerAsIndex;
        let is_shape = user.kind() == OpKind::MemrefReshape && user.view_source() != Some(operand.value());
        if is_shape || (is_buffer(operand.value()) && !only_names_it) {
            Usage::READ
        } else {
            Usage::default()
        }
    }
}

fn has_room_for_address(value: Value<'_>) -> bool {
    let scalar = value.ty().scalar();
    scalar.float_bits().is_none() && scalar.int_bits().is_none_or(|bits| bits >= NARROWEST_ADDRESS_BITS)
}

/// What an op with effects does to an operand.
fn access_by(operand: Use<'_>) -> Usage {
    use OpKind::*;
    match operand.user.kind() {
        LlvmIntrAssume | LlvmIntrPrefetch | MemrefPrefetch => Usage::default(),
        // Stock declares nothing for these. An asynchronous copy writes only shared memory.
        LlvmIntrMaskedExpandload
        | LlvmIntrMaskedGather
        | LlvmIntrMaskedLoad
        | NvvmCpAsyncSharedGlobal
        | NvvmWmmaLoad => Usage::READ,
        _ if !is_buffer(operand.value()) => Usage::ANY,
        // A holder that is not accessed is itself the data of a store, and is lost from sight.
        _ => Usage::declared(operand).filter(|usage| usage.touches()).unwrap_or(Usage::ANY),
    }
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
                    |operand| rest.by_ref().take(fields(operand)).fold(Usage::default(), Usage::or);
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
        if parameter.ty().is_memref() {
            return Usage::through(&parameter.uses(), summaries);
        }
        if !is_buffer(parameter) {
            return Usage::default();
        }
        // The launch itself reads what is passed by value.
        Usage { reads: true, leaves_view: true, ..Usage::through(&parameter.uses(), summaries) }
    };
    parameters.into_iter().map(usage).collect()
}
