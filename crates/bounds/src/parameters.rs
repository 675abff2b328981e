//! Where a lowered kernel's parameters lie in the buffer that the driver fills.

use crate::shared::aligned;
use warpbound_ir::{Attr, Layout, Op, Type, Value};
use warpbound_ops::{Space, attrs, llvm};
use warpbound_target::{Target, Vendor};

/// On a pointer parameter: the callee has its own copy of a value of this type.
const BY_VALUE: &str = "llvm.byval";
/// On a pointer parameter: it points to a value of this type.
const BY_REFERENCE: &str = "llvm.byref";

const SHORT_POINTER: Layout = Layout { bytes: 4, alignment: 4 };

/// What is assumed of a type whose layout is not known.
const WORD: Layout = Layout { bytes: 8, alignment: 8 };

/// How a vendor's parameters depart from the usual layout of their types.
struct Packing {
    /// The attribute with which a pointer parameter stands for the value itself in the buffer.
    in_place: &'static str,
    /// An attribute that the vendor's kernels cannot have.
    unsupported: Option<&'static str>,
    /// The spaces whose pointers are [`SHORT_POINTER`]s.
    short_pointers: &'static [Space],
    /// No integer is aligned to more.
    most_integer_alignment: u64,
    /// No vector is aligned to more.
    most_vector_alignment: u64,
    /// Only the vendor's assembler knows the offset of what is aligned to more.
    most_known_alignment: u64,
    /// Whether a declared alignment replaces that of the type, even if it is less.
    allows_less_alignment: bool,
    /// The most bytes in all, for a chip of this vendor.
    most_bytes: fn(Target) -> u64,
}

/// `ptxas` aligns within its constant bank, where the parameters start at an offset of its own.
const NVIDIA: Packing = Packing {
    in_place: BY_VALUE,
    unsupported: None,
    short_pointers: &[],
    most_integer_alignment: u64::MAX,
    most_vector_alignment: 128,
    most_known_alignment: 16,
    allows_less_alignment: false,
    most_bytes: most_bytes_in_ptx,
};

const AMD: Packing = Packing {
    in_place: BY_REFERENCE,
    unsupported: Some(BY_VALUE),
    short_pointers: &[Space::Workgroup, Space::Private],
    most_integer_alignment: 8,
    most_vector_alignment: u64::MAX,
    most_known_alignment: u64::MAX,
    allows_less_alignment: true,
    most_bytes: |_| u32::MAX.into(),
};

/// PTX 8.1 raised the limit from sm_70 on. Code that needs that version gets it.
fn most_bytes_in_ptx(target: Target) -> u64 {
    const VOLTA: u32 = 70;
    if target.generation() >= VOLTA { 32764 } else { 4352 }
}

/// One parameter in the buffer.
#[derive(Clone, Copy)]
pub struct PackedParameter<'a> {
    /// The parameter.
    pub value: Value<'a>,
    /// Where it starts.
    pub offset: u64,
    /// Its size. That of a pointer which stands for a value is the value's.
    pub bytes: u64,
    /// Whether the vendor's tools are known to put it there.
    pub is_certain: bool,
    /// Whether it is a pointer which stands for a value.
    pub is_in_place: bool,
}

/// The parameters of a kernel that is an `llvm.func`.
pub fn packed_parameters(kernel: Op<'_>, target: Target) -> Vec<PackedParameter<'_>> {
    let packing = Packing::of(target);
    let declared = declared_attrs(kernel);
    let mut end = 0u64;
    let mut parameters = Vec::new();
    for (position, value) in kernel.body().arguments().into_iter().enumerate() {
        let known = packing.parameter_layout(value.ty(), declared.get(position).copied());
        let Layout { bytes, alignment } = known.unwrap_or(WORD);
        let offset = end.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        end = offset.saturating_add(bytes);
        let is_certain = known.is_some() && alignment <= packing.most_known_alignment;
        let is_in_place = declared.get(position).is_some_and(|attrs| attrs.get(packing.in_place).is_some());
        parameters.push(PackedParameter { value, offset, bytes, is_certain, is_in_place });
    }
    parameters
}

/// Why the chip cannot pass the parameters of a kernel that is an `llvm.func`, if it cannot.
pub fn parameter_problem(kernel: Op<'_>, target: Target) -> Option<String> {
    let packing = Packing::of(target);
    if let Some(name) = packing.unsupported
        && declared_attrs(kernel).iter().any(|attrs| attrs.get(name).is_some())
    {
        return Some(format!(
            "a kernel for {target} cannot have a parameter with {name}: use {}",
            packing.in_place
        ));
    }
    let last = packed_parameters(kernel, target).pop()?;
    let bytes = last.offset.saturating_add(last.bytes);
    let limit = (packing.most_bytes)(target);
    (bytes > limit).then(|| {
        format!("the kernel's parameters have {bytes} bytes, above the limit of {limit} on {target}: pass some in a buffer")
    })
}

/// The dictionary of each parameter, or none at all.
fn declared_attrs(kernel: Op<'_>) -> Vec<Attr<'_>> {
    kernel.attr(llvm::Func::ARG_ATTRS).map(Attr::items).unwrap_or_default()
}

impl Packing {
    fn of(target: Target) -> &'static Self {
        match target.vendor() {
            Vendor::Amd => &AMD,
            _ => &NVIDIA,
        }
    }

    /// The room for a parameter with these attributes.
    fn parameter_layout(&self, ty: Type<'_>, declared: Option<Attr<'_>>) -> Option<Layout> {
        let Some(pointee) = declared.and_then(|attrs| attrs.get(self.in_place)?.as_type()) else {
            return self.layout(ty);
        };
        let layout = self.layout(pointee)?;
        let asked = declared.and_then(|attrs| attrs.get(attrs::llvm::ALIGN)?.int());
        let is_replaced = self.allows_less_alignment && asked.is_some();
        Some(aligned(if is_replaced { Layout { alignment: 1, ..layout } } else { layout }, asked))
    }

    /// The room for a value.
    fn layout(&self, ty: Type<'_>) -> Option<Layout> {
        if let Some(array) = ty.llvm_array() {
            let element = self.layout(array.element)?;
            return Some(Layout { bytes: element.bytes.checked_mul(array.length)?, ..element });
        }
        let usual = ty.layout()?;
        if let Some(fields) = ty.llvm_fields() {
            // Only a packed struct can have fields that are more aligned than it is.
            let is_packed = usual.alignment == 1;
            return self.struct_layout(&fields, if is_packed { 1 } else { u64::MAX });
        }
        if ty.pointer_space().is_some_and(|space| self.short_pointers.contains(&Space::numbered(space))) {
            return Some(SHORT_POINTER);
        }
        let most_alignment =
            if ty.int_bits().is_some() { self.most_integer_alignment } else { self.most_vector_alignment };
        Some(Layout { alignment: usual.alignment.min(most_alignment), ..usual })
    }

    fn struct_layout(&self, fields: &[Type<'_>], most_alignment: u64) -> Option<Layout> {
        let mut whole = Layout { bytes: 0, alignment: 1 };
        for &field in fields {
            let layout = self.layout(field)?;
            let alignment = layout.alignment.min(most_alignment);
            whole.bytes = whole.bytes.checked_next_multiple_of(alignment)?.checked_add(layout.bytes)?;
            whole.alignment = whole.alignment.max(alignment);
        }
        Some(Layout { bytes: whole.bytes.checked_next_multiple_of(whole.alignment)?, ..whole })
    }
}
