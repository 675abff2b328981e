//! Warpbound inside other compilers: a plugin of `mlir-opt`, and the C API of `include/warpbound.h`.
//!
//! Both work on the program's own `libMLIR`. No panic leaves a function that this library exports.

// The exported names are C's.
#![allow(non_snake_case)]

mod compile;
#[path = "../../tools/warpbound/flags.rs"]
mod flags;
mod opt;
mod register;
mod result;

/// The types and declarations of the header.
#[allow(dead_code, non_upper_case_globals)]
mod header {
    use mlir_sys::{MlirContext, MlirDialectRegistry, MlirModule, MlirStringRef};
    include!(concat!(env!("OUT_DIR"), "/header.rs"));
}

/// Two functions only go into one array if they have the same signature.
macro_rules! as_declared {
    ($($module:ident::$function:ident),*) => {
        const _: () = { $(_ = [header::$function, $module::$function];)* };
    };
}

as_declared!(
    register::warpboundApiVersion,
    register::warpboundRegisterPasses,
    register::warpboundRegisterDialects,
    register::warpboundRegisterContext,
    compile::warpboundCompileModule,
    compile::warpboundCompileSource,
    result::warpboundResultDestroy
);
