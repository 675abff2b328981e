//! Lowers `func.call` and `func.return`.

use super::convention::Convention;
use warpbound_indices::Field;
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{OpKind, Typed, func, llvm, prelude::*};

/// Lowers those of a module. This comes before the memrefs that they pass are taken apart.
pub fn lower_calls_and_returns(device: Op<'_>, convention: Convention) {
    for op in device.find(|op| matches!(op.kind(), OpKind::FuncCall | OpKind::FuncReturn)) {
        let site = CallSite { at: Builder::before(op), convention };
        match op.typed() {
            Typed::FuncCall(call) => site.lower_call(call),
            Typed::FuncReturn(end) => site.lower_return(end),
            _ => {}
        }
    }
}

/// A place where values leave or enter a function.
struct CallSite<'a> {
    at: Builder<'a>,
    convention: Convention,
}

impl<'a> CallSite<'a> {
    fn lower_call(&self, call: func::Call<'a>) {
        let mut operands = Vec::new();
        for argument in call.operands() {
            self.pass(argument, &mut operands);
        }
        let results = call.results();
        let lowered = llvm::Call::new(self.at)
            .callee(call.callee())
            .callee_operands(&operands)
            .op_bundle_sizes(&[][..])
            .result_type(self.returned_type(&results))
            .build();
        if let Some(returned) = lowered.result() {
            self.unpack(returned, &results);
        }
        call.erase();
    }

    /// Adds the operands that stand for one argument.
    fn pass(&self, argument: Value<'a>, operands: &mut Vec<Value<'a>>) {
        let whole = self.whole(argument);
        if let Some(memref) = argument.ty().memref()
            && let Some(pointer) = self.convention.pointer_to(&memref)
        {
            operands
                .extend(Field::all(memref.shape.len()).map(|field| field.extract(self.at, whole, pointer)));
        } else {
            operands.push(whole);
        }
    }

    /// Replaces the `results` of a call with the parts of what it `returned`.
    fn unpack(&self, returned: Value<'a>, results: &[Value<'a>]) {
        if let [only] = results {
            return only.replace_with(self.at.bridge(returned, only.ty()));
        }
        for (member, &result) in results.iter().enumerate() {
            let part = llvm::Extractvalue::new(self.at, self.whole_type(result), returned, &[member as i64]);
            result.replace_with(self.at.bridge(part.value(), result.ty()));
        }
    }

    fn lower_return(&self, end: func::Return<'a>) {
        let results = end.operands();
        let returned = self.returned_type(&results).map(|ty| self.pack(&results, ty));
        llvm::Return::new(self.at).arg(returned).build();
        end.erase();
    }

    /// The one value of type `ty` that returns `results`.
    fn pack(&self, results: &[Value<'a>], ty: Type<'a>) -> Value<'a> {
        let parts: Vec<_> = results.iter().map(|&result| self.whole(result)).collect();
        if let [only] = parts[..] {
            return only;
        }
        let mut packed = llvm::MlirPoison::new(self.at, ty).value();
        for (member, part) in parts.into_iter().enumerate() {
            packed = llvm::Insertvalue::new(self.at, ty, packed, part, &[member as i64]).value();
        }
        packed
    }

    /// A value as one LLVM value.
    fn whole(&self, value: Value<'a>) -> Value<'a> {
        self.at.bridge(value, self.whole_type(value))
    }

    fn whole_type(&self, value: Value<'a>) -> Type<'a> {
        self.convention.whole_type(value.ty()).unwrap_or(value.ty())
    }

    fn returned_type(&self, results: &[Value<'a>]) -> Option<Type<'a>> {
        self.convention.returned_type(results.iter().map(|result| result.ty()))
    }
}
