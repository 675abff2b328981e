//! Lowers device functions and their calls, with stock's ABI. Stock's own lowering searches the
//! module for each call, which takes quadratic time.

use crate::functions::{Functions, llvm_type};
use warpbound_indices::descriptor_type;
use warpbound_ir::{Builder, Diagnostic, Op, Type, Value};
use warpbound_ops::prelude::*;

fn signature(function: Op<'_>) -> (Vec<Type<'_>>, Vec<Type<'_>>) {
    function.attr("function_type").and_then(|ty| ty.as_type()?.old_signature()).unwrap_or_default()
}

impl<'a> Functions<'a> {
    /// The one LLVM value that a value is returned as.
    fn whole_type(&self, ty: Type<'a>) -> Option<Type<'a>> {
        match ty.memref() {
            Some(memref) => Some(descriptor_type(self.pointer_to(&memref)?, memref.shape.len())),
            None => llvm_type(ty),
        }
    }

    /// What a function with these results returns: nothing, the one, or a struct of them.
    fn returned_type(&self, results: &[Type<'a>]) -> Option<Type<'a>> {
        let parts: Vec<_> = results.iter().filter_map(|&ty| self.whole_type(ty)).collect();
        let fields = || parts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        parts.first().map(|&first| {
            if parts.len() == 1 {
                first
            } else {
                first.context().parse_type(&format!("!llvm.struct<({})>", fields()))
            }
        })
    }

    /// Whether we can lower every `func` op of a module. If not, stock lowers them all.
    pub fn can_lower_calls(&self, device: Op<'a>) -> bool {
        !device.any(|op| match op.name() {
            "func.func" => {
                let (inputs, results) = signature(op);
                let is_special = [
                    "gpu.kernel",
                    "llvm.emit_c_interface",
                    "llvm.bareptr",
                    "func.varargs",
                    "arg_attrs",
                    "res_attrs",
                ]
                .iter()
                .any(|name| op.has(name));
                is_special
                    || inputs
                        .iter()
                        .chain(&results)
                        .any(|&ty| self.whole_type(ty).is_none() || (self.bare_pointers && ty.is_memref()))
            }
            "func.call" | "func.return" => false,
            _ => op.old_dialect() == "func",
        })
    }

    /// Lowers the calls and returns, before the memrefs that they pass are taken apart.
    pub fn lower_calls(&self, device: Op<'a>) {
        for op in device.find(|op| matches!(op.name(), "func.call" | "func.return")) {
            let (at, types) = (Builder::before(op), |values: &[Value<'a>]| {
                values.iter().map(|value| value.ty()).collect::<Vec<_>>()
            });
            let whole =
                |value: Value<'a>| at.bridge(value, self.whole_type(value.ty()).unwrap_or(value.ty()));
            let member = |of: Value<'a>, position: &[i64], ty| {
                at.op("llvm.extractvalue", &[of]).attr("position", at.context.i64s(position)).value(ty)
            };
            let Some(callee) = op.attr("callee") else {
                let parts: Vec<_> = op.operands().into_iter().map(whole).collect();
                let insert = |all: Value<'a>, (i, &part): (usize, &Value<'a>)| {
                    at.op("llvm.insertvalue", &[all, part])
                        .attr("position", at.context.i64s(&[i as i64]))
                        .value(all.ty())
                };
                let packed = |ty| {
                    if parts.len() == 1 {
                        parts[0]
                    } else {
                        parts.iter().enumerate().fold(at.op("llvm.mlir.poison", &[]).value(ty), insert)
                    }
                };
                at.op("llvm.return", self.returned_type(&types(&op.operands())).map(packed).as_slice())
                    .build();
                op.erase();
                continue;
            };
            let mut operands = Vec::new();
            for value in op.operands() {
                let (Some(ty), value) = (value.ty().memref(), whole(value)) else {
                    operands.push(whole(value));
                    continue;
                };
                let positions = crate::functions::field_positions(ty.shape.len());
                operands.extend(positions.map(|position| {
                    member(
                        value,
                        &position,
                        self.pointer_to(&ty).filter(|_| position[0] < 2).unwrap_or(at.context.int(64)),
                    )
                }));
            }
            let call = at
                .old_grouped("llvm.call", &[&operands, &[]])
                .attr("callee", callee)
                .attr("op_bundle_sizes", at.context.i32s(&[]));
            let call = call.results(self.returned_type(&types(&op.results()))).build();
            let result = |(i, old): (usize, Value<'a>)| {
                let part =
                    || member(call.result(0), &[i as i64], self.whole_type(old.ty()).unwrap_or(old.ty()));
                at.bridge(if op.result_count() == 1 { call.result(0) } else { part() }, old.ty())
            };
            op.replace_with(&op.results().into_iter().enumerate().map(result).collect::<Vec<_>>());
        }
    }

    pub fn lower_function(&self, old: Op<'a>) -> Result<(), Diagnostic<'a>> {
        let ((inputs, results), context) = (signature(old), old.context());
        let types = inputs
            .iter()
            .map(|&ty| self.parameter_types(ty, old.location()))
            .collect::<Result<Vec<_>, _>>()?;
        let mut attrs = old.old_discardable_attrs();
        attrs.retain(|attr| attr.0 != "llvm.linkage");
        attrs.extend(
            [
                ("sym_name", "sym_name"),
                ("sym_visibility", "sym_visibility"),
                ("no_inline", "no_inline"),
                ("linkage", "llvm.linkage"),
            ]
            .iter()
            .filter_map(|&(new, name)| Some((new, old.attr(name)?))),
        );
        attrs.push((
            "function_type",
            context.llvm_function(&types.concat(), self.returned_type(&results)).as_attr(),
        ));
        let function = Builder::before(old).op("llvm.func", &[]).old_attrs(attrs).regions(1).build();
        if let Some(entry) = old.region(0).entry() {
            Self::move_body(old, function, entry.arguments(), types).erase();
        }
        old.erase();
        Ok(())
    }
}
