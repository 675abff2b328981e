//! The bounds of every function of a module, passed down its call graph.

use crate::{
    bounds::Bounds,
    functions::is_private,
    launches::Launch,
    options::{GridBounds, Options},
    scope::{Scope, wrong_warp_size},
    sizes::{Source, up_to},
    vendor,
};
use rustc_hash::FxHashMap;
use warpbound_analysis::{calls::CallGraph, ranges::Range};
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::prelude::*;
use warpbound_target::Target;

/// Bounds for the code of one module. Lowering takes one, so it cannot run on unchecked code.
pub struct Analysis<'a> {
    /// The chip.
    pub target: Target,
    /// The functions that have bodies.
    pub scopes: Vec<Scope<'a>>,
}

impl<'a> Analysis<'a> {
    /// Analyses a module or one function, whose kernels host code starts with `launches`.
    pub fn of(
        module: Op<'a>,
        target: Target,
        options: Options,
        launches: &[Launch],
    ) -> Result<Self, Vec<Diagnostic<'a>>> {
        let mut errors = Vec::new();
        let analysis = Self::despite_errors(module, target, options, launches, &mut errors);
        if errors.is_empty() { Ok(analysis) } else { Err(errors) }
    }

    /// Analyses the body of a `gpu.launch`.
    pub fn of_launch(
        op: Op<'a>,
        launch: &Launch,
        target: Target,
        options: Options,
    ) -> Result<Self, Vec<Diagnostic<'a>>> {
        let mut assumed = launch.clone();
        if options.grid_bounds == GridBounds::Hardware {
            assumed.grid = [Range::ANY; 3];
        }
        let mut bounds = widest_bounds(target, options);
        bounds.narrow_to_launch(&assumed);

        let mut errors = Vec::new();
        let scopes = vec![Scope::new(op, bounds, target, &mut errors)];
        if errors.is_empty() { Ok(Self { target, scopes }) } else { Err(errors) }
    }

    /// [`Self::of`] for a checker, which goes on after a contradiction to find more.
    pub(crate) fn despite_errors(
        module: Op<'a>,
        target: Target,
        options: Options,
        launches: &[Launch],
        errors: &mut Vec<Diagnostic<'a>>,
    ) -> Self {
        errors.extend(wrong_warp_size(module, target));
        let graph = CallGraph::of(module);
        let all_bounds = Sources::new(&graph, target, options, launches).pass_down(&graph, errors);
        let mut scopes = Vec::new();
        for (&function, bounds) in graph.functions.iter().zip(all_bounds) {
            if function.is_defined_function() {
                scopes.push(Scope::new(function, bounds, target, errors));
            }
        }
        Self { target, scopes }
    }
}

/// What the chip and the options allow every launch.
fn widest_bounds(target: Target, options: Options) -> Bounds {
    let mut widest = Bounds::of_chip(target);
    if let Some(max_block) = options.max_block {
        for (size, most) in widest.block.iter_mut().zip(max_block) {
            size.narrow(up_to(most.into()), Source::MaxBlock);
        }
    }
    widest
}

/// What bounds the functions of one module, beside their own attributes and their callers.
struct Sources<'l> {
    /// The chip.
    target: Target,
    /// What to assume of grids.
    grid_bounds: GridBounds,
    /// What the chip and the options allow every launch.
    widest: Bounds,
    /// Whether every kernel of the module runs in whole blocks.
    kernels_have_whole_blocks: bool,
    /// The launches of each kernel, by its name.
    launches: FxHashMap<&'l str, Vec<&'l Launch>>,
}

impl<'l> Sources<'l> {
    fn new(graph: &CallGraph<'_>, target: Target, options: Options, launches: &'l [Launch]) -> Self {
        let vendor = vendor::of(target);
        let kernels_have_whole_blocks = graph
            .functions
            .iter()
            .all(|&function| vendor.has_whole_blocks(function) || !function.is_kernel());

        let mut by_kernel = FxHashMap::<_, Vec<_>>::default();
        for launch in launches {
            by_kernel.entry(launch.kernel.as_str()).or_default().push(launch);
        }
        Self {
            target,
            grid_bounds: options.grid_bounds,
            widest: widest_bounds(target, options),
            kernels_have_whole_blocks,
            launches: by_kernel,
        }
    }

    /// The bounds of each function of the graph, in its order.
    fn pass_down<'a>(&self, graph: &CallGraph<'a>, errors: &mut Vec<Diagnostic<'a>>) -> Vec<Bounds> {
        let from_outside = |position: usize| {
            let function = graph.functions[position];
            let has_unknown_callers =
                function.is_kernel() || !is_private(function) || graph.is_address_taken(position);
            has_unknown_callers.then(|| self.for_unknown_callers(function))
        };
        let mut all_bounds = vec![self.widest; graph.functions.len()];
        graph.flow_down(from_outside, Bounds::cover, |position, from_callers| {
            let function = graph.functions[position];
            let mut bounds = from_callers.unwrap_or_else(|| self.for_unknown_callers(function));
            errors.extend(bounds.narrow_to_declarations(function, self.target, self.grid_bounds));
            if let Some(launches) = self.launches_of(function) {
                bounds.narrow_to_launches(launches, self.target, self.grid_bounds);
            }
            bounds.settle();
            all_bounds[position] = bounds;
            // A function that nothing calls says nothing about its callees.
            from_callers.is_some().then_some(bounds)
        });
        all_bounds
    }

    /// What holds for a function, whoever calls or launches it.
    fn for_unknown_callers(&self, function: Op<'_>) -> Bounds {
        let mut bounds = self.widest;
        // A function that other modules call is taken to run in blocks like those of this one's kernels.
        bounds.is_uniform = vendor::of(self.target).has_whole_blocks(function)
            && (self.kernels_have_whole_blocks || function.is_kernel());
        bounds
    }

    /// `None` unless it is a kernel that the module launches.
    fn launches_of(&self, function: Op<'_>) -> Option<&[&'l Launch]> {
        let launches = self.launches.get(function.symbol_name()?)?;
        function.is_kernel().then_some(launches.as_slice())
    }
}
