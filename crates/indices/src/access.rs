//! Replaces loads, stores and atomic updates by the LLVM dialect's, so that they can take a pointer.

use crate::{
    address::{Bounds, Element},
    emitter::Emitter,
};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{
    OpKind, Typed,
    arith::AtomicRMWKind,
    llvm::{self, AtomicBinOp, AtomicOrdering},
    prelude::*,
};

/// The floats that the LLVM dialect takes as they are. The C API tells others only by their width.
const LLVM_FLOATS: [&str; 4] = ["f32", "f16", "f64", "bf16"];

/// What an op of `memref` or `vector` does to one element, or to a vector that starts at one.
struct Access<'a> {
    memref: Value<'a>,
    indices: Vec<Value<'a>>,
    action: Action<'a>,
    /// In bytes, if the op says.
    alignment: Option<i64>,
    is_nontemporal: bool,
    /// Where its first element lies.
    bounds: Bounds,
}

#[derive(Clone, Copy)]
enum Action<'a> {
    /// Loads a value of this type.
    Load(Type<'a>),
    /// Stores this value.
    Store(Value<'a>),
    /// Combines the element with an operand, atomically.
    Update { operator: AtomicBinOp, operand: Value<'a> },
}

impl<'a> Emitter<'a> {
    /// Replaces a load, store or atomic update by LLVM's, and returns that. Does nothing to another
    /// op, without a target, or if the types do not allow it.
    pub fn rewrite_access(&mut self, op: Op<'a>) -> Option<Op<'a>> {
        self.tuning?;
        let access = Access::of(op)?;
        let held = access.memref.ty().memref()?.element;
        let element = if held.is_index() { op.context().int(64) } else { held };
        let value_type = access.action.value_type();
        let moved = if value_type.is_index() { element } else { value_type };
        if !is_plain(element) || !is_plain(moved) {
            return None;
        }
        let layout = element.layout()?;
        let element = Element { ty: element, bytes: layout.bytes.into() };
        let pointer = self.pointer_to(access.memref, &access.indices, element, access.bounds)?;

        let at = Builder::before(op);
        let alignment = access.alignment.unwrap_or(layout.alignment as i64);
        let replacement = match access.action {
            Action::Load(_) => {
                let load = llvm::Load::new(at, moved, pointer);
                *load.alignment(alignment).nontemporal(access.is_nontemporal).build()
            }
            Action::Store(value) => {
                let store = llvm::Store::new(at, self.operand_as(value, moved), pointer);
                *store.alignment(alignment).nontemporal(access.is_nontemporal).build()
            }
            Action::Update { operator, operand } => {
                let operand = self.operand_as(operand, moved);
                let update =
                    llvm::Atomicrmw::new(at, moved, pointer, operand, operator, AtomicOrdering::AcqRel);
                *update.alignment(alignment).build()
            }
        };
        self.replace_access(op, replacement);
        Some(replacement)
    }

    fn replace_access(&mut self, op: Op<'a>, replacement: Op<'a>) {
        self.places.advance(replacement);
        if op.result_count() == 0 {
            op.erase();
            return;
        }
        let original = op.result(0);
        let loaded = replacement.result(0);
        // Users of an integer are rewritten from its leaf; the cast keeps any others well typed.
        let result = Builder::before(op).convert(OpKind::ArithIndexCast, loaded, original.ty());
        if original.ty().is_signless() {
            self.facts.alias(result, original);
            self.leaves.insert(original, loaded);
        }
        op.replace_with(&[result]);
    }
}

impl<'a> Access<'a> {
    fn of(op: Op<'a>) -> Option<Self> {
        Some(match op.typed() {
            Typed::MemrefLoad(load) => Self {
                memref: load.memref(),
                indices: load.indices(),
                action: Action::Load(load.result().ty()),
                alignment: load.alignment(),
                is_nontemporal: load.nontemporal() == Some(true),
                bounds: Bounds::Inside,
            },
            Typed::MemrefStore(store) => Self {
                memref: store.memref(),
                indices: store.indices(),
                action: Action::Store(store.value()),
                alignment: store.alignment(),
                is_nontemporal: store.nontemporal() == Some(true),
                bounds: Bounds::Inside,
            },
            Typed::MemrefAtomicRmw(update) => Self {
                memref: update.memref(),
                indices: update.indices(),
                action: Action::Update { operator: atomic_operator(update.kind())?, operand: update.value() },
                alignment: None,
                is_nontemporal: false,
                bounds: Bounds::Inside,
            },
            // A vector may start out of bounds.
            Typed::VectorLoad(load) => Self {
                memref: load.base(),
                indices: load.indices(),
                action: Action::Load(load.result().ty()),
                alignment: load.alignment(),
                is_nontemporal: load.nontemporal() == Some(true),
                bounds: Bounds::Unknown,
            },
            Typed::VectorStore(store) => Self {
                memref: store.base(),
                indices: store.indices(),
                action: Action::Store(store.value_to_store()),
                alignment: store.alignment(),
                is_nontemporal: store.nontemporal() == Some(true),
                bounds: Bounds::Unknown,
            },
            _ => return None,
        })
    }
}

impl<'a> Action<'a> {
    /// The type of what is loaded or stored.
    fn value_type(self) -> Type<'a> {
        match self {
            Self::Load(ty) => ty,
            Self::Store(value) | Self::Update { operand: value, .. } => value.ty(),
        }
    }
}

/// LLVM's name for an update, if one instruction does it everywhere.
fn atomic_operator(kind: AtomicRMWKind) -> Option<AtomicBinOp> {
    use AtomicRMWKind::*;
    Some(match kind {
        Assign => AtomicBinOp::Xchg,
        Addf => AtomicBinOp::Fadd,
        Addi => AtomicBinOp::Add,
        Andi => AtomicBinOp::And,
        Ori => AtomicBinOp::Or,
        Xori => AtomicBinOp::Xor,
        Maxs => AtomicBinOp::Max,
        Maxu => AtomicBinOp::Umax,
        Mins => AtomicBinOp::Min,
        Minu => AtomicBinOp::Umin,
        Maximumf | Maxnumf | Minimumf | Minnumf | Mulf | Muli => return None,
    })
}

/// Whether LLVM loads and stores a type as it is: a scalar, or one row of scalars without padding.
fn is_plain(ty: Type<'_>) -> bool {
    let scalar = ty.scalar();
    if !is_llvm_scalar(scalar) || scalar.layout().is_none() {
        return false;
    }
    let Some(vector) = ty.vector() else { return true };
    vector.shape.len() == 1 && scalar.scalar_bits().is_some_and(|bits| bits >= 8 && bits.is_power_of_two())
}

/// Whether the LLVM dialect takes this scalar type as it is.
pub fn is_llvm_scalar(ty: Type<'_>) -> bool {
    if ty.float_bits().is_some() {
        return LLVM_FLOATS.iter().any(|name| ty == ty.context().parse_type(name));
    }
    ty.is_signless() && !ty.is_index()
}
