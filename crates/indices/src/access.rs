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
#[derive(Clone)]
pub struct Access<'a> {
    pub memref: Value<'a>,
    pub indices: Vec<Value<'a>>,
    pub action: Action<'a>,
    /// In bytes, if the op says.
    alignment: Option<i64>,
    pub is_nontemporal: bool,
    /// Where its first element lies.
    bounds: Bounds,
}

#[derive(Clone, Copy)]
pub enum Action<'a> {
    /// Loads a value of this type.
    Load(Type<'a>),
    /// Stores this value.
    Store(Value<'a>),
    /// Combines the element with an operand, atomically.
    Update { operator: AtomicBinOp, operand: Value<'a> },
}

/// The types of an access, as the LLVM dialect has them.
pub struct Types<'a> {
    /// Of its memref.
    pub element: Element<'a>,
    /// What it loads or stores.
    pub moved: Type<'a>,
}

impl<'a> Emitter<'a> {
    /// Replaces a load, store or atomic update by LLVM's, and returns whether it did. Does nothing to another
    /// op, without a target, or if the types do not allow it.
    pub fn rewrite_access(&mut self, op: Op<'a>) -> bool {
        let Some(access) = Access::of(op) else { return false };
        let Some(Types { element, moved }) = access.types() else { return false };
        let Some(pointer) = self.address_of(&access) else { return false };
        self.state_alignment(access.memref, element);

        let at = Builder::before(op);
        let alignment = access.alignment_for(element) as i64;
        match access.action {
            Action::Load(_) => {
                let load = llvm::Load::new(at, moved, pointer);
                self.replace_load(op, load.alignment(alignment).nontemporal(access.is_nontemporal).value());
            }
            Action::Store(value) => {
                let store = llvm::Store::new(at, self.operand_as(value, moved), pointer);
                store.alignment(alignment).nontemporal(access.is_nontemporal).build();
                op.erase();
            }
            Action::Update { operator, operand } => {
                let operand = self.operand_as(operand, moved);
                let update =
                    llvm::Atomicrmw::new(at, moved, pointer, operand, operator, AtomicOrdering::AcqRel);
                self.replace_load(op, update.alignment(alignment).value());
            }
        }
        true
    }

    /// The pointer to the first element of an access.
    pub fn address_of(&mut self, access: &Access<'a>) -> Option<Value<'a>> {
        self.pointer_to(access.memref, &access.indices, access.types()?.element, access.bounds)
    }

    /// Replaces an op that reads memory by what was read.
    pub fn replace_load(&mut self, op: Op<'a>, loaded: Value<'a>) {
        let original = op.result(0);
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
    /// `None` if LLVM does not take them as they are.
    pub fn types(&self) -> Option<Types<'a>> {
        let held = self.memref.ty().memref()?.element;
        let element = if held.is_index() { held.context().int(64) } else { held };
        let value_type = self.action.value_type();
        let moved = if value_type.is_index() { element } else { value_type };
        if !is_plain(element) || !is_plain(moved) {
            return None;
        }
        Some(Types { element: Element { ty: element, bytes: element.layout()?.bytes.into() }, moved })
    }

    /// In bytes: what the op says, or else what any such element has.
    pub fn alignment_for(&self, element: Element<'a>) -> u64 {
        let natural = || element.ty.layout().map_or(1, |layout| layout.alignment);
        self.alignment.map_or_else(natural, |bytes| bytes as u64)
    }

    pub fn of(op: Op<'a>) -> Option<Self> {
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
