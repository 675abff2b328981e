//! Moves each `gpu.launch` into a `gpu.module`.

use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::ranges::{Facts, Range, WARP_SIZE, assume_range, launch_arguments, launch_sizes};
use warpbound_bounds::GridBounds;
use warpbound_ir::{Builder, DYNAMIC, Diagnostic, Op, Symbols, Value};
use warpbound_map::Kernel;
use warpbound_ops::{Space, prelude::*};

/// MLIR's verifier searches the module from its start for each launch, which takes quadratic time.
/// Past this many, kernels that name no symbols share modules, and those come first.
const MOST_SINGLE_MODULES: usize = 256;
const KERNELS_IN_A_BATCH: usize = 64;

/// Outlines the launches of `module` and of the builtin modules in it.
pub fn outline(module: Op<'_>, grid_bounds: GridBounds) -> Vec<Diagnostic<'_>> {
    let mut outliner = Outliner {
        symbols: None,
        module,
        copied: FxHashSet::default(),
        errors: Vec::new(),
        grid_bounds,
        front: None,
        batch: None,
    };
    let mut work = Vec::new();
    for member in module.body().ops() {
        match member.name() {
            "builtin.module" => outliner.errors.extend(outline(member, grid_bounds)),
            "gpu.module" => outliner.errors.extend(member.find(is_launch).into_iter().map(nested_launch)),
            _ => work.push((member, member.find_outermost(|op| op.name() == "gpu.launch"))),
        }
    }
    let count: usize = work.iter().map(|entry| entry.1.len()).sum();
    outliner.front =
        (count > MOST_SINGLE_MODULES).then(|| Builder::at_start(module.body(), module.location()));
    for (host, launches) in work.into_iter().filter(|entry| !entry.1.is_empty()) {
        let (mut facts, place) = (None, Builder::before(host));
        let place = if host.is_function() { Builder::after(host) } else { place };
        launches.into_iter().for_each(|launch| outliner.launch(launch, host, place, &mut facts));
    }
    outliner.erase_unused_originals();
    outliner.errors
}

fn is_launch(op: Op<'_>) -> bool {
    matches!(op.name(), "gpu.launch" | "gpu.launch_func")
}

fn nested_launch(op: Op<'_>) -> Diagnostic<'_> {
    op.error("device code cannot launch a kernel")
}

fn is_shared_global(global: Op<'_>) -> bool {
    global.int("addr_space") == Some(3)
        || global
            .attr("type")
            .and_then(|ty| ty.as_type()?.memref())
            .is_some_and(|ty| ty.space() == Space::Workgroup)
}

/// A copy of such a global in a device module would drift from the host's.
fn is_host_variable(global: Op<'_>) -> bool {
    matches!(global.name(), "memref.global" | "llvm.mlir.global")
        && !global.has("constant")
        && !is_shared_global(global)
}

struct Outliner<'a> {
    module: Op<'a>,
    symbols: Option<Symbols<'a>>,
    /// The host's symbols that device modules have copies of.
    copied: FxHashSet<Op<'a>>,
    errors: Vec<Diagnostic<'a>>,
    grid_bounds: GridBounds,
    /// Where shared modules go, if kernels are to share them.
    front: Option<Builder<'a>>,
    /// The shared module that is being filled.
    batch: Option<(Op<'a>, Symbols<'a>, usize)>,
}

impl<'a> Outliner<'a> {
    fn symbols(&mut self) -> &mut Symbols<'a> {
        self.symbols.get_or_insert_with(|| Symbols::of(self.module))
    }

    /// The values from outside that the launch uses, after those that are better made inside have been.
    fn captures(&mut self, launch: Op<'a>) -> Vec<Value<'a>> {
        let global = |outliner: &mut Self, op: Op<'a>| {
            outliner.symbols().get(op.attr("name").filter(|_| op.name() == "memref.get_global")?.symbol()?)
        };
        for op in launch.find(|op| op.name() == "memref.get_global") {
            if global(self, op).is_some_and(is_host_variable) {
                op.move_before(launch);
            }
        }
        let (mut captured, mut inside, start) =
            (Vec::new(), FxHashMap::default(), Builder::at_start(launch.body(), launch.location()));
        let mut own: FxHashSet<_> = launch.blocks().collect();
        for user in launch.find(|op| op != launch) {
            own.extend(user.blocks());
            for (position, value) in user
                .operands()
                .into_iter()
                .enumerate()
                .filter(|entry| !entry.1.block().is_some_and(|block| own.contains(&block)))
            {
                let is_free = |op: &Op<'a>| {
                    op.operand_count() == 0
                        && (op.name().ends_with(".constant")
                            || global(self, *op).is_some_and(|global| !is_host_variable(global)))
                };
                let new = *inside.entry(value).or_insert_with(|| match value.producer().filter(is_free) {
                    Some(op) => start.copy(op).result(0),
                    None => {
                        captured.push(value);
                        value
                    }
                });
                user.set_operand(position, new);
            }
        }
        captured
    }

    fn launch(&mut self, launch: Op<'a>, host: Op<'a>, place: Builder<'a>, facts: &mut Option<Facts<'a>>) {
        let (context, captured) = (launch.context(), self.captures(launch));
        let default_name = format!("{}_kernel", host.symbol_name().unwrap_or("main"));
        let named = |attr: &str| launch.attr(attr).and_then(|name| name.symbol());
        let front = self.front.filter(|_| !launch.any(|op| !op.symbol_refs().is_empty()));
        let batch = self.batch.take_if(|batch| front.is_some() && batch.2 < KERNELS_IN_A_BATCH);
        let device = batch.as_ref().map(|batch| batch.0).unwrap_or_else(|| {
            let device =
                front.unwrap_or(place).located(launch.location()).op("gpu.module", &[]).regions(1).build();
            device.region(0).add_block();
            self.symbols().define(device, named("module").or(named("function")).unwrap_or(&default_name));
            device
        });
        let (device_name, at) =
            (device.symbol_name().unwrap_or_default(), Builder::at_end(device.body(), launch.location()));

        let [_, shared, private] = Kernel(launch).arguments();
        let types: Vec<_> = captured.iter().map(|value| value.ty()).collect();
        let mut attrs = launch.old_discardable_attrs();
        attrs.retain(|attr| attr.0 != "workgroup_attributions");
        // A pass that saw the loops on the host has recorded there what it relied on.
        attrs.extend(host.attr(WARP_SIZE).filter(|_| !launch.has(WARP_SIZE)).map(|size| (WARP_SIZE, size)));
        attrs.extend([
            ("function_type", context.function(&types, &[]).as_attr()),
            ("gpu.kernel", context.unit()),
            ("workgroup_attributions", context.i64(shared.len() as i64)),
        ]);
        for (name, sizes) in ["known_grid_size", "known_block_size", "known_cluster_size"]
            .into_iter()
            .zip(launch_sizes(launch))
        {
            let constant = |size: &Value<'a>| i32::try_from(size.constant()?).ok();
            let sizes: Option<Vec<_>> = sizes.and_then(|sizes| sizes.iter().map(constant).collect());
            let is_wanted = name != "known_grid_size" || self.grid_bounds != GridBounds::Hardware;
            attrs.extend(sizes.filter(|_| is_wanted).map(|sizes| (name, context.i32s(&sizes))));
        }
        let kernel = at.op("gpu.func", &[]).old_attrs(attrs).regions(1).build();
        self.move_body(launch, kernel, &captured, &[shared, private].concat(), host, facts);
        self.copy_symbols(kernel, at);
        let (_, mut symbols, members) = batch.unwrap_or_else(|| (device, Symbols::of(device), 0));
        let kernel_name = symbols.define(
            kernel,
            named("function").unwrap_or(if members == 0 { device_name } else { &default_name }),
        );
        if front.is_some() {
            self.batch = Some((device, symbols, members + 1));
        }

        let mut groups = launch.old_operand_groups();
        groups.extend([captured, Vec::new()]);
        let call = Builder::before(launch)
            .old_grouped("gpu.launch_func", &groups.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let call = call
            .attr("kernel", context.nested_symbol(device_name, kernel_name))
            .results(launch.results().iter().map(|token| token.ty()))
            .build();
        launch.replace_with(&call.results());
        self.module.set_attr("gpu.container_module", context.unit());
    }

    fn move_body(
        &mut self,
        launch: Op<'a>,
        kernel: Op<'a>,
        captured: &[Value<'a>],
        buffers: &[Value<'a>],
        host: Op<'a>,
        facts: &mut Option<Facts<'a>>,
    ) {
        let entry = kernel.region(0).add_block();
        let at = Builder::at_end(entry, launch.location());
        let parameters: FxHashMap<_, _> =
            captured.iter().map(|&value| (value, entry.add_argument(value.ty(), value.location()))).collect();
        buffers
            .iter()
            .for_each(|buffer| buffer.replace_with(entry.add_argument(buffer.ty(), buffer.location())));
        // What the host knows of each argument goes with it.
        for &value in captured {
            let (parameter, shape) =
                (parameters[&value], value.ty().memref().map(|ty| ty.shape).unwrap_or_default());
            if Facts::covers(value) {
                let range = facts.get_or_insert_with(|| Facts::of(host)).range(value);
                assume_range(at, parameter, range);
            }
            for dim in (0..shape.len()).filter(|&dim| shape[dim] == DYNAMIC) {
                let facts = facts.get_or_insert_with(|| Facts::of(host));
                if let Some(range) = facts
                    .size(value, dim)
                    .map(|size| facts.algebra.range(size))
                    .filter(|&range| range != Range::unsigned(63))
                {
                    assume_range(
                        at,
                        at.op("memref.dim", &[parameter, at.index(dim as i64)]).value(at.context.index()),
                        range,
                    );
                }
            }
        }
        for (argument, id) in launch_arguments(launch).into_iter().filter(|entry| entry.0.is_used()) {
            argument.replace_with(id.build(at, None));
        }
        launch.body().ops().into_iter().for_each(|op| entry.append(op));
        launch.region(0).blocks().into_iter().skip(1).rev().for_each(|block| block.move_after(entry));
        for op in kernel.find(|_| true) {
            op.operands().iter().enumerate().for_each(|(position, value)| {
                parameters.get(value).into_iter().for_each(|&new| op.set_operand(position, new))
            });
            if op.name() == "gpu.terminator" {
                Builder::before(op).op("gpu.return", &[]).build();
                op.erase();
            }
        }
    }

    /// Copies what `kernel` names, and what that names, into its module.
    fn copy_symbols(&mut self, kernel: Op<'a>, at: Builder<'a>) {
        let (mut work, mut seen) = (vec![kernel], FxHashSet::default());
        while let Some(holder) = work.pop() {
            for user in holder.find(|_| true) {
                if is_launch(user) {
                    self.errors.push(nested_launch(user));
                    continue;
                }
                for name in user.symbol_refs().into_iter().filter(|&name| seen.insert(name)) {
                    let Some(original) = self.symbols().get(name) else { continue };
                    if is_host_variable(original) {
                        self.errors.push(user.error(format!("device code cannot reach the host's variable @{name} from here: pass it as an argument")));
                    }
                    self.copied.insert(original);
                    let copy = at.copy(original);
                    // Only this kernel can name the copy.
                    if copy.name() == "func.func"
                        || (copy.name() == "memref.global" && copy.has("initial_value"))
                    {
                        copy.set_attr("sym_visibility", at.context.string("private"));
                    }
                    work.push(copy);
                }
            }
        }
    }

    /// Device-only code and shared globals would not lower for the host.
    fn erase_unused_originals(&mut self) {
        let mut unused = std::mem::take(&mut self.copied);
        unused.retain(|&op| op.string("sym_visibility") == Some("private") || is_shared_global(op));
        let mut work: Vec<_> = self
            .module
            .body()
            .ops()
            .into_iter()
            .filter(|op| !unused.is_empty() && !unused.contains(op) && !op.is_module())
            .collect();
        while let Some(holder) = work.pop() {
            let names = holder
                .find(|op| op.name() != "memref.get_global" || op.is_used())
                .into_iter()
                .flat_map(Op::symbol_refs);
            work.extend(names.filter_map(|name| self.symbols().get(name)).filter(|op| unused.remove(op)));
        }
        if unused.iter().any(|op| op.name() == "memref.global") {
            self.module
                .find(|op| op.name() == "memref.get_global" && !op.is_used())
                .into_iter()
                .for_each(Op::erase);
        }
        unused.into_iter().for_each(Op::erase);
    }
}
