//! A buffer that device code allocates, and moving it to a fixed place in shared or private memory.

use crate::Kernel;
use rustc_hash::FxHashSet;
use warpbound_analysis::ranges::Facts;
use warpbound_ir::{Attr, Builder, DYNAMIC, Diagnostic, MemRef, Op, Symbols, Type, Value};
use warpbound_ops::{Space, prelude::*};

/// NVIDIA gives a thread this much stack, and AMD less.
const MOST_PRIVATE_BYTES: u64 = 512 << 10;

pub fn workgroup_space(op: Op<'_>) -> Attr<'_> {
    op.context().parse_attr("#gpu.address_space<workgroup>")
}

/// A checked `memref.alloc` or `memref.alloca`.
#[derive(Clone)]
pub struct Buffer<'a> {
    pub(crate) op: Op<'a>,
    ty: MemRef<'a>,
    /// The most that it needs, as a multiple of its alignment.
    pub(crate) bytes: u64,
    alignment: u64,
    /// It and its views, if no user minds their memory space.
    movable: Option<Vec<Value<'a>>>,
}

impl<'a> Buffer<'a> {
    pub(crate) fn read(op: Op<'a>, facts: &mut Facts<'a>) -> Result<Self, Diagnostic<'a>> {
        let ty = op.result(0).ty().memref().filter(|ty| ty.is_row_major());
        let ty =
            ty.ok_or_else(|| op.error("a buffer that device code makes must have the default layout"))?;
        let (element_bytes, natural) = ty
            .element
            .old_layout()
            .ok_or_else(|| op.error(format!("the size of a {} is not known", ty.element)))?;
        let mut sizes = op.operands().into_iter();
        let mut most = |size: i64| {
            if size == DYNAMIC {
                sizes.next().map_or(0, |size| facts.range_at(size, op).hi.max(0) as u64)
            } else {
                size as u64
            }
        };
        let bytes = ty.shape.iter().fold(element_bytes, |bytes, &size| bytes.saturating_mul(most(size)));
        if bytes >= 1 << 31 && ty.shape.contains(&DYNAMIC) {
            return Err(op.error("this buffer has no bound on its size, and device code has no heap: bound it with affine.min or llvm.intr.assume"));
        }
        let alignment = natural.max(op.int("alignment").unwrap_or(1).max(1) as u64);
        let bytes = bytes.max(1).checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        Ok(Self { op, ty, bytes, alignment, movable: follow(op)? })
    }

    pub(crate) fn space(&self) -> Space {
        self.ty.space()
    }

    /// Whether its users can take a buffer that lives in `space`.
    pub(crate) fn can_live_in(&self, space: Space) -> bool {
        self.movable.is_some() || [space, Space::Generic].contains(&self.space())
    }

    pub(crate) fn check(self, space: Space) -> Result<Self, Diagnostic<'a>> {
        if space == Space::Private && self.bytes > MOST_PRIVATE_BYTES {
            return Err(self.op.error(format!(
                "this buffer needs {} bytes for each thread, above the limit of {MOST_PRIVATE_BYTES}",
                self.bytes
            )));
        } else if !self.can_live_in(space) {
            let place = if space == Space::Private { "private" } else { "shared" };
            return Err(self.op.error(format!("this buffer must be in {place} memory, but a call or region needs the type {}: drop its memory space", self.ty.ty)));
        }
        Ok(self)
    }

    /// The type of storage for `copies` of it: its own where that is possible, else bytes.
    fn storage_type(&self, copies: u64, space: Option<Attr<'a>>) -> Type<'a> {
        match self.ty.bytes() {
            Some(bytes) if copies == 1 && bytes == self.bytes => self.ty.in_space(space),
            _ => self.op.context().int(8).buffer(&[(self.bytes * copies) as i64], space),
        }
    }

    /// Replaces it by copy number `copy` in `storage`.
    fn replace(&self, storage: Value<'a>, copy: Option<Value<'a>>) {
        let (at, space) = (Builder::before(self.op), storage.ty().memref().and_then(|ty| ty.memory_space));
        let wanted = self.ty.in_space(space);
        let mut buffer = storage;
        if storage.ty() != wanted {
            let start = copy.map_or_else(
                || at.index(0),
                |copy| at.old_with_constant("arith.muli", copy, self.bytes as i64),
            );
            buffer =
                at.op("memref.view", &[&[storage, start][..], &self.op.operands()].concat()).value(wanted);
        }
        match &self.movable {
            Some(views) => views.iter().for_each(|view| {
                view.set_type(view.ty().memref().map_or(view.ty(), |ty| ty.in_space(space)))
            }),
            None => buffer = at.old_cast("memref.memory_space_cast", buffer, self.ty.ty),
        }
        self.op.replace_with(&[buffer]);
    }

    fn shared_space(&self) -> Option<Attr<'a>> {
        if self.space() == Space::Workgroup { self.ty.memory_space } else { Some(workgroup_space(self.op)) }
    }

    /// Moves it to shared memory, which holds `copies`; `copy` says which is this thread's.
    pub(crate) fn share(&self, kernel: Kernel<'a>, copies: u64, copy: impl FnOnce() -> Value<'a>) {
        let storage = kernel.add_shared(
            self.storage_type(copies, self.shared_space()),
            self.op.location(),
            self.alignment,
        );
        self.replace(storage, (copies > 1).then(copy));
    }

    /// Moves it to the stack frame of `scope`, so that a loop does not make the stack grow.
    pub(crate) fn privatize(&self, scope: Op<'a>) {
        let at = Builder::at_start(scope.body(), self.op.location());
        let ty = self.storage_type(1, self.ty.memory_space.filter(|_| self.space() == Space::Private));
        let storage = at
            .old_grouped("memref.alloca", &[&[], &[]])
            .attr("alignment", at.context.i64(self.alignment as i64))
            .value(ty);
        self.replace(storage, None);
    }

    /// Moves it to a shared global of the module that holds `function`.
    pub(crate) fn share_globally(&self, function: Op<'a>, symbols: &mut Symbols<'a>) {
        let (at, ty) = (Builder::before(function), self.storage_type(1, self.shared_space()));
        let attrs = [
            ("sym_visibility", at.context.string("private")),
            ("type", ty.as_attr()),
            ("alignment", at.context.i64(self.alignment as i64)),
            ("initial_value", at.context.unit()),
        ];
        let name = symbols.define(at.op("memref.global", &[]).old_attrs(attrs).build(), "__wb_shared");
        self.replace(
            Builder::before(self.op)
                .op("memref.get_global", &[])
                .attr("name", at.context.symbol(name))
                .value(ty),
            None,
        );
    }
}

/// Follows a buffer through its uses. Refuses one that outlives its iteration or function, since
/// its storage is used again.
fn follow(allocation: Op<'_>) -> Result<Option<Vec<Value<'_>>>, Diagnostic<'_>> {
    let (mut aliases, mut is_movable) = (vec![allocation.result(0)], true);
    let (mut seen, mut next) = (FxHashSet::default(), 0);
    while let Some(&alias) = aliases.get(next) {
        next += 1;
        for (user, position) in alias.old_uses() {
            let is_exit = user.block().and_then(|block| block.terminator()) == Some(user);
            // A buffer from the entry block is made once, however often branches pass it on.
            let made_once = allocation.block().is_some_and(|block| block.region().entry() == Some(block));
            if made_once && !user.successors().is_empty() {
                is_movable = false;
                aliases.extend(
                    user.successors()
                        .into_iter()
                        .flat_map(|block| block.arguments())
                        .filter(|value| value.ty().is_memref() && seen.insert(*value)),
                );
                continue;
            }
            let owner = user.parent().filter(|_| is_exit).unwrap_or(user);
            let is_choice =
                matches!(owner.name(), "scf.if" | "scf.index_switch" | "scf.execute_region" | "affine.if");
            if (is_exit && !is_choice && owner.contains(allocation))
                || (user.name() == "memref.store" && position == 0)
            {
                return Err(allocation.error("this buffer outlives the iteration or function that makes it, and device code has no heap").note(user.location(), "it leaves here"));
            }
            let is_view = matches!(
                user.name(),
                "memref.subview"
                    | "memref.cast"
                    | "memref.expand_shape"
                    | "memref.collapse_shape"
                    | "memref.reinterpret_cast"
                    | "memref.view"
                    | "memref.transpose"
                    | "memref.assume_alignment"
                    | "memref.extract_strided_metadata"
            );
            // An address as a number means something else in another space.
            let is_access = matches!(user.old_dialect(), "memref" | "vector" | "linalg" | "affine")
                && user.name() != "memref.extract_aligned_pointer_as_index"
                && !user.results().iter().any(|result| result.ty().is_memref());
            is_movable &= is_access && !is_exit || is_view && user.result(0).ty().memref().is_some();
            let derived =
                owner.results().into_iter().chain(owner.blocks().flat_map(|block| block.arguments()));
            aliases.extend(derived.filter(|value| value.ty().is_memref() && seen.insert(*value)));
        }
    }
    Ok(is_movable.then_some(aliases))
}
