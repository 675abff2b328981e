//! Lowers a warpgroup's products to `wgmma`.
//!
//! A factor lies in shared memory as TMA leaves it with a swizzle of 128 bytes: in *panels* that are 128
//! bytes wide, one after another. Stock's steps through a factor are right only for 64 elements along k, and
//! its stores only for the first warpgroup of a block.

use crate::types::struct_of;
use warpbound_analysis::nvgpu_types::NvgpuType;
use warpbound_ir::{Builder, Diagnostic, Failed, Op, Type, Value, report};
use warpbound_ops::{
    Id, IdKind, OpKind, Typed, llvm, memref, nvgpu,
    nvvm::{self, MMALayout, WGMMAScaleIn, WGMMAScaleOut, WGMMATypes},
    prelude::*,
};
use warpbound_target::matrix::{
    Axis, Layout,
    warpgroup::{self, CORE_ROWS, DEPTH_BITS, Field, MOST_COLUMNS, Major, PIECE_BYTES, ROWS, Swizzle},
};

/// The only one that `nvgpu.warpgroup.generate.descriptor` takes.
const SWIZZLE: Swizzle = Swizzle::Bytes128;
const WARP_SIZE: i64 = 32;

/// Lowers the ops of a module that make, multiply into and store accumulators.
pub fn lower(device: Op<'_>) -> Result<(), Failed> {
    let has_products =
        device.any(|op| matches!(op.kind(), OpKind::NvgpuWarpgroupMma | OpKind::NvvmWgmmaMmaAsync));
    report(device.all().into_iter().filter_map(|op| match op.typed() {
        Typed::NvgpuWarpgroupMmaInitAccumulator(_) => lower_zeros(op).err(),
        Typed::NvgpuWarpgroupMma(product) => lower_product(product).err(),
        Typed::NvgpuWarpgroupMmaStore(store) => lower_store(store, has_products).err(),
        _ => None,
    }))
}

/// A matrix in the registers of a warpgroup. Each *slab* of 64 rows is the result of its own instructions.
pub struct Accumulator<'a> {
    element: Type<'a>,
    slabs: u32,
    columns: u32,
}

impl<'a> Accumulator<'a> {
    /// `None` unless `wgmma` can fill it.
    pub fn of(ty: Type<'a>) -> Option<Self> {
        let NvgpuType::Accumulator(matrix) = NvgpuType::of(ty)? else { return None };
        let [rows, columns] = matrix.shape[..] else { return None };
        let (rows, columns) = (u32::try_from(rows).ok()?, u32::try_from(columns).ok()?);
        let fits =
            rows.is_multiple_of(ROWS) && columns.is_multiple_of(CORE_ROWS as u32) && columns <= MOST_COLUMNS;
        let holds_sums = matches!(instruction_type(matrix.element), Some(WGMMATypes::F32 | WGMMATypes::S32));
        (fits && holds_sums).then_some(Self { element: matrix.element, slabs: rows / ROWS, columns })
    }

    fn held_by(value: Value<'a>) -> Result<Self, Diagnostic<'a>> {
        Self::of(value.ty())
            .ok_or_else(|| value.location().error(format!("{} cannot be lowered", value.ty())))
    }

    /// A struct of slabs, each a struct of one thread's elements.
    pub fn ty(&self) -> Type<'a> {
        struct_of(self.element.context(), &vec![self.slab_type(); self.slabs as usize])
    }

    fn slab_type(&self) -> Type<'a> {
        struct_of(self.element.context(), &vec![self.element; self.layout().elements() as usize])
    }

    fn layout(&self) -> Layout {
        warpgroup::accumulator(self.columns)
    }
}

fn lower_zeros(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    let at = Builder::before(op);
    let zeros = llvm::MlirZero::new(at, Accumulator::held_by(op.result(0))?.ty()).value();
    op.replace_with(&[at.bridge(zeros, op.result(0).ty())]);
    Ok(())
}

/// A or B.
struct Factor<'a> {
    element: WGMMATypes,
    element_bits: u64,
    major: Major,
    /// How many elements it has along k.
    depth: u64,
    /// With the distance between its panels as its leading offset.
    descriptor: Value<'a>,
    /// That distance, in pieces.
    panel_pieces: Value<'a>,
}

impl<'a> Factor<'a> {
    /// `k_axis` is the dimension of its type that is summed over.
    fn read(
        product: Op<'a>,
        operand: Value<'a>,
        k_axis: usize,
        major: Major,
    ) -> Result<Self, Diagnostic<'a>> {
        let refuse = |reason: &str| {
            product.error(format!("{} cannot multiply a {}: {reason}", product.name(), operand.ty()))
        };
        let Some(NvgpuType::MatrixDescriptor(matrix)) = NvgpuType::of(operand.ty()) else {
            return Err(refuse("it is no descriptor"));
        };
        let (element, element_bits) = match instruction_type(matrix.element) {
            Some(WGMMATypes::F32 | WGMMATypes::Tf32) => (WGMMATypes::Tf32, 32),
            Some(half @ (WGMMATypes::F16 | WGMMATypes::Bf16)) => (half, 16),
            Some(WGMMATypes::B1) => (WGMMATypes::B1, 1),
            None | Some(WGMMATypes::S32) => return Err(refuse("wgmma has no such elements")),
            Some(byte) => (byte, 8),
        };
        if major == Major::Outer && element_bits != 16 {
            return Err(refuse("only elements of 16 bits can be transposed"));
        }
        let step = i64::from(DEPTH_BITS) / element_bits as i64;
        let (depth, breadth) = (matrix.shape[k_axis], matrix.shape[1 - k_axis]);
        if depth <= 0 || depth % step != 0 || breadth <= 0 {
            return Err(refuse(&format!("its size along k must be a multiple of {step}")));
        }
        let rows = if major == Major::K { breadth } else { depth };

        // A panel has the rows of the map's box, unless the factor has more.
        let at = Builder::before(product);
        let given = at.bridge(operand, at.context.int(u64::BITS));
        let leading = at.with_constant(OpKind::ArithAndi, given, Field::Leading.mask() as i64);
        let of_box = at.with_constant(OpKind::ArithShrui, leading, Field::Leading as i64);
        let of_factor = rows.saturating_mul((SWIZZLE.row_bytes() / PIECE_BYTES) as i64);
        let panel_pieces = at.with_constant(OpKind::ArithMaxui, of_box, of_factor);
        let other_fields = at.binary(OpKind::ArithXori, given, leading);
        let leading = at.with_constant(OpKind::ArithShli, panel_pieces, Field::Leading as i64);
        let descriptor = at.binary(OpKind::ArithOri, other_fields, leading);
        Ok(Self { element, element_bits, major, depth: depth as u64, descriptor, panel_pieces })
    }

    /// The descriptor of the part that starts at `outer` along m or n, and at `k`.
    fn part(&self, at: Builder<'a>, outer: u64, k: u64) -> Value<'a> {
        let (row, column) = if self.major == Major::K { (outer, k) } else { (k, outer) };
        let byte = column * self.element_bits / u64::from(u8::BITS);
        let row_bytes = SWIZZLE.row_bytes();
        let to_panel = at.with_constant(OpKind::ArithMuli, self.panel_pieces, (byte / row_bytes) as i64);
        let within_panel = (row * row_bytes + byte % row_bytes) / PIECE_BYTES;
        let pieces = at.with_constant(OpKind::ArithAddi, to_panel, within_panel as i64);
        at.binary(OpKind::ArithAddi, self.descriptor, pieces)
    }
}

fn instruction_type(element: Type<'_>) -> Option<WGMMATypes> {
    Some(match element.to_string().as_str() {
        "f32" => WGMMATypes::F32,
        "tf32" => WGMMATypes::Tf32,
        "f16" => WGMMATypes::F16,
        "bf16" => WGMMATypes::Bf16,
        "f8E4M3FN" => WGMMATypes::E4m3,
        "f8E5M2" => WGMMATypes::E5m2,
        "i32" => WGMMATypes::S32,
        "i8" | "si8" => WGMMATypes::S8,
        "ui8" => WGMMATypes::U8,
        "i1" => WGMMATypes::B1,
        _ => return None,
    })
}

fn lower_product(product: nvgpu::WarpgroupMma<'_>) -> Result<(), Diagnostic<'_>> {
    let major = |is_transposed| if is_transposed { Major::Outer } else { Major::K };
    let a = Factor::read(*product, product.descriptor_a(), 1, major(product.transpose_a()))?;
    let b = Factor::read(*product, product.descriptor_b(), 0, major(product.transpose_b()))?;
    let layout_a = if product.transpose_a() { MMALayout::Col } else { MMALayout::Row };
    let layout_b = if product.transpose_b() { MMALayout::Row } else { MMALayout::Col };
    let accumulator = Accumulator::held_by(product.matrix_c())?;
    let sum = if accumulator.element.int_bits().is_some() { WGMMATypes::S32 } else { WGMMATypes::F32 };
    let at = Builder::before(*product);
    let step = u64::from(DEPTH_BITS) / a.element_bits;
    let shape =
        at.context.parse_attr(&format!("#nvvm.shape<m = {ROWS}, n = {}, k = {step}>", accumulator.columns));

    let slab_type = accumulator.slab_type();
    let mut whole = at.bridge(product.matrix_c(), accumulator.ty());
    nvvm::WgmmaFenceAligned::new(at).build();
    for index in 0..accumulator.slabs {
        let position = [index.into()];
        let mut slab = llvm::Extractvalue::new(at, slab_type, whole, &position).value();
        for k in (0..a.depth).step_by(step as usize) {
            let left = a.part(at, (index * ROWS).into(), k);
            let right = b.part(at, 0, k);
            let (adds, as_is) = (WGMMAScaleOut::One, WGMMAScaleIn::One);
            slab = nvvm::WgmmaMmaAsync::new(
                at, slab_type, slab, left, right, shape, a.element, b.element, sum, adds, as_is, as_is,
                layout_a, layout_b,
            )
            .value();
        }
        whole = llvm::Insertvalue::new(at, whole.ty(), whole, slab, &position).value();
    }
    nvvm::WgmmaCommitGroupSyncAligned::new(at).build();
    // The op's default lets this product go on, and waits for those before it.
    nvvm::WgmmaWaitGroupSyncAligned::new(at, product.wait_group().unwrap_or(1)).build();
    product.replace_with(&[at.bridge(whole, product.matrix_d().ty())]);
    Ok(())
}

/// The registers hold the result only after a wait, for which `nvgpu` has no op. So a store waits.
fn lower_store(store: nvgpu::WarpgroupMmaStore<'_>, has_products: bool) -> Result<(), Diagnostic<'_>> {
    let accumulator = Accumulator::held_by(store.matrix_d())?;
    let target = store.dst_memref();
    if target.ty().memref().is_none_or(|ty| ty.element != accumulator.element) {
        return Err(store.error(format!(
            "an accumulator of {} cannot be stored in a {}",
            accumulator.element,
            target.ty()
        )));
    }
    let at = Builder::before(*store);
    if has_products {
        nvvm::WgmmaWaitGroupSyncAligned::new(at, 0).build();
    }
    let whole = at.bridge(store.matrix_d(), accumulator.ty());
    let layout = accumulator.layout();
    let thread = thread_in_block(at);
    let first_row = first_along(at, &layout, Axis::Row, thread);
    let first_column = first_along(at, &layout, Axis::Column, thread);
    for slab in 0..accumulator.slabs {
        for element in 0..layout.elements() {
            let place = layout.place(0, element).unwrap_or_default();
            let row = at.with_constant(OpKind::ArithAddi, first_row, (slab * ROWS + place.row).into());
            let column = at.with_constant(OpKind::ArithAddi, first_column, place.column.into());
            let value =
                llvm::Extractvalue::new(at, accumulator.element, whole, &[slab.into(), element.into()]);
            memref::Store::new(at, value.value(), target, &[row, column]).build();
        }
    }
    store.erase();
    Ok(())
}

fn thread_in_block(at: Builder<'_>) -> Value<'_> {
    let warp = Id { kind: IdKind::Subgroup, axis: 0 }.build(at, None);
    let lane = Id { kind: IdKind::Lane, axis: 0 }.build(at, None);
    at.binary(OpKind::ArithAddi, at.with_constant(OpKind::ArithMuli, warp, WARP_SIZE), lane)
}

/// Where a thread's first element is. Only its position in its warpgroup counts.
fn first_along<'a>(at: Builder<'a>, layout: &Layout, axis: Axis, thread: Value<'a>) -> Value<'a> {
    let mut sum = at.index(0);
    for term in layout.lane_terms(axis) {
        let quotient = at.with_constant(OpKind::ArithDivui, thread, term.divisor.into());
        let digit = at.with_constant(OpKind::ArithRemui, quotient, term.count.into());
        sum =
            at.binary(OpKind::ArithAddi, sum, at.with_constant(OpKind::ArithMuli, digit, term.stride.into()));
    }
    sum
}
