//! Compiles host code for this CPU, around its kernels' image.

use crate::{Signature, frame::Frame, glue, header};
use std::ffi::CString;
use warpbound_host::{Kernel, Processor};
use warpbound_ir::{Failed, Op, Root};
use warpbound_llvm::{self as llvm, Data, Definition, Exposed, Loaded};
use warpbound_ops::{Dialect, prelude::*};
use warpbound_runtime::{Image, Program, native};

/// A shared library.
pub struct Library {
    /// The file.
    pub code: Vec<u8>,
    /// Its declarations in C.
    pub header: String,
}

impl Library {
    /// Uses up a placed module, whose kernels are in `image`. An error from MLIR has been reported, and
    /// is [`llvm::Error::Translation`].
    pub fn link(root: &mut Root<'_>, image: &Image, signatures: &[Signature]) -> Result<Self, llvm::Error> {
        let functions: Vec<_> =
            signatures.iter().map(|signature| Frame::of(signature).buffers(signature)).collect();
        let bytes = native::library_data(image, &functions);
        let exposed = lower(root, |module| Ok(glue::add_for_library(module, signatures, bytes.len())?))?;
        let data = Data { symbol: glue::DATA_SYMBOL, bytes: &bytes };
        let object = root.edit(|module| llvm::compile_for_cpu(module, &exposed, Some(data)))?;
        let code = llvm::link_shared_library(&[&object.bytes, native::OBJECT])?;
        Ok(Self { code, header: header::write(image, signatures) })
    }
}

/// One function that is loaded into this process, and runs its kernels on a GPU.
pub struct Native {
    pub(crate) program: Program,
    pub(crate) buffers: native::Function,
    pub(crate) entry: native::Entry,
    /// Last, since the program's constants are known by their addresses in it.
    _code: Loaded,
}

impl Native {
    /// As [`Library::link`].
    pub fn load(root: &mut Root<'_>, image: Image, signature: &Signature) -> Result<Self, llvm::Error> {
        let exposed = lower(root, |module| Ok(glue::add_for_loading(module, signature)?))?;
        let object = root.edit(|module| llvm::compile_for_cpu(module, &exposed, None))?;

        let [serve, launch] =
            [native::SERVE, native::LAUNCH].map(|name| CString::new(name).unwrap_or_default());
        let definitions = [
            Definition { symbol: &serve, address: native::serve as *const () },
            Definition { symbol: &launch, address: native::launch as *const () },
        ];
        let code = Loaded::new(&object.bytes, &definitions)?;
        if let Some(symbol) = object.needs.into_iter().find(|symbol| !code.provides(symbol)) {
            let message = format!("'{symbol}' is defined neither in the module nor in this process");
            return Err(llvm::Error::Backend { message, symbol: Some(symbol) });
        }

        // SAFETY: the glue has defined a function of that type under this name.
        let entry = unsafe { std::mem::transmute::<*const u8, native::Entry>(code.address(glue::ENTRY)?) };
        Ok(Self {
            program: Program::new(image),
            buffers: Frame::of(signature).buffers(signature),
            entry,
            _code: code,
        })
    }
}

/// Leaves only host code and its glue, in the LLVM dialect.
fn lower(
    root: &mut Root<'_>,
    add_glue: impl FnOnce(Op<'_>) -> Result<Vec<Exposed>, Failed>,
) -> Result<Vec<Exposed>, llvm::Error> {
    let lowered = root.guarded(|root| {
        let kernels = root.edit(Kernel::all_of);
        warpbound_host::lower(root, &kernels, Processor::Native)?;
        root.edit(refuse_unlowered)?;
        let exposed = root.edit(add_glue)?;
        root.verify()?;
        Ok(exposed)
    });
    lowered.map_err(|Failed| llvm::Error::Translation)
}

fn refuse_unlowered(module: Op<'_>) -> Result<(), Failed> {
    let left = module.find(|op| op != module && op.dialect() != Dialect::Llvm);
    // A leftover cast only bridges to the op that is really to blame.
    match left.iter().find(|op| op.dialect() != Dialect::Builtin).or(left.first()) {
        Some(op) => Err(op.error(format!("'{}' cannot be run in host code", op.name())).emit()),
        None => Ok(()),
    }
}
