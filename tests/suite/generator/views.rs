//! Accesses through chains of views, whose offsets and strides the compiler must combine.

use super::{Generator, Scope, memory::Buffer};

impl Generator {
    /// Makes a buffer of bytes with this op, and defines `view` as `size` cells in it.
    pub(super) fn view_of_new_bytes(&mut self, op: &str, view: &Buffer, size: i64) -> Buffer {
        let cell_bytes = if view.element == "i64" { 8 } else { 4 };
        let skipped = cell_bytes * self.choices.between(0, 3);
        let length = skipped + cell_bytes * size + self.choices.between(0, 7);
        let bytes = Buffer::new(&self.name(), Some(length), "i8", view.space);
        let alignment = self.choices.pick(&["", " {alignment = 8}", " {alignment = 64}"]);
        self.line(format!("{} = {op}(){alignment} : {}", bytes.name, bytes.ty));
        let start = self.constant(skipped);
        self.line(format!(
            "{} = memref.view {}[{start}][] : {} to {}",
            view.name, bytes.name, bytes.ty, view.ty
        ));
        bytes
    }

    /// Updates one cell through a view of rank 0.
    pub(super) fn rank_zero(&mut self, scope: &mut Scope) {
        let region = self.choices.pick(&scope.owned);
        let Buffer { name, ty: flat, element, space } = self.view(scope, &region, 1);
        let ty = format!("memref<{element}, strided<[], offset: ?>{space}>");
        let cell = self.value(format!("memref.subview {name}[0] [1] [1] : {flat} to {ty}"));
        let value = self.stored_value(scope, &region.buffer);
        let old = self.value(format!("memref.load {cell}[] : {ty}"));
        match self.choices.between(0, 3) {
            0 => self.line(format!("memref.store {value}, {cell}[] : {ty}")),
            1 => self.line(format!("linalg.fill ins({value} : {element}) outs({cell} : {ty})")),
            2 => {
                let vector = self.value(format!("vector.broadcast {value} : {element} to vector<{element}>"));
                self.line(format!("vector.transfer_write {vector}, {cell}[] : vector<{element}>, {ty}"));
            }
            _ => {
                let own_type = format!("memref<{element}>");
                let own = self.value(format!("memref.alloca() : {own_type}"));
                self.line(format!("memref.store {value}, {own}[] : {own_type}"));
                self.line(format!("linalg.add ins({own}, {cell} : {own_type}, {ty}) outs({cell} : {ty})"));
            }
        }
        self.define_loaded(scope, &old, element);
    }

    /// Folds some cells into a matrix, takes a strided window of it, and swaps a value into that.
    pub(super) fn matrix(&mut self, scope: &mut Scope) {
        let region = self.choices.pick(&scope.owned);
        let rows = self.choices.between(1, region.size.isqrt());
        let columns = self.choices.between(1, (region.size / rows).min(50));
        let flat = self.view(scope, &region, rows * columns);
        let (element, space) = (flat.element, flat.space);
        let ty = |shape: String, strides: String| {
            format!("memref<{shape}x{element}, strided<[{strides}], offset: ?>{space}>")
        };
        let whole_type = ty(format!("{rows}x{columns}"), format!("{columns}, 1"));
        let whole = self.value(format!(
            "memref.expand_shape {} [[0, 1]] output_shape [{rows}, {columns}] : {} into {whole_type}",
            flat.name, flat.ty
        ));

        let [(top, height, down), (left, width, across)] = [rows, columns].map(|size| {
            let step = self.choices.between(1, 3);
            let count = self.choices.between(1, (size - 1) / step + 1);
            (self.below(scope, size - (count - 1) * step), count, step)
        });
        let mut view_type = ty(format!("{height}x{width}"), format!("{}, {across}", columns * down));
        let window = format!("[{top}, {left}] [{height}, {width}] [{down}, {across}]");
        let mut view = self.value(format!("memref.subview {whole}{window} : {whole_type} to {view_type}"));
        let mut indices = [self.below(scope, height), self.below(scope, width)];
        let derived = match self.choices.between(0, 2) {
            0 => None,
            1 => Some((format!("memref.cast {view}"), ty("?x?".into(), "?, ?".into()))),
            _ => {
                indices.reverse();
                let transposed = ty(format!("{width}x{height}"), format!("{across}, {}", columns * down));
                Some((format!("memref.transpose {view} (i, j) -> (j, i)"), transposed))
            }
        };
        if let Some((op, ty)) = derived {
            (view, view_type) = (self.value(format!("{op} : {view_type} to {ty}")), ty);
        }
        let place = format!("{view}[{}, {}] : {view_type}", indices[0], indices[1]);
        let (old, new) = (self.value(format!("memref.load {place}")), self.stored_value(scope, &flat));
        self.line(format!("memref.store {new}, {place}"));
        self.define_loaded(scope, &old, element);
    }
}
