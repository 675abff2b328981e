//! Carries source locations into LLVM IR and assembly.

use std::collections::BTreeSet;
use warpbound_ir::Op;
use warpbound_ops::prelude::*;

/// Gives each lowered function a debug scope, without which translation drops its ops' locations.
pub fn add_line_tables(root: Op<'_>) {
    for device in root.device_modules() {
        let quoted = |text: &str| root.context().string(text).to_string();
        for function in device
            .body()
            .ops()
            .into_iter()
            .filter(|op| op.name() == "llvm.func" && op.region(0).entry().is_some())
        {
            let Some(position) = function
                .location()
                .position()
                .filter(|_| !function.location().to_string().contains("di_subprogram"))
            else {
                continue;
            };
            let (file, name, line) = (
                format!("#llvm.di_file<{} in \"\">", quoted(&position.file)),
                quoted(function.symbol_name().unwrap_or_default()),
                position.line,
            );
            let unit = format!(
                "#llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C, file = {file}, producer = \"Warpbound\", isOptimized = true, emissionKind = DebugDirectivesOnly>"
            );
            let scope = format!(
                "#llvm.di_subprogram<id = distinct[1]<>, compileUnit = {unit}, scope = {file}, name = {name}, file = {file}, line = {line}, \
                 scopeLine = {line}, subprogramFlags = \"Definition|Optimized\", type = #llvm.di_subroutine_type<callingConvention = DW_CC_normal>>"
            );
            // Ops from other files need scopes that say so. One attribute holds all, since
            // `distinct[1]` means the same only within one text.
            let ops: Vec<_> = function
                .find(|_| true)
                .into_iter()
                .filter_map(|op| Some((op, op.location().position()?.file)))
                .collect();
            let files: BTreeSet<_> =
                ops.iter().map(|entry| &entry.1).filter(|&other| *other != position.file).collect();
            let in_file = |other: &&String| {
                format!(
                    ", #llvm.di_lexical_block_file<scope = {scope}, file = #llvm.di_file<{} in \"\">, discriminator = 0>",
                    quoted(other)
                )
            };
            let scopes = root
                .context()
                .parse_attr(&format!("[{scope}{}]", files.iter().map(in_file).collect::<String>()))
                .items();
            function.add_to_location(scopes[0]);
            for (op, own) in &ops {
                files
                    .iter()
                    .position(|&other| other == own)
                    .into_iter()
                    .for_each(|i| op.add_to_location(scopes[i + 1]));
            }
        }
    }
}
