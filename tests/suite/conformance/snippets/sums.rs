//! The vector ops that combine elements.

use super::{
    BOOL, I8, I32, SINGLE,
    grid::{Grid, positions},
    snippet::Snippet,
};
use crate::conformance::{
    elementwise::{maximum, minimum},
    numbers::{E5M2, F16, F32, Type},
};
use warpbound::Target;

/// The ways to combine two elements of a type, as `vector` and `gpu` spell them.
pub fn kinds(ty: Type) -> &'static [&'static str] {
    match ty {
        Type::Float(_) => &["add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf"],
        _ => &["add", "mul", "minui", "minsi", "maxui", "maxsi", "and", "or", "xor"],
    }
}

pub fn combine(kind: &str, ty: Type, a: u128, b: u128) -> u128 {
    if let Type::Float(float) = ty {
        let (a, b) = (float.value(a), float.value(b));
        return float.nearest(match kind {
            "add" => a + b,
            "mul" => a * b,
            "minnumf" => a.min(b),
            "maxnumf" => a.max(b),
            "minimumf" => minimum(a, b),
            "maximumf" => maximum(a, b),
            _ => unreachable!("{kind} of floats"),
        });
    }
    ty.wrap(match kind {
        "add" => a.wrapping_add(b),
        "mul" => a.wrapping_mul(b),
        "minui" => a.min(b),
        "maxui" => a.max(b),
        "minsi" => ty.signed(a).min(ty.signed(b)) as u128,
        "maxsi" => ty.signed(a).max(ty.signed(b)) as u128,
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        _ => unreachable!("{kind} of integers"),
    })
}

/// One way to use an op.
#[derive(Clone, Copy)]
struct Use {
    kind: &'static str,
    ty: Type,
    is_masked: bool,
}

/// Every kind is tried in every op. Masks and shapes take turns.
pub fn at_type(ty: Type, _: Target) -> Vec<Snippet> {
    let mut snippets = Vec::new();
    for (number, &kind) in kinds(ty).iter().enumerate() {
        let turn = number + ty.to_string().len() + ty.bits() as usize / 16;
        let plain = Use { kind, ty, is_masked: false };
        let masked = Use { is_masked: true, ..plain };
        let either = if turn.is_multiple_of(2) { plain } else { masked };
        let dimensions: [&[usize]; 4] = [&[0], &[2], &[0, 2], &[0, 1, 2]];
        snippets.extend([
            plain.reduction(if turn.is_multiple_of(3) { &[] } else { &[5] }, turn.is_multiple_of(2)),
            masked.reduction(&[5], turn % 2 == 1),
            plain.multi_reduction(dimensions[turn % 4]),
            masked.multi_reduction(dimensions[(turn + 1) % 4]),
            plain.scan(turn % 2, turn % 4 < 2),
            either.outer_product(turn.is_multiple_of(3)),
            either.contraction(CONTRACTIONS[turn % CONTRACTIONS.len()], &[2, 3, 2, 2]),
        ]);
    }
    let adding = Use { kind: "add", ty, is_masked: false };
    for (number, letters) in CONTRACTIONS.into_iter().enumerate() {
        snippets.push(Use { is_masked: number % 2 == 1, ..adding }.contraction(letters, &[2, 3, 2, 2]));
    }
    snippets.extend(products(ty));
    snippets
}

/// The iterators of each factor and of the result. `k` is summed over.
const CONTRACTIONS: [[&str; 3]; 5] =
    [["k", "k", ""], ["ik", "k", "i"], ["ik", "kj", "ij"], ["ki", "jk", "ji"], ["bik", "bkj", "bij"]];

/// The names of all iterators, in order.
const ITERATORS: &str = "ijkb";

impl Use {
    /// `op` gives `%r`, under a mask of this shape if it is masked.
    fn snippet(self, op: &str, mask_shape: &[usize]) -> Snippet {
        if !self.is_masked {
            return Snippet::new(format!("%r = {op}"));
        }
        let code =
            format!("%r = vector.mask %mask {{\n%inner = {op}\nvector.yield %inner : !r\n}} : !mask -> !r");
        Snippet::new(code).input("mask", &Grid::mask(mask_shape))
    }

    /// Combines a term into its total for each point of `shape` that is not masked off.
    fn totals(self, start: &Grid, shape: &[usize], term: impl Fn(&[usize]) -> Term) -> Grid {
        let mask = Grid::mask(shape);
        let mut totals = start.clone();
        for point in positions(shape).iter().filter(|point| !self.is_masked || mask.is_set(point)) {
            let Term { value, goes_to } = term(point);
            totals.set(&goes_to, combine(self.kind, self.ty, totals.at(&goes_to), value));
        }
        totals
    }

    fn grid(self, shape: &[usize], seed: u64) -> Grid {
        Grid::exact(self.ty, shape, seed)
    }

    fn reduction(self, shape: &[usize], has_start: bool) -> Snippet {
        let a = self.grid(shape, 1);
        let start = self.grid(&[], 2).part(&[]);
        let mask = Grid::mask(shape);
        let counted =
            positions(shape).into_iter().filter(|p| !self.is_masked || mask.is_set(p)).map(|p| a.at(&p));
        let terms = has_start.then_some(start.values[0]).into_iter().chain(counted);
        let total = terms.reduce(|total, term| combine(self.kind, self.ty, total, term)).expect("a term");
        let op = format!(
            "vector.reduction <{}>, %a{} : !a into !r",
            self.kind,
            if has_start { ", %start" } else { "" }
        );
        self.snippet(&op, shape)
            .input("a", &a)
            .input("start", &start)
            .gives("r", &Grid::scalar(self.ty, total))
    }

    fn multi_reduction(self, dimensions: &[usize]) -> Snippet {
        let shape = [2, 2, 3];
        let kept = |point: &[usize]| {
            (0..3).filter(|d| !dimensions.contains(d)).map(|d| point[d]).collect::<Vec<_>>()
        };
        let a = self.grid(&shape, 3);
        let start = self.grid(&kept(&shape), 4).part(&[]);
        let result = self.totals(&start, &shape, |p| Term { value: a.at(p), goes_to: kept(p) });
        let op = format!("vector.multi_reduction <{}>, %a, %start {dimensions:?} : !a to !r", self.kind);
        self.snippet(&op, &shape).input("a", &a).input("start", &start).gives("r", &result)
    }

    /// An inclusive scan ignores its initial value. The second result is the last slice of the first.
    fn scan(self, dimension: usize, is_inclusive: bool) -> Snippet {
        let (a, start) = (self.grid(&[3, 3], 5), self.grid(&[3], 6));
        let place =
            |along: usize, across: usize| if dimension == 0 { [along, across] } else { [across, along] };
        let totals = Grid::from_fn(self.ty, &[3, 3], |p| {
            let (along, across) = (p[dimension], p[1 - dimension]);
            let earlier = (0..along + usize::from(is_inclusive)).map(|step| a.at(&place(step, across)));
            let terms = (!is_inclusive).then(|| start.at(&[across])).into_iter().chain(earlier);
            terms.reduce(|total, term| combine(self.kind, self.ty, total, term)).expect("a term")
        });
        let code = format!(
            "%r, %last = vector.scan <{}>, %a, %start {{inclusive = {is_inclusive}, reduction_dim = {dimension}}} : !a, !start",
            self.kind
        );
        let last = totals.pick(&[3], |p| place(2, p[0]));
        Snippet::new(code).input("a", &a).input("start", &start).gives("r", &totals).gives("last", &last)
    }

    fn outer_product(self, has_scalar_factor: bool) -> Snippet {
        let shape: &[usize] = if has_scalar_factor { &[3] } else { &[3, 2] };
        let (a, b, start) = (self.grid(&[3], 7), self.grid(&shape[1..], 8).part(&[]), self.grid(shape, 9));
        let product = |p: &[usize]| combine("mul", self.ty, a.at(&p[..1]), b.at(&p[1..]));
        let result = self.totals(&start, shape, |p| Term { value: product(p), goes_to: p.to_vec() });
        let op =
            format!("vector.outerproduct %a, %b, %start {{kind = #vector.kind<{}>}} : !a, !b", self.kind);
        self.snippet(&op, shape).input("a", &a).input("b", &b).input("start", &start).gives("r", &result)
    }

    /// `sizes` has one for each of [`ITERATORS`].
    fn contraction(self, letters: [&str; 3], sizes: &[usize]) -> Snippet {
        let used: String = ITERATORS.chars().filter(|&letter| letters.concat().contains(letter)).collect();
        let select = |from: &str, point: &[usize], chosen: &str| -> Vec<usize> {
            chosen.chars().filter_map(|letter| from.find(letter)).map(|place| point[place]).collect()
        };
        let shape = select(ITERATORS, sizes, &used);
        let grid =
            |operand: usize| self.grid(&select(ITERATORS, sizes, letters[operand]), operand as u64).part(&[]);
        let (a, b, start) = (grid(0), grid(1), grid(2));
        let result = self.totals(&start, &shape, |p| {
            let [in_a, in_b, goes_to] = letters.map(|chosen| select(&used, p, chosen));
            Term { value: combine("mul", self.ty, a.at(&in_a), b.at(&in_b)), goes_to }
        });

        let list = |letters: &str| letters.chars().map(String::from).collect::<Vec<_>>().join(", ");
        let maps =
            letters.map(|chosen| format!("affine_map<({}) -> ({})>", list(&used), list(chosen))).join(", ");
        let roles: Vec<_> =
            used.chars().map(|letter| if letter == 'k' { "reduction" } else { "parallel" }).collect();
        let op = format!(
            "vector.contract {{indexing_maps = [{maps}], iterator_types = {roles:?}, kind = #vector.kind<{}>}} \
             %a, %b, %start : !a, !b into !r",
            self.kind
        );
        self.snippet(&op, &shape).input("a", &a).input("b", &b).input("start", &start).gives("r", &result)
    }
}

/// What is combined into a total, and the position of that.
struct Term {
    value: u128,
    goes_to: Vec<usize>,
}

fn products(ty: Type) -> Vec<Snippet> {
    let (a, b) = (Grid::exact(ty, &[2], 10), Grid::exact(ty, &[3], 11));
    let product = Grid::from_fn(ty, &[2, 3], |p| combine("mul", ty, a.at(&p[..1]), b.at(&p[1..])));
    let outer = Snippet::new("%r = vector.outerproduct %a, %b : !a, !b");
    let mut snippets = vec![outer.input("a", &a).input("b", &b).gives("r", &product)];
    if let Type::Float(float) = ty {
        // The square of this has a last term that only a fused op keeps.
        let near_one = 1.0 + 2.0 * float.epsilon();
        let fused = float.nearest(near_one.mul_add(near_one, -1.0 - 4.0 * float.epsilon()));
        for shape in [&[][..], &[3], &[2, 2]] {
            let filled = |bits| Grid::from_fn(ty, shape, |_| bits);
            let snippet =
                Snippet::new("%r = vector.fma %a, %a, %b : !r").input("a", &filled(float.nearest(near_one)));
            snippets.push(
                snippet
                    .input("b", &filled(float.nearest(-1.0 - 4.0 * float.epsilon())))
                    .gives("r", &filled(fused)),
            );
        }
    }
    snippets
}

pub fn others(_: Target) -> Vec<Snippet> {
    let dot = "%r = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, \
               affine_map<(k) -> ()>], iterator_types = [\"reduction\"]} %a, %a, %start : !a, !a into !r";
    let widening = |narrow: Type, wide: Type| {
        let snippet = Snippet::new(dot).input("a", &Grid::of(narrow, &[-96, 64, 3]));
        snippet
            .input("start", &Grid::of(wide, &[5]).part(&[0]))
            .gives("r", &Grid::of(wide, &[13326]).part(&[0]))
    };
    let mut snippets = vec![
        widening(I8, I32),
        widening(Type::Float(F16), SINGLE),
        widening(Type::Float(E5M2), SINGLE),
        // Too many products to unroll.
        Use { kind: "maxsi", ty: I8, is_masked: false }.contraction(["ik", "kj", "ij"], &[3, 22, 16, 1]),
    ];

    // Only two of these kinds give a NaN for one among the elements.
    let with_nan = Grid::from_fn(SINGLE, &[3], |p| F32.nearest([1.0, f64::NAN, 2.0][p[0]]));
    for (kind, is_nan) in [("minnumf", 0), ("maxnumf", 0), ("minimumf", 1), ("maximumf", 1)] {
        let code = format!(
            "%total = vector.reduction <{kind}>, %a : !a into f32\n%r = arith.cmpf uno, %total, %total : f32"
        );
        snippets.push(Snippet::new(code).input("a", &with_nan).gives("r", &Grid::scalar(BOOL, is_nan)));
    }
    snippets
}
