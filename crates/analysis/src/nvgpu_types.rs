//! The types of the `nvgpu` dialect. MLIR's C API cannot read them, so their text is read.

use warpbound_ir::{Context, MemRef, Shaped, Type};
use warpbound_ops::{
    Dialect, Space,
    nvgpu::{TensorMapInterleaveKind, TensorMapL2PromoKind, TensorMapOOBKind, TensorMapSwizzleKind},
    prelude::*,
};

/// One of them, with its parameters.
#[derive(Clone)]
pub enum NvgpuType<'a> {
    /// Stands for a thread's asynchronous copies.
    CopyToken,
    /// Some mbarriers that lie side by side.
    BarrierGroup {
        /// How many.
        count: i64,
        /// Where.
        space: Space,
    },
    /// What arriving at an mbarrier gives.
    BarrierToken,
    /// Says how to cut a buffer into tiles.
    TensorMap(TensorMapType),
    /// Says where this factor of a warpgroup's product is.
    MatrixDescriptor(MemRef<'a>),
    /// This matrix, in the registers of a warpgroup.
    Accumulator(Shaped<'a>),
}

/// How a tensor map's tiles are copied.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "they are the type's parameters")]
pub struct TensorMapType {
    pub swizzle: TensorMapSwizzleKind,
    pub l2_promotion: TensorMapL2PromoKind,
    pub fill: TensorMapOOBKind,
    pub interleave: TensorMapInterleaveKind,
}

impl<'a> NvgpuType<'a> {
    /// `None` for a type of another dialect.
    pub fn of(ty: Type<'a>) -> Option<Self> {
        if ty.dialect_name() != Dialect::Nvgpu.name() {
            return None;
        }
        let text = ty.to_string();
        let (_dialect, text) = text.split_once('.')?;
        let (name, parameters) = text.split_once('<').unwrap_or((text, ">"));
        let mut parameters = Parameters { rest: parameters.strip_suffix('>')? };
        let context = ty.context();
        Some(match name {
            "device.async.token" => Self::CopyToken,
            "mbarrier.token" => Self::BarrierToken,
            "mbarrier.group" => Self::BarrierGroup {
                count: parameters.take_last("num_barriers").map_or(Some(1), |count| count.parse().ok())?,
                space: Space::of(Some(context.parse_attr(parameters.take_last("memorySpace")?))),
            },
            "tensormap.descriptor" => Self::TensorMap(TensorMapType {
                interleave: Enum::from_word(parameters.take_last("interleave")?)?,
                fill: Enum::from_word(parameters.take_last("oob")?)?,
                l2_promotion: Enum::from_word(parameters.take_last("l2promo")?)?,
                swizzle: Enum::from_word(parameters.take_last("swizzle")?)?,
            }),
            "warpgroup.descriptor" => {
                Self::MatrixDescriptor(context.parse_type(parameters.take_last("tensor")?).memref()?)
            }
            "warpgroup.accumulator" => {
                Self::Accumulator(context.parse_type(parameters.take_last("fragmented")?).vector()?)
            }
            _ => return None,
        })
    }

    /// The buffer that a group of mbarriers is, if a chip can have that group.
    pub fn barrier_buffer(&self, context: Context<'a>) -> Option<Type<'a>> {
        let &Self::BarrierGroup { count: count @ 1.., space: Space::Workgroup } = self else { return None };
        let space = context.i64(Space::Workgroup.number()?.into());
        Some(context.int(u64::BITS).buffer(&[count], Some(space)))
    }
}

impl TensorMapType {
    /// `None` for any other type.
    pub fn of(ty: Type<'_>) -> Option<Self> {
        match NvgpuType::of(ty)? {
            NvgpuType::TensorMap(map) => Some(map),
            _ => None,
        }
    }
}

/// Text such as `a = 1, b = 2`. It is read from its end, since only the first value may hold commas.
struct Parameters<'t> {
    rest: &'t str,
}

impl<'t> Parameters<'t> {
    fn take_last(&mut self, name: &str) -> Option<&'t str> {
        let (before, value) = self.rest.rsplit_once(&format!("{name} = "))?;
        self.rest = before.trim_end_matches([',', ' ']);
        Some(value)
    }
}
