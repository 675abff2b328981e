//! Describes a host function: its steps, and then the buffers that those have named.

use super::{
    Buffer, Bytes, Formula, Function, Operand, Origin,
    steps::{LaunchedKernel, Reader, host_step},
};
use warpbound_analysis::{alignment::greatest_promise, usage::Usage};
use warpbound_ir::{Op, Use, Value};
use warpbound_ops::{Typed, func, gpu, memref, prelude::*};

/// What `gpu.alloc` gives on both vendors' drivers.
const DEVICE_ALIGNMENT: i64 = 256;
/// What `malloc` gives.
const HEAP_ALIGNMENT: i64 = 16;

impl<'a> Reader<'_, 'a> {
    /// Describes the deriver's function, which has a body.
    pub fn function(&mut self) -> Function {
        let function = self.deriver.function;
        let body = function.body();
        let end = body.terminator().filter(|end| end.is::<func::Return>());
        // Nothing describes the branches between blocks: the first is a step of the host's.
        let mut steps = self.steps(body, 0);
        steps.extend(body.terminator().filter(|&last| end.is_none() && last.only_computes()).map(host_step));
        let returned = end.map(Op::operands).unwrap_or_default();
        let results: Vec<_> = returned.iter().map(|&value| self.operand(value, Usage::default())).collect();

        // The size of one buffer may name another.
        let mut buffers = Vec::new();
        while let Some(&memref) = self.deriver.buffers.get(buffers.len()) {
            let names_it =
                |result: &Operand| matches!(result, Operand::View(view) if view.buffer == buffers.len());
            let origin = self.origin(memref, results.iter().any(names_it));
            buffers.push(self.buffer(memref, origin));
        }
        Function {
            name: function.symbol_name().unwrap_or_default().into(),
            parameters: body.arguments().iter().map(|argument| argument.ty().to_string()).collect(),
            buffers,
            steps,
            results,
        }
    }

    fn origin(&self, memref: Value<'a>, is_returned: bool) -> Origin {
        if let Some(index) = self.deriver.argument(memref) {
            return Origin::Argument { index };
        }
        match self.global(memref) {
            Some(global) => Origin::Global { name: global.sym_name().into(), contents: contents_of(global) },
            None if is_returned => Origin::Result,
            None => Origin::Temporary,
        }
    }

    fn buffer(&mut self, memref: Value<'a>, origin: Origin) -> Buffer {
        let usage = self.usage(memref);
        Buffer {
            origin,
            mlir_type: memref.ty().to_string(),
            bytes: self.deriver.bytes(memref).unwrap_or(Formula::Unknown),
            alignment: self.alignment(memref),
            is_read: usage.reads,
            is_written: usage.writes,
        }
    }

    fn global(&self, memref: Value<'a>) -> Option<memref::Global<'a>> {
        self.symbols.get(memref.produced_by::<memref::GetGlobal>()?.name())?.cast()
    }

    fn usage(&self, memref: Value<'a>) -> Usage {
        // Any function may use a variable.
        if let Some(global) = self.global(memref) {
            return if global.constant() { Usage::READ } else { Usage::ANY };
        }
        Usage::of(memref, |operand: Use<'a>| match operand.user.typed() {
            Typed::FuncReturn(_) | Typed::GpuHostRegister(_) | Typed::GpuHostUnregister(_) => {
                Some(Usage::default())
            }
            _ => self.receiver_of(operand).map(|(kernel, argument)| kernel.usage(argument)),
        })
    }

    /// The kernel that a launch passes this operand to, and as which of its arguments.
    fn receiver_of(&self, operand: Use<'a>) -> Option<(&LaunchedKernel, usize)> {
        let launch = operand.user.cast::<gpu::LaunchFunc>()?;
        let argument = launch.kernel_operands_uses().iter().position(|&other| other == operand)?;
        Some((self.kernels.get(&operand.user)?, argument))
    }

    /// What the code may rely on: what the op declares or gives, or what the host or a kernel assumes of it.
    fn alignment(&self, memref: Value<'a>) -> u64 {
        let declared = match memref.producer().map(|op| op.typed()) {
            Some(Typed::MemrefAlloc(alloc)) => alloc.alignment().max(Some(HEAP_ALIGNMENT)),
            Some(Typed::MemrefAlloca(alloca)) => alloca.alignment(),
            Some(Typed::GpuAlloc(_)) => Some(DEVICE_ALIGNMENT),
            _ => self.global(memref).and_then(|global| global.alignment()),
        };
        let assumed = greatest_promise(memref, |operand| {
            let (kernel, argument) = self.receiver_of(operand)?;
            *kernel.alignments.get(argument)?
        });
        let of_element =
            memref.ty().memref().and_then(|ty| ty.element.layout()).map_or(1, |layout| layout.alignment);
        declared.max(assumed).map_or(of_element, |bytes| of_element.max(bytes as u64))
    }
}

fn contents_of(global: memref::Global<'_>) -> Option<Bytes> {
    global.initial_value()?.contents().or_else(|| global.resource_contents()).map(Bytes)
}
