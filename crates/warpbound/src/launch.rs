//! Creating and altering `gpu.launch` ops, checked against a chip. To check sizes alone, use
//! [`Limits::check`](crate::Limits::check).
//!
//! ```
//! use warpbound::melior::ir::{BlockLike, Location, Module};
//! use warpbound::{Error, Target, ids::{Axis, IdOp}, launch};
//! let (context, target) = (warpbound::context(), Target::new("sm_90")?);
//! let at = Location::unknown(&context);
//! let module = Module::new(at);
//! let host = module.body();
//!
//! let (grid, block) = ([4, 1, 1].map(Into::into), [128, 1, 1].map(Into::into));
//! let mut op = launch::create(&context, &host, at, target, grid, block, |body| {
//!     body.append_operation(IdOp::thread_id(Axis::X).build(&context, at)?);
//!     Ok::<(), Error>(())
//! })?;
//!
//! launch::resize(&mut op, target, None, Some([256, 1, 1]))?;
//! let error = launch::resize(&mut op, target, None, Some([1, 1, 128])).unwrap_err();
//! assert_eq!(error.to_string(), "error: block size z is 128, above the limit of 64");
//! # Ok::<(), Error>(())
//! ```

use crate::{Error, ErrorKind, Target, contexts, error::reported, forall::Extent};
use melior::{
    Context,
    ir::{
        Block, BlockLike, Location, Operation, RegionLike, Value,
        block::BlockArgument,
        operation::{OperationLike, OperationMutLike, OperationRefMut},
    },
};
use std::iter::successors;
use warpbound_ir::{Builder, Failed, Op, abandon_op, change_op, create_op, extend_block, guarded};
use warpbound_map::{Kernel, create_launch, resize_launch};
use warpbound_ops::{func, gpu, prelude::*};

/// Appends a launch to `parent`, before any terminator. `body` appends the code of each thread, with
/// no terminator. Sizes that are values are checked when the module is lowered. If `body` fails,
/// the launch is taken out again, but not freed, since references into it may remain.
///
/// The reference that comes back cannot outlive the module:
///
/// ```compile_fail,E0505
/// # use warpbound::{Error, Target, launch, melior::ir::{Location, Module}};
/// # let (context, target) = (warpbound::context(), Target::new("sm_90")?);
/// # let (at, ones) = (Location::unknown(&context), [1; 3].map(Into::into));
/// let module = Module::new(at);
/// let host = module.body();
/// let mut op = launch::create(&context, &host, at, target, ones, ones, |_| Ok::<_, Error>(()))?;
/// drop(module);
/// launch::resize(&mut op, target, None, Some([2, 1, 1]))?;
/// # Ok::<(), Error>(())
/// ```
pub fn create<'c, 'p, E: From<Error>>(
    context: &'c Context,
    parent: &'p Block<'c>,
    location: Location<'c>,
    target: Target,
    grid: [Extent<'c, '_>; 3],
    block: [Extent<'c, '_>; 3],
    body: impl FnOnce(&Block<'c>) -> Result<(), E>,
) -> Result<OperationRefMut<'c, 'p>, E> {
    let dynamic_sizes = [Extent::values(&grid)?, Extent::values(&block)?].concat();
    contexts::enter(context, location, &dynamic_sizes)?;
    contexts::check_block(context, parent)?;
    let grid = grid.map(Extent::constant);
    let block = block.map(Extent::constant);
    check(target, grid.map(|size| size.unwrap_or(1)), block.map(|size| size.unwrap_or(1)))?;

    let argument = append_empty(parent, location, grid, block, &dynamic_sizes);
    let inside = argument.owner();
    let outcome = body(&inside);

    // `body` can reach the launch, and can move it to where it is freed.
    let Some(mut launch) = op_with_body(parent, &inside) else {
        outcome?;
        return Err(Error::argument("the body moved its launch to another block").into());
    };
    if let Err(error) = outcome {
        abandon_op(&mut launch);
        return Err(error);
    }
    inside.append_operation(terminator(location));
    Ok(launch)
}

/// Gives a `gpu.launch` another grid or block. It is refused if the chip cannot run it, or if code
/// outside the launch's mapped loops has effects, which would then happen more or less often.
pub fn resize<'c: 'a, 'a>(
    launch: &mut impl OperationMutLike<'c, 'a>,
    target: Target,
    grid: Option<[u64; 3]>,
    block: Option<[u64; 3]>,
) -> Result<(), Error> {
    let context = launch.context();
    contexts::prepare(context);
    change_op(launch, |op| {
        reported(context, ErrorKind::InvalidInput, || if is_valid(op) { Ok(()) } else { Err(Failed) })?;
        if !op.is::<gpu::Launch>() || op.block().is_none() {
            return Err(Error::argument("the op is not a gpu.launch in a block"));
        }
        // Sizes that are values are checked when the module is lowered.
        let known_grid = grid.or(Kernel::of(op).grid()).unwrap_or([1; 3]);
        let known_block = block.or(Kernel::of(op).block()).unwrap_or([1; 3]);
        check(target, known_grid, known_block)?;

        let resize = || guarded(op.location(), || Ok(resize_launch(op, grid, block)?));
        reported(context, ErrorKind::Refused, resize)?;
        Ok(())
    })
}

/// Verifies an op. Where no function holds it yet, MLIR cannot tell that the values from outside dominate
/// their uses. Then a copy is verified, in a function of its own that has those values as parameters.
fn is_valid(op: Op<'_>) -> bool {
    let is_attached = op.ancestors().any(|outer| outer.is_function() || outer.is_module());
    let Some(block) = op.block().filter(|_| !is_attached && !op.any(Op::lacks_operand)) else {
        return op.is_valid();
    };
    let context = op.context();
    let holder = func::Func::new(Builder::at_start(block, op.location()), "copy", context.function(&[], &[]));
    let holder = holder.build();
    let body = holder.body().add_block();
    let inside = Builder::at_end(body, op.location());
    let copy = inside.copy(op);
    func::Return::new(inside, &[]).build();

    for user in copy.all() {
        for (position, value) in user.operands().into_iter().enumerate() {
            if !value.is_defined_in(*holder) {
                user.set_operand(position, body.add_argument(value.ty(), op.location()));
            }
        }
    }
    let parameters: Vec<_> = body.arguments().iter().map(|parameter| parameter.ty()).collect();
    holder.set_function_type(context.function(&parameters, &[]));
    let is_valid = holder.is_valid();
    holder.erase();
    is_valid
}

/// Fails with the first of the chip's limits that these sizes break.
pub(crate) fn check<T: Copy + Into<i128>>(target: Target, grid: [T; 3], block: [T; 3]) -> Result<(), Error> {
    match target.limits().check_signed(grid, block).into_iter().next() {
        Some(violation) => Err(violation.into()),
        None => Ok(()),
    }
}

/// Appends a launch with no terminator, and gives an argument of its body, by which to find that.
/// Each size that is not constant is the next of `dynamic_sizes`.
fn append_empty<'c, 'p>(
    parent: &'p Block<'c>,
    location: Location<'c>,
    grid: [Option<i64>; 3],
    block: [Option<i64>; 3],
    dynamic_sizes: &[Value<'c, '_>],
) -> BlockArgument<'c, 'p> {
    let arguments = extend_block(parent, location, dynamic_sizes, |at, dynamic_sizes| {
        let mut dynamic_sizes = dynamic_sizes.iter();
        let mut value_of = |size: Option<i64>| match size {
            Some(constant) => at.index(constant),
            None => *dynamic_sizes.next().expect("a value for each size that is not constant"),
        };
        let grid = grid.map(&mut value_of);
        let block = block.map(&mut value_of);
        let body = create_launch(at, grid, block).body();
        if let Some(terminator) = body.terminator() {
            terminator.erase();
        }
        body.arguments()
    });
    let argument = arguments.first().and_then(|&first| BlockArgument::try_from(first).ok());
    argument.expect("a launch's body has arguments")
}

/// The op of `parent` that has this body. It only compares addresses, so the body may be gone.
fn op_with_body<'c, 'p>(parent: &'p Block<'c>, body: &Block<'c>) -> Option<OperationRefMut<'c, 'p>> {
    let mut ops = successors(parent.first_operation_mut(), OperationLike::next_in_block_mut);
    ops.find(|op| op.regions().any(|region| region.first_block().as_deref() == Some(body)))
}

fn terminator(location: Location<'_>) -> Operation<'_> {
    create_op(location, &[], |at, _| {
        gpu::Terminator::new(at).build();
    })
}
