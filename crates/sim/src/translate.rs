//! Translates MLIR to LLVM IR that keeps each op's source position.

use crate::Error;
use melior::ContextRef;
use mlir_sys::*;
use warpbound_ir::{Context, Failed, Op, Position, old_capture, report};
use warpbound_llvm::Module;
use warpbound_ops::prelude::*;

/// Runs `work`, and turns what MLIR reports on the way into an error.
pub fn diagnosed<T>(context: ContextRef<'_>, work: impl FnOnce() -> Result<T, Failed>) -> Result<T, Error> {
    let (result, diagnostics) = old_capture(context, work);
    result.map_err(|Failed| Error::Refused(diagnostics))
}

/// Translates a lowered module. Each instruction's line is one more than its index in `positions`.
pub fn translate(
    context: ContextRef<'_>,
    module: Op<'_>,
    sibling: &Module,
    positions: &mut Vec<Position>,
) -> Result<Module, Error> {
    diagnosed(context, || {
        let left =
            module.find(|op| !op.is_module() && !matches!(op.old_dialect(), "llvm" | "nvvm" | "rocdl"));
        // A leftover cast only bridges to the op that is really to blame.
        let blamed = left.iter().find(|op| op.old_dialect() != "builtin").or(left.first());
        report(blamed.map(|op| {
            op.error(format!("the simulator cannot model '{}', which does not lower to LLVM", op.name()))
        }))
    })?;
    number_positions(module, positions);
    diagnosed(context, || sibling.translate_sibling(module).map_err(|_| Failed)).map_err(|mut error| {
        if let Error::Refused(diagnostics) = &mut error {
            for diagnostic in diagnostics {
                let index =
                    diagnostic.position.take().and_then(|position| (position.line as usize).checked_sub(1));
                diagnostic.position = index.and_then(|index| positions.get(index)).cloned();
                diagnostic.notes.clear();
            }
        }
        error
    })
}

/// LLVM keeps lines only under a subprogram, and loses files and fused locations; so the line
/// becomes an index.
fn number_positions(module: Op<'_>, positions: &mut Vec<Position>) {
    let context = module.context();
    let (mut last, mut functions) = (None, 0);
    module.walk_while(&mut |op| {
        let location = op.location();
        if last.is_none_or(|(known, _)| known != location) {
            let line = location.position().map_or(0, |position| {
                positions.push(position);
                positions.len() as u32
            });
            last = Some((location, line));
        }
        let (file, line) =
            (MlirStringRef { data: c"f".as_ptr(), length: 1 }, last.map_or(0, |(_, line)| line));
        // SAFETY: the op is ours to change, and all handles are of its context.
        unsafe {
            let mut numbered = mlirLocationFileLineColGet(context.to_raw(), file, line, 0);
            if op.name() == "llvm.func" && op.region(0).entry().is_some() {
                functions += 1;
                numbered = mlirLocationFusedGet(
                    context.to_raw(),
                    1,
                    &numbered,
                    subprogram(context, line, functions),
                );
            }
            mlirOperationSetLocation(op.to_raw(), numbered);
        }
        true
    });
}

/// A definition that differs from those of other `ordinal`s. It and its unit have no distinct ids,
/// which translation does not read and which would stay in the caller's context after each run.
fn subprogram(context: Context<'_>, line: u32, ordinal: u32) -> MlirAttribute {
    const LANGUAGE_C: u32 = 2;
    const IS_DEFINITION: u64 = 8;
    let [file, ty] = [r#"#llvm.di_file<"f" in "">"#, "#llvm.di_subroutine_type<>"]
        .map(|text| context.parse_attr(text).to_raw());
    let (name, context, none) = (context.string("f").to_raw(), context.to_raw(), std::ptr::null());
    let (emission, table) = (
        MlirLLVMDIEmissionKind_MlirLLVMDIEmissionKindLineTablesOnly,
        MlirLLVMDINameTableKind_MlirLLVMDINameTableKindDefault,
    );
    // SAFETY: each attribute is of the kind asked for, or null where it may be absent.
    unsafe {
        let null = mlirAttributeGetNull();
        let unit =
            mlirLLVMDICompileUnitAttrGet(context, null, LANGUAGE_C, file, name, false, emission, table, name);
        mlirLLVMDISubprogramAttrGet(
            context,
            null,
            false,
            null,
            unit,
            file,
            name,
            name,
            file,
            line,
            ordinal,
            IS_DEFINITION,
            ty,
            0,
            none,
            0,
            none,
        )
    }
}
