//! Multiplies matrices that are in a warp's registers.

use super::{bits_at, numbers::write_bits};
use crate::{
    memory::UNWRITTEN,
    runtime::thread::Thread,
    tables::{Factor, Fragment, MatrixArithmetic, Numbers, Product},
};
use std::iter::zip;
use warpbound_target::matrix::Element;

impl Product {
    /// Leaves D in the registers of the threads at the start of `warp`.
    pub(super) fn compute(&self, warp: &mut [Thread]) {
        let [m, n, k] = [self.shape.m, self.shape.n, self.shape.k].map(|size| size as usize);
        let a = self.a.read(warp);
        let b = self.b.read(warp);
        let mut sums = self.c.read(warp);
        for (index, (row, sums)) in zip(a.chunks(k), sums.chunks_mut(n)).enumerate() {
            let block = index / m;
            for (column, sum) in zip(b[block * n * k..].chunks(k), sums) {
                *sum = self.accumulate(*sum, row, column);
            }
        }
        self.fill_padding(warp);
        self.d.write(warp, &sums);
    }

    #[inline]
    fn accumulate(&self, start: f64, row: &[f64], column: &[f64]) -> f64 {
        let pairs = zip(row, column);
        match self.arithmetic {
            MatrixArithmetic::Wide => pairs.fold(start, |sum, (a, b)| sum + a * b),
            MatrixArithmetic::Saturating => {
                pairs.fold(start, |sum, (a, b)| sum + a * b).clamp(i32::MIN.into(), i32::MAX.into())
            }
            MatrixArithmetic::Differences => start + pairs.filter(|(a, b)| a != b).count() as f64,
            MatrixArithmetic::Fused if self.d.numbers == Numbers::Plain(Element::F32) => {
                pairs.fold(start as f32, |sum, (&a, &b)| (a as f32).mul_add(b as f32, sum)).into()
            }
            MatrixArithmetic::Fused => pairs.fold(start, |sum, (&a, &b)| a.mul_add(b, sum)),
        }
    }

    fn fill_padding(&self, warp: &mut [Thread]) {
        let Self { c, d, .. } = self;
        for thread in &mut warp[..d.lanes] {
            if self.keeps_padding {
                thread.registers.copy_within(c.offset..c.offset + c.bytes, d.offset);
            } else {
                thread.registers[d.offset..][..d.bytes].fill(UNWRITTEN);
            }
        }
    }
}

impl Factor {
    /// Its values times their scales.
    fn read(&self, warp: &[Thread]) -> Vec<f64> {
        let mut values = self.values.read(warp);
        if let Some(scales) = &self.scales {
            let together = self.values.columns / scales.columns;
            for (part, scale) in zip(values.chunks_mut(together), scales.read(warp)) {
                part.iter_mut().for_each(|value| *value *= scale);
            }
        }
        values
    }
}

impl Fragment {
    /// Its values, row after row.
    pub(in crate::runtime) fn read(&self, warp: &[Thread]) -> Vec<f64> {
        let sign = if self.is_negated { -1.0 } else { 1.0 };
        self.holders.iter().map(|&holder| sign * self.numbers.decode(bits_at(warp, holder, self))).collect()
    }

    /// The inverse of [`Self::read`].
    pub(in crate::runtime) fn write(&self, warp: &mut [Thread], values: &[f64]) {
        for (holder, &value) in zip(&self.holders, values) {
            let registers = &mut warp[holder.lane as usize].registers;
            write_bits(registers, holder.first_bit as usize, self.numbers.bits(), self.numbers.encode(value));
        }
    }
}
