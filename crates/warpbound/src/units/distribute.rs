//! Replacing loops by what an id builder makes.

use super::builder::{IdBuilder, Ids, too_few_units};
use crate::{Error, contexts, copy::on_copy};
use melior::{
    Context,
    ir::{Module, operation::OperationLike},
};
use std::{
    any::Any,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};
use warpbound_ir::{Builder, Failed, Flaw, Offered, Op, Value};
use warpbound_map::Forall;
use warpbound_ops::{prelude::*, scf};

/// Replaces each `scf.forall` that has the attribute `tag` by the iteration that `builder` picks.
/// The counts must be constant. All threads of a unit run its iteration, and barriers are yours to
/// place. Returns how many loops it replaced. On an error the module is unchanged.
pub fn distribute<'c>(
    context: &'c Context,
    module: &mut Module<'c>,
    tag: &str,
    builder: &dyn IdBuilder,
) -> Result<usize, Error> {
    contexts::enter(context, module.as_operation().location(), &[])?;
    let mut distributor = Distributor { context, builder, own_failure: None };
    let outcome = on_copy(module, |root| {
        let count = root.edit(|op| distributor.replace_all(op, tag))?;
        root.verify()?;
        Ok(count)
    });
    match distributor.own_failure {
        Some(OwnFailure::Error(error)) => Err(error),
        Some(OwnFailure::Panic(panic)) => resume_unwind(panic),
        None => {
            let replaced = outcome?;
            *module = replaced.module;
            Ok(replaced.value)
        }
    }
}

/// One call of [`distribute`].
struct Distributor<'c, 'b> {
    context: &'c Context,
    builder: &'b dyn IdBuilder,
    own_failure: Option<OwnFailure>,
}

/// What went wrong in the builder. That is the caller's, and goes back as it is.
enum OwnFailure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

impl Distributor<'_, '_> {
    fn replace_all(&mut self, root: Op<'_>, tag: &str) -> Result<usize, Failed> {
        let tagged = root.find(|op| op.is::<scf::Forall>() && op.has(tag));
        for &op in &tagged {
            self.replace(op)?;
        }
        Ok(tagged.len())
    }

    fn replace(&mut self, op: Op<'_>) -> Result<(), Failed> {
        let forall = Forall::read(op)?;
        let mut at = Builder::before(op);
        let Some(counts) = forall.constant_counts() else {
            return Err(op.error("an id builder needs a loop with constant bounds").emit());
        };
        if counts.contains(&0) {
            op.erase();
            return Ok(());
        }
        let mut ids = self.build(at, &counts).map_err(|refusal| op.error(refusal.to_string()))?;
        if let Some(predicate) = ids.split_off(counts.len()).pop() {
            at = at.when(predicate);
        }
        forall.inline_iteration(at, &ids);
        Ok(())
    }

    /// Inserts the builder's ops, and gives the ids and then any predicate.
    fn build<'a>(&mut self, at: Builder<'a>, counts: &[u64]) -> Result<Vec<Value<'a>>, Refusal> {
        at.adopt(|block, location| {
            let build = || self.builder.build(self.context, block, location, counts);
            let failure = match catch_unwind(AssertUnwindSafe(build)) {
                Ok(Ok(ids)) => return offer(ids, counts.len(), at.context),
                Ok(Err(error)) => OwnFailure::Error(error.or_at(at.location.position())),
                Err(panic) => OwnFailure::Panic(panic),
            };
            self.own_failure = Some(failure);
            Err(Refusal::BuilderFailed)
        })
    }
}

/// The ids and then any predicate, if they suit a loop of this rank.
fn offer<'a, 'c, 'b>(
    built: Ids<'c, 'b>,
    rank: usize,
    context: warpbound_ir::Context<'a>,
) -> Result<Vec<Offered<'a, 'c, 'b>>, Refusal> {
    let Ids { ids, active, available, predicate } = built;
    if ids.len() != rank {
        return Err(Refusal::WrongRank { ids: ids.len(), rank });
    }
    let has_enough = active.iter().zip(&available).all(|(needed, there)| needed <= there);
    if active.len() != available.len() || !has_enough {
        return Err(Refusal::TooFewUnits { active, available });
    }
    let mut offered: Vec<_> = ids.into_iter().map(|value| Offered { value, ty: context.index() }).collect();
    if let Some(value) = predicate {
        offered.push(Offered { value, ty: context.int(1) });
    }
    Ok(offered)
}

/// Why a builder's ids cannot be used.
enum Refusal {
    /// By an error or panic of its own.
    BuilderFailed,
    WrongRank {
        ids: usize,
        rank: usize,
    },
    TooFewUnits {
        active: Vec<u64>,
        available: Vec<u64>,
    },
    Flawed(Flaw),
}

impl From<Flaw> for Refusal {
    fn from(flaw: Flaw) -> Self {
        Self::Flawed(flaw)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuilderFailed => f.write_str("the id builder failed"),
            Self::WrongRank { ids, rank } => {
                write!(f, "the id builder gave {ids} ids, but the loop has {rank} dimensions")
            }
            Self::TooFewUnits { active, available } => f.write_str(&too_few_units(active, available)),
            Self::Flawed(flaw) => f.write_str(describe(*flaw)),
        }
    }
}

fn describe(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::BlockArguments => "an id builder cannot add arguments to its block",
        Flaw::UnknownOp => {
            "the id builder made an op that its context does not know: \
             one of another context, or of a dialect that is not loaded"
        }
        Flaw::OutsideOperand => "the id builder used a value or block from outside its own block",
        Flaw::OutsideUser => "the id builder left a use of its values or blocks outside its block",
        Flaw::OutsideValue => "the id builder gave a value that its block does not define",
        Flaw::WrongType => {
            "the id builder gave an id that is not an index, or a predicate that is not an i1, of its context"
        }
        Flaw::OtherContext => "the id builder used an op, type, attribute or location of another context",
    }
}
