//! The library's builders, used well and badly.

use crate::support::{target, trial};
use anyhow::{Context as _, Result, ensure};
use libtest_mimic::Trial;
use warpbound::{
    Error, ErrorKind,
    forall::{Extent, Forall, Mapping, Place, Unit},
    ids::{Axis, IdOp},
    launch,
    melior::{
        Context,
        dialect::{arith, func, memref},
        ir::{operation::*, *},
    },
    run::Runner,
    simt,
    units::{IdBuilder, Ids, distribute},
};

pub fn tests() -> Vec<Trial> {
    vec![
        trial("builders::a_masked_loop_runs_on_its_lanes", a_masked_loop_runs_on_its_lanes),
        trial("builders::a_loop_has_lower_bounds_and_steps", a_loop_has_lower_bounds_and_steps),
        trial("builders::a_context_has_the_dialects_of_frontends", a_context_has_the_dialects_of_frontends),
        trial("builders::a_launch_is_resized_in_a_loose_block", a_launch_is_resized_in_a_loose_block),
        trial("builders::a_launch_goes_before_the_return", a_launch_goes_before_the_return),
        trial("builders::a_failed_body_leaves_nothing_dangling", a_failed_body_leaves_nothing_dangling),
        trial("builders::another_context_is_refused", another_context_is_refused),
        trial("builders::an_id_builder_cannot_do_harm", an_id_builder_cannot_do_harm),
        trial("builders::invalid_code_has_no_ranges", invalid_code_has_no_ranges),
    ]
}

const EMPTY: &str = "func.func @f(%m: memref<3xindex>) { return }";

fn body_of<'c, 'm>(module: &'m Module<'c>) -> Result<BlockRef<'c, 'm>> {
    module.body().first_operation().context("no function")?.region(0)?.first_block().context("no body")
}

fn ones<'c, 'a>() -> [Extent<'c, 'a>; 3] {
    [1; 3].map(Into::into)
}

fn a_masked_loop_runs_on_its_lanes() -> Result<()> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, EMPTY, "f.mlir")?;
    let at = Location::unknown(&context);
    let host = body_of(&module)?;
    let mapping = Mapping::new(Unit::Thread, [Place::Linear(0)])?.masked(1 << 63 | 1 << 3 | 1 << 1)?;
    let nest = Forall::new([3.into()]).mapped(mapping).build(&context, at, |body, i| {
        let thread = body.append_operation(IdOp::thread_id(Axis::X).build(&context, at)?).result(0)?;
        body.append_operation(memref::store(thread.into(), host.argument(0)?.into(), i, at));
        Ok::<_, Error>(())
    })?;
    host.insert_operation(0, nest);
    let threads = Runner::new(target("gfx942")).run(&module)?.arguments[0].to_vec();
    ensure!(threads == Some(vec![1i64, 3, 63]), "{threads:?}");
    Ok(())
}

fn a_loop_has_lower_bounds_and_steps() -> Result<()> {
    let context = warpbound::context();
    let at = Location::unknown(&context);
    let source = "func.func @f(%m: memref<4x8xindex>, %lower: index, %step: index) { return }";
    let module = warpbound::parse(&context, source, "f.mlir")?;
    let host = body_of(&module)?;
    let nest = Forall::new([4.into(), 8.into()])
        .lower_bounds([1.into(), host.argument(1)?.into()])
        .steps([host.argument(2)?.into(), 3.into()])
        .mapped(Mapping::new(Unit::Thread, [Place::Y, Place::X])?);
    let built = nest.clone().build(&context, at, |body, counters| {
        body.append_operation(memref::store(counters[1], host.argument(0)?.into(), counters, at));
        Ok::<_, Error>(())
    })?;
    host.insert_operation(0, built);
    let outcome = Runner::new(target("sm_90")).arguments(["=0", "4", "2"]).check(&module)?;
    let written = [0i64, 0, 0, 0, 4, 0, 0, 7];
    ensure!(outcome.arguments[0].to_vec() == Some([[0; 8], written, [0; 8], written].concat()));

    let refusal = |nest: Forall<'_, '_>| {
        nest.build(&context, at, |_, _| Ok::<_, Error>(())).err().map(|error| error.to_string())
    };
    let stalls = refusal(nest.clone().steps([1.into(), 0.into()]));
    ensure!(stalls.as_deref() == Some("error: a step is 0, but must be positive"), "{stalls:?}");
    let short = refusal(nest.lower_bounds([1.into()]));
    ensure!(short.is_some_and(|message| message.contains("the lower bounds have 1 dimensions")));
    Ok(())
}

fn a_context_has_the_dialects_of_frontends() -> Result<()> {
    let context = warpbound::context();
    for op in ["vector.broadcast", "linalg.generic", "index.add", "llvm.intr.assume", "tensor.empty", "cf.br"]
    {
        ensure!(context.is_registered_operation(op), "{op} is not loaded");
    }
    let of_tools = warpbound::internal::context_for_parsing();
    ensure!(!of_tools.is_registered_operation("linalg.generic"), "the tools load linalg at each start");
    Ok(())
}

fn a_launch_is_resized_in_a_loose_block() -> Result<()> {
    let context = warpbound::context();
    let at = Location::unknown(&context);
    let chip = target("sm_90");
    let buffer = Type::parse(&context, "memref<3xindex>").context("a type")?;
    let host = Block::new(&[(buffer, at)]);
    let mut op = launch::create(&context, &host, at, chip, ones(), ones(), |body| {
        let threads = Forall::new([3.into()]).mapped(Mapping::new(Unit::Thread, [Place::X])?);
        body.append_operation(threads.build(&context, at, |body, i| {
            body.append_operation(memref::store(i[0], host.argument(0)?.into(), i, at));
            Ok::<_, Error>(())
        })?);
        Ok::<_, Error>(())
    })?;
    launch::resize(&mut op, chip, None, Some([2, 1, 1]))?;

    // A launch that is not valid is still refused there.
    let loose = Block::new(&[]);
    let mut broken = launch::create(&context, &loose, at, chip, ones(), ones(), |body| {
        body.append_operation(OperationBuilder::new("arith.addi", at).build()?);
        Ok::<_, Error>(())
    })?;
    let refusal = launch::resize(&mut broken, chip, None, Some([2, 1, 1])).err().context("it was resized")?;
    ensure!(refusal.kind() == ErrorKind::InvalidInput, "{refusal}");

    host.append_operation(func::r#return(&[], at));
    let region = Region::new();
    region.append_block(host);
    let name = attribute::StringAttribute::new(&context, "f");
    let signature = attribute::TypeAttribute::new(r#type::FunctionType::new(&context, &[buffer], &[]).into());
    let module = Module::new(at);
    module.body().append_operation(func::func(&context, name, signature, region, &[], at));
    let outcome = Runner::new(chip).run(&module)?;
    ensure!(
        outcome.launches[0].block == [2, 1, 1] && outcome.arguments[0].to_vec() == Some(vec![0i64, 1, 2])
    );
    Ok(())
}

fn a_launch_goes_before_the_return() -> Result<()> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, EMPTY, "f.mlir")?;
    let at = Location::unknown(&context);
    let host = body_of(&module)?;
    let chip = target("sm_90");
    launch::create(&context, &host, at, chip, ones(), [3, 1, 1].map(Into::into), |body| {
        let value = |op| body.append_operation(op).result(0).map(Value::from);
        let thread = value(IdOp::thread_id(Axis::X).build(&context, at)?)?;
        let mask = value(simt::lane_mask(&context, at).into())?;
        let lanes = value(arith::index_cast(mask, Type::index(&context), at))?;
        body.append_operation(memref::store(lanes, host.argument(0)?.into(), &[thread], at));
        Ok::<_, Error>(())
    })?;
    let masks = Runner::new(chip).run(&module)?.arguments[0].to_vec();
    ensure!(masks == Some(vec![7i64; 3]), "{masks:?}");
    Ok(())
}

fn a_failed_body_leaves_nothing_dangling() -> Result<()> {
    /// Whose value a body uses in the host's block, before it fails.
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Misused {
        Nothing,
        Launch,
        Loop,
    }

    let context = warpbound::context();
    let at = Location::unknown(&context);
    let chip = target("sm_90");
    let failure = || Error::new(ErrorKind::InvalidArgument, "no");
    for misused in [Misused::Nothing, Misused::Launch, Misused::Loop] {
        let module = warpbound::parse(&context, EMPTY, "f.mlir")?;
        let host = body_of(&module)?;
        let body = |block: &Block<'_>| {
            if misused != Misused::Nothing {
                let inner = block.argument(0)?.into();
                (*host).insert_operation(0, arith::addi(inner, inner, at));
            }
            Err(failure())
        };
        let returned = match misused {
            Misused::Loop => Forall::new([2.into()]).build(&context, at, |block, _| body(block)).err(),
            _ => launch::create(&context, &host, at, chip, ones(), ones(), body).err(),
        };
        ensure!(returned == Some(failure()), "{returned:?}");

        let expected = if misused == Misused::Nothing { ErrorKind::Refused } else { ErrorKind::InvalidInput };
        let error = warpbound::compile(&module, chip).err().context("it compiled")?;
        ensure!(error.kind() == expected, "{misused:?}: {error}");
    }
    Ok(())
}

fn another_context_is_refused() -> Result<()> {
    let context = warpbound::context();
    let other = warpbound::context();
    let at = Location::unknown(&context);
    let foreign = Location::unknown(&other);
    let block = Block::new(&[(Type::index(&other), foreign)]);
    let errors = [
        IdOp::block_id(Axis::X).build(&context, foreign).err(),
        Forall::new([block.argument(0)?.into()]).build(&context, at, |_, _| Ok(())).err(),
    ];
    ensure!(
        errors.iter().all(|error| error.as_ref().map(Error::kind) == Some(ErrorKind::InvalidArgument)),
        "{errors:?}"
    );
    Ok(())
}

fn an_id_builder_cannot_do_harm() -> Result<()> {
    enum Careless {
        Fails,
        AddsArgument,
    }
    impl IdBuilder for Careless {
        fn build<'c, 'b>(
            &self,
            context: &'c Context,
            block: &'b Block<'c>,
            at: Location<'c>,
            _: &[u64],
        ) -> Result<Ids<'c, 'b>, Error> {
            if matches!(self, Self::Fails) {
                return Err(Error::new(ErrorKind::Missing, "no ids today"));
            }
            Ok(Ids::new(vec![block.add_argument(Type::index(context), at)], vec![1], vec![1]))
        }
    }
    let context = warpbound::context();
    let mut module =
        warpbound::parse(&context, "func.func @f() {\n scf.forall (%i) in (2) {} {mine} return }", "f.mlir")?;
    let mut attempt = |tag, builder: Careless| distribute(&context, &mut module, tag, &builder);
    ensure!(
        attempt("mine", Careless::AddsArgument)
            .is_err_and(|error| error.to_string().contains("cannot add arguments"))
    );
    let error = attempt("mine", Careless::Fails).err().context("it succeeded")?;
    ensure!(
        error.kind() == ErrorKind::Missing && error.position().is_some_and(|at| at.line == 2),
        "{error:?}"
    );
    ensure!(attempt("other", Careless::Fails) == Ok(0));
    Ok(())
}

fn invalid_code_has_no_ranges() -> Result<()> {
    let context = warpbound::context();
    let module = warpbound::parse(&context, EMPTY, "f.mlir")?;
    let at = Location::unknown(&context);
    let host = body_of(&module)?;
    let thread =
        host.insert_operation(0, IdOp::thread_id(Axis::X).upper_bound(8).build(&context, at)?).result(0)?;
    ensure!(warpbound::range_of(thread.into()) == Some(0..=7));
    host.insert_operation(
        0,
        OperationBuilder::new("arith.addi", at).add_results(&[Type::index(&context)]).build()?,
    );
    ensure!(warpbound::range_of(thread.into()) == Some(i64::MIN..=i64::MAX));
    Ok(())
}
