//! Compiles many kernels for NVIDIA on all cores: each batch of device modules is optimized and emitted on its
//! own, and the texts are joined. The batches depend only on the code, so the output does too.

mod joining;

use crate::{
    Error, Symbol,
    features::Features,
    names::Names,
    program::{Program, Unoptimized},
    toolchain,
};
use std::{panic::resume_unwind, sync::Mutex, thread};
use warpbound_ir::Op;
use warpbound_target::{Target, Vendor};

/// Setting LLVM up for a batch costs about as much as a tenth of this many ops.
const FEWEST_OPS: usize = 500;
const MOST_BATCHES: usize = 32;

/// All device code of a program, in parts that share nothing.
pub struct Batches {
    parts: Vec<Batch>,
    target: Target,
    /// As [`Program::kernel_symbols`].
    pub kernel_symbols: Vec<String>,
}

struct Batch {
    position: usize,
    code: Unoptimized,
}

// SAFETY: a batch has a context and a machine of its own, and its one module holds the only reference to that
// context. LLVM ties neither to a thread.
unsafe impl Send for Batch {}

impl Batches {
    /// Translates lowered `gpu.module`s. `None` if they are better compiled as one [`Program`], or must be.
    pub fn translate(devices: &[Op<'_>], target: Target) -> Result<Option<Self>, Error> {
        if target.vendor() != Vendor::Nvidia || devices.len() < 2 {
            return Ok(None);
        }
        let groups = group(devices);
        if groups.len() < 2 {
            return Ok(None);
        }
        let features = Features::of(target, devices)?;
        let mut names = Names::new(toolchain::of(target));
        let mut parts = Vec::new();
        for (position, group) in groups.into_iter().enumerate() {
            let code = Unoptimized::translate(group, target, features.clone(), &mut names)?;
            // Another batch could need what this one defines, and the tables of lines are for a whole file.
            if code.module.symbols().any(is_shared_definition) || code.module.has_debug_info() {
                return Ok(None);
            }
            parts.push(Batch { position, code });
        }
        Ok(Some(Self { parts, target, kernel_symbols: names.into_kernel_symbols() }))
    }

    /// PTX.
    pub fn assembly(self) -> Result<Vec<u8>, Error> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let helpers = cores.min(self.parts.len()) - 1;
        let waiting = Mutex::new(self.parts.into_iter());
        let next = || waiting.lock().ok()?.next();
        let work =
            || std::iter::from_fn(next).map(|batch| (batch.position, batch.compile())).collect::<Vec<_>>();
        let mut done = thread::scope(|scope| {
            // The work of a thread that cannot be started falls to the others.
            let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers: Vec<_> = (0..helpers).filter_map(start).collect();
            let mut done = work();
            for helper in helpers {
                done.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
            done
        });
        done.sort_by_key(|&(position, _)| position);
        let texts: Vec<_> = done.into_iter().map(|(_, text)| text).collect::<Result<_, _>>()?;
        Ok(joining::join(&texts).into_bytes())
    }

    /// A .cubin.
    pub fn binary(self) -> Result<Vec<u8>, Error> {
        let target = self.target;
        toolchain::of(target).make_binary(&self.assembly()?, target)
    }
}

impl Batch {
    fn compile(self) -> Result<String, Error> {
        let program: Program = self.code.optimize()?;
        // The batches end up in one name space, in which no kernel has a `$`. Any name will do for dynamic shared
        // memory.
        let own = program.module().symbols().filter(|symbol| symbol.is_local() || symbol.is_shared());
        for (number, symbol) in own.enumerate() {
            let name = Some(symbol.name()).filter(|name| !name.is_empty());
            symbol.rename(&format!("{}${}", name.unwrap_or_else(|| format!("${number}")), self.position));
        }
        Ok(String::from_utf8_lossy(&program.assembly()?).into_owned())
    }
}

fn is_shared_definition(symbol: Symbol<'_>) -> bool {
    !symbol.is_declaration() && !symbol.is_local() && !symbol.is_kernel()
}

/// Cuts the modules into runs of about equal size.
fn group<'d, 'a>(devices: &'d [Op<'a>]) -> Vec<&'d [Op<'a>]> {
    let sizes: Vec<_> = devices.iter().map(|device| device.all().len()).collect();
    let wanted = FEWEST_OPS.max(sizes.iter().sum::<usize>() / MOST_BATCHES);
    let mut groups = Vec::new();
    let mut start = 0;
    let mut ops = 0;
    for (position, size) in sizes.into_iter().enumerate() {
        ops += size;
        if ops >= wanted || position + 1 == devices.len() {
            groups.push(&devices[start..=position]);
            start = position + 1;
            ops = 0;
        }
    }
    groups
}
