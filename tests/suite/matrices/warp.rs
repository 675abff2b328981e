//! A kernel for one warp, which is put together from parts. Each lane has a row of bytes to read and to write.

use crate::support::target;
use anyhow::Result;
use std::ops::Range;
use warpbound::{
    Target,
    run::{Array, Device, Element, Runner},
};

/// Each part of a row starts at a multiple of this.
const ALIGNMENT: usize = 32;

pub struct Warp {
    pub target: Target,
    /// It may use `%lane`, an `index`, and `%lane32`.
    body: String,
    rows: Vec<Vec<u8>>,
}

impl Warp {
    pub fn new(chip: &str) -> Self {
        let target = target(chip);
        Self { target, body: String::new(), rows: vec![Vec::new(); target.warp_size() as usize] }
    }

    pub fn lanes(&self) -> usize {
        self.rows.len()
    }

    /// Adds code whose names no other part sees.
    pub fn add_part(&mut self, code: &str) {
        self.body += &format!("scf.if %true {{\n{code}\n}}\n");
    }

    /// Adds bytes to each lane's row, and says where they are.
    pub fn reserve(&mut self, mut bytes_of_lane: impl FnMut(usize) -> Vec<u8>) -> Range<usize> {
        let start = self.rows[0].len().next_multiple_of(ALIGNMENT);
        for (lane, row) in self.rows.iter_mut().enumerate() {
            row.resize(start, 0);
            row.extend(bytes_of_lane(lane));
        }
        start..self.rows[0].len()
    }

    /// Runs the kernel, and gives each lane's row.
    pub fn run(mut self, device: Device) -> Result<Vec<Vec<u8>>> {
        let width = self.reserve(|_| Vec::new()).end;
        let lanes = self.lanes();
        let source = format!(
            "!rows = memref<{lanes}x{width}xi8>
             gpu.module @warp {{ gpu.func @parts(%rows: !rows) kernel {{
               %true = arith.constant true
               %lane = gpu.thread_id x
               %lane32 = arith.index_cast %lane : index to i32
               {}
               gpu.return
             }} }}",
            self.body
        );
        let context = warpbound::context();
        let module = warpbound::parse(&context, &source, "warp.mlir")?;
        let rows = Array::from_bytes(Element::I8, &[lanes, width], self.rows.concat())?;
        let runner =
            Runner::new(self.target).device(device).argument(rows).launch([1; 3], [lanes as u64, 1, 1]);
        let outcome = runner.run(&module)?;
        Ok(outcome.arguments[0].bytes().chunks(width).map(<[u8]>::to_vec).collect())
    }
}

/// Code that reads a part of the lane's row as `name`, a vector of one dimension.
pub fn load(name: &str, ty: &str, part: &Range<usize>) -> String {
    let bytes = format!("vector<{}xi8>", part.len());
    format!(
        "{name}.at = arith.constant {} : index
         {name}.bytes = vector.load %rows[%lane, {name}.at] : !rows, {bytes}
         {name} = vector.bitcast {name}.bytes : {bytes} to {ty}\n",
        part.start
    )
}

/// The inverse of [`load`].
pub fn store(name: &str, ty: &str, part: &Range<usize>) -> String {
    let bytes = format!("vector<{}xi8>", part.len());
    format!(
        "{name}.to = arith.constant {} : index
         {name}.raw = vector.bitcast {name} : {ty} to {bytes}
         vector.store {name}.raw, %rows[%lane, {name}.to] : !rows, {bytes}\n",
        part.start
    )
}
