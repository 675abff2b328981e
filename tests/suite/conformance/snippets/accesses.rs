//! The vector ops that read and write memory.

use super::{BOOL, I32, SINGLE, grid::Grid, snippet::Snippet};
use crate::conformance::numbers::{E2M1, Type};
use warpbound::Target;

/// The shape of `%m`.
const MATRIX: [usize; 2] = [3, 5];

/// Where an access starts, as `%i` and `%j` have it.
const START: [usize; 2] = [1, 2];

/// One way for a vector's elements to lie in `%m`.
struct Pattern {
    /// Gives `%r`, from `%other` or `%padding` where it reads nothing.
    read: String,
    /// Writes `%v`.
    write: Option<String>,
    shape: &'static [usize],
    /// The shape of `%mask`.
    mask_shape: &'static [usize],
    /// How far from [`START`] an element is, if it moves at all.
    place: fn(&[usize], &Grid) -> Option<[usize; 2]>,
}

pub fn at_type(ty: Type, _: Target) -> Vec<Snippet> {
    plain_patterns().into_iter().chain(transfer_patterns()).flat_map(|pattern| pattern.snippets(ty)).collect()
}

impl Pattern {
    fn snippets(&self, ty: Type) -> Vec<Snippet> {
        let memory = Grid::random(ty, &MATRIX, 1);
        let vector = Grid::random(ty, self.shape, 2);
        let padding = Grid::random(ty, &[], 3).part(&[]);
        let mask = Grid::mask(self.mask_shape);
        let place = |position: &[usize]| {
            let [row, column] = (self.place)(position, &mask)?;
            Some([START[0] + row, START[1] + column])
                .filter(|place| place[0] < MATRIX[0] && place[1] < MATRIX[1])
        };
        let start = |code: &str| {
            let mut snippet = Snippet::new(code).index("i", START[0] as i64).index("j", START[1] as i64);
            if code.contains("%mask") {
                snippet = snippet.input("mask", &mask);
            }
            if code.contains("%offsets") {
                let offsets = Grid::from_fn(I32, self.shape, |p| offset_of(p) as u128);
                snippet = snippet.input("offsets", &offsets);
            }
            snippet
        };

        let has_other = self.read.contains("%other");
        let fallback = |p: &[usize]| if has_other { vector.at(p) } else { padding.values[0] };
        let result =
            Grid::from_fn(ty, self.shape, |p| place(p).map_or(fallback(p), |place| memory.at(&place)));
        let read = start(&self.read).reads("m", &memory).input("other", &vector).input("padding", &padding);
        let write = |code: &String| {
            start(code).changes("m", &memory, &memory.with(&vector, place)).input("v", &vector)
        };
        [read.gives("r", &result)].into_iter().chain(self.write.as_ref().map(write)).collect()
    }
}

/// The elements of `%offsets`, which all differ.
fn offset_of(position: &[usize]) -> usize {
    match *position {
        [column] => [2, 1, 0][column],
        _ => [[2, 9], [8, 0]][position[0]][position[1]],
    }
}

/// The row and column of an element, whatever the vector's rank.
fn in_place(position: &[usize]) -> [usize; 2] {
    match *position {
        [row, column] => [row, column],
        [column] => [0, column],
        _ => [0, 0],
    }
}

fn plain_patterns() -> Vec<Pattern> {
    let mut patterns = Vec::new();
    let mut add = |read: &str, write: &str, shapes: &[&'static [usize]], place| {
        for &shape in shapes {
            let (read, write) = (format!("%r = vector.{read}"), Some(format!("vector.{write}")));
            patterns.push(Pattern { read, write, shape, mask_shape: shape, place });
        }
    };
    add("load %m[%i, %j] : !m, !r", "store %v, %m[%i, %j] : !m, !v", &[&[], &[3], &[2, 2]], |p, _| {
        Some(in_place(p))
    });
    add(
        "maskedload %m[%i, %j], %mask, %other : !m, !mask, !r into !r",
        "maskedstore %m[%i, %j], %mask, %v : !m, !mask, !v",
        &[&[3], &[2, 3]],
        |p, mask| mask.is_set(p).then(|| in_place(p)),
    );
    add(
        "expandload %m[%i, %j], %mask, %other : !m, !mask, !r into !r",
        "compressstore %m[%i, %j], %mask, %v : !m, !mask, !v",
        &[&[4], &[2, 3]],
        |p, mask| {
            let (&column, outer) = p.split_last()?;
            let earlier = (0..column).filter(|&other| mask.is_set(&[outer, &[other]].concat())).count();
            mask.is_set(p).then(|| [in_place(p)[0], earlier])
        },
    );
    add(
        "gather %m[%i, %j][%offsets], %mask, %other : !m, !offsets, !mask, !r into !r",
        "scatter %m[%i, %j][%offsets], %mask, %v : !m, !offsets, !mask, !v",
        &[&[3], &[2, 2]],
        |p, mask| mask.is_set(p).then(|| [0, offset_of(p)]),
    );
    patterns
}

fn transfer_patterns() -> Vec<Pattern> {
    let transfer = |extras: &str, shape, mask_shape, place| Pattern {
        read: format!("%r = vector.transfer_read %m[%i, %j], %padding {extras} : !m, !r"),
        write: Some(format!("vector.transfer_write %v, %m[%i, %j] {extras} : !v, !m")),
        shape,
        mask_shape,
        place,
    };
    let map = |results: &str| format!("{{permutation_map = affine_map<(i, j) -> ({results})>}}");
    let under_mask = |shape| Pattern {
        read: "%r = vector.mask %mask { vector.transfer_read %m[%i, %j], %padding : !m, !r } : !mask -> !r"
            .into(),
        write: Some("vector.mask %mask { vector.transfer_write %v, %m[%i, %j] : !v, !m } : !mask".into()),
        shape,
        mask_shape: shape,
        place: |p, mask| mask.is_set(p).then(|| in_place(p)),
    };
    vec![
        transfer("", &[], &[], |p, _| Some(in_place(p))),
        transfer("{in_bounds = [true]}", &[3], &[], |p, _| Some(in_place(p))),
        transfer("", &[3, 4], &[], |p, _| Some(in_place(p))),
        transfer(", %mask", &[5], &[5], |p, mask| mask.is_set(p).then(|| in_place(p))),
        transfer(&map("i"), &[3], &[], |p, _| Some([p[0], 0])),
        transfer(&format!(", %mask {}", map("j, i")), &[4, 2], &[2, 4], |p, mask| {
            mask.is_set(&[p[1], p[0]]).then(|| [p[1], p[0]])
        }),
        Pattern {
            write: None,
            ..transfer(&map("i, 0").replace('}', ", in_bounds = [false, true]}"), &[3, 2], &[], |p, _| {
                Some([p[0], 0])
            })
        },
        under_mask(&[4]),
        under_mask(&[3, 2]),
    ]
}

pub fn others(target: Target) -> Vec<Snippet> {
    let whole = "%vectors = vector.type_cast %m : !m to memref<!r>\n%r = memref.load %vectors[] : memref<!r>";
    let cast = |grid: &Grid| Snippet::new(whole).reads("m", grid).gives("r", grid);
    let matrix = Grid::random(SINGLE, &[4, 6], 4);
    let columns =
        "%view = memref.subview %m[0, 1] [4, 3] [1, 2] : !m to memref<4x3xf32, strided<[6, 2], offset: 1>>
        %zero = arith.constant 0.0 : f32
        %r = vector.transfer_read %view[%c1, %c0], %zero : memref<4x3xf32, strided<[6, 2], offset: 1>>, !r";
    let mut snippets = vec![
        cast(&Grid::random(SINGLE, &[2, 4], 5)),
        cast(&Grid::random(SINGLE, &[2, 3], 6))
            .refusable_as("`type_cast` of rows whose length is no power of two"),
        cast(&Grid::random(BOOL, &[8], 7)).refusable_as("`type_cast` of elements narrower than a byte"),
        Snippet::new(columns)
            .reads("m", &matrix)
            .gives("r", &matrix.pick(&[2, 3], |p| [p[0] + 1, 2 * p[1] + 1])),
    ];
    for ty in [Type::Int(4), Type::Int(24), Type::Float(E2M1)] {
        snippets.extend(at_type(ty, target).into_iter().skip(ty.to_string().len()).step_by(7));
    }
    snippets
}
