//! Asking an op what it is.

use crate::{Dialect, OpKind, OpView, Typed, attrs, llvm};
use warpbound_ir::{Op, Value};

/// What an op is.
pub trait OpExt<'a>: Copy {
    /// Which op it is.
    fn kind(self) -> OpKind;

    /// The op as its own view, to match on.
    fn typed(self) -> Typed<'a>;

    /// Its dialect.
    fn dialect(self) -> Dialect;

    /// Whether it is a `T`.
    fn is<T: OpView<'a>>(self) -> bool;

    /// Its view, if it is a `T`.
    fn cast<T: OpView<'a>>(self) -> Option<T>;

    /// It and the ops inside that are `T`s, outermost first.
    fn find_all<T: OpView<'a>>(self) -> Vec<T>;

    /// Whether it is a builtin or GPU module.
    fn is_module(self) -> bool {
        matches!(self.kind(), OpKind::BuiltinModule | OpKind::GpuModule)
    }

    /// Whether it is a function of the func, GPU or LLVM dialect.
    fn is_function(self) -> bool {
        matches!(self.kind(), OpKind::FuncFunc | OpKind::GpuFunc | OpKind::LlvmFunc)
    }

    /// Whether it is a function that is defined here, and not only declared.
    fn is_defined_function(self) -> bool;

    /// Whether it is a function that any dialect or calling convention marks as a kernel.
    fn is_kernel(self) -> bool;

    /// The `gpu.module`s at or under it, in order.
    fn device_modules(self) -> Vec<Op<'a>>;

    /// The `builtin.module`s directly in a module. Each is a program of its own.
    fn inner_modules(self) -> Vec<Op<'a>>;

    /// The outermost names of the symbols that its attributes refer to.
    fn symbol_refs(self) -> Vec<&'a str>;
}

impl<'a> OpExt<'a> for Op<'a> {
    fn kind(self) -> OpKind {
        OpKind::of(self)
    }

    fn typed(self) -> Typed<'a> {
        Typed::of(self)
    }

    fn dialect(self) -> Dialect {
        match self.kind() {
            // A few ops, such as `affine.dma_start`, are not defined in ODS.
            OpKind::Other => Dialect::named(self.dialect_name()),
            kind => kind.dialect(),
        }
    }

    fn is<T: OpView<'a>>(self) -> bool {
        self.name() == T::DEFINITION.name
    }

    fn cast<T: OpView<'a>>(self) -> Option<T> {
        self.is::<T>().then(|| T::unchecked(self))
    }

    fn find_all<T: OpView<'a>>(self) -> Vec<T> {
        self.find(Self::is::<T>).into_iter().map(T::unchecked).collect()
    }

    fn is_defined_function(self) -> bool {
        self.is_function() && self.region(0).entry().is_some()
    }

    fn is_kernel(self) -> bool {
        use llvm::CConv::{AmdgpuKernel, PtxKernel, SpirKernel};
        let marks = [attrs::gpu::KERNEL, attrs::nvvm::KERNEL, attrs::rocdl::KERNEL];
        let convention = || self.attr(llvm::Func::C_CONV).and_then(llvm::CConv::from_attr);
        marks.iter().any(|mark| self.has(mark))
            || matches!(convention(), Some(AmdgpuKernel | PtxKernel | SpirKernel))
    }

    fn device_modules(self) -> Vec<Op<'a>> {
        let mut found = Vec::new();
        self.walk_while(&mut |op| {
            let kind = op.kind();
            if kind == OpKind::GpuModule {
                found.push(op);
            }
            kind == OpKind::BuiltinModule
        });
        found
    }

    fn inner_modules(self) -> Vec<Op<'a>> {
        self.body().ops().into_iter().filter(|op| op.kind() == OpKind::BuiltinModule).collect()
    }

    fn symbol_refs(self) -> Vec<&'a str> {
        use {Dialect::*, OpKind::*};
        // Asking is slow, so skip the common ops that never refer to a symbol.
        let kind = self.kind();
        let never_refers = matches!(kind.dialect(), Arith | Affine | Math | Scf | Vector | Nvvm | Rocdl)
            || matches!(kind, MemrefLoad | MemrefStore | LlvmLoad | LlvmStore)
            || matches!(kind, LlvmAdd | LlvmMul | LlvmGetelementptr | LlvmMlirConstant);
        if never_refers { Vec::new() } else { self.symbols_in_attrs() }
    }
}

/// Where a value comes from.
pub trait ValueExt<'a> {
    /// Its producer, if that is a `T`.
    fn produced_by<T: OpView<'a>>(self) -> Option<T>;

    /// Its value, sign-extended, if an integer constant op produces it.
    fn constant(self) -> Option<i64>;
}

impl<'a> ValueExt<'a> for Value<'a> {
    fn produced_by<T: OpView<'a>>(self) -> Option<T> {
        self.producer()?.cast()
    }

    fn constant(self) -> Option<i64> {
        match self.producer()?.typed() {
            Typed::ArithConstant(constant) => constant.value().int(),
            Typed::IndexConstant(constant) => Some(constant.value()),
            Typed::LlvmMlirConstant(constant) => constant.value().int(),
            _ => None,
        }
    }
}
