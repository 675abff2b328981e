//! Carries out the operations in which all lanes of a warp work on matrices.

mod numbers;
mod products;
mod tiles;

use super::{
    machine::{Machine, Step},
    thread::{State, Thread},
};
use crate::{
    error::{Error, FaultKind},
    tables::{Fragment, Holder, LaneOp, MatrixOp, Meeting},
};

pub use numbers::read_bits;

/// The state of a lane that has come to such an operation.
const AT_MATRIX_OP: State = State::Waiting(Meeting::Convergent(LaneOp::Matrix));

impl Machine {
    /// Runs the operation at which every lane of the warp that starts at thread `first` waits.
    pub(super) fn run_matrix_op(&mut self, first: usize) -> Step<()> {
        let tables = self.tables.clone();
        let [index, ..] = self.threads[first].operands;
        match &tables.matrix_ops[index as usize] {
            MatrixOp::Product(product) => {
                self.check_copies(first, &product.a.values, "A")?;
                self.check_copies(first, &product.b.values, "B")?;
                product.compute(&mut self.threads[first..]);
                Ok(())
            }
            MatrixOp::Transfer(transfer) => self.transfer(first, transfer),
        }
    }

    /// The hardware may take an element from any of its holders.
    fn check_copies(&self, first: usize, fragment: &Fragment, name: &str) -> Step<()> {
        let warp = &self.threads[first..];
        for copy in &fragment.copies {
            let original = fragment.holders[copy.of];
            if bits_at(warp, copy.holder, fragment) == bits_at(warp, original, fragment) {
                continue;
            }
            let holders = if copy.holder.lane == original.lane {
                format!("lane {} holds two different values", original.lane)
            } else {
                format!("lanes {} and {} hold different values", original.lane, copy.holder.lane)
            };
            let k = copy.of % fragment.columns;
            let message = format!(
                "{holders} for one element of {name}, at k = {k}: this matrix operation needs its copies to be alike"
            );
            return Err(self.fault_of_waiter(first + copy.holder.lane as usize, FaultKind::Matrix, message));
        }
        Ok(())
    }

    /// If a thread waits at such an operation when none can run: the lane that it waits for.
    pub(super) fn explain_incomplete_warp(&self) -> Option<Error> {
        const WHAT: &str = "not all lanes reach this matrix operation";
        let waiter = self.threads.iter().position(|thread| thread.state == AT_MATRIX_OP)?;
        let first = waiter - waiter % self.warp_size;
        let warp = self.warp(first);
        let is_absent =
            |other: &Thread| other.state != AT_MATRIX_OP || !other.place().eq(self.threads[waiter].place());
        Some(match warp.iter().position(is_absent) {
            Some(lane) => self.blame_absence(waiter, first + lane, FaultKind::Matrix, WHAT),
            None => {
                let message = format!("{WHAT}: the block fills only {} of {}", warp.len(), self.warp_size);
                self.fault_of_waiter(waiter, FaultKind::Matrix, message)
            }
        })
    }
}

/// The bits of the element that one holder has. `warp` starts with the warp's first thread.
#[inline]
fn bits_at(warp: &[Thread], holder: Holder, fragment: &Fragment) -> u64 {
    read_bits(&warp[holder.lane as usize].registers, holder.first_bit as usize, fragment.numbers.bits())
}
