//! Reads the steps of a host function.

use super::{
    Bytes, Dispatch, Formula, Operand, Operator, Step, TensorMap, derive::Deriver, launches::shared_bytes,
};
use std::collections::HashMap;
use warpbound_analysis::{ranges::LaunchSizes, usage::Usage, views::View};
use warpbound_ir::{AffineExpr, AffineNode, Attr, Block, Op, Symbols, Value};
use warpbound_ops::{Typed, affine, arith, func, gpu, nvgpu, prelude::*};

/// How deeply loops and branches may nest. JSON's readers have limits too.
const MOST_DEPTH: u32 = 16;

/// What is known of the kernel that a launch names.
#[derive(Clone)]
pub struct LaunchedKernel {
    /// Its position in the manifest.
    pub position: usize,
    /// What it does to each argument.
    pub usages: Vec<Usage>,
    /// The alignment that it takes each argument to have.
    pub alignments: Vec<Option<i64>>,
}

impl LaunchedKernel {
    /// What it does to one argument.
    pub fn usage(&self, argument: usize) -> Usage {
        self.usages.get(argument).copied().unwrap_or(Usage::ANY)
    }
}

/// Reads the blocks of one function.
pub struct Reader<'r, 'a> {
    pub deriver: &'r mut Deriver<'a>,
    /// By the op that launches it.
    pub kernels: &'r HashMap<Op<'a>, LaunchedKernel>,
    /// Those of the function's module.
    pub symbols: &'r Symbols<'a>,
}

impl<'a> Reader<'_, 'a> {
    /// The steps of a block that lies in `depth` loops and branches.
    pub fn steps(&mut self, block: Block<'a>, depth: u32) -> Vec<Step> {
        let mut steps = Vec::new();
        for op in block.ops().into_iter().filter(|&op| has_effect(op)) {
            steps.push(self.step(op, depth).unwrap_or_else(|| host_step(op)));
        }
        steps
    }

    /// A value that a step uses in this way.
    pub fn operand(&mut self, value: Value<'a>, usage: Usage) -> Operand {
        if value.ty().is_memref() {
            return self.deriver.view(value, usage).map_or(Operand::Unknown, Operand::View);
        }
        if let Some(create) = value.produced_by::<nvgpu::TmaCreateDescriptor>() {
            return self.tensor_map(create).map_or(Operand::Unknown, |map| Operand::TensorMap(map.into()));
        }
        match self.deriver.formula(value) {
            Formula::Unknown => {
                constant_contents(value).map_or(Operand::Unknown, |contents| Operand::Constant { contents })
            }
            value => Operand::Scalar { value },
        }
    }

    fn tensor_map(&mut self, create: nvgpu::TmaCreateDescriptor<'a>) -> Option<TensorMap> {
        let format = warpbound_host::format_of(create).ok()?;
        // Lowered code does not show whether it stores through a map.
        let tensor = self.deriver.view(warpbound_host::ranked_source(create.tensor()), Usage::ANY)?;
        Some(TensorMap {
            tensor,
            box_sizes: create.box_dimensions().into_iter().map(|size| self.deriver.formula(size)).collect(),
            data_type: format.data_type as u32,
            interleave: format.interleave.into(),
            swizzle: format.swizzle.into(),
            l2_promotion: format.l2_promotion.into(),
            fill: format.fills_with_nan.into(),
        })
    }

    fn step(&mut self, op: Op<'a>, depth: u32) -> Option<Step> {
        Some(match op.typed() {
            Typed::MemrefAlloc(_) | Typed::MemrefAlloca(_) | Typed::GpuAlloc(_) => {
                Step::Allocate { buffer: self.deriver.place(op.result(0))?.buffer }
            }
            Typed::MemrefDealloc(free) => Step::Free { buffer: self.deriver.place(free.memref())?.buffer },
            Typed::GpuDealloc(free) => Step::Free { buffer: self.deriver.place(free.memref())?.buffer },
            Typed::GpuLaunchFunc(launch) => Step::Launch(self.dispatch(launch)?.into()),
            Typed::MemrefCopy(copy) => self.copy(copy.source(), copy.target())?,
            Typed::GpuMemcpy(copy) => self.copy(copy.src(), copy.dst())?,
            Typed::GpuMemset(fill) => self.fill(fill.dst(), fill.value())?,
            Typed::LinalgFill(fill) => self.fill(*fill.outputs().first()?, *fill.inputs().first()?)?,
            Typed::MemrefStore(store) => Step::Fill {
                to: self.deriver.element(store.memref(), &store.indices(), Usage::WRITE)?.into(),
                value: self.stored(store.value())?.into(),
            },
            Typed::MemrefLoad(load) => Step::Load {
                from: self.deriver.element(load.memref(), &load.indices(), Usage::READ)?.into(),
                slot: self.deriver.slot(op),
            },
            Typed::CfAssert(assertion) => Step::Assert {
                condition: self.deriver.formula(assertion.arg()),
                message: assertion.msg().into(),
            },
            Typed::FuncCall(call) => self.call(call)?,
            _ if depth < MOST_DEPTH => self.control_flow(op, depth + 1)?,
            _ => return None,
        })
    }

    fn control_flow(&mut self, op: Op<'a>, depth: u32) -> Option<Step> {
        let [start, end, step] = match op.typed() {
            Typed::ScfIf(branch) => {
                let [then, otherwise] = [branch.then_region(), branch.else_region()]
                    .map(|region| region.entry().map_or(Vec::new(), |block| self.steps(block, depth)));
                return Some(Step::If {
                    condition: self.deriver.formula(branch.condition()),
                    then,
                    otherwise,
                });
            }
            // A loop that computes on the host is no work for a launcher.
            _ if !op.any(|inner| inner.is::<gpu::LaunchFunc>() || inner.is::<func::Call>()) => return None,
            Typed::ScfFor(counted) if !counted.unsigned_cmp() => {
                [counted.lower_bound(), counted.upper_bound(), counted.step()]
                    .map(|value| self.deriver.formula(value))
            }
            Typed::AffineFor(counted) => self.affine_bounds(counted)?,
            _ => return None,
        };
        Some(Step::For { start, end, step, body: self.steps(op.body(), depth) })
    }

    fn affine_bounds(&mut self, counted: affine::For<'a>) -> Option<[Formula; 3]> {
        let mut bound = |map: Attr<'a>, operands: Vec<Value<'a>>, join: Operator| {
            let map = map.affine_map()?;
            let inputs: Vec<_> = operands.into_iter().map(|value| self.deriver.formula(value)).collect();
            let (dimensions, symbols) = inputs.split_at(map.dimensions);
            let results = map.results.into_iter().map(|result| affine_formula(result, dimensions, symbols));
            results.reduce(|all, next| all.apply(join, next)).map(Formula::if_readable)
        };
        Some([
            bound(counted.lower_bound_map(), counted.lower_bound_operands(), Operator::Max)?,
            bound(counted.upper_bound_map(), counted.upper_bound_operands(), Operator::Min)?,
            Formula::Constant(counted.step()),
        ])
    }

    fn dispatch(&mut self, launch: gpu::LaunchFunc<'a>) -> Option<Dispatch> {
        let kernel = self.kernels.get(&launch.untyped())?;
        let LaunchSizes { grid, block, cluster } = LaunchSizes::of(launch.untyped())?;
        let operands = launch.kernel_operands().into_iter().enumerate();
        let arguments =
            operands.map(|(position, value)| self.operand(value, kernel.usage(position))).collect();
        let mut formula = |value| self.deriver.formula(value);
        Some(Dispatch {
            kernel: kernel.position,
            grid: grid.map(&mut formula),
            block: block.map(&mut formula),
            cluster: cluster.map(|sizes| sizes.map(&mut formula)),
            dynamic_shared_bytes: shared_bytes(launch, &mut formula),
            arguments,
        })
    }

    fn copy(&mut self, from: Value<'a>, to: Value<'a>) -> Option<Step> {
        let from = self.deriver.view(from, Usage::READ)?.into();
        Some(Step::Copy { from, to: self.deriver.view(to, Usage::WRITE)?.into() })
    }

    fn fill(&mut self, to: Value<'a>, value: Value<'a>) -> Option<Step> {
        if to.ty().memref()?.element != value.ty() {
            return None;
        }
        Some(Step::Fill {
            to: self.deriver.view(to, Usage::WRITE)?.into(),
            value: self.stored(value)?.into(),
        })
    }

    /// A value that a launcher can write to memory.
    fn stored(&mut self, value: Value<'a>) -> Option<Operand> {
        let operand = self.operand(value, Usage::ANY);
        matches!(operand, Operand::Scalar { .. } | Operand::Constant { .. }).then_some(operand)
    }

    fn call(&mut self, call: func::Call<'a>) -> Option<Step> {
        self.symbols.get(call.callee()).filter(|callee| callee.is_defined_function())?;
        let arguments = call.operands().into_iter().map(|value| self.operand(value, Usage::ANY)).collect();
        Some(Step::Call { function: call.callee().into(), arguments })
    }
}

/// What stands for an op that no other step describes.
pub fn host_step(op: Op<'_>) -> Step {
    Step::Host { op: op.name().into(), line: op.location().position().map(|position| position.line) }
}

/// Formulas stand for the ops that only compute. Steps are taken in order, so none needs a wait.
fn has_effect(op: Op<'_>) -> bool {
    match op.typed() {
        Typed::GpuWait(_) | Typed::GpuHostRegister(_) | Typed::GpuHostUnregister(_) => false,
        Typed::LlvmIntrAssume(_) | Typed::NvgpuTmaCreateDescriptor(_) => false,
        Typed::ScfIf(_) => op.blocks().flat_map(Block::ops).any(has_effect),
        _ => !op.only_computes() && View::of(op).is_none(),
    }
}

fn constant_contents(value: Value<'_>) -> Option<Bytes> {
    value.ty().float_bits()?;
    value.produced_by::<arith::Constant>()?.attr(arith::Constant::VALUE)?.contents().map(Bytes)
}

fn affine_formula(expr: AffineExpr<'_>, dimensions: &[Formula], symbols: &[Formula]) -> Formula {
    let of = |part| affine_formula(part, dimensions, symbols);
    match expr.node() {
        AffineNode::Constant(value) => Formula::Constant(value),
        AffineNode::Dim(position) => dimensions[position].clone(),
        AffineNode::Symbol(position) => symbols[position].clone(),
        AffineNode::Add(left, right) => of(left).apply(Operator::Add, of(right)),
        AffineNode::Mul(left, right) => of(left).apply(Operator::Mul, of(right)),
        AffineNode::Mod(left, right) => of(left).apply(Operator::Mod, of(right)),
        AffineNode::FloorDiv(left, right) => of(left).apply(Operator::FloorDiv, of(right)),
        AffineNode::CeilDiv(left, right) => of(left).apply(Operator::CeilDiv, of(right)),
    }
}
