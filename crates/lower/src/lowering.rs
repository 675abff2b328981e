//! The steps that lower one device module.

use crate::{
    abi::{self, Convention, SharedBuffers},
    aliases, assertions,
    backend::Backend,
    direct, finish, ids, lanes, library, math,
    nvvm::Nvvm,
    rocdl::Rocdl,
    stock,
};
use warpbound_bounds::{Analysis, Launch, attach_target, write_bounds};
use warpbound_ir::{Failed, Op, report};
use warpbound_matrix::subgroup;
use warpbound_ops::{Dialect, func, gpu, llvm, prelude::*};
use warpbound_target::{Target, Vendor};

/// A vendor's backend.
struct Registered {
    vendor: Vendor,
    backend: &'static dyn Backend,
}

static BACKENDS: [Registered; 2] = [
    Registered { vendor: Vendor::Nvidia, backend: &Nvvm },
    Registered { vendor: Vendor::Amd, backend: &Rocdl },
];

/// Who converts the ops that are neither ids, lane ops nor native math.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// We do where we can, which is faster, and stock does otherwise.
    #[default]
    Automatic,
    /// Stock always does, so that the two routes can be tested against each other. A kernel's
    /// parameters and buffers stay ours, since its launchers depend on them.
    Stock,
}

/// The options of lowering.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// What to assume of launches.
    pub bounds: warpbound_bounds::Options,
    /// Passes each memref as one pointer.
    pub bare_pointers: bool,
    /// Approximates functions and drops rounding steps, whatever the ops' flags.
    pub fast_math: bool,
    /// Which routes a module may take.
    pub conversion: Conversion,
}

/// The route that a module took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// All its ops are lowered.
    Direct,
    /// Some are left for stock's passes.
    Stock,
}

/// Lowers device modules for one chip.
///
/// A module goes through [`Self::expand`], [`Self::convert`] and [`Self::finish`]. Between the last
/// two, one that takes [`Route::Stock`] needs [`PRELIMINARY_PASSES`](crate::PRELIMINARY_PASSES) and
/// then [`Self::stock_passes`].
#[derive(Clone, Copy)]
pub struct Lowering {
    target: Target,
    backend: &'static dyn Backend,
    options: Options,
}

impl Lowering {
    /// Chooses the backend for `target`.
    pub fn new(target: Target, options: Options) -> Self {
        let registered = BACKENDS.iter().find(|registered| registered.vendor == target.vendor());
        Self { target, backend: registered.expect("a backend for each vendor").backend, options }
    }

    /// The chip.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The dialects whose ops it creates in a module. They must be loaded before modules are lowered in parallel.
    pub fn dialects(&self, device: Op<'_>) -> Vec<Dialect> {
        let own = self.backend.profile().dialect;
        use Dialect::{Arith, Llvm, Math, Memref, Scf, Simt, Vector};
        let for_matrices = if device.any(subgroup::is_matrix_op) { warpbound_matrix::DIALECTS } else { &[] };
        [&[Arith, Llvm, Math, Memref, Scf, Simt, Vector, own], for_matrices].concat()
    }

    /// Rewrites the ops that are lowered in terms of simpler ones, and overlaps shared buffers if they need it.
    pub fn expand(&self, device: Op<'_>) -> Result<(), Failed> {
        aliases::mark_parameters(device);
        if device.any(subgroup::is_matrix_op) && !self.backend.has_opaque_matrices(device, self.target) {
            subgroup::rewrite(device, self.target)?;
        }
        math::make_portable(device, self.backend);
        warpbound_legalize::expand_own(device, self.target.warp_size())?;
        if !self.options.fast_math {
            math::divide_by_constants(device);
        }
        math::select_extremes(device, self.backend, self.target);
        math::expand_missing_fma(device, self.backend, self.target);
        self.backend.legalize(device, self.target)?;
        abi::reuse_dead_storage(device, self.target);
        Ok(())
    }

    /// Finds the bounds of a module whose kernels the host starts with `launches`.
    pub fn analyse<'a>(&self, device: Op<'a>, launches: &[Launch]) -> Result<Analysis<'a>, Failed> {
        Analysis::of(device, self.target, self.options.bounds, launches)
            .map_err(|errors| report(errors).err().unwrap_or(Failed))
    }

    /// Lowers a module as far as our own code takes it.
    pub fn convert(&self, device: Op<'_>, launches: &[Launch]) -> Result<Route, Failed> {
        self.refuse_other_vendors(device)?;
        let has_vendor_ops = device.any(|op| op.dialect() == self.backend.profile().dialect);
        aliases::keep_accesses_between_barriers(device);
        // Shuffles read the lane's id, so they are lowered before the ids are bounded.
        lanes::lower(device, self.target, self.backend)?;
        let analysis = self.analyse(device, launches)?;
        write_bounds(&analysis, self.options.bounds.grid_bounds);
        attach_target(device, self.target)?;
        // Now that it has a target, the module's verifier refuses some of the ops that the chip lacks.
        if has_vendor_ops && !device.is_valid() {
            return Err(Failed);
        }
        self.select_math(device);
        assertions::share_branches(device);
        library::avoid_calls(device, self.backend);
        self.lower_ids_and_functions(device, &analysis)?;

        if self.may_convert_directly()
            && let Some(plan) = direct::Plan::of(device)
        {
            plan.carry_out();
            return Ok(Route::Direct);
        }
        warpbound_legalize::check_dynamic_shared(device)?;
        stock::shield(device, self.backend);
        Ok(Route::Stock)
    }

    /// The passes that lower what [`Self::convert`] left.
    pub fn stock_passes(&self) -> String {
        stock::conversion_passes(self.target, self.backend, self.convention().memrefs)
    }

    /// Takes the last steps, on flat LLVM code.
    pub fn finish(&self, device: Op<'_>, route: Route) -> Result<(), Failed> {
        if route == Route::Stock {
            stock::repair(device);
            stock::check_nothing_left(device, self.target)?;
        }
        self.backend.mend(device, self.target);
        finish::finish(device, self.backend);
        report(abi::legalize_kernels(device, self.target))
    }

    /// Marks the functions of a finished module with what the vendor's back end can use.
    pub fn infer_attributes(&self, device: Op<'_>) -> Result<(), Failed> {
        self.backend.infer_attributes(device, self.target)
    }

    fn select_math(&self, device: Op<'_>) {
        let fast_math = self.options.fast_math;
        math::Approximator { backend: self.backend, target: self.target, fast_math }.rewrite(device);
        if fast_math {
            math::drop_rounding_steps(device);
        }
    }

    fn may_convert_directly(&self) -> bool {
        self.options.conversion == Conversion::Automatic
    }

    fn convention(&self) -> Convention {
        let memrefs = if self.options.bare_pointers { abi::Memrefs::Bare } else { abi::Memrefs::Unpacked };
        Convention { target: self.target, memrefs, stack_space: self.backend.profile().stack_space }
    }

    fn refuse_other_vendors(&self, device: Op<'_>) -> Result<(), Failed> {
        let is_foreign = |op| vendor_of(op).is_some_and(|vendor| vendor != self.target.vendor());
        report(device.find(is_foreign).into_iter().map(|op| {
            let name = op.cast::<llvm::CallIntrinsic>().map_or(op.name(), |call| call.intrin());
            op.error(format!("{name} is for another vendor than {}", self.target))
        }))
    }

    fn lower_ids_and_functions<'a>(&self, device: Op<'a>, analysis: &Analysis<'a>) -> Result<(), Failed> {
        let convention = self.convention();
        let mut shared_buffers = SharedBuffers::of(device);
        // A function and its callers must agree, so either we lower them all or stock does.
        let lowers_functions = self.may_convert_directly() && abi::can_lower_functions(device, convention);
        if lowers_functions {
            abi::lower_calls_and_returns(device, convention);
        }
        for scope in &analysis.scopes {
            ids::lower(scope, self.target, self.backend);
            if self.may_convert_directly() {
                abi::lower_allocas(scope.op, convention)?;
            }
            abi::mark_linkage(scope.op, self.backend.profile().kernel_mark);
            if scope.is_kernel
                && let Some(kernel) = scope.op.cast::<gpu::Func>()
            {
                abi::lower_kernel(kernel, convention, &mut shared_buffers)?;
            }
        }
        if lowers_functions {
            for function in device.body().ops().into_iter().filter_map(Op::cast::<func::Func>) {
                abi::lower_function(function, convention)?;
            }
        }
        Ok(())
    }
}

/// The only vendor that has this op or intrinsic.
fn vendor_of(op: Op<'_>) -> Option<Vendor> {
    let dialect = op.dialect();
    let intrinsic = op.cast::<llvm::CallIntrinsic>().map(|call| call.intrin());
    let owner = BACKENDS.iter().find(|registered| {
        let profile = registered.backend.profile();
        dialect == profile.dialect
            || dialect == profile.high_level_dialect
            || intrinsic.is_some_and(|name| name.starts_with(profile.intrinsic_prefix))
    });
    Some(owner?.vendor)
}

/// Every stock pass that lowering may need for any chip, so that their dialects can be loaded early.
pub fn all_stock_passes() -> String {
    let mut passes = Vec::new();
    for registered in &BACKENDS {
        if let Some(target) = Target::all().find(|target| target.vendor() == registered.vendor) {
            passes.push(Lowering::new(target, Options::default()).stock_passes());
        }
    }
    passes.extend(stock::PRELIMINARY_PASSES.iter().map(|step| step.passes.to_owned()));
    passes.join(",")
}
