//! Parallel loops: their units, mappings and bounds, and how they share out memory.

use super::{Generator, Scope, expressions::Number, memory::Region};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Block,
    Warpgroup,
    Warp,
    Lane,
    Thread,
}

use Unit::*;

/// One dimension of a loop. Each bound is a literal or the name of a value.
struct Dimension {
    lower: Number,
    upper: String,
    step: Number,
    /// An upper bound on its iterations, at least 1.
    most: i64,
}

impl Dimension {
    fn plain(count: i64) -> Self {
        Self { lower: literal(0), upper: count.to_string(), step: literal(1), most: count }
    }
}

fn literal(value: i64) -> Number {
    Number::new(value.to_string(), value, value)
}

impl Generator {
    /// Usually a unit below the enclosing one, but any can come.
    fn unit(&mut self, parent: Option<Unit>) -> Option<Unit> {
        let [block, warpgroup, warp, lane, thread] = match parent {
            None => [80, 2, 3, 2, 8],
            Some(Block) => [2, 12, 25, 6, 50],
            Some(Warpgroup) => [1, 2, 50, 10, 30],
            Some(Warp) => [1, 1, 3, 60, 30],
            Some(Lane | Thread) => [3, 2, 3, 10, 20],
        };
        let units = [(thread, Thread), (block, Block), (warp, Warp), (lane, Lane), (warpgroup, Warpgroup)];
        (!self.choices.chance(6)).then(|| self.choices.weighted(&units))
    }

    fn iterations(&mut self, unit: Option<Unit>) -> i64 {
        let (usual, edges): (i64, &[i64]) = match unit {
            Some(Block) if std::mem::take(&mut self.may_exceed_grid) => {
                return self.choices.between(65_530, 66_000);
            }
            Some(Block) => (8, &[12, 24, 30]),
            Some(Warpgroup) => (3, &[4, 5, 9]),
            Some(Warp) => (6, &[4, 8, 16, 17, 33]),
            Some(Lane) => (40, &[32, 64, 31, 33, 65, 100]),
            Some(Thread) => (100, &[32, 64, 128, 256, 200, 65, 1024, 1025, 1500]),
            None => (4, &[6]),
        };
        if self.choices.chance(30) { self.choices.pick(edges) } else { self.choices.between(1, usual) }
    }

    fn mask(&mut self, parent: Option<Unit>, unit: Option<Unit>) -> Option<i64> {
        let width = match (parent, unit?) {
            (None | Some(Block), Warpgroup) => 3,
            (Some(Warpgroup), Warp) => 4,
            (None, Block) | (None | Some(Block), Warp) => 8,
            (None | Some(Block | Warpgroup), Thread) => 62,
            (None | Some(Block | Warpgroup | Warp), Lane | Thread) => 32,
            _ => return None,
        };
        self.choices.chance(6).then(|| self.choices.between(1, (1 << width) - 1))
    }

    fn mapping(&mut self, unit: Unit, rank: usize, mask: Option<i64>) -> String {
        let name = ["block", "warpgroup", "warp", "lane", "thread"][unit as usize];
        let is_linear = rank > 3 || unit == Lane || mask.is_some() || self.choices.chance(45);
        let choices = if self.choices.chance(15) { rank.max(3) } else { rank };
        let mut ids: Vec<_> = (0..choices).collect();
        self.choices.shuffle(&mut ids);
        let spell = |&id: &usize| match is_linear {
            true => format!("#gpu.{name}<linear_dim_{id}>"),
            false => format!("#gpu.{name}<{}>", ["x", "y", "z"][id]),
        };
        let mut parts: Vec<_> = ids[..rank].iter().map(spell).collect();
        parts.extend(mask.map(|mask| format!("#gpu.mask<{mask:#x}>")));
        format!(" {{mapping = [{}]}}", parts.join(", "))
    }

    /// A run-time count of at most `most`, which the compiler may or may not be able to bound.
    fn count(&mut self, scope: &Scope, most: i64) -> Number {
        let fitting: Vec<_> =
            scope.numbers.iter().filter(|number| number.high <= most && number.low > -100).cloned().collect();
        match self.choices.between(0, 3) {
            0 if !fitting.is_empty() => self.choices.pick(&fitting),
            1 => self.below(scope, most + 1),
            2 => {
                let (rest, slack) = (self.below(scope, most + 2), self.choices.between(0, most));
                let map = format!("(d0) -> ({} - d0, {most})", most + slack);
                Number::new(self.value(format!("affine.min affine_map<{map}>({rest})")), -1, most)
            }
            // An argument's value is known here, but not to the compiler.
            _ => {
                let (argument, count) = (&scope.numbers[0], most - self.choices.between(0, most.min(2)));
                let count = self.apply(&format!("d0 + {}", count - argument.high), &[&argument.name]);
                Number::new(count, 0, most)
            }
        }
    }

    /// A dimension that starts or ends within a few steps of a limit of `index`.
    fn extreme_dimension(&mut self, scope: &Scope, most: i64) -> Dimension {
        let step = self.choices.pick(&[1, 2, 5, 1 << 24, 1 << 40]);
        let span = step * (most - 1) + self.choices.between(1, step.min(5));
        let margin = self.choices.between(0, 2);
        // The least index stands for a run-time value in a list of bounds.
        let lower =
            if self.choices.chance(30) { i64::MIN + 1 + margin } else { i64::MAX - margin - step * most };
        let upper = if self.choices.chance(40) {
            // The argument's value is known here, but not to the compiler.
            let argument = &scope.numbers[0];
            let rest = self.constant((lower + span).wrapping_sub(argument.high));
            self.value(format!("arith.addi {rest}, {argument} : index"))
        } else {
            (lower + span).to_string()
        };
        Dimension { lower: literal(lower), upper, step: literal(step), most }
    }

    fn dimension(&mut self, scope: &Scope, most: i64) -> Dimension {
        if self.choices.chance(4) {
            return self.extreme_dimension(scope, most);
        }
        let lower = match self.choices.between(0, 11) {
            0..9 => literal(0),
            9 => literal(self.choices.between(0, 20) - 10),
            10 => literal(self.landmark()),
            _ => self.tame(scope),
        };
        let step = match self.choices.between(0, 15) {
            0..13 => literal(1),
            13 | 14 => literal(self.choices.pick(&[2, 3, 7, 32, 1 << 24])),
            _ => {
                let rest = self.below(scope, 3);
                Number::new(self.apply("d0 + 1", &[&rest.name]), 1, 3)
            }
        };
        let count = match self.choices.between(0, 49) {
            0..38 => literal(most),
            38 => literal(self.choices.between(-2, 0)),
            _ => self.count(scope, most),
        };
        let overshoot = self.choices.between(0, step.low - 1);
        let is_literal = |number: &Number| !number.name.starts_with('%');
        let upper = if [&lower, &step, &count].into_iter().all(is_literal) {
            (lower.low + step.low * count.low - overshoot).to_string()
        } else if (&*lower.name, &*step.name) == ("0", "1") {
            count.name
        } else {
            let [lower, step, count] = [&lower, &step, &count].map(|number| self.materialize(number));
            let span = self.value(format!("arith.muli {count}, {step} : index"));
            self.apply(&format!("d0 + d1 - {overshoot}"), &[&lower, &span])
        };
        Dimension { lower, upper, step, most }
    }

    fn materialize(&mut self, number: &Number) -> String {
        if number.name.starts_with('%') { number.name.clone() } else { self.constant(number.low).name }
    }

    /// Opens a loop of these dimensions. Gives its scope, and a number that no two iterations share.
    fn open(&mut self, scope: &Scope, unit: Option<Unit>, dimensions: &[Dimension]) -> (Scope, Number) {
        let list = |part: fn(&Dimension) -> &str| dimensions.iter().map(part).collect::<Vec<_>>().join(", ");
        let is_normal = |dimension: &Dimension| (&*dimension.lower.name, &*dimension.step.name) == ("0", "1");
        let bounds = if dimensions.iter().all(|each| is_normal(each) && !each.upper.starts_with('-')) {
            format!("in ({})", list(|each| &each.upper))
        } else {
            format!(
                "= ({}) to ({}) step ({})",
                list(|each| &each.lower.name),
                list(|each| &each.upper),
                list(|each| &each.step.name)
            )
        };
        let counters: Vec<_> = dimensions.iter().map(|_| self.name()).collect();
        self.line(format!("scf.forall ({}) {bounds} {{", counters.join(", ")));

        let total = dimensions.iter().map(|dimension| dimension.most).product();
        let mut inner = Scope { unit: unit.or(scope.unit), ..scope.inner(total) };
        let (mut ordinals, mut terms, mut stride) = (Vec::new(), Vec::new(), total);
        for (counter, dimension @ Dimension { lower, step, most, .. }) in counters.into_iter().zip(dimensions)
        {
            stride /= most;
            terms.push(format!("d{} * {stride}", ordinals.len()));
            ordinals.push(if is_normal(dimension) {
                counter.clone()
            } else {
                let (lower, step) = (self.materialize(lower), self.materialize(step));
                let distance = self.value(format!("arith.subi {counter}, {lower} : index"));
                self.value(format!("arith.divui {distance}, {step} : index"))
            });
            inner.define(Number::new(counter, lower.low, lower.high + step.high * (most - 1)));
        }
        let ordinal = match &ordinals[..] {
            [only] => only.clone(),
            _ => self.apply(&terms.join(" + "), &ordinals.iter().map(String::as_str).collect::<Vec<_>>()),
        };
        (inner, Number::new(ordinal, 0, total - 1))
    }

    fn close(&mut self, unit: Option<Unit>, rank: usize, mask: Option<i64>) {
        let mapping = unit.map(|unit| self.mapping(unit, rank, mask));
        self.line(format!("}}{}", mapping.unwrap_or_default()));
    }

    /// The part of `region` that goes to one iteration.
    pub(super) fn share(&mut self, region: &Region, ordinal: &Number) -> Region {
        let count = ordinal.high + 1;
        let size = region.size / count;
        let place = match self.choices.between(0, 2) {
            0 => "d0".to_owned(),
            1 => format!("({} - d0)", count - 1),
            _ => format!("((d0 + {}) mod {count})", self.choices.between(1, count)),
        };
        let base = match &region.base {
            None => self.apply(&format!("{place} * {size}"), &[&ordinal.name]),
            Some(base) => self.apply(&format!("{place} * {size} + d1"), &[&ordinal.name, base]),
        };
        Region { base: Some(base), size, buffer: region.buffer.clone() }
    }

    pub(super) fn forall(&mut self, scope: &mut Scope) {
        self.forall_reading(scope, &[]);
    }

    /// A loop whose iterations all read from these regions, among others.
    pub(super) fn forall_reading(&mut self, scope: &mut Scope, sources: &[Region]) {
        let unit = self.unit(scope.unit);
        let written = scope.owned.len() - 1 - self.choices.between(0, scope.owned.len() as i64 - 1) as usize;
        let mut left = self.iterations(unit).min(scope.owned[written].size).min((70_000 / scope.runs).max(1));
        let mask = self.mask(scope.unit, unit);
        // A mask must have a bit for each iteration that the compiler cannot rule out.
        let is_static = mask.is_some() && !self.choices.chance(10);
        left = mask.map_or(left, |mask| left.min(mask.count_ones().into()));
        let rank =
            if left > 60_000 { 1 } else { self.choices.weighted(&[(55, 1), (28, 2), (13, 3), (4, 4)]) };
        let mut dimensions = Vec::new();
        for remaining in (0..rank).rev() {
            let most =
                if remaining == 0 { left } else { self.choices.between(1, left.isqrt() + 1).min(left) };
            left /= most;
            dimensions.push(if is_static { Dimension::plain(most) } else { self.dimension(scope, most) });
        }
        self.choices.shuffle(&mut dimensions);

        let (mut inner, ordinal) = self.open(scope, unit, &dimensions);
        inner.owned.clear();
        for (index, region) in scope.owned.iter().enumerate() {
            if index == written || region.size > ordinal.high && self.choices.chance(30) {
                inner.owned.push(self.share(region, &ordinal));
            } else {
                inner.readable.push(region.clone());
            }
        }
        inner.numbers.push(ordinal);
        // Reading what other iterations of the loop before have written is what needs a barrier.
        for region in &[sources, &inner.readable[scope.readable.len()..]].concat() {
            self.load_from(&mut inner, region);
        }
        let is_wide = matches!(inner.unit, None | Some(Block | Warpgroup | Warp))
            && inner.runs <= 600
            && inner.depth < 5;
        self.statements(&mut inner, 60);
        if is_wide && self.choices.chance(if inner.unit.is_some() { 75 } else { 40 }) {
            self.forall(&mut inner);
            self.statements(&mut inner, 30);
            if !inner.unchecked.is_empty() && self.choices.chance(50) {
                self.update(&mut inner);
            }
        } else {
            self.update(&mut inner);
        }
        self.close(unit, rank, mask);
    }

    /// Writes every cell of a new buffer, in parallel.
    pub(super) fn initialize_in_parallel(&mut self, scope: &Scope, region: &Region) {
        let unit = scope.unit.map_or(Some(Block), |unit| self.unit(Some(unit)));
        let (mut inner, ordinal) = self.open(scope, unit, &[Dimension::plain(region.size)]);
        inner.unchecked.push(self.number(scope));
        let value = self.stored_value(&mut inner, &region.buffer);
        self.line(format!("memref.store {value}, {}", region.buffer.at(&ordinal.name)));
        self.close(unit, 1, None);
    }
}
