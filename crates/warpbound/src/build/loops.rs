//! Parallel loops, sequential loops and reductions.

use super::{
    Builder, IntoMapping, IntoSpan, IntoSpans, Operand, Operands, Scalar, Span, Value, Values,
    operand::{Checked, Input, Number},
    scopes::Owner,
    site::{Outcome, Site, Stop, attach, kinds, mistake, types},
    value::{Kind, Made},
};
use crate::forall::{self, Extent, Forall, Mapping};
use warpbound_ops::{OpKind, scf};

const BOUND: &str = "a bound of a loop";
const STEP: &str = "the step of a loop";

/// Loops. Those that have no results give back what `body` does, such as a `Result` of yours.
impl<'b> Builder<'b> {
    /// A loop whose iterations do not depend on each other: an `scf.forall` with no mapping. In a module with no
    /// GPU code, [offloading](crate::Options::offload) makes a kernel of it. Inside a kernel it runs in sequence.
    #[track_caller]
    pub fn forall<S: IntoSpans<'b>, T>(&'b self, spans: S, body: impl FnOnce(S::Counters) -> T) -> T {
        self.site().forall(&spans.into_spans().each, Ok(None), body)
    }

    /// [`Self::forall`], spread over blocks, warps or threads.
    ///
    /// ```
    /// use warpbound::{build::{Builder, DYNAMIC, Scalar::F32, span}, forall::Unit};
    /// # let context = warpbound::context();
    /// let b = Builder::new(&context);
    /// b.function("clear", |takes| {
    ///     let x = takes.buffer(F32, &[DYNAMIC]);
    ///     let length = x.dim(0);
    ///     b.forall_on(Unit::Block, span(0, length).step(256), |start| {
    ///         b.forall_on(Unit::Thread, (length - start).min(256), |i| x.store(start + i, 0));
    ///     });
    /// });
    /// let compiled = warpbound::compile(&b.finish()?, warpbound::Target::new("gfx942")?)?;
    /// assert_eq!(compiled.manifest.kernels[0].block, Some([256, 1, 1]));
    /// # Ok::<(), warpbound::Error>(())
    /// ```
    #[track_caller]
    pub fn forall_on<S: IntoSpans<'b>, T>(
        &'b self,
        units: impl IntoMapping,
        spans: S,
        body: impl FnOnce(S::Counters) -> T,
    ) -> T {
        let spans = spans.into_spans().each;
        let mapping = units.into_mapping(spans.len()).map(Some).map_err(Stop::from);
        self.site().forall(&spans, mapping, body)
    }

    /// A loop that runs in order: an `scf.for`.
    #[track_caller]
    pub fn for_each<T>(&'b self, span: impl IntoSpan<'b>, body: impl FnOnce(Value<'b>) -> T) -> T {
        let mut given = None;
        self.fold(span, (), |counter, ()| given = Some(body(counter)));
        given.expect("each body runs")
    }

    /// A loop that runs in order and carries values. `body` gets the counter and the values so far, and gives
    /// the next ones. The last ones are the result.
    #[track_caller]
    pub fn fold<I: Operands<'b>, N: Operands<'b, Values = I::Values>>(
        &'b self,
        span: impl IntoSpan<'b>,
        initial: I,
        body: impl FnOnce(Value<'b>, I::Values) -> N,
    ) -> I::Values {
        let next = |counter, carried| body(counter, I::Values::from_values(carried)).into_inputs();
        I::Values::from_values(self.site().fold(span.into_span(), &initial.into_inputs(), next))
    }

    /// Combines `initial` and each iteration's `term`, in any grouping: an `scf.parallel`. `combine` must be
    /// associative. In the body of a block, warpgroup or warp, the threads of that unit share the work.
    ///
    /// ```
    /// use warpbound::{build::{Builder, Scalar::I32}, forall::Unit, run::Runner};
    /// # let context = warpbound::context();
    /// let b = Builder::new(&context);
    /// b.function("row_maxima", |takes| {
    ///     let (matrix, maxima) = (takes.buffer(I32, &[2, 3]), takes.buffer(I32, &[2]));
    ///     b.forall_on(Unit::Block, 2, |row| {
    ///         maxima.store(row, b.reduce(3, i32::MIN, |column| matrix.load((row, column)), |x, y| x.max(y)));
    ///     });
    /// });
    /// let runner = Runner::new(warpbound::Target::new("sm_90")?).arguments(["2x3=1:7:2:-5:-4:-9", "=0"]);
    /// assert_eq!(runner.check(&b.finish()?)?.arguments[1].to_vec(), Some(vec![7, -4]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn reduce<S: IntoSpans<'b>, T: Operand<'b>>(
        &'b self,
        spans: S,
        initial: impl Operand<'b>,
        term: impl FnOnce(S::Counters) -> T,
        combine: impl FnOnce(Value<'b>, Value<'b>) -> Value<'b>,
    ) -> Value<'b> {
        let term = |counters| term(S::Counters::from_values(counters)).into_input();
        self.site().reduce(&spans.into_spans().each, initial.into_input(), term, combine)
    }

    /// [`Self::reduce`] by addition, from zero.
    #[track_caller]
    pub fn sum<S: IntoSpans<'b>>(
        &'b self,
        spans: S,
        term: impl FnOnce(S::Counters) -> Value<'b>,
    ) -> Value<'b> {
        let site = self.site();
        self.reduce(spans, 0, term, |left, right| site.add(left, right))
    }
}

/// The operands of an `scf.for` or `scf.parallel`, with one of each for each dimension.
#[derive(Default)]
struct Bounds<'b> {
    lower: Vec<Made<'b>>,
    upper: Vec<Made<'b>>,
    steps: Vec<Made<'b>>,
}

impl<'b> Site<'b> {
    fn forall<C: Values<'b>, T>(
        self,
        spans: &[Span<'b>],
        mapping: Outcome<Option<Mapping>>,
        body: impl FnOnce(C) -> T,
    ) -> T {
        let op = self.attempt(|site| {
            let mut forall = site.describe_forall(spans)?;
            if let Some(mapping) = mapping? {
                forall = forall.mapped(mapping);
            }
            Ok(forall.without_body(site.builder.context, site.location())?)
        });
        let body = self.body(Owner::Loop, &self.counters(spans), |counters| body(C::from_values(counters)));
        if let Some(op) = op {
            attach(&op, 0, body.draft, forall::terminator(self.location()));
            self.attempt(|site| site.append(op, &[]));
        }
        body.given
    }

    fn describe_forall(self, spans: &[Span<'b>]) -> Outcome<Forall<'b, 'b>> {
        check_rank(spans)?;
        let extents = |part: fn(&Span<'b>) -> Input<'b>, role| -> Outcome<Vec<_>> {
            spans.iter().map(|span| self.extent(part(span), role)).collect()
        };
        let lower = extents(|span| span.lower, BOUND)?;
        let upper = extents(|span| span.upper, BOUND)?;
        let steps = extents(|span| span.step, STEP)?;
        Ok(Forall::new(upper).lower_bounds(lower).steps(steps))
    }

    /// An index that stays a constant if it is given as one.
    pub fn extent(self, input: Input<'b>, role: &str) -> Outcome<Extent<'b, 'b>> {
        match constant_of(input) {
            Some(constant) => Ok(Extent::Constant(constant)),
            None => Ok(Extent::Value(self.number(input, Scalar::Index, role)?.raw)),
        }
    }

    fn fold(
        self,
        span: Span<'b>,
        initial: &[Input<'b>],
        next: impl FnOnce(Value<'b>, Vec<Value<'b>>) -> Vec<Input<'b>>,
    ) -> Vec<Value<'b>> {
        let bounds = self.attempt(|site| site.bounds(&[span]));
        let start = |&input: &Input<'b>| self.attempt(|site| site.as_it_is(site.check(input)?));
        let initial: Vec<_> = initial.iter().map(start).collect();

        let mut arguments = self.counters(&[span]);
        arguments.extend(initial.iter().map(|made| made.map(|made| made.kind)));
        let body = self.body(Owner::Loop, &arguments, |mut arguments| {
            let counter = arguments.remove(0);
            let next = next(counter, arguments);
            self.attempt(|site| site.check_all(&next))
        });

        self.values(initial.len(), |site| {
            let Bounds { lower, upper, steps } = bounds.ok_or(Stop::Earlier)?;
            let initial: Vec<_> = initial.into_iter().collect::<Option<_>>().ok_or(Stop::Earlier)?;
            let next = site.as_kinds(&body.given.ok_or(Stop::Earlier)?, &kinds(&initial), "carried value")?;
            let op = site.create(&[lower, upper, steps, initial].concat(), |at, operands| {
                let [lower, upper, step, ref initial @ ..] = *operands else { unreachable!("three bounds") };
                scf::For::new(at, lower, upper, step, initial).results_types(&types(initial)).build();
            });
            attach(&op, 0, body.draft, site.plain(OpKind::ScfYield, &next));
            site.append(op, &kinds(&next))
        })
    }

    fn reduce(
        self,
        spans: &[Span<'b>],
        initial: Input<'b>,
        term: impl FnOnce(Vec<Value<'b>>) -> Input<'b>,
        combine: impl FnOnce(Value<'b>, Value<'b>) -> Value<'b>,
    ) -> Value<'b> {
        let check = |input| -> Option<Checked<'b>> { self.attempt(|site| site.check(input)) };
        let bounds = self.attempt(|site| site.bounds(spans));
        let initial = check(initial);
        let body = self.body(Owner::Loop, &self.counters(spans), |counters| check(term(counters)));
        let ends = self.attempt(|site| {
            let (term, initial) = body.given.zip(initial).ok_or(Stop::Earlier)?;
            site.alike([term, initial], "the initial value of a reduction")
        });

        let kind = ends.map(|[term, _]| term.kind);
        let combiner =
            self.body(Owner::Loop, &[kind; 2], |sides| check(combine(sides[0], sides[1]).into_input()));

        self.value(|site| {
            let Bounds { lower, upper, steps } = bounds.ok_or(Stop::Earlier)?;
            let [term, initial] = ends.ok_or(Stop::Earlier)?;
            let combined =
                site.as_kind(combiner.given.ok_or(Stop::Earlier)?, term.kind, "a combined value")?;
            let reduce = site.create(&[term], |at, terms| {
                scf::Reduce::new(at, terms).reductions(1).build();
            });
            attach(&reduce, 0, combiner.draft, site.plain(OpKind::ScfReduceReturn, &[combined]));

            let op = site.create(&[lower, upper, steps, vec![initial]].concat(), |at, operands| {
                let groups: Vec<_> = operands.chunks(spans.len()).collect();
                let [lower, upper, steps, initial] = groups[..] else { unreachable!("four groups") };
                let parallel = scf::Parallel::new(at).lower_bound(lower).upper_bound(upper).step(steps);
                parallel.init_vals(initial).results_types(&types(initial)).build();
            });
            attach(&op, 0, body.draft, reduce);
            site.result_of(op, term.kind)
        })
    }

    fn counters(self, spans: &[Span<'b>]) -> Vec<Option<Kind<'b>>> {
        vec![Some(self.kind(Scalar::Index)); spans.len()]
    }

    fn bounds(self, spans: &[Span<'b>]) -> Outcome<Bounds<'b>> {
        check_rank(spans)?;
        let mut bounds = Bounds::default();
        for span in spans {
            constant_of(span.step).map(forall::check_step).transpose()?;
            bounds.lower.push(self.number(span.lower, Scalar::Index, BOUND)?);
            bounds.upper.push(self.number(span.upper, Scalar::Index, BOUND)?);
            bounds.steps.push(self.number(span.step, Scalar::Index, STEP)?);
        }
        Ok(bounds)
    }
}

fn check_rank(spans: &[Span<'_>]) -> Outcome<()> {
    if spans.is_empty() { mistake!("a loop needs at least one dimension") } else { Ok(()) }
}

/// A Rust integer that an index can hold.
fn constant_of(input: Input<'_>) -> Option<i64> {
    let Input::Literal(literal) = input else { return None };
    let Number::Integer(integer) = literal.number else { return None };
    integer.try_into().ok()
}
