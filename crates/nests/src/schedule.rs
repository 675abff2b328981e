//! What the planner decides.

use crate::{
    dependence::{Assumptions, Conflict},
    nest::{LoopId, Nest, PartId, Shape, StatementId},
};
use std::collections::BTreeSet;

/// How a nest runs.
#[derive(Debug)]
pub struct Schedule {
    /// That of the whole nest.
    pub plan: PartPlan,
    /// Whether it has any kernel.
    pub has_kernel: bool,
    /// It is only right if these hold.
    pub assumptions: Assumptions,
    /// Where each loop runs. One that was split may have several places.
    pub places: Vec<BTreeSet<Place>>,
    /// For each loop, why no kernel can spread it whole, if none can.
    pub hindrances: Vec<Option<Hindrance>>,
}

/// How a part runs. One that has no plan stays as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartPlan {
    /// Which.
    pub part: PartId,
    /// How.
    pub form: Form,
}

/// What becomes of a part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    /// These steps replace an open part. They hold each of its statements once.
    Rebuilt(Vec<Step>),
    /// A carrying loop stays, around these.
    Kept(Vec<PartPlan>),
    /// Several units share a carrying loop, and their results are joined.
    Reduced {
        /// What runs one iteration.
        over: Units,
        /// The parts in its body.
        inner: Vec<PartPlan>,
    },
}

/// One thing that a rebuilt part does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Step {
    /// A statement, and the parts in it.
    Run { statement: StatementId, inner: Vec<PartPlan> },
    /// A loop that runs in sequence.
    InOrder { over: LoopId, body: Vec<Step> },
    /// Loops whose iterations run at once. Neighbouring units differ in the last. With no loops, one
    /// unit runs the body.
    Spread { loops: Vec<LoopId>, over: Units, body: Vec<Step> },
}

/// What the iterations of loops are spread over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Units {
    /// All threads of a new kernel.
    Grid,
    /// The blocks of a new kernel.
    Blocks,
    /// The threads of one block.
    Threads,
}

/// Where a loop runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// Its iterations run at once.
    Spread(Units),
    /// Likewise, and their results are joined.
    Reduced(Units),
    /// In sequence, within a kernel.
    InKernel,
    /// In sequence on the host, and it launches kernels.
    AroundKernels,
    /// In sequence on the host, with all that is in it.
    OnHost,
}

/// Why a loop cannot be spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hindrance {
    /// Its iterations may depend on each other through memory.
    Dependence(Conflict),
    /// Each iteration needs a value from the one before.
    CarriedValue,
    /// No kernel can hold this statement.
    Statement(StatementId),
    /// Its buffers are too large for a thread to have its own.
    Scratch,
    /// It touches more buffers than a kernel can take.
    Parameters,
}

/// Where each loop runs under a plan.
pub(crate) fn places_in(plan: &PartPlan, nest: &Nest) -> Vec<BTreeSet<Place>> {
    let mut survey = Survey { nest, places: vec![BTreeSet::new(); nest.loops.len()] };
    survey.part(plan, Side::Host);
    // Only the parts that one thread runs have no plan.
    for places in survey.places.iter_mut().filter(|places| places.is_empty()) {
        places.insert(Place::InKernel);
    }
    survey.places
}

#[derive(Clone, Copy)]
enum Side {
    Host,
    Device,
}

/// Each method says whether the code that it visits launches kernels.
struct Survey<'n> {
    nest: &'n Nest,
    places: Vec<BTreeSet<Place>>,
}

impl Survey<'_> {
    fn part(&mut self, plan: &PartPlan, side: Side) -> bool {
        let part = &self.nest.parts[plan.part];
        match (&plan.form, &part.shape) {
            (Form::Rebuilt(steps), _) => self.steps(steps, side),
            (Form::Kept(inner), Shape::Carrying(carrying)) => {
                let launches = self.statement(carrying.body, inner, side);
                self.mark(
                    &self.nest.statements[carrying.body].loops[part.depth..],
                    in_sequence(side, launches),
                );
                launches
            }
            (Form::Reduced { over, inner }, Shape::Carrying(carrying)) => {
                self.statement(carrying.body, inner, Side::Device);
                self.mark(&self.nest.statements[carrying.body].loops[part.depth..], Place::Reduced(*over));
                true
            }
            (_, Shape::Open(_)) => unreachable!("an open part is rebuilt"),
        }
    }

    fn statement(&mut self, statement: StatementId, inner: &[PartPlan], side: Side) -> bool {
        let mut launches = self.nest.statements[statement].launches;
        for plan in inner {
            launches |= self.part(plan, side);
        }
        launches
    }

    fn steps(&mut self, steps: &[Step], side: Side) -> bool {
        let mut any_launches = false;
        for step in steps {
            any_launches |= match step {
                Step::Run { statement, inner } => self.statement(*statement, inner, side),
                Step::InOrder { over, body } => {
                    let launches = self.steps(body, side);
                    self.mark(&[*over], in_sequence(side, launches));
                    launches
                }
                Step::Spread { loops, over, body } => {
                    self.steps(body, Side::Device);
                    self.mark(loops, Place::Spread(*over));
                    true
                }
            };
        }
        any_launches
    }

    fn mark(&mut self, loops: &[LoopId], place: Place) {
        for &each in loops {
            self.places[each].insert(place);
        }
    }
}

fn in_sequence(side: Side, launches: bool) -> Place {
    match side {
        Side::Device => Place::InKernel,
        Side::Host if launches => Place::AroundKernels,
        Side::Host => Place::OnHost,
    }
}
