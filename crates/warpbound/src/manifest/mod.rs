//! How to launch compiled kernels.
//!
//! [`Manifest::kernels`] says what each kernel takes. [`Manifest::functions`] says what host code does
//! with them: its buffers, and its launches and copies in order.
//!
//! ```
//! use warpbound::manifest::{Formula, Manifest};
//! let context = warpbound::context();
//! let module = warpbound::parse(&context, "
//!     func.func @rows(%m: memref<?xindex>, %n: index) {
//!       scf.forall (%i) in (%n) { memref.store %i, %m[%i] : memref<?xindex> } {mapping = [#gpu.block<y>]}
//!       return
//!     }", "rows.mlir")?;
//! let manifest = warpbound::compile(&module, warpbound::Target::new("sm_90")?)?.manifest;
//! let grid_y = &manifest.kernels[0].launches[0].grid[1];
//! let with_n = |n| grid_y.evaluate(&|input| matches!(input, Formula::Argument { index: 1 }).then_some(n));
//! assert_eq!([with_n(-5), with_n(300), with_n(1 << 20)], [Some(0), Some(300), Some(65535)]);
//! assert_eq!(Manifest::from_json(&manifest.to_json())?, manifest);
//! # Ok::<(), warpbound::Error>(())
//! ```

mod conditions;
mod derive;
mod describe;
mod formula;
mod function;
mod host;
mod launches;
mod parameters;
mod places;
mod steps;

pub use formula::{Formula, Operator};
pub use function::{Buffer, Bytes, Dispatch, Function, Operand, Origin, Step, TensorMap, View};

use crate::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

/// The version of the JSON format that is written. Every earlier one can be read.
pub const VERSION: u32 = 1;

/// The kernels of one compiled file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The format's version.
    pub version: u32,
    /// The chip.
    pub chip: String,
    /// Lanes in a warp.
    pub warp_size: u32,
    /// AMD's code object version.
    pub code_object_version: Option<u32>,
    /// The kernels, in source order.
    pub kernels: Vec<Kernel>,
    /// What each host function does, in source order. Older manifests have none.
    #[serde(default)]
    pub functions: Vec<Function>,
}

/// One entry point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Its symbol in the code.
    pub name: String,
    /// Blocks along x, y and z, if they are always the same. Otherwise see `launches`.
    pub grid: Option<[u64; 3]>,
    /// Threads along x, y and z, if they are always the same.
    pub block: Option<[u64; 3]>,
    /// Static shared memory, which the driver sets aside by itself.
    pub shared_bytes: u64,
    /// The dynamic shared memory that holds its buffers, if they are too large to be static. Each launch
    /// must provide it, and [`Launch::dynamic_shared_bytes`] includes it. CUDA needs an opt-in for that sum:
    /// `cuFuncSetAttribute` with `CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES`.
    #[serde(default)]
    pub arena_bytes: u64,
    /// Its arguments, in order.
    pub arguments: Vec<Argument>,
    /// Each place where the module's host code launches it.
    pub launches: Vec<Launch>,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// Its MLIR type.
    #[serde(rename = "type")]
    pub mlir_type: String,
    /// The parameters that it is passed as.
    pub parameters: Vec<Parameter>,
}

/// One value that the driver passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// Which part of its argument it is.
    #[serde(flatten)]
    pub role: Role,
    /// Where it starts in a packed parameter buffer.
    pub offset: u64,
    /// Its size.
    pub bytes: u64,
}

/// A part of an argument. Offsets, sizes and strides count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "role", content = "dimension", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// All of a scalar, vector or aggregate. For a `byval` pointer on NVIDIA, or a `byref` one on AMD, it is
    /// the value pointed to.
    Value,
    /// The pointer that a memref was allocated as. Kernels never read through it.
    Allocation,
    /// The pointer to a memref's elements.
    Data,
    /// A memref's offset.
    Offset,
    /// Its size along this dimension.
    Size(usize),
    /// Its stride along this dimension.
    Stride(usize),
}

/// One launch, in terms of its host function's arguments and their sizes. Skip it if a grid size is zero.
/// A [`Dispatch`] says more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    /// The host function.
    pub function: Option<String>,
    /// Blocks along x, y and z.
    pub grid: [Formula; 3],
    /// Threads along x, y and z.
    pub block: [Formula; 3],
    /// Blocks of a cluster, if the launch has clusters.
    pub cluster: Option<[Formula; 3]>,
    /// Bytes of dynamic shared memory, with the kernel's [`Kernel::arena_bytes`].
    pub dynamic_shared_bytes: Formula,
    /// What it passes for each of the kernel's arguments.
    pub arguments: Vec<Formula>,
    /// Whether loops or branches of the host function decide how often it runs.
    pub in_control_flow: bool,
}

impl Manifest {
    /// As `warpbound compile --manifest` writes it.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// Reads what [`Self::to_json`] of this or an earlier release wrote.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let invalid = |error: serde_json::Error| {
            Error::new(ErrorKind::InvalidInput, format!("this is not a launch manifest: {error}"))
        };
        let json: serde_json::Value = serde_json::from_str(text).map_err(invalid)?;
        let version = json["version"].as_u64().unwrap_or_default();
        if version > VERSION.into() {
            let message = format!("the manifest has version {version}, above the newest known, {VERSION}");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        serde_json::from_value(json).map_err(invalid)
    }
}
