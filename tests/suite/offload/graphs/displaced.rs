//! Tensors in memory that a caller might pass: not aligned, or with gaps.

use super::{
    numbers::Element,
    writer::{Tensor, Writer, list},
};

impl Writer {
    /// A copy of a tensor, in a view whose place and strides are only known at run time.
    pub fn displaced(&mut self, tensor: &Tensor) -> String {
        if tensor.rank() == 0 || tensor.count() == 0 {
            return tensor.name.clone();
        }
        let (view, ty) = if self.random.bool() { self.unaligned(tensor) } else { self.strided(tensor) };
        let both = format!("({}, {ty})", tensor.ty());
        self.line(format!(
            "bufferization.materialize_in_destination {} in writable {view} : {both} -> ()",
            tensor.name
        ));
        self.value(format!("bufferization.to_tensor {view} restrict : {ty} to {}", tensor.ty()))
    }

    /// Row-major, a few elements past an aligned address.
    fn unaligned(&mut self, tensor: &Tensor) -> (String, String) {
        let element_bytes = match tensor.element {
            Element::Integer(bits) => bits.div_ceil(8) as usize,
            Element::Float("f16" | "bf16", _) => 2,
            Element::Float("f32", _) => 4,
            _ => 8,
        };
        let bytes = format!("memref<{}xi8>", (tensor.count() + 4) * element_bytes);
        let buffer = self.value(format!("memref.alloc() {{alignment = 64}} : {bytes}"));
        let skipped = self.random.usize(0..4);
        let shift = self.run_time(skipped * element_bytes);
        let (sizes, ty) = (self.dynamic_sizes(tensor), tensor.ty().replacen("tensor", "memref", 1));
        (self.value(format!("memref.view {buffer}[{shift}][{sizes}] : {bytes} to {ty}")), ty)
    }

    fn strided(&mut self, tensor: &Tensor) -> (String, String) {
        let mut strides = vec![self.pick(&[1, 1, 1, 2])];
        for size in tensor.shape[1..].iter().rev() {
            let gap = self.pick(&[0, 0, 1, 4, 8]);
            strides.insert(0, strides[0] * size + gap);
        }
        let offset = self.pick(&[0, 0, 1, 2, 16]);
        let whole = format!("memref<{}x{}>", offset + strides[0] * tensor.shape[0], tensor.element);
        let buffer = self.value(format!("memref.alloc() : {whole}"));

        let is_last_known = self.random.bool();
        let is_known = |dimension: usize| is_last_known && dimension + 1 == tensor.rank();
        let dimensions = 0..tensor.rank();
        let written = list(
            dimensions.clone().map(|at| if is_known(at) { strides[at].to_string() } else { "?".into() }),
        );
        let given: Vec<_> = dimensions.clone().map(|at| self.listed(strides[at], is_known(at))).collect();
        let sizes: Vec<_> =
            dimensions.map(|at| self.listed(tensor.shape[at], tensor.is_static[at])).collect();
        let shape = tensor.ty();
        let ty =
            format!("memref{}, strided<[{written}], offset: ?>>", &shape["tensor".len()..shape.len() - 1]);
        let layout = format!(
            "offset: [{}], sizes: [{}], strides: [{}]",
            self.run_time(offset),
            list(sizes),
            list(given)
        );
        (self.value(format!("memref.reinterpret_cast {buffer} to {layout} : {whole} to {ty}")), ty)
    }
}
