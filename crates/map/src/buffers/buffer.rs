//! One allocation: how much it needs, and moving it to a fixed place.

use super::aliases::{Aliases, follow_allocation};
use crate::launch::Kernel;
use std::fmt;
use warpbound_analysis::{
    effects::{Summaries, is_allocation},
    ranges::Facts,
};
use warpbound_ir::{Attr, Builder, Context, DYNAMIC, Diagnostic, MemRef, Op, Symbols, Type, Value};
use warpbound_ops::{OpKind, Space, Typed, gpu::AddressSpace, memref, prelude::*};

/// No chip gives a thread more stack than this.
const MOST_PRIVATE_BYTES: u64 = 512 << 10;
/// A run-time size that may reach this has no bound to speak of.
const UNBOUNDED_BYTES: u64 = 1 << 31;
/// The name of a shared global, before any suffix that makes it unique.
const SHARED_GLOBAL: &str = "__wb_shared";

/// A checked `memref.alloc` or `memref.alloca`.
pub struct Buffer<'a> {
    /// The op.
    pub op: Op<'a>,
    ty: MemRef<'a>,
    /// The most that it needs, as a multiple of its alignment.
    pub bytes: u64,
    alignment: u64,
    aliases: Aliases<'a>,
}

/// Where a buffer is put.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// On each thread's stack.
    Private,
    /// In the block's shared memory.
    Shared,
}

/// Shared storage with a copy for each team of threads.
#[derive(Clone, Copy)]
pub struct Copies<'a> {
    /// How many there are.
    pub count: u64,
    /// The number of this thread's.
    pub own: Value<'a>,
}

/// The memory space of shared memory.
pub fn workgroup_space(context: Context<'_>) -> Attr<'_> {
    AddressSpace::Workgroup.to_attr(context)
}

/// The space in the type of the buffer that `op` makes, if it is an allocation.
pub fn allocated_space(op: Op<'_>) -> Option<Space> {
    if is_allocation(op) { Some(op.result(0).ty().memref()?.space()) } else { None }
}

impl<'a> Buffer<'a> {
    /// Reads an allocation. It needs the default layout and a bound on its size, and must not
    /// outlive the iteration or call that makes it.
    pub fn read(
        op: Op<'a>,
        facts: &mut Facts<'a>,
        summaries: &mut Summaries<'a>,
    ) -> Result<Self, Diagnostic<'a>> {
        let Some(ty) = op.result(0).ty().memref().filter(MemRef::is_row_major) else {
            return Err(op.error("a buffer that device code makes must have the default layout"));
        };
        let Some(element) = ty.element.layout() else {
            return Err(op.error(format!("the size of a {} is not known", ty.element)));
        };
        let request = Request::of(op);

        let mut bytes = element.bytes;
        for &size in ty.shape.iter().filter(|&&size| size != DYNAMIC) {
            bytes = bytes.saturating_mul(size as u64);
        }
        for &size in &request.dynamic_sizes {
            let most = facts.range_at(size, op).hi.max(0);
            bytes = bytes.saturating_mul(most as u64);
        }
        if bytes >= UNBOUNDED_BYTES && !request.dynamic_sizes.is_empty() {
            return Err(op.error(
                "this buffer has no bound on its size, and device code has no heap: \
                bound it with affine.min or llvm.intr.assume",
            ));
        }

        let alignment = element.alignment.max(request.alignment.unwrap_or(1).max(1) as u64);
        let bytes = bytes.max(1).checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        Ok(Self { op, ty, bytes, alignment, aliases: follow_allocation(op, summaries)? })
    }

    /// The buffer that the op makes.
    pub fn value(&self) -> Value<'a> {
        self.op.result(0)
    }

    /// The space that its type names.
    pub fn space(&self) -> Space {
        self.ty.space()
    }

    /// Whether its users can take a buffer in `storage`: by a change of their types, because the
    /// type says so already, or by a cast to a type that names no space.
    pub fn can_live_in(&self, storage: Storage) -> bool {
        self.aliases.can_change_space || [storage.space(), Space::Generic].contains(&self.space())
    }

    /// Checks that it can be put in `storage`.
    pub fn check_fits(&self, storage: Storage) -> Result<(), Diagnostic<'a>> {
        if storage == Storage::Private && self.bytes > MOST_PRIVATE_BYTES {
            return Err(self.op.error(format!(
                "this buffer needs {} bytes for each thread, above the limit of {MOST_PRIVATE_BYTES}",
                self.bytes
            )));
        }
        if !self.can_live_in(storage) {
            return Err(self.op.error(format!(
                "this buffer must be in {storage} memory, but a call or region needs the type {}: \
                drop its memory space",
                self.ty.ty
            )));
        }
        Ok(())
    }

    /// Moves it to the shared memory of `kernel`. With no `copies`, the block has one.
    pub fn move_to_shared(&self, kernel: Kernel<'a>, copies: Option<Copies<'a>>) {
        let count = copies.map_or(1, |copies| copies.count);
        let ty = self.storage_type(count, self.shared_space());
        let storage = kernel.add_shared(ty, self.op.location(), self.alignment);
        self.replace(storage, copies.map(|copies| copies.own));
    }

    /// Moves it to a shared global of the module that holds `function`.
    pub fn move_to_shared_global(&self, function: Op<'a>, symbols: &mut Symbols<'a>) {
        let at = Builder::before(function);
        let ty = self.storage_type(1, self.shared_space());
        let uninitialized = at.context.unit();
        let global = memref::Global::new(at, SHARED_GLOBAL, ty)
            .sym_visibility("private")
            .alignment(self.alignment as i64)
            .initial_value(uninitialized)
            .build();
        let name = symbols.define(global.untyped(), SHARED_GLOBAL);
        let storage = memref::GetGlobal::new(Builder::before(self.op), ty, name).value();
        self.replace(storage, None);
    }

    /// Moves it to the top of the stack frame of `scope`, so that a loop does not make the stack grow.
    pub fn move_to_private(&self, scope: Op<'a>) {
        let at = Builder::at_start(scope.body(), self.op.location());
        let space = if self.space() == Space::Private { self.ty.memory_space } else { None };
        let ty = self.storage_type(1, space);
        let storage = memref::Alloca::new(at, ty).alignment(self.alignment as i64).value();
        self.replace(storage, None);
    }

    /// Shared memory, as its own type spells that if it does.
    fn shared_space(&self) -> Option<Attr<'a>> {
        match self.space() {
            Space::Workgroup => self.ty.memory_space,
            _ => Some(workgroup_space(self.op.context())),
        }
    }

    /// The type of storage for `copies` of it: its own where that is possible, else bytes.
    fn storage_type(&self, copies: u64, space: Option<Attr<'a>>) -> Type<'a> {
        if copies == 1 && self.ty.bytes() == Some(self.bytes) {
            self.ty.in_space(space)
        } else {
            self.op.context().int(u8::BITS).buffer(&[(self.bytes * copies) as i64], space)
        }
    }

    /// Replaces it by the copy with this number in `storage`, or by the only one.
    fn replace(&self, storage: Value<'a>, copy: Option<Value<'a>>) {
        let at = Builder::before(self.op);
        let space = storage.ty().memref().and_then(|ty| ty.memory_space);
        let moved_type = self.ty.in_space(space);
        let mut buffer = storage;
        if storage.ty() != moved_type {
            let start = match copy {
                Some(copy) => at.with_constant(OpKind::ArithMuli, copy, self.bytes as i64),
                None => at.index(0),
            };
            let sizes = Request::of(self.op).dynamic_sizes;
            buffer = memref::View::new(at, moved_type, storage, start, &sizes).value();
        }
        if self.aliases.can_change_space {
            self.aliases.change_space(space);
        } else {
            buffer = at.convert(OpKind::MemrefMemorySpaceCast, buffer, self.ty.ty);
        }
        self.op.replace_with(&[buffer]);
    }
}

/// What either kind of allocation asks for, beyond its type.
struct Request<'a> {
    dynamic_sizes: Vec<Value<'a>>,
    alignment: Option<i64>,
}

impl<'a> Request<'a> {
    fn of(allocation: Op<'a>) -> Self {
        match allocation.typed() {
            Typed::MemrefAlloc(op) => Self { dynamic_sizes: op.dynamic_sizes(), alignment: op.alignment() },
            Typed::MemrefAlloca(op) => Self { dynamic_sizes: op.dynamic_sizes(), alignment: op.alignment() },
            _ => unreachable!("{} is not an allocation", allocation.name()),
        }
    }
}

impl Storage {
    fn space(self) -> Space {
        match self {
            Self::Private => Space::Private,
            Self::Shared => Space::Workgroup,
        }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Private => "private",
            Self::Shared => "shared",
        })
    }
}
