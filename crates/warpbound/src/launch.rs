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

use crate::{
    Error, ErrorKind, Target,
    error::reported,
    forall::{Extent, values},
};
use melior::{
    Context,
    ir::{
        Block, BlockLike, Identifier, Location, RegionLike,
        operation::{OperationBuilder, OperationLike, OperationMutLike, OperationRefMut},
    },
};
use warpbound_ir::{Op, Root, extend_block, inspect_block};
use warpbound_map::{Kernel, create_launch, resize_launch};
use warpbound_ops::prelude::*;

pub(crate) fn check<T: Copy + Into<i128>>(target: Target, grid: [T; 3], block: [T; 3]) -> Result<(), Error> {
    target
        .limits()
        .check_signed(grid, block)
        .into_iter()
        .next()
        .map_or(Ok(()), |violation| Err(violation.into()))
}

/// Appends a launch to `parent`, before any terminator. `body` appends the code of each thread, with
/// no terminator. Sizes that are values are checked when the module is lowered. If `body` fails,
/// no launch is left.
pub fn create<'c, 'p, E: From<Error>>(
    context: &'c Context,
    parent: &'p Block<'c>,
    location: Location<'c>,
    target: Target,
    grid: [Extent<'c, '_>; 3],
    block: [Extent<'c, '_>; 3],
    body: impl FnOnce(&Block<'c>) -> Result<(), E>,
) -> Result<OperationRefMut<'c, 'p>, E> {
    let inputs = [values(&grid)?, values(&block)?].concat();
    crate::adopt_context(context, location, &inputs)?;
    let constant = |size: Extent<'c, '_>| if let Extent::Constant(size) = size { Some(size) } else { None };
    let constants = [grid.map(constant), block.map(constant)];
    check(target, constants[0].map(|size| size.unwrap_or(1)), constants[1].map(|size| size.unwrap_or(1)))?;
    extend_block(parent, location, &inputs, |at, inputs| {
        let mut inputs = inputs.iter().copied();
        let [grid, block] = constants.map(|sizes| {
            sizes.map(|size| {
                size.map_or_else(|| inputs.next(), |size| Some(at.index(size))).unwrap_or_else(|| at.index(1))
            })
        });
        create_launch(at, grid, block).body().terminator().into_iter().for_each(Op::erase);
        Vec::new()
    });
    let made = || {
        let ops = std::iter::successors(parent.first_operation_mut(), OperationLike::next_in_block_mut);
        let launch = ops.filter(|op| op.name() == Identifier::new(context, "gpu.launch")).last()?;
        Some((
            launch,
            launch.region(0).ok()?.first_block()?,
            OperationBuilder::new("gpu.terminator", location).build().ok()?,
        ))
    };
    let (mut launch, inside, end) =
        made().ok_or_else(|| Error::new(ErrorKind::Internal, "the launch was not created"))?;
    let outcome = body(&inside);
    inside.append_operation(end);
    // Ops that wrongly use its values must not be left to dangle.
    if outcome.is_err() && !inspect_block(&inside, |block| block.is_used_outside()) {
        Root::of_operation(&mut launch).edit(|op| op.erase());
    }
    outcome.map(|()| launch)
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
    crate::prepare(context);
    let mut root = Root::of_operation(launch);
    reported(context, ErrorKind::InvalidInput, || root.verify())?;
    let sizes = root.edit(|op| {
        (op.name() == "gpu.launch" && op.block().is_some())
            .then(|| [grid.or(Kernel(op).grid()), block.or(Kernel(op).block())])
    });
    let sizes = sizes.ok_or_else(|| Error::argument("the op is not a gpu.launch in a block"))?;
    let [new_grid, new_block] = sizes.map(|sizes| sizes.unwrap_or([1; 3]));
    check(target, new_grid, new_block)?;
    reported(context, ErrorKind::Refused, || {
        root.guarded(|root| root.edit(|op| Ok(resize_launch(op, grid, block)?)))
    })
    .map(drop)
}
