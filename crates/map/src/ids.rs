//! Reading the hardware's ids.

use warpbound_analysis::ranges::{IdExt, Range, WARP_SIZE};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{Id, IdKind, OpKind, prelude::*};

/// The ids of a block's threads, or of a grid's blocks.
#[derive(Clone, Copy)]
pub struct Hardware {
    /// Their sizes along x, y and z, or the most that those can be.
    pub shape: [u64; 3],
    /// Which sizes are only known at run time.
    pub is_dynamic: [bool; 3],
    /// [`IdKind::Thread`] or [`IdKind::Block`].
    pub kind: IdKind,
    /// The warp size to record on each id, which then survives stock's outlining.
    pub relied_warp_size: Option<u64>,
}

impl Hardware {
    /// The id along x, y or z.
    pub(crate) fn id_along<'a>(self, at: Builder<'a>, axis: usize) -> Value<'a> {
        if self.shape[axis] == 1 {
            return at.index(0);
        }
        // A constant size bounds the id through the launch. A run-time one does not.
        let range = self.is_dynamic[axis].then(|| Range::new(0, i128::from(self.shape[axis]) - 1));
        let id = Id { kind: self.kind, axis }.build_within(at, range);
        if let Some(warp_size) = self.relied_warp_size
            && let Some(op) = id.producer()
        {
            op.set_attr(WARP_SIZE, at.context.i64(warp_size as i64));
        }
        id
    }

    /// The flat id within a unit that is `width` threads wide; with no width, within the whole.
    pub(crate) fn id_within<'a>(self, at: Builder<'a>, width: Option<u64>) -> Value<'a> {
        let flat = self.flat_id(at);
        match width {
            Some(width) => at.with_constant(OpKind::ArithRemui, flat, width as i64),
            None => flat,
        }
    }

    /// Which of the units that are `width` threads wide this thread is in.
    pub(crate) fn unit_id<'a>(self, at: Builder<'a>, width: u64) -> Value<'a> {
        divide_by_width(at, self.flat_id(at), width)
    }

    /// `(z * Y + y) * X + x`, without the axes of size one.
    fn flat_id<'a>(self, at: Builder<'a>) -> Value<'a> {
        let mut flat = None;
        for axis in (0..3).rev().filter(|&axis| self.shape[axis] > 1) {
            let mut id = self.id_along(at, axis);
            if let Some(slower) = flat {
                let scaled = at.with_constant(OpKind::ArithMuli, slower, self.shape[axis] as i64);
                id = at.binary(OpKind::ArithAddi, scaled, id);
            }
            flat = Some(id);
        }
        flat.unwrap_or_else(|| at.index(0))
    }
}

/// Turns a thread's id into that of its unit, which is `width` threads wide.
pub fn divide_by_width<'a>(at: Builder<'a>, id: Value<'a>, width: u64) -> Value<'a> {
    if width == 1 { id } else { at.with_constant(OpKind::ArithDivui, id, width as i64) }
}
