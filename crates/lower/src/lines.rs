//! Carries source locations into LLVM IR and assembly.
//!
//! Debug attributes are made from their text, and `distinct[1]` means the same only within one
//! text. So all the scopes of a function are parsed together, as one array.

use std::collections::BTreeMap;
use warpbound_ir::{Context, Op, Position};
use warpbound_ops::{llvm, prelude::*};

/// Gives each lowered function a debug scope, without which translation drops its ops' locations.
pub fn add_line_tables(root: Op<'_>) {
    for device in root.device_modules() {
        for function in device.body().ops().into_iter().filter_map(Op::cast::<llvm::Func>) {
            if function.is_defined_function()
                && let Some(position) = function.location().position()
                && !has_scope(function)
            {
                add_scopes(function, &position);
            }
        }
    }
}

/// A location's metadata can only be read from its text.
fn has_scope(function: llvm::Func<'_>) -> bool {
    function.location().to_string().contains("di_subprogram")
}

fn add_scopes(function: llvm::Func<'_>, position: &Position) {
    let context = function.context();
    let foreign = ops_from_other_files(function, &position.file);
    let subprogram = subprogram_text(function, position);
    let mut texts = vec![subprogram.clone()];
    for file in foreign.keys() {
        let file = file_text(context, file);
        texts.push(format!(
            "#llvm.di_lexical_block_file<scope = {subprogram}, file = {file}, discriminator = 0>"
        ));
    }
    let scopes = context.parse_attr(&format!("[{}]", texts.join(", "))).items();
    let (&own_scope, file_scopes) = scopes.split_first().expect("the function's own scope");
    function.add_to_location(own_scope);
    for (ops, &scope) in foreign.values().zip(file_scopes) {
        for op in ops {
            op.add_to_location(scope);
        }
    }
}

/// By the file's name. Such ops need a scope that says where they are from.
fn ops_from_other_files<'a>(function: llvm::Func<'a>, own_file: &str) -> BTreeMap<String, Vec<Op<'a>>> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for op in function.all() {
        if let Some(position) = op.location().position()
            && position.file != own_file
        {
            by_file.entry(position.file).or_default().push(op);
        }
    }
    by_file
}

fn file_text(context: Context<'_>, file: &str) -> String {
    format!("#llvm.di_file<{} in \"\">", context.string(file))
}

fn subprogram_text(function: llvm::Func<'_>, position: &Position) -> String {
    let file = file_text(function.context(), &position.file);
    let name = function.context().string(function.sym_name());
    let line = position.line;
    let unit = format!(
        "#llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C, file = {file}, \
         producer = \"Warpbound\", isOptimized = true, emissionKind = DebugDirectivesOnly>"
    );
    format!(
        "#llvm.di_subprogram<id = distinct[1]<>, compileUnit = {unit}, scope = {file}, name = {name}, \
         file = {file}, line = {line}, scopeLine = {line}, subprogramFlags = \"Definition|Optimized\", \
         type = #llvm.di_subroutine_type<callingConvention = DW_CC_normal>>"
    )
}
