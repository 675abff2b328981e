//! AMD's code object version, as a flag of an LLVM module.

use warpbound_ir::{Attr, Builder, Diagnostic, Op};
use warpbound_ops::{llvm, prelude::*};

const FLAG: &str = "amdhsa_code_object_version";

/// LLVM writes version 6 as 600.
const SCALE: u32 = 100;

/// Implicit arguments move between code object versions, so code that knows them must say which.
pub fn pin_version(module: Op<'_>, version: u32) -> Result<(), Diagnostic<'_>> {
    match pinned_version(module) {
        Some(pinned) if pinned == version => Ok(()),
        Some(pinned) => {
            Err(module
                .error(format!("code object version is {version}, but the module is pinned to {pinned}")))
        }
        None => {
            let text =
                format!("[#llvm.mlir.module_flag<error, \"{FLAG}\", {} : i32>]", format_version(version));
            let at = Builder::at_end(module.body(), module.location());
            llvm::ModuleFlags::new(at, module.context().parse_attr(&text)).build();
            Ok(())
        }
    }
}

/// The version in a module's flags, if it has one there.
pub fn pinned_version(module: Op<'_>) -> Option<u32> {
    let members = module.blocks().flat_map(|block| block.ops());
    let lists = members.filter_map(|op| op.cast::<llvm::ModuleFlags>());
    lists.flat_map(|list| list.flags().items()).find_map(version_in_flag)
}

/// Reads a version as LLVM writes it.
pub fn parse_version(text: &str) -> Option<u32> {
    let scaled: u32 = text.parse().ok()?;
    Some(scaled / SCALE)
}

/// Writes a version as LLVM does.
pub fn format_version(version: u32) -> String {
    (version * SCALE).to_string()
}

/// The C API cannot read `#llvm.mlir.module_flag<error, "NAME", 600 : i32>`.
fn version_in_flag(flag: Attr<'_>) -> Option<u32> {
    let text = flag.to_string();
    let (_, value) = text.split_once(&format!("\"{FLAG}\", "))?;
    parse_version(value.split(' ').next()?)
}
