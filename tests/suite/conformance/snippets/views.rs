//! The memref ops that make views. Each view is read by a copy, and its layout by its metadata.

use super::{I32, grid::Grid, snippet::Snippet};
use crate::conformance::numbers::Type;
use warpbound::Target;

/// A view `%v` of the 4x6 buffer `%m`, or of `%any`, which is that with sizes known only at run time.
struct View {
    code: &'static str,
    /// What `!view` stands for.
    ty: &'static str,
    sizes: &'static [usize],
    strides: &'static [usize],
    offset: usize,
}

const fn view(
    code: &'static str,
    ty: &'static str,
    sizes: &'static [usize],
    strides: &'static [usize],
    offset: usize,
) -> View {
    View { code, ty, sizes, strides, offset }
}

const VIEWS: &[View] = &[
    view("%v = memref.cast %any : !any to !view", "4x?xi32, strided<[?, ?], offset: ?>", &[4, 6], &[6, 1], 0),
    view(
        "%unranked = memref.cast %any : !any to memref<*xi32>\n%v = memref.cast %unranked : memref<*xi32> to !view",
        "?x6xi32",
        &[4, 6],
        &[6, 1],
        0,
    ),
    view(
        "%v = memref.subview %m[1, 1] [2, 3] [2, 2] : !m to !view",
        "2x3xi32, strided<[12, 2], offset: 7>",
        &[2, 3],
        &[12, 2],
        7,
    ),
    view(
        "%v = memref.subview %any[0, %two] [%three, 1] [1, 1] : !any to !view",
        "?xi32, strided<[?], offset: ?>",
        &[3],
        &[6],
        2,
    ),
    view(
        "%v = memref.subview %m[%two, %three] [1, 1] [1, 1] : !m to !view",
        "i32, strided<[], offset: ?>",
        &[],
        &[],
        15,
    ),
    view(
        "%v = memref.transpose %any (i, j) -> (j, i) : !any to !view",
        "?x?xi32, strided<[1, ?]>",
        &[6, 4],
        &[1, 6],
        0,
    ),
    view("%v = memref.collapse_shape %any [[0, 1]] : !any into !view", "?xi32", &[24], &[1], 0),
    view(
        "%v = memref.expand_shape %m [[0], [1, 2]] output_shape [4, 2, 3] : !m into !view",
        "4x2x3xi32",
        &[4, 2, 3],
        &[6, 3, 1],
        0,
    ),
    view(
        "%v = memref.expand_shape %any [[0], [1, 2]] output_shape [%four, %three, %two] : !any into !view",
        "?x?x?xi32",
        &[4, 3, 2],
        &[6, 2, 1],
        0,
    ),
    view(
        "%v = memref.reinterpret_cast %m to offset: [%three], sizes: [%two, 4], strides: [1, %four] : !m to !view",
        "?x4xi32, strided<[1, ?], offset: ?>",
        &[2, 4],
        &[1, 4],
        3,
    ),
    view(
        "%shape = memref.alloca() : memref<2xindex>
         memref.store %c8, %shape[%c0] : memref<2xindex>
         memref.store %three, %shape[%c1] : memref<2xindex>
         %v = memref.reshape %any(%shape) : (!any, memref<2xindex>) -> !view",
        "?x?xi32",
        &[8, 3],
        &[3, 1],
        0,
    ),
    view(
        "%length = arith.minui %two, %c2 : index
         %shape = memref.alloca(%length) : memref<?xindex>
         memref.store %c8, %shape[%c0] : memref<?xindex>
         memref.store %three, %shape[%c1] : memref<?xindex>
         %unranked = memref.reshape %any(%shape) : (!any, memref<?xindex>) -> memref<*xi32>
         %v = memref.cast %unranked : memref<*xi32> to !view",
        "?x?xi32",
        &[8, 3],
        &[3, 1],
        0,
    ),
    view("%v = memref.assume_alignment %any, 4 : !any", "?x?xi32", &[4, 6], &[6, 1], 0),
    view("%v, %other = memref.distinct_objects %any, %copy : !any, !copy", "?x?xi32", &[4, 6], &[6, 1], 0),
    view("%v = memref.memory_space_cast %any : !any to !view", "?x?xi32, 1", &[4, 6], &[6, 1], 0),
];

pub fn all(_: Target) -> Vec<Snippet> {
    VIEWS.iter().map(View::snippet).collect()
}

impl View {
    fn snippet(&self) -> Snippet {
        let rank = self.sizes.len();
        let space = if self.ty.ends_with(", 1") { ", 1" } else { "" };
        let fields: Vec<_> = (1..2 * rank + 2).map(|field| format!("%fields#{field}")).collect();
        let code = format!(
            "%any = memref.reinterpret_cast %m to offset: [0], sizes: [%four, %six], strides: [%six, 1] : !m to !any
             {}
             memref.copy %v, %copy : !view to !copy
             %fields:{} = memref.extract_strided_metadata %v : !view -> memref<i32{space}>{}
             %rank = memref.rank %v : !view
             %layout = vector.from_elements {}, %rank : !layout",
            self.code,
            fields.len() + 1,
            ", index".repeat(fields.len()),
            fields.join(", "),
        );
        let code = code.replace("!any", "memref<?x?xi32>").replace("!view", &format!("memref<{}>", self.ty));

        let memory = Grid::random(I32, &[4, 6], 1);
        let offset_of = |p: &[usize]| {
            self.offset + p.iter().zip(self.strides).map(|(i, stride)| i * stride).sum::<usize>()
        };
        let contents = Grid::from_fn(I32, self.sizes, |p| memory.values[offset_of(p)]);
        let layout = [&[self.offset], self.sizes, self.strides, &[rank]].concat();
        let layout = Grid::from_fn(Type::Index, &[layout.len()], |p| layout[p[0]] as u128);
        let snippet =
            Snippet::new(code).reads("m", &memory).writes("copy", &contents).gives("layout", &layout);
        let snippet = snippet.index("two", 2).index("three", 3).index("four", 4).index("six", 6);
        if space.is_empty() { snippet } else { snippet.only_on_gpus() }
    }
}
