//! Finds a kernel by its symbol, or by its name in C++.

use crate::Error;
use warpbound_llvm::foreign::KernelName;

/// The most names that a message lists.
const MOST_NAMES: usize = 10;

/// The symbol of the kernel that is `wanted`, or else of the only one.
pub fn choose(kernels: &[KernelName], wanted: Option<&str>) -> Result<String, Error> {
    if let Some(kernel) = kernels.iter().find(|kernel| Some(kernel.symbol.as_str()) == wanted) {
        return Ok(kernel.symbol.clone());
    }
    let fitting: Vec<_> =
        kernels.iter().filter(|kernel| wanted.is_none_or(|wanted| is_called(kernel, wanted))).collect();
    Err(Error::argument(match (&fitting[..], wanted) {
        ([only], _) => return Ok(only.symbol.clone()),
        ([], None) => "the module has no kernel to run".into(),
        ([], Some(wanted)) => {
            format!("the module has no kernel '{wanted}'; it has: {}", list(kernels.iter()))
        }
        (several, _) => format!(
            "{} kernels are possible, so name one of: {}",
            several.len(),
            list(several.iter().copied())
        ),
    }))
}

/// Spaces do not count, and a template's arguments may be left out.
fn is_called(kernel: &KernelName, wanted: &str) -> bool {
    let Some(name) = kernel.demangled.as_ref().map(|name| name.replace(' ', "")) else { return false };
    let wanted = wanted.replace(' ', "");
    name == wanted || name.split('<').next() == Some(&wanted)
}

fn list<'k>(kernels: impl Iterator<Item = &'k KernelName>) -> String {
    let show = |kernel: &KernelName| match &kernel.demangled {
        Some(name) => format!("{name} ({})", kernel.symbol),
        None => kernel.symbol.clone(),
    };
    kernels.take(MOST_NAMES).map(show).collect::<Vec<_>>().join(", ")
}
