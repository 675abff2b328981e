//! Tensor maps in host code.
//!
//! A kernel that takes a map uses the map's tensor, which the launch does not name. The runtime knows
//! that tensor, and brings it to the device by itself. So placing only has to know where that happens.

mod for_stock;

pub use for_stock::{call_stock_runtime, withdraw_stock_calls};

use crate::{
    retype::retype,
    sites::is_site,
    survey::{Survey, usage_on_device},
};
use warpbound_analysis::{effects::Summaries, nvgpu_types::TensorMapType, usage::Usage};
use warpbound_ir::{Builder, Diagnostic, Op, Type, Value};
use warpbound_ops::{gpu, memref, nvgpu, prelude::*};
use warpbound_runtime::{DataType, TileFormat};

/// On the op that creates a map: no kernel stores through it.
pub const READ_ONLY: &str = "wb.read_only";

/// A launch or a site that takes a map.
pub struct Taker<'a> {
    pub op: Op<'a>,
    /// Of the map's tensor.
    pub usage: Usage,
}

/// All that take a map, unless it also goes where it is not followed.
pub fn takers<'a>(map: Value<'a>, survey: &Survey, summaries: &mut Summaries<'a>) -> Option<Vec<Taker<'a>>> {
    let mut takers = Vec::new();
    for operand in map.uses() {
        takers.push(match operand.user.cast::<gpu::LaunchFunc>() {
            Some(launch) => {
                let position = launch.kernel_operands_uses().iter().position(|&other| other == operand)?;
                Taker { op: operand.user, usage: survey.of_launch(launch)[position] }
            }
            None => {
                let site = operand.user.ancestors().filter(|&outer| is_site(outer)).last()?;
                Taker { op: site, usage: usage_on_device(&[operand], summaries) }
            }
        });
    }
    Some(takers)
}

/// What the driver is told of the map that an op creates, beside its sizes.
pub fn format_of(create: nvgpu::TmaCreateDescriptor<'_>) -> Result<TileFormat, Diagnostic<'_>> {
    let tensor = create.tensor().ty();
    let data_type = tensor.unranked_element().and_then(data_type_of);
    let (Some(data_type), Some(map)) = (data_type, TensorMapType::of(create.tensor_map().ty())) else {
        return Err(create.error(format!(
            "no tensor map can be made of a {tensor}: its elements must be numbers of 8, 16, 32 or 64 bits"
        )));
    };
    Ok(TileFormat {
        data_type,
        interleave: map.interleave.number() as u8,
        swizzle: map.swizzle.number() as u8,
        l2_promotion: map.l2_promotion.number() as u8,
        fills_with_nan: map.fill.number() != 0,
    })
}

/// A copy cares only for an element's size. A reduction also asks how to compare and add it.
fn data_type_of(element: Type<'_>) -> Option<DataType> {
    Some(match (element.to_string().as_str(), element.scalar_bits()?) {
        ("f16", _) => DataType::F16,
        ("bf16", _) => DataType::Bf16,
        ("f32" | "tf32", _) => DataType::F32,
        ("f64", _) => DataType::F64,
        ("ui32", _) => DataType::U32,
        ("ui64", _) => DataType::U64,
        (_, 8) => DataType::U8,
        (_, 16) => DataType::U16,
        (_, 32) => DataType::I32,
        (_, 64) => DataType::I64,
        _ => return None,
    })
}

/// Makes a pointer of each map in host code, once no op there creates one.
pub fn retype_as_pointers(module: Op<'_>) {
    retype(module, &|ty| if TensorMapType::of(ty).is_some() { ty.context().pointer(0) } else { ty });
}

/// Stores indices side by side on the stack, and gives their address as an index. The room is made at
/// the start of the function, so that a loop does not grow the stack.
pub fn on_stack<'a>(at: Builder<'a>, indices: &[Value<'a>]) -> Value<'a> {
    let function = at
        .parent()
        .into_iter()
        .flat_map(|op| std::iter::once(op).chain(op.ancestors()))
        .find(|op| op.is_function());
    let start = function.map_or(at, |function| Builder::at_start(function.body(), at.location));
    let room = memref::Alloca::new(start, at.context.index().buffer(&[indices.len() as i64], None)).value();
    for (position, &index) in (0..).zip(indices) {
        memref::Store::new(at, index, room, &[at.index(position)]).build();
    }
    memref::ExtractAlignedPointerAsIndex::new(at, room).value()
}
