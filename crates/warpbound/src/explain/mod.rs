//! What Warpbound decided for each kernel, and why.
//!
//! ```
//! let context = warpbound::context();
//! let module = warpbound::parse(&context, "
//!     func.func @f(%m: memref<100xindex>) {
//!       scf.forall (%i) in (100) { memref.store %i, %m[%i] : memref<100xindex> } {mapping = [#gpu.thread<x>]}
//!       return
//!     }", "f.mlir")?;
//! let options = warpbound::Options::new(warpbound::Target::new("sm_90")?).block([128, 1, 1]);
//! let explanation = warpbound::explain::explain(&module, options)?;
//! assert_eq!(explanation.kernels[0].loops[0].idle_threads, 28);
//! println!("{explanation}");
//! # Ok::<(), warpbound::Error>(())
//! ```

mod fusion;
mod gather;
mod picture;
mod svg;
mod text;

pub use fusion::{Buffer, FusedOp, Fusion, HostOp};

use crate::{
    Diagnostic, Error, Options,
    compile::{Description, lower_copy},
    manifest::Formula,
};
use melior::ir::Module;
use serde::Serialize;

/// The version of the JSON form.
const VERSION: u32 = 1;

/// Explains every kernel of a module, which stays as it is.
pub fn explain(module: &Module<'_>, options: impl Into<Options>) -> Result<Explanation, Error> {
    let lowered = lower_copy(module, &options.into())?;
    let Description { offloaded, reports, manifest } = lowered.value;
    let mut kernels = Vec::new();
    let mut fusions = fusion::Gatherer::new(&offloaded.arrays);
    for (described, report) in manifest.kernels.iter().zip(&reports.kernels) {
        let mapping = report.mapping.and_then(|position| reports.mappings.get(position));
        let fusion = mapping.and_then(|mapping| fusions.fusion(mapping.label?));
        kernels
            .push(Kernel { fusion, ..gather::kernel(described, report, mapping, manifest.warp_size.into()) });
    }
    Ok(Explanation {
        version: VERSION,
        chip: manifest.chip,
        warp_size: manifest.warp_size,
        kernels,
        source_loops: offloaded.loops.iter().map(gather::source_loop).collect(),
        on_host: fusions.on_host(),
        buffers: fusions.buffers,
        warnings: lowered.warnings,
    })
}

/// All kernels. It displays as text. Sentences in it are for people, and their wording may change;
/// places read `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The version of the JSON form.
    pub version: u32,
    /// The chip.
    pub chip: String,
    /// Lanes in a warp.
    pub warp_size: u32,
    /// The kernels, in source order.
    pub kernels: Vec<Kernel>,
    /// What offloading made of the source's loops that may have been parallel.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source_loops: Vec<SourceLoop>,
    /// What the kernels that were made from linalg and tensor ops read and write.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub buffers: Vec<Buffer>,
    /// The linalg ops that got no kernel.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub on_host: Vec<HostOp>,
    /// What compiling warned of.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

impl Explanation {
    /// The same as data.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// A picture of the offloaded kernels with the buffers between them, and of which thread runs which
    /// iteration, coloured by warp.
    pub fn to_svg(&self) -> String {
        svg::draw(self)
    }
}

/// A loop with no mapping, or an op that stands for loops within one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SourceLoop {
    /// Its place.
    pub location: Option<String>,
    /// The name of its op.
    pub op: String,
    /// Whether any of its iterations run at once.
    pub is_spread: bool,
    /// Where it runs, and what keeps it in sequence.
    pub outcome: String,
}

/// One kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name.
    pub name: String,
    /// Its place.
    pub location: Option<String>,
    /// How it was made, if from linalg and tensor ops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fusion: Option<Fusion>,
    /// Blocks along x, y and z.
    pub grid: [Formula; 3],
    /// Why.
    pub grid_reason: String,
    /// Threads along x, y and z.
    pub block: [Formula; 3],
    /// Why.
    pub block_reason: String,
    /// The ids and sizes that it reads.
    pub ids: Vec<IdRange>,
    /// Its mapped loops.
    pub loops: Vec<Loop>,
    /// The matrix products in its warps' iterations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub products: Vec<Product>,
    /// The barriers that mapping placed.
    pub barriers: Vec<Barrier>,
    /// The shared memory of its buffers, whether that is static or an arena in dynamic memory.
    pub shared_bytes: u64,
    /// The part of that which mapping placed.
    pub shared_buffers: Vec<SharedBuffer>,
    /// Its index math that stayed 64-bit.
    pub wide_math: Vec<WideMath>,
}

/// The range of one id or size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct IdRange {
    /// Such as `gpu.thread_id x`.
    pub name: String,
    /// Its least value.
    pub min: u64,
    /// Its greatest.
    pub max: u64,
    /// Where the bound comes from.
    pub source: String,
}

/// One mapped loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Loop {
    /// Its place.
    pub location: Option<String>,
    /// `block`, `warpgroup`, `warp` or `thread`.
    pub unit: String,
    /// What it is spread within: `grid`, `block`, `warpgroup` or `warp`.
    pub within: String,
    /// The count of each dimension; `None` if it is only known at run time.
    pub counts: Vec<Option<u64>>,
    /// The units that have work when the counts are largest.
    pub active_units: u64,
    /// The units that there are.
    pub available_units: u64,
    /// The threads of the enclosing unit that then have none.
    pub idle_threads: u64,
    /// Whether a unit may run several iterations.
    pub strides: bool,
    /// Whether only the first warp of each warpgroup works, so that its threads can meet.
    pub is_narrowed: bool,
    /// Whether it is spread over the grid, and not within a block.
    #[serde(skip)]
    is_over_grid: bool,
    #[serde(skip)]
    picture: picture::Picture,
}

/// A matrix product in a warp's iteration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Product {
    /// Its place.
    pub location: Option<String>,
    /// The name of its op.
    pub op: String,
    /// Its m, n and k, such as `32x32x16`, with `?` for one that is known only at run time.
    pub sizes: String,
    /// The matrix instruction that it becomes; `None` for plain multiply-adds.
    pub instruction: Option<String>,
    /// How it is computed, and why.
    pub outcome: String,
}

/// One barrier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Barrier {
    /// Who meets: `block`, `warpgroup` or `warp`.
    pub scope: String,
    /// The dependence, such as `read after write`.
    pub dependence: String,
    /// The code that must finish.
    pub from: Option<String>,
    /// The code that waits.
    pub to: Option<String>,
}

/// One use of shared memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SharedBuffer {
    /// The allocation, or the code whose results it hands to other threads.
    pub location: Option<String>,
    /// Whether it holds such results.
    pub holds_results: bool,
    /// The unit that has one.
    pub unit: String,
    /// The bytes of one.
    pub bytes: u64,
    /// How many a block has.
    pub copies: u64,
}

/// Index math that stayed 64-bit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WideMath {
    /// The place of the op that needs it.
    pub location: Option<String>,
    /// That op's name.
    pub op: String,
    /// Why.
    pub reason: String,
}
