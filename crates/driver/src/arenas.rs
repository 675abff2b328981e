//! Gives kernels with much shared memory their arenas, and has their launches provide them.

use crate::devices::Devices;
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_bounds::{LaunchSite, Launches};
use warpbound_ir::{Builder, Diagnostic, Op, Value};
use warpbound_lower::{Arena, make_arenas};
use warpbound_ops::{OpKind, Space, gpu, prelude::*};

/// Does so for the lowered modules at or under `root`.
pub fn provide_arenas<'a>(root: Op<'a>, devices: &Devices) -> Result<(), Diagnostic<'a>> {
    let modules = root.device_modules();
    let mut by_module = FxHashMap::default();
    for (&module, device) in modules.iter().zip(&devices.all) {
        let arenas = make_arenas(module, device.lowering.target())?;
        let Some(first) = arenas.first() else { continue };
        if module == root && root.parent().is_some() {
            return Err(first.kernel.error(
                "this kernel needs dynamic shared memory from its launches: run the pass on the module that holds them",
            ));
        }
        let by_name: FxHashMap<_, _> =
            arenas.into_iter().map(|arena| (arena.kernel.symbol_name().unwrap_or_default(), arena)).collect();
        by_module.insert(module, by_name);
    }
    if by_module.is_empty() {
        return Ok(());
    }
    refuse_calls_between(&modules, |module| by_module.contains_key(&module))?;
    for site in Launches::under(root).sites {
        let arenas = site.device.and_then(|device| by_module.get(&device));
        if let Some(arena) = arenas.and_then(|arenas| arenas.get(site.launch.kernel.as_str())) {
            add_to_launch(&site, arena)?;
        }
    }
    Ok(())
}

/// Each module lays its shared memory out alone, so one with arenas cannot be linked by name with
/// another that has shared memory.
fn refuse_calls_between<'a>(
    modules: &[Op<'a>],
    has_arenas: impl Fn(Op<'a>) -> bool,
) -> Result<(), Diagnostic<'a>> {
    let functions = |module: Op<'a>| module.body().ops().into_iter().filter(|op| op.is_function());
    let mut definers = FxHashMap::default();
    for &module in modules {
        let names = functions(module).filter(|op| op.is_defined_function()).filter_map(Op::symbol_name);
        definers.extend(names.map(|name| (name, module)));
    }
    let is_shared_pointer = |value: &Value<'_>| value.ty().pointer_space() == Space::Workgroup.number();
    let names_shared =
        |op: Op<'_>| op.kind() == OpKind::LlvmMlirAddressof && op.results().iter().any(is_shared_pointer);
    let with_shared: FxHashSet<_> =
        modules.iter().copied().filter(|module| module.any(names_shared)).collect();
    for &module in modules {
        for declaration in functions(module).filter(|op| !op.is_defined_function()) {
            if let Some(&definer) = declaration.symbol_name().and_then(|name| definers.get(name))
                && with_shared.contains(&definer)
                && (has_arenas(module) || has_arenas(definer))
            {
                return Err(declaration.error(
                    "shared memory this large cannot be laid out across gpu.modules: define this function here",
                ));
            }
        }
    }
    Ok(())
}

/// Adds the arena to the dynamic shared memory that a launch asks for.
fn add_to_launch<'a>(site: &LaunchSite<'a>, arena: &Arena<'a>) -> Result<(), Diagnostic<'a>> {
    let Some(launch) = site.op.cast::<gpu::LaunchFunc>() else { return Ok(()) };
    let least = site.launch.shared_bytes.lo;
    if least > arena.room_left.into() {
        return Err(launch.error(format!(
            "dynamic shared memory is {least} bytes, but the kernel's buffers leave only {}",
            arena.room_left
        )));
    }
    let at = Builder::before(*launch);
    let bytes = arena.bytes as i64;
    match launch.dynamic_shared_memory_size_use() {
        Some(own) => own.set(at.with_constant(OpKind::ArithAddi, own.value(), bytes)),
        None => rebuild_with_shared_memory(launch, at.int(at.context.int(32), bytes)),
    }
    Ok(())
}

fn rebuild_with_shared_memory<'a>(launch: gpu::LaunchFunc<'a>, bytes: Value<'a>) {
    let rebuilt = gpu::LaunchFunc::new(
        Builder::before(*launch),
        launch.grid_size_x(),
        launch.grid_size_y(),
        launch.grid_size_z(),
        launch.block_size_x(),
        launch.block_size_y(),
        launch.block_size_z(),
        launch.kernel(),
    )
    .cluster_size_x(launch.cluster_size_x())
    .cluster_size_y(launch.cluster_size_y())
    .cluster_size_z(launch.cluster_size_z())
    .dynamic_shared_memory_size(bytes)
    .kernel_operands(&launch.kernel_operands())
    .async_dependencies(&launch.async_dependencies())
    .async_object(launch.async_object())
    .async_token_type(launch.async_token().map(Value::ty))
    .attrs(launch.discardable_attrs())
    .build();
    launch.replace_with(&rebuilt.results());
}
