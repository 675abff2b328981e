//! Safe programs that misuse `melior`'s loose lifetimes, and that must not reach freed memory
//! through Warpbound. `make memcheck TESTS=handles::` shows that they do not.

use crate::support::{target, trial};
use anyhow::{Context as _, Result, ensure};
use libtest_mimic::Trial;
use std::{
    iter::successors,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};
use warpbound::{
    Error, ErrorKind,
    forall::{Extent, Forall, Mapping, Place, Unit},
    launch,
    melior::{
        Context,
        dialect::arith,
        ir::{
            attribute::{ArrayAttribute, IntegerAttribute},
            operation::{OperationBuilder, OperationLike, OperationMutLike},
            *,
        },
    },
    units::{IdBuilder, Ids, UnitIds, distribute},
};

pub fn tests() -> Vec<Trial> {
    macro_rules! trials {
        ($($test:ident),* $(,)?) => { vec![$(trial(concat!("handles::", stringify!($test)), $test)),*] };
    }
    trials![
        an_op_of_a_dropped_context_is_refused,
        an_id_whose_type_was_dropped_is_refused,
        parts_of_another_context_are_refused,
        a_freed_id_is_refused,
        a_freed_operand_is_refused,
        a_use_outside_the_block_is_refused,
        an_id_builder_may_compile_in_its_own_context,
        an_id_builder_may_make_unregistered_ops,
        a_block_of_another_context_is_refused,
        values_outlive_a_failed_launch,
        values_outlive_a_failed_loop,
        values_outlive_a_panic,
        a_body_cannot_free_its_launch,
    ]
}

const TAGGED_LOOP: &str = "func.func @f(%m: memref<2xindex>) {
    scf.forall (%i) in (2) { memref.store %i, %m[%i] : memref<2xindex> } {mine}
    return }";

const MAPPED_LOOP: &str = "func.func @f(%m: memref<2xindex>) {
    scf.forall (%i) in (2) { memref.store %i, %m[%i] : memref<2xindex> } {mapping = [#gpu.thread<x>]}
    return }";

/// An id builder whose one id is what a closure gives.
struct OneId<F>(F);

fn one_id<F>(make: F) -> OneId<F>
where
    F: for<'c, 'b> Fn(&'c Context, &'b Block<'c>, Location<'c>) -> Result<Value<'c, 'b>, Error>,
{
    OneId(make)
}

impl<F> IdBuilder for OneId<F>
where
    F: for<'c, 'b> Fn(&'c Context, &'b Block<'c>, Location<'c>) -> Result<Value<'c, 'b>, Error>,
{
    fn build<'c, 'b>(
        &self,
        context: &'c Context,
        block: &'b Block<'c>,
        at: Location<'c>,
        _: &[u64],
    ) -> Result<Ids<'c, 'b>, Error> {
        let Self(make) = self;
        Ok(Ids::new(vec![make(context, block, at)?], vec![1], vec![1]))
    }
}

fn zero<'c>(context: &'c Context, at: Location<'c>) -> Operation<'c> {
    arith::constant(context, IntegerAttribute::new(Type::index(context), 0).into(), at)
}

/// The result has whatever lifetime the caller asks for.
fn append<'c: 'any, 'any>(block: &Block<'c>, op: Operation<'c>) -> Result<Value<'c, 'any>, Error> {
    Ok(block.append_operation(op).result(0)?.into())
}

/// The first op's result, as if all that the block holds lived as long as the block's own context.
fn first_result<'c, 'b>(block: &'b Block<'c>) -> Result<Value<'c, 'b>, Error> {
    let first = block.first_operation().ok_or_else(failure)?;
    Ok(first.result(0)?.into())
}

fn failure() -> Error {
    Error::new(ErrorKind::InvalidArgument, "no")
}

fn ones<'c, 'a>() -> [Extent<'c, 'a>; 3] {
    [1; 3].map(Into::into)
}

/// Distributes a loop, and gives the outcome and the module.
fn attempt<'c>(context: &'c Context, builder: &dyn IdBuilder) -> Result<(Result<usize, Error>, Module<'c>)> {
    let mut module = warpbound::parse(context, TAGGED_LOOP, "f.mlir")?;
    Ok((distribute(context, &mut module, "mine", builder), module))
}

fn ensure_refused(outcome: Result<usize, Error>, module: &Module<'_>, reason: &str) -> Result<()> {
    ensure!(module.as_operation().to_string().contains("scf.forall"), "the module changed");
    let error = outcome.err().context("it was accepted")?;
    ensure!(error.to_string().contains(reason), "{error}");
    ensure!(error.position().is_some_and(|at| at.line == 2), "{error}");
    Ok(())
}

fn an_op_of_a_dropped_context_is_refused() -> Result<()> {
    let builder = one_id(|_, block, _| {
        let temporary = warpbound::context();
        append(block, zero(&temporary, Location::unknown(&temporary)))?;
        first_result(block)
    });
    let context = warpbound::context();
    let (outcome, module) = attempt(&context, &builder)?;
    ensure_refused(outcome, &module, "an op that its context does not know")
}

fn an_id_whose_type_was_dropped_is_refused() -> Result<()> {
    let builder = one_id(|_, block, at| {
        let temporary = Context::new();
        append(block, zero(&temporary, at))?;
        first_result(block)
    });
    let context = warpbound::context();
    let (outcome, module) = attempt(&context, &builder)?;
    ensure_refused(outcome, &module, "is not an index")
}

fn parts_of_another_context_are_refused() -> Result<()> {
    #[derive(Clone, Copy, Debug)]
    enum Part {
        Attribute,
        NestedAttribute,
        ResultType,
        ArgumentType,
        Location,
    }

    fn op_with<'c>(part: Part, own: &'c Context, other: &'c Context) -> Result<Operation<'c>, Error> {
        let at = Location::unknown(own);
        let mut op = zero(own, at);
        match part {
            Part::Attribute => op.set_attribute("note", Attribute::unit(other)),
            Part::NestedAttribute => {
                op.set_attribute("note", ArrayAttribute::new(own, &[Attribute::unit(other)]).into());
            }
            Part::ResultType => {
                let cast = OperationBuilder::new("builtin.unrealized_conversion_cast", at);
                op = cast.add_results(&[Type::float32(other)]).build()?;
            }
            Part::ArgumentType => {
                let region = Region::new();
                region.append_block(Block::new(&[(Type::float32(other), at)]));
                op = OperationBuilder::new("scf.execute_region", at).add_regions([region]).build()?;
            }
            Part::Location => op.set_location(Location::unknown(other)),
        }
        Ok(op)
    }

    let context = warpbound::context();
    for part in [Part::Attribute, Part::NestedAttribute, Part::ResultType, Part::ArgumentType, Part::Location]
    {
        let other = Context::new();
        let builder = one_id(|own, block, at| {
            let id = append(block, zero(own, at))?;
            let shorter: &Block<'_> = block;
            shorter.append_operation(op_with(part, own, &other)?);
            Ok(id)
        });
        let (outcome, module) = attempt(&context, &builder)?;
        drop(other);
        ensure_refused(outcome, &module, "another context").with_context(|| format!("{part:?}"))?;
    }
    Ok(())
}

fn a_freed_id_is_refused() -> Result<()> {
    let builder = one_id(|context, _, at| {
        let never_appended = zero(context, at);
        Ok(never_appended.result(0)?.into())
    });
    let context = warpbound::context();
    let (outcome, module) = attempt(&context, &builder)?;
    ensure_refused(outcome, &module, "gave a value that its block does not define")
}

fn a_freed_operand_is_refused() -> Result<()> {
    let builder = one_id(|context, block, at| {
        let temporary = Block::new(&[]);
        let operand = append(&temporary, zero(context, at))?;
        append(block, arith::addi(operand, operand, at))
    });
    let context = warpbound::context();
    let (outcome, module) = attempt(&context, &builder)?;
    ensure_refused(outcome, &module, "used a value or block from outside")
}

fn a_use_outside_the_block_is_refused() -> Result<()> {
    let context = warpbound::context();
    let kept = Block::new(&[]);
    let builder = one_id(|context, block, at| {
        let id = append(block, zero(context, at))?;
        append(&kept, arith::addi(id, id, at))?;
        Ok(id)
    });
    let (outcome, module) = attempt(&context, &builder)?;
    let refusal = ensure_refused(outcome, &module, "outside its block");
    drop(module);
    drop(kept);
    refusal
}

fn an_id_builder_may_compile_in_its_own_context() -> Result<()> {
    let builder = one_id(|context, block, at| {
        let temporary = warpbound::context();
        warpbound::lower(&mut warpbound::parse(&temporary, MAPPED_LOOP, "g.mlir")?, target("sm_90"))?;
        append(block, zero(context, at))
    });
    let context = warpbound::context();
    let (outcome, _) = attempt(&context, &builder)?;
    ensure!(outcome == Ok(1), "{outcome:?}");
    Ok(())
}

fn an_id_builder_may_make_unregistered_ops() -> Result<()> {
    let builder = one_id(|context, block, at| {
        append(block, OperationBuilder::new("my.id", at).add_results(&[Type::index(context)]).build()?)
    });
    let context = warpbound::context();
    context.set_allow_unregistered_dialects(true);
    let (outcome, module) = attempt(&context, &builder)?;
    ensure!(outcome == Ok(1) && module.as_operation().to_string().contains("my.id"), "{outcome:?}");
    Ok(())
}

fn a_block_of_another_context_is_refused() -> Result<()> {
    let context = warpbound::context();
    let module = Module::new(Location::unknown(&context));
    let errors = {
        let other = warpbound::context();
        let at = Location::unknown(&other);
        let host = module.body();
        let ids = UnitIds::new(Mapping::new(Unit::Thread, [Place::X])?, [2, 1, 1], target("sm_90"))?;
        [
            launch::create(&other, &host, at, target("sm_90"), ones(), ones(), |_| Ok(())).err(),
            ids.build(&other, &host, at, &[2]).err(),
        ]
    };
    ensure!(!module.as_operation().to_string().contains("gpu."), "the module changed");
    for error in errors {
        ensure!(error.is_some_and(|error| error.kind() == ErrorKind::InvalidArgument));
    }
    Ok(())
}

fn ensure_unbounded(escaped: Option<Value<'_, '_>>) -> Result<()> {
    let range = warpbound::range_of(escaped.context("the body did not run")?);
    ensure!(range == Some(i64::MIN..=i64::MAX), "{range:?}");
    Ok(())
}

fn values_outlive_a_failed_launch() -> Result<()> {
    let context = warpbound::context();
    let at = Location::unknown(&context);
    let module = Module::new(at);
    let host = module.body();
    let mut escaped = None;
    let outcome = launch::create(&context, &host, at, target("sm_90"), ones(), ones(), |body| {
        escaped = Some(body.argument(0)?.into());
        Err(failure())
    });
    ensure!(outcome.is_err() && !module.as_operation().to_string().contains("gpu.launch"));
    ensure_unbounded(escaped)
}

fn values_outlive_a_failed_loop() -> Result<()> {
    let context = warpbound::context();
    let at = Location::unknown(&context);
    let mut escaped = None;
    let outcome = Forall::new([2.into()]).build(&context, at, |body, counters| {
        // The inner loop loses its operand when the outer one fails.
        let inner = Forall::new([counters[0].into()]).build(&context, at, |inner, _| {
            escaped = Some(inner.argument(0)?.into());
            Ok::<_, Error>(())
        })?;
        body.append_operation(inner);
        Err(failure())
    });
    ensure!(outcome.is_err());
    ensure_unbounded(escaped)
}

fn values_outlive_a_panic() -> Result<()> {
    let context = warpbound::context();
    let at = Location::unknown(&context);
    let mut escaped = None;
    let build = || {
        Forall::new([2.into()]).build::<Error>(&context, at, |body, _| {
            escaped = Some(body.argument(0)?.into());
            resume_unwind(Box::new(()))
        })
    };
    ensure!(catch_unwind(AssertUnwindSafe(build)).is_err());
    ensure_unbounded(escaped)
}

fn a_body_cannot_free_its_launch() -> Result<()> {
    let context = warpbound::context();
    let at = Location::unknown(&context);
    let module = Module::new(at);
    let host = module.body();
    let outcome = launch::create(&context, &host, at, target("sm_90"), ones(), ones(), |_| {
        let ops = successors(host.first_operation_mut(), OperationLike::next_in_block_mut);
        let mut launch = ops.last().ok_or_else(failure)?;
        let temporary = Block::new(&[]);
        launch.move_before(temporary.append_operation(zero(&context, at)));
        Ok::<_, Error>(())
    });
    let error = outcome.err().context("it was accepted")?;
    ensure!(error.kind() == ErrorKind::InvalidArgument && error != failure(), "{error}");
    Ok(())
}
