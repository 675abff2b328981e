//! The vector ops that only move elements about, or make them of nothing.

use super::{BOOL, I8, I32, I64, SINGLE, grid::Grid, snippet::Snippet};
use crate::conformance::numbers::{E4M3FN, Type};
use warpbound::Target;

pub fn at_type(ty: Type, _: Target) -> Vec<Snippet> {
    let groups = [broadcasts, extracts, inserts, slices, shuffles, reshapes];
    groups.into_iter().flat_map(|group| group(ty)).collect()
}

fn of_one(code: &str, a: &Grid, result: &Grid) -> Snippet {
    Snippet::new(format!("%r = {code}")).input("a", a).gives("r", result)
}

fn of_two(code: &str, a: &Grid, b: &Grid, result: &Grid) -> Snippet {
    of_one(code, a, result).input("b", b)
}

fn broadcasts(ty: Type) -> Vec<Snippet> {
    let code = "vector.broadcast %a : !a to !r";
    let point = Grid::random(ty, &[], 1);
    let row = Grid::random(ty, &[3], 2);
    let column = Grid::random(ty, &[2, 1], 3);
    vec![
        of_one(code, &point.part(&[]), &point.pick(&[2, 3], |_| [])),
        of_one(code, &point.part(&[]), &point),
        of_one(code, &point, &point.pick(&[2, 2], |_| [])),
        of_one(code, &row, &row.pick(&[2, 3], |p| [p[1]])),
        of_one(code, &column, &column.pick(&[2, 2, 3], |p| [p[1], 0])),
    ]
}

fn extracts(ty: Type) -> Vec<Snippet> {
    let extract = |position: &str, whole: &Grid, numbers: &[usize]| {
        let code = format!("vector.extract %a[{position}] : !r from !a");
        of_one(&code, whole, &whole.part(numbers)).index("i", 1).index("j", 2)
    };
    let block = Grid::random(ty, &[2, 3, 3], 4);
    vec![
        extract("", &Grid::random(ty, &[], 5), &[]),
        extract("%j", &Grid::random(ty, &[5], 6), &[2]),
        extract("1, 2", &block, &[1, 2]),
        extract("%i", &block, &[1]),
        extract("%i, 0, %j", &block, &[1, 0, 2]),
    ]
}

fn inserts(ty: Type) -> Vec<Snippet> {
    let insert = |position: &str, shape: &[usize], numbers: &[usize]| {
        let whole = Grid::random(ty, shape, 7);
        let part = Grid::random(ty, shape, 8).part(numbers);
        let result =
            Grid::from_fn(ty, shape, |p| p.strip_prefix(numbers).map_or(whole.at(p), |inner| part.at(inner)));
        let code = format!("vector.insert %a, %b[{position}] : !a into !b");
        of_two(&code, &part, &whole, &result).index("i", 1).index("j", 2)
    };
    vec![
        insert("", &[], &[]),
        insert("%j", &[5], &[2]),
        insert("1, 2", &[2, 3, 2], &[1, 2]),
        insert("%i", &[2, 3], &[1]),
        insert("%i, 0, %j", &[2, 2, 3], &[1, 0, 2]),
    ]
}

fn slices(ty: Type) -> Vec<Snippet> {
    let extract = |attributes: &str, whole: &Grid, result: Grid| {
        of_one(&format!("vector.extract_strided_slice %a {{{attributes}}} : !a to !r"), whole, &result)
    };
    let insert = |attributes: &str, part: &Grid, whole: &Grid, result: Grid| {
        of_two(
            &format!("vector.insert_strided_slice %a, %b {{{attributes}}} : !a into !b"),
            part,
            whole,
            &result,
        )
    };
    let pair = Grid::random(ty, &[2], 9);
    let square = Grid::random(ty, &[2, 2], 10);
    let row = Grid::random(ty, &[5], 11);
    let matrix = Grid::random(ty, &[3, 4], 12);
    vec![
        extract("offsets = [1], sizes = [3], strides = [1]", &row, row.pick(&[3], |p| [p[0] + 1])),
        extract(
            "offsets = [1], sizes = [2], strides = [1]",
            &matrix,
            matrix.pick(&[2, 4], |p| [p[0] + 1, p[1]]),
        ),
        extract(
            "offsets = [1, 2], sizes = [2, 2], strides = [1, 1]",
            &matrix,
            matrix.pick(&[2, 2], |p| [p[0] + 1, p[1] + 2]),
        ),
        insert("offsets = [2], strides = [1]", &pair, &row, row.with(&pair, |p| Some([p[0] + 2]))),
        insert(
            "offsets = [2, 1], strides = [1]",
            &pair,
            &matrix,
            matrix.with(&pair, |p| Some([2, p[0] + 1])),
        ),
        insert(
            "offsets = [1, 2], strides = [1, 1]",
            &square,
            &matrix,
            matrix.with(&square, |p| Some([p[0] + 1, p[1] + 2])),
        ),
    ]
}

fn shuffles(ty: Type) -> Vec<Snippet> {
    let shuffle = |first: &[usize], second: &[usize], rows: &[usize]| {
        let (a, b) = (Grid::random(ty, first, 13), Grid::random(ty, second, 14));
        let inner = first.get(1..).unwrap_or_default();
        let both = [&a.values[..], &b.values].concat();
        let values = rows.iter().flat_map(|&row| both.chunks(inner.iter().product()).nth(row)).flatten();
        let result =
            Grid { shape: [&[rows.len()], inner].concat(), values: values.copied().collect(), ..a.clone() };
        of_two(&format!("vector.shuffle %a, %b {rows:?} : !a, !b"), &a, &b, &result)
    };
    let mut snippets = vec![
        shuffle(&[], &[], &[1, 0, 1]),
        shuffle(&[3], &[3], &[5, 0, 2, 2]),
        shuffle(&[3], &[2], &[4, 1, 3]),
        shuffle(&[2, 2], &[1, 2], &[2, 0]),
    ];
    for (half, whole) in [(&[][..], &[2][..]), (&[3], &[6]), (&[2, 2], &[2, 4])] {
        let (a, b) = (Grid::random(ty, half, 15), Grid::random(ty, half, 16));
        let values = a.values.iter().zip(&b.values).flat_map(|(&even, &odd)| [even, odd]).collect();
        let both = Grid { values, ..a.reshaped(whole) };
        snippets.push(of_two("vector.interleave %a, %b : !a -> !r", &a, &b, &both));
        if !half.is_empty() {
            let split = Snippet::new("%even, %odd = vector.deinterleave %a : !a -> !odd").input("a", &both);
            snippets.push(split.gives("even", &a).gives("odd", &b));
        }
    }
    snippets
}

fn reshapes(ty: Type) -> Vec<Snippet> {
    let matrix = Grid::random(ty, &[2, 3], 17);
    let block = Grid::random(ty, &[2, 3, 2], 18);
    let mut snippets = vec![
        of_one("vector.shape_cast %a : !a to !r", &matrix, &matrix.reshaped(&[3, 2])),
        of_one("vector.shape_cast %a : !a to !r", &block, &block.reshaped(&[4, 1, 3])),
        of_one("vector.transpose %a, [1, 0] : !a to !r", &matrix, &matrix.pick(&[3, 2], |p| [p[1], p[0]])),
        of_one(
            "vector.transpose %a, [2, 0, 1] : !a to !r",
            &block,
            &block.pick(&[2, 2, 3], |p| [p[1], p[2], p[0]]),
        ),
    ];
    for shape in [&[][..], &[3], &[2, 2]] {
        let a = Grid::random(ty, shape, 19);
        let names: Vec<_> = (0..a.values.len()).map(|number| format!("%e{number}")).collect();
        let reversed: Vec<_> = names.iter().rev().cloned().collect();
        let code = format!(
            "{} = vector.to_elements %a : !a\n%r = vector.from_elements {} : !r",
            names.join(", "),
            reversed.join(", ")
        );
        let result = Grid { values: a.values.iter().rev().copied().collect(), ..a.clone() };
        snippets.push(Snippet::new(code).input("a", &a).gives("r", &result));
    }
    snippets
}

pub fn others(_: Target) -> Vec<Snippet> {
    let steps = Snippet::new("%r = vector.step : !r").gives("r", &Grid::of(Type::Index, &[0, 1, 2, 3, 4]));
    let mut snippets = vec![steps];
    snippets.extend([masks, bitcasts, prints, scalables].into_iter().flat_map(|group| group()));
    snippets
}

fn masks() -> Vec<Snippet> {
    let mut snippets = Vec::new();
    let mask = |shape: &[usize], bounds: &[i64]| {
        let has_bit = |p: &[usize]| {
            bounds.iter().enumerate().all(|(d, &bound)| (*p.get(d).unwrap_or(&0) as i64) < bound)
        };
        Grid::from_fn(BOOL, shape, |p| has_bit(p).into())
    };
    for (shape, bounds) in [(&[][..], &[1][..]), (&[5], &[3]), (&[2, 3], &[0, 0]), (&[2, 3, 2], &[1, 2, 2])] {
        let code = format!("%r = vector.constant_mask {bounds:?} : !r");
        snippets.push(Snippet::new(code).gives("r", &mask(shape, bounds)));
    }
    for bounds in [[1, 2], [-1, 2], [1 << 32, 1], [2, -(1 << 32) + 1]] {
        let code = "%r = vector.create_mask %i, %j : !r\n%row = vector.create_mask %j : !row\n%point = vector.create_mask %i : !point";
        let snippet = Snippet::new(code)
            .index("i", bounds[0])
            .index("j", bounds[1])
            .gives("r", &mask(&[2, 3], &bounds));
        snippets
            .push(snippet.gives("row", &mask(&[5], &bounds[1..])).gives("point", &mask(&[], &bounds[..1])));
    }
    snippets
}

/// The first element has the lowest bits.
fn bitcasts() -> Vec<Snippet> {
    let cast = |from: Type, shape: &[usize], to: Type, new_shape: &[usize]| {
        let a = Grid::random(from, shape, 20);
        let mut bits = a.values.iter().flat_map(|value| (0..from.bits()).map(move |bit| value >> bit & 1));
        let next = |_: &[usize]| (0..to.bits()).zip(&mut bits).map(|(place, bit)| bit << place).sum();
        of_one("vector.bitcast %a : !a to !r", &a, &Grid::from_fn(to, new_shape, next))
    };
    vec![
        cast(SINGLE, &[], I32, &[]),
        cast(I32, &[2], I8, &[8]),
        cast(SINGLE, &[2, 2], I64, &[2, 1]),
        cast(Type::Float(E4M3FN), &[2, 2, 4], I32, &[2, 2, 1]),
        cast(BOOL, &[16], I8, &[2]),
        cast(I8, &[3], Type::Int(4), &[6]),
        cast(Type::Index, &[2], I32, &[4]),
    ]
}

fn prints() -> Vec<Snippet> {
    let print = |a: &Grid, text| Snippet::new("vector.print %a : !a").input("a", a).prints(text);
    let words = r#"vector.print str "100% "
        vector.print punctuation <open>
        vector.print %a : !a punctuation <comma>
        vector.print %a : !a punctuation <close>"#;
    let counting = Grid::of(Type::Index, &(0..34).map(|number| number % 10).collect::<Vec<_>>());
    vec![
        print(&Grid::of(I8, &[-1, 2, 3, -4]).reshaped(&[2, 2]), "( ( -1, 2 ), ( 3, -4 ) )\n"),
        print(&Grid::of(Type::Float(E4M3FN), &[-3]).reshaped(&[]), "( -3 )\n"),
        print(&Grid::scalar(SINGLE, 1.5f32.to_bits().into()), "1.5\n"),
        print(
            &counting,
            "( 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3 )\n",
        ),
        Snippet::new(words).input("a", &Grid::scalar(BOOL, 1)).prints("100% ( 1, 1 )"),
    ]
}

fn scalables() -> Vec<Snippet> {
    let row = Grid::random(I32, &[4], 21);
    let through_scalable = "%zeros = arith.constant dense<0> : vector<[4]xi32>
        %wide = vector.scalable.insert %a, %zeros[0] : !a into vector<[4]xi32>
        %r = vector.scalable.extract %wide[0] : !r from vector<[4]xi32>";
    let snippets = [
        Snippet::new(through_scalable).input("a", &row).gives("r", &row),
        Snippet::new("%r = vector.vscale").gives("r", &Grid::scalar(Type::Index, 1)),
    ];
    snippets.map(|snippet| snippet.refusable_as("Any op on scalable vectors")).into()
}
