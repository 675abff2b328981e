//! Where functions and instructions are: in the source if there is debug info, and else in the text of the IR.

use super::ir::{Value, llvm, present, text};
use crate::Module;
use llvm_sys::{LLVMModuleFlagBehavior, prelude::*};
use rustc_hash::FxHashMap;
use std::{iter::successors, ptr::null_mut};
use warpbound_ir::Position;

/// Metadata with the file, line and column of the text. It is taken off before anything is emitted.
const IN_TEXT: &str = "wb.position";

/// How the paths of compilers' own headers and libraries start.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/", "/opt/", "/rustc/"];

/// What such a path holds where a toolkit is installed elsewhere.
const TOOLKIT_FOLDERS: [&str; 6] =
    ["/lib/clang/", "/include/hip/", "cuda/include/", "/site-packages/", "/rustlib/", "/.cargo/"];

/// Notes where a function or an instruction is in the text, unless debug info speaks for it.
pub fn note(module: &Module, value: Value, position: &Position) {
    let function = if value.is_function() { value } else { value.function() };
    if function.is_defined() && !function.has_subprogram() {
        let number = |number: u32| Value::integer(module.int(u32::BITS), number.into());
        value.set_metadata(
            IN_TEXT,
            &[module.string(&position.file), number(position.line), number(position.column)],
        );
    }
}

/// Gives a new instruction the place in the text of the one that it is made for.
pub fn inherit(new: Value, old: Value) {
    if let Some(place) = old.metadata(IN_TEXT) {
        new.set_metadata(IN_TEXT, &place);
    }
}

/// Where a function or an instruction is, if that is known.
pub fn position(value: Value) -> Option<Position> {
    let in_source =
        if value.is_function() { function_in_source(value) } else { instruction_in_source(value) };
    in_source.filter(|position| position.line > 0).or_else(|| {
        let [file, line, column] = value.metadata(IN_TEXT)?[..] else { return None };
        Some(Position::new(file.metadata_text(), line.constant()? as u32, column.constant()? as u32))
    })
}

fn function_in_source(function: Value) -> Option<Position> {
    let subprogram = present(llvm!(LLVMGetSubprogram(function.raw)))?;
    Some(Position::new(file_of(subprogram), llvm!(LLVMDISubprogramGetLine(subprogram)), 1))
}

/// Of the calls that an instruction is inlined from, the innermost that is in the user's own code.
fn instruction_in_source(instruction: Value) -> Option<Position> {
    let innermost = present(llvm!(LLVMInstructionGetDebugLoc(instruction.raw)));
    let locations = successors(innermost, |&location| present(llvm!(LLVMDILocationGetInlinedAt(location))));
    let read = |location| {
        let file = file_of(llvm!(LLVMDILocationGetScope(location)));
        Position::new(file, llvm!(LLVMDILocationGetLine(location)), llvm!(LLVMDILocationGetColumn(location)))
    };
    let positions: Vec<_> = locations.map(read).filter(|position| position.line > 0).collect();
    // The user's code may itself lie in such a folder. The function that all is inlined into is then the best guess.
    let outermost = positions.last()?;
    positions
        .iter()
        .find(|position| position.file == outermost.file || !is_of_a_toolkit(&position.file))
        .cloned()
}

fn is_of_a_toolkit(file: &str) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| file.starts_with(folder))
        || TOOLKIT_FOLDERS.iter().any(|folder| file.contains(folder))
}

fn file_of(scope: LLVMMetadataRef) -> String {
    let file = present(llvm!(LLVMDIScopeGetFile(scope)));
    file.map(|file| text(|length| llvm!(LLVMDIFileGetFilename(file, length)))).unwrap_or_default()
}

/// Takes off what [`note`] has put on.
pub fn forget_text(module: &Module) {
    for value in [module.functions(), module.instructions()].concat() {
        value.remove_metadata(IN_TEXT);
    }
}

/// Replaces a module's debug info by line tables, which have what `shown` makes of each place. Code whose place is
/// not known gets that of the code before it, or else `unknown`.
pub fn set_line_tables(module: &Module, unknown: &Position, shown: &mut dyn FnMut(&Position) -> Position) {
    let mut places = FxHashMap::default();
    for function in module.definitions() {
        let mut last = shown(&position(function).unwrap_or_else(|| unknown.clone()));
        places.insert(function, last.clone());
        for instruction in function.instructions() {
            if let Some(own) = position(instruction) {
                last = shown(&own);
            }
            places.insert(instruction, last.clone());
        }
    }
    module.strip_debug_info();

    let tables = LineTables::new(module, &shown(unknown).file);
    for function in module.definitions() {
        let subprogram = tables.subprogram(function, &places[&function]);
        llvm!(LLVMSetSubprogram(function.raw, subprogram));
        for instruction in function.instructions() {
            let location = tables.location(subprogram, &places[&instruction]);
            llvm!(LLVMInstructionSetDebugLoc(instruction.raw, location));
        }
    }
}

/// Makes the metadata of line tables, which is complete once this is dropped.
struct LineTables {
    /// Owned.
    builder: LLVMDIBuilderRef,
    context: LLVMContextRef,
}

impl LineTables {
    fn new(module: &Module, file: &str) -> Self {
        let version = llvm!(LLVMDebugMetadataVersion());
        module.add_flag(LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorWarning, "Debug Info Version", version);
        let tables = Self {
            builder: llvm!(LLVMCreateDIBuilder(module.to_raw())),
            context: llvm!(LLVMGetModuleContext(module.to_raw())),
        };
        let producer = c"Warpbound";
        let (none, no, yes) = (c"".as_ptr(), false.into(), true.into());
        #[rustfmt::skip]
        llvm!(LLVMDIBuilderCreateCompileUnit(
            tables.builder, LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC, tables.file(file),
            producer.as_ptr(), producer.count_bytes(), yes, none, 0, 0, none, 0,
            LLVMDWARFEmissionKind::LLVMDWARFEmissionKindLineTablesOnly, 0, no, no, none, 0, none, 0,
        ));
        tables
    }

    fn file(&self, name: &str) -> LLVMMetadataRef {
        llvm!(LLVMDIBuilderCreateFile(self.builder, name.as_ptr().cast(), name.len(), c"".as_ptr(), 0))
    }

    fn subprogram(&self, function: Value, position: &Position) -> LLVMMetadataRef {
        let name = function.name();
        let file = self.file(&position.file);
        let ty = llvm!(LLVMDIBuilderCreateSubroutineType(self.builder, file, null_mut(), 0, LLVMDIFlagZero));
        let (no, yes) = (false.into(), true.into());
        #[rustfmt::skip]
        let subprogram = llvm!(LLVMDIBuilderCreateFunction(
            self.builder, file, name.as_ptr().cast(), name.len(), c"".as_ptr(), 0, file, position.line, ty,
            no, yes, position.line, LLVMDIFlagZero, yes,
        ));
        subprogram
    }

    fn location(&self, subprogram: LLVMMetadataRef, position: &Position) -> LLVMMetadataRef {
        let Position { line, column, .. } = *position;
        llvm!(LLVMDIBuilderCreateDebugLocation(self.context, line, column, subprogram, null_mut()))
    }
}

impl Drop for LineTables {
    fn drop(&mut self) {
        llvm!(LLVMDIBuilderFinalize(self.builder));
        llvm!(LLVMDisposeDIBuilder(self.builder));
    }
}
