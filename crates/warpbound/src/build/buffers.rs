//! Making buffers, and reading and writing them.

use super::{
    Builder, Operand, Operands, Scalar, Value,
    operand::Number,
    scalar::Class,
    site::{Outcome, Site, mistake},
    value::{Kind, Made},
};
use crate::forall::Extent;
use melior::{
    dialect::memref::alloc,
    ir::{
        ShapedTypeLike,
        r#type::{DimSize, MemRefType},
    },
};
use warpbound_ir::DYNAMIC;
use warpbound_ops::{OpKind, arith::AtomicRMWKind, memref};

impl<'b> Builder<'b> {
    /// A new row-major buffer, whose elements have no values yet.
    ///
    /// In the body of a block, warpgroup or warp it is in shared memory, and in that of a thread in private
    /// memory. There it lasts for the iteration, and each size needs an upper bound. In host code it lasts until
    /// it is [freed](Value::free), and may be returned.
    #[track_caller]
    #[must_use]
    pub fn alloc(&'b self, scalar: Scalar, sizes: impl Operands<'b>) -> Value<'b> {
        self.site().value(|site| {
            let mut shape = Vec::new();
            let mut run_time_sizes = Vec::new();
            for size in sizes.into_inputs() {
                match site.extent(size, "the size of a buffer")? {
                    Extent::Constant(size @ ..0) => return mistake!("the size of a buffer is {size}"),
                    Extent::Constant(size) => shape.push(size),
                    Extent::Value(size) => {
                        shape.push(DYNAMIC);
                        run_time_sizes.push(size);
                    }
                }
            }
            let kind = Kind::of_buffer(self.context, scalar, &shape);
            let ty = kind.buffer().expect("the type of a buffer");
            site.result_of(alloc(self.context, ty, &run_time_sizes, &[], None, site.location()), kind)
        })
    }
}

/// Buffers. An element has one subscript of type `Index` for each dimension: `x.load(i)`, `m.load((i, 0))`.
impl<'b> Value<'b> {
    /// The size of a dimension.
    #[track_caller]
    #[must_use]
    pub fn dim(self, dimension: usize) -> Self {
        self.builder.site().value(|site| {
            let Buffer { made, ty } = site.buffer(self)?;
            let index = site.kind(Scalar::Index);
            let constant = |number: i128| site.constant(Number::Integer(number), index, "a size");
            match ty.dim_size(dimension) {
                Ok(DimSize::Static(size)) => constant(size.into()),
                Ok(DimSize::Dynamic) => {
                    site.compute(OpKind::MemrefDim, &[made, constant(dimension as i128)?], index)
                }
                Err(_) => mistake!("{} has no dimension {dimension}", made.kind),
            }
        })
    }

    /// Reads an element.
    #[track_caller]
    #[must_use]
    pub fn load(self, subscripts: impl Operands<'b>) -> Self {
        self.builder.site().value(|site| {
            let element = site.element(self, subscripts)?;
            site.compute(OpKind::MemrefLoad, &element.address, element.kind)
        })
    }

    /// Writes an element.
    #[track_caller]
    pub fn store(self, subscripts: impl Operands<'b>, value: impl Operand<'b>) {
        self.builder.site().attempt(|site| {
            let element = site.element(self, subscripts)?;
            let value = site.as_kind(site.check(value.into_input())?, element.kind, "a stored value")?;
            site.perform(OpKind::MemrefStore, &[&[value], &element.address[..]].concat())
        });
    }

    /// Adds to an element in one step that other threads cannot disturb, and gives what it was before.
    #[track_caller]
    pub fn atomic_add(self, subscripts: impl Operands<'b>, value: impl Operand<'b>) -> Self {
        self.builder.site().value(|site| {
            let element = site.element(self, subscripts)?;
            let addition = match element.kind.number().map(Scalar::class) {
                Some(Class::Float) => AtomicRMWKind::Addf,
                Some(Class::Signed | Class::Unsigned) if element.kind.scalar != Some(Scalar::Index) => {
                    AtomicRMWKind::Addi
                }
                _ => return mistake!("`atomic_add` is not defined for {}", element.kind),
            };
            let value = site.as_kind(site.check(value.into_input())?, element.kind, "an added value")?;
            let op = site.create(&[&[value], &element.address[..]].concat(), |at, operands| {
                let [value, buffer, ref subscripts @ ..] = *operands else { unreachable!("two operands") };
                memref::AtomicRmw::new(at, value.ty(), value, buffer, subscripts, addition).build();
            });
            site.result_of(op, element.kind)
        })
    }

    /// Frees a buffer that [`Builder::alloc`] made.
    #[track_caller]
    pub fn free(self) {
        self.builder.site().attempt(|site| site.perform(OpKind::MemrefDealloc, &[site.buffer(self)?.made]));
    }
}

struct Buffer<'b> {
    made: Made<'b>,
    ty: MemRefType<'b>,
}

/// One element of a buffer.
struct Element<'b> {
    /// The buffer, and then the subscripts.
    address: Vec<Made<'b>>,
    kind: Kind<'b>,
}

impl<'b> Site<'b> {
    fn buffer(self, value: Value<'b>) -> Outcome<Buffer<'b>> {
        let made = self.any(value)?;
        match made.kind.buffer() {
            Some(ty) => Ok(Buffer { made, ty }),
            None => mistake!("a value of type {} is not a buffer", made.kind),
        }
    }

    fn element(self, buffer: Value<'b>, subscripts: impl Operands<'b>) -> Outcome<Element<'b>> {
        let Buffer { made, ty } = self.buffer(buffer)?;
        let subscripts = self.check_all(&subscripts.into_inputs())?;
        let mut address =
            self.as_kinds(&subscripts, &vec![self.kind(Scalar::Index); ty.rank()], "subscript")?;
        address.insert(0, made);
        Ok(Element { address, kind: Kind { ty: ty.element(), scalar: made.kind.scalar } })
    }
}
