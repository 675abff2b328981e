//! Carries source locations into LLVM IR and assembly.

use warpbound_ir::Op;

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
            function.add_to_location(root.context().parse_attr(&scope));
        }
    }
}
