//! Translates MLIR to LLVM IR that keeps each op's source position.
//!
//! LLVM keeps lines only under a subprogram, and loses files and fused locations. So positions go
//! in a list, and each op's line becomes one more than its index there, or zero if it has none.

use crate::error::Error;
use melior::ContextRef;
use mlir_sys::*;
use warpbound_ir::{Context, Failed, Location, Op, Position, capture, captured::Diagnostic};
use warpbound_llvm::{Module, foreign::translate_numbered};
use warpbound_ops::{Dialect, llvm, prelude::*};

/// Runs `work`, and turns what MLIR reports on the way into an error.
pub fn diagnosed<T>(context: ContextRef<'_>, work: impl FnOnce() -> Result<T, Failed>) -> Result<T, Error> {
    let captured = capture(context, work);
    captured.result.map_err(|Failed| Error::Refused(captured.diagnostics))
}

/// Translates a lowered module into the LLVM context of `sibling`, and adds to `positions`.
pub fn translate(
    context: ContextRef<'_>,
    module: Op<'_>,
    sibling: &Module,
    positions: &mut Vec<Position>,
) -> Result<Module, Error> {
    diagnosed(context, || refuse_unlowered(module))?;
    number_positions(module, positions);
    let mut captured = capture(context, || translate_numbered(sibling, module, positions));
    for diagnostic in &mut captured.diagnostics {
        restore_position(diagnostic, positions);
    }
    captured.result.map_err(|_| Error::Refused(captured.diagnostics))
}

/// An error at an op that has been translated, and so has a number for its position.
pub fn refusal(context: ContextRef<'_>, op: Op<'_>, message: String, positions: &[Position]) -> Error {
    let mut diagnostics = capture(context, || op.error(message).emit()).diagnostics;
    for diagnostic in &mut diagnostics {
        restore_position(diagnostic, positions);
    }
    Error::Refused(diagnostics)
}

/// The index in the list of positions that a line stands for.
pub fn position_index(line: u32) -> Option<usize> {
    (line as usize).checked_sub(1)
}

fn refuse_unlowered(module: Op<'_>) -> Result<(), Failed> {
    let translates = |op: Op<'_>| matches!(op.dialect(), Dialect::Llvm | Dialect::Nvvm | Dialect::Rocdl);
    let left = module.find(|op| !op.is_module() && !translates(op));
    // A leftover cast only bridges to the op that is really to blame.
    let blamed = left.iter().find(|op| op.dialect() != Dialect::Builtin).or(left.first());
    let Some(op) = blamed else { return Ok(()) };
    Err(op.error(format!("the simulator cannot model '{}', which does not lower to LLVM", op.name())).emit())
}

fn restore_position(diagnostic: &mut Diagnostic, positions: &[Position]) {
    let index = diagnostic.position.as_ref().and_then(|numbered| position_index(numbered.line));
    diagnostic.position = index.and_then(|index| positions.get(index)).cloned();
    diagnostic.notes.clear();
}

fn number_positions(module: Op<'_>, positions: &mut Vec<Position>) {
    // A run of ops with one location shares a line.
    let mut last_location = None;
    let mut line = 0;
    let mut functions = 0;
    module.walk_while(&mut |op| {
        let location = op.location();
        if last_location != Some(location) {
            last_location = Some(location);
            line = add_position(location, positions);
        }
        let mut scope = None;
        if op.is::<llvm::Func>() && op.is_defined_function() {
            functions += 1;
            scope = Some(subprogram(op.context(), line, functions));
        }
        set_line(op, line, scope);
        true
    });
}

/// The line that stands for a location.
fn add_position(location: Location<'_>, positions: &mut Vec<Position>) -> u32 {
    let Some(position) = location.position() else { return 0 };
    positions.push(position);
    positions.len() as u32
}

fn set_line(op: Op<'_>, line: u32, scope: Option<MlirAttribute>) {
    let context = op.context().to_raw();
    let file = MlirStringRef { data: c"f".as_ptr(), length: 1 };
    // SAFETY: the op is ours to change, and all handles are of its context.
    unsafe {
        let mut location = mlirLocationFileLineColGet(context, file, line, 0);
        if let Some(scope) = scope {
            location = mlirLocationFusedGet(context, 1, &location, scope);
        }
        mlirOperationSetLocation(op.to_raw(), location);
    }
}

/// A definition that differs from those of other `ordinal`s. It and its unit have no distinct ids,
/// which translation does not read and which would stay in the caller's context after each run.
fn subprogram(context: Context<'_>, line: u32, ordinal: u32) -> MlirAttribute {
    const LANGUAGE_C: u32 = 2;
    const IS_DEFINITION: u64 = 8;
    let file = context.parse_attr(r#"#llvm.di_file<"f" in "">"#).to_raw();
    let ty = context.parse_attr("#llvm.di_subroutine_type<>").to_raw();
    let name = context.string("f").to_raw();
    let context = context.to_raw();
    let emission = MlirLLVMDIEmissionKind_MlirLLVMDIEmissionKindLineTablesOnly;
    let name_table = MlirLLVMDINameTableKind_MlirLLVMDINameTableKindDefault;
    let is_optimized = false;
    let is_recursive = false;
    let no_items = std::ptr::null();
    // SAFETY: each attribute is of the kind asked for, or null where it may be absent.
    unsafe {
        let no_id = mlirAttributeGetNull();
        let unit = mlirLLVMDICompileUnitAttrGet(
            context,
            no_id,
            LANGUAGE_C,
            file,
            name,
            is_optimized,
            emission,
            name_table,
            name,
        );
        mlirLLVMDISubprogramAttrGet(
            context,
            no_id,
            is_recursive,
            no_id,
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
            no_items,
            0,
            no_items,
        )
    }
}
