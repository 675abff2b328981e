//! The reads and writes of a program: by kernels, by host code and by copies.

use super::{
    buffers::{Buffer, Layout},
    program::Writer,
};

const ON_THREADS: &str = "} {mapping = [#gpu.thread<x>]}";

/// Which elements of a buffer a nest writes.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    All,
    /// All, by two loops.
    AllInRows,
    AllButTheLast,
    /// Tiles of five, up to a limit that is the length or one less.
    Tiles,
    EveryOther,
    /// As many as a counter says, which may be none.
    Counted,
    /// All or none.
    Guarded,
}

impl Writer {
    /// A number that no other write has, and that depends on what the host has read.
    fn salt(&mut self) -> String {
        let number = self.random.i32(..);
        let own = self.value(format!("arith.constant {number} : i32"));
        let sum = self.value("memref.load %sum[] : memref<i32>");
        self.value(format!("arith.addi {own}, {sum} : i32"))
    }

    /// Three times the first, and the second.
    fn mix(&mut self, first: &str, second: &str) -> String {
        let three = self.value("arith.constant 3 : i32");
        let product = self.value(format!("arith.muli {first}, {three} : i32"));
        self.value(format!("arith.addi {product}, {second} : i32"))
    }

    fn add_to_sum(&mut self, number: &str) {
        let sum = self.value("memref.load %sum[] : memref<i32>");
        let mixed = self.mix(&sum, number);
        self.line(format!("memref.store {mixed}, %sum[] : memref<i32>"));
    }

    fn length_of(&mut self, buffer: &Buffer) -> String {
        if buffer.layout != Layout::Unsized {
            return self.index(buffer.length);
        }
        let zero = self.index(0);
        self.value(format!("memref.dim {}, {zero} : {}", buffer.name, buffer.ty()))
    }

    /// Writes every element of a new buffer.
    pub fn initialize(&mut self, buffer: &Buffer) {
        let fits = |source: &Buffer| source.length == buffer.length;
        let source = self.scope.buffers.iter().any(fits).then(|| self.choose(fits));
        match (self.random.u32(..6), source) {
            (0..2, source) if self.nests_left > 0 => self.nest(buffer, source.as_ref(), Coverage::All),
            (0..4, Some(source)) => self.copy_between(&source, buffer),
            _ => self.fill(buffer),
        }
    }

    pub fn launch(&mut self) {
        use Coverage::*;
        let target = self.choose(|buffer| !buffer.is_constant);
        let source = match self.random.u32(..4) {
            0 => None,
            1 => Some(target.clone()),
            _ => Some(self.choose(|buffer| buffer.length >= target.length)),
        };
        let coverages = [All, All, All, AllInRows, AllButTheLast, Tiles, Tiles, EveryOther, Counted, Guarded];
        let coverage = coverages[self.random.usize(..coverages.len())];
        self.nest(&target, source.as_ref(), coverage);
    }

    /// If the two buffers may overlap in part, one thread does all the work.
    fn nest(&mut self, target: &Buffer, source: Option<&Buffer>, coverage: Coverage) {
        self.nests_left -= 1;
        let salt = self.salt();
        let [zero, one, two] = [0, 1, 2].map(|number| self.index(number));
        let end = match coverage {
            Coverage::AllInRows => self.index(target.length / 2),
            Coverage::AllButTheLast => self.index(target.length - 1),
            Coverage::Tiles => {
                let tiles = target.length.div_ceil(5) - usize::from(self.one_in(6));
                self.index(tiles)
            }
            Coverage::Counted => self.counter(),
            _ => self.length_of(target),
        };
        let step = if coverage == Coverage::EveryOther { &two } else { &one };
        let guard = (coverage == Coverage::Guarded).then(|| self.condition());

        let mut ends = vec![ON_THREADS];
        let mut index = self.name();
        if source.is_some_and(|source| source.name != target.name && source.may_overlap(target)) {
            let only = self.name();
            self.line(format!("scf.forall ({only}) in (1) {{"));
            self.line(format!("scf.for {index} = {zero} to {end} step {step} {{"));
            ends.push("}");
        } else {
            self.line(format!("scf.forall ({index}) = ({zero}) to ({end}) step ({step}) {{"));
        }
        if coverage == Coverage::AllInRows {
            let column = self.name();
            self.line(format!("scf.for {column} = {zero} to {two} step {one} {{"));
            index = self.value(format!("affine.apply affine_map<(i, j) -> (2 * i + j)>({index}, {column})"));
            ends.push("}");
        }
        if coverage == Coverage::Tiles {
            let limit = target.length - usize::from(self.one_in(3));
            index = self.enter_tile(&index, limit, &mut ends);
        }
        if let Some(guard) = guard {
            self.line(format!("scf.if {guard} {{"));
            ends.push("}");
        }
        let old = match source {
            Some(source) => self.value(format!("memref.load {}", source.at(&index))),
            None => self.value(format!("arith.index_cast {index} : index to i32")),
        };
        let new = self.mix(&old, &salt);
        self.line(format!("memref.store {new}, {}", target.at(&index)));
        ends.into_iter().rev().for_each(|end| self.line(end));
    }

    /// Opens a loop over the elements of a tile that are below a limit, and gives the index of one.
    fn enter_tile(&mut self, tile: &str, limit: usize, ends: &mut Vec<&str>) -> String {
        let [zero, one, five, end] = [0, 1, 5, limit].map(|number| self.index(number));
        let first = self.value(format!("arith.muli {tile}, {five} : index"));
        let left = self.value(format!("arith.subi {end}, {first} : index"));
        let style = self.random.u32(..5);
        let count = match style {
            0 => self.value(format!("affine.min affine_map<(t) -> (5, {limit} - 5 * t)>({tile})")),
            1 => self.value(format!("arith.minsi {left}, {five} : index")),
            _ => five,
        };
        let column = self.name();
        self.line(format!("scf.for {column} = {zero} to {count} step {one} {{"));
        ends.push("}");
        let index = self.value(format!("arith.addi {first}, {column} : index"));
        let is_inside = match style {
            2 => self.value(format!("arith.cmpi ult, {index}, {end} : index")),
            3 => self.value(format!("arith.cmpi slt, {column}, {left} : index")),
            4 => self.value(format!("arith.cmpi uge, {index}, {end} : index")),
            _ => return index,
        };
        self.line(format!("scf.if {is_inside} {{{}", if style == 4 { " } else {" } else { "" }));
        ends.push("}");
        index
    }

    pub fn touch_on_host(&mut self) {
        let buffer = self.choose(|buffer| !buffer.is_on_device);
        let fixed = self.random.usize(..buffer.length);
        let index = if self.one_in(2) { self.counter() } else { self.index(fixed) };
        match self.random.u32(..if buffer.is_constant { 4 } else { 9 }) {
            0 => self.read(&buffer, &index),
            1 | 2 => self.for_each_element(&buffer, |writer, index| writer.read(&buffer, index)),
            3 => {
                let number = self.value(format!("affine.load {}", buffer.at(&fixed.to_string())));
                self.add_to_sum(&number);
            }
            4 | 5 => {
                let salt = self.salt();
                self.line(format!("memref.store {salt}, {}", buffer.at(&index)));
            }
            6 => {
                let salt = self.salt();
                let old = self.value(format!(
                    "memref.atomic_rmw addi {salt}, {}[{index}] : (i32, {}) -> i32",
                    buffer.name,
                    buffer.ty()
                ));
                self.add_to_sum(&old);
            }
            7 => self.for_each_element(&buffer, |writer, index| {
                let old = writer.value(format!("memref.load {}", buffer.at(index)));
                let salt = writer.salt();
                let new = writer.mix(&old, &salt);
                writer.line(format!("memref.store {new}, {}", buffer.at(index)));
            }),
            _ => self.fill(&buffer),
        }
    }

    fn read(&mut self, buffer: &Buffer, index: &str) {
        let number = self.value(format!("memref.load {}", buffer.at(index)));
        self.add_to_sum(&number);
    }

    fn for_each_element(&mut self, buffer: &Buffer, body: impl FnOnce(&mut Self, &str)) {
        let [zero, one] = [0, 1].map(|number| self.index(number));
        let end = self.length_of(buffer);
        let index = self.name();
        self.line(format!("scf.for {index} = {zero} to {end} step {one} {{"));
        self.nested(|writer| body(writer, &index));
        self.line("}");
    }

    fn fill(&mut self, buffer: &Buffer) {
        let salt = self.salt();
        if buffer.is_on_device || self.one_in(3) {
            self.line(format!("gpu.memset {}, {salt} : {}, i32", buffer.name, buffer.ty()));
        } else {
            self.line(format!("linalg.fill ins({salt} : i32) outs({} : {})", buffer.name, buffer.ty()));
        }
    }

    pub fn copy(&mut self) {
        let target = self.choose(|buffer| !buffer.is_constant);
        let suits = |source: &Buffer| source.length == target.length && !source.may_overlap(&target);
        if !self.scope.buffers.iter().any(suits) {
            return self.fill(&target);
        }
        let source = self.choose(suits);
        self.copy_between(&source, &target);
    }

    fn copy_between(&mut self, from: &Buffer, to: &Buffer) {
        if from.is_on_device || to.is_on_device || self.one_in(4) {
            self.line(format!("gpu.memcpy {}, {} : {}, {}", to.name, from.name, to.ty(), from.ty()));
        } else {
            self.line(format!("memref.copy {}, {} : {} to {}", from.name, to.name, from.ty(), to.ty()));
        }
    }
}
