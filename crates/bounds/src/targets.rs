//! Which chip a piece of IR is for.

use warpbound_analysis::ranges::WARP_SIZE;
use warpbound_ir::{Attr, Builder, Diagnostic, Op};
use warpbound_ops::prelude::*;
use warpbound_target::{Target, TargetError};

const VERSION_FLAG: &str = "amdhsa_code_object_version";

/// What the user said of the target. The IR supplies the rest.
#[derive(Clone, Debug, Default)]
pub struct TargetChoice {
    /// The chip's name.
    pub chip: Option<String>,
    /// Lanes in a warp.
    pub warp_size: Option<u32>,
    /// AMD's code object version.
    pub code_object_version: Option<u32>,
}

/// The text after `key` and a quote. The C API cannot read target attributes.
fn quoted<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    text.split_once(&format!("{key} = \""))?.1.split('"').next()
}

fn set_quoted(text: &mut String, key: &str, value: &str) {
    let new = format!("{key} = \"{value}\"");
    *text = match (quoted(text, key), text.split_once('<')) {
        (Some(old), _) => text.replacen(&format!("{key} = \"{old}\""), &new, 1),
        (None, Some((name, rest))) => format!("{name}<{new}, {rest}"),
        (None, None) => format!("{text}<{new}>"),
    };
}

/// The printer leaves out a chip that is the default.
fn chip_of(target: &str) -> &str {
    quoted(target, "chip").unwrap_or(if target.starts_with("#rocdl") { "gfx900" } else { "sm_75" })
}

fn wave_size(features: &str) -> Option<u32> {
    [32, 64].into_iter().find(|size| features.contains(&format!("+wavefrontsize{size}")))
}

fn members(module: Op<'_>) -> impl Iterator<Item = Op<'_>> {
    module.blocks().flat_map(|block| block.ops())
}

fn pinned_version(module: Op<'_>) -> Option<u32> {
    let flags = members(module)
        .filter(|op| op.name() == "llvm.module_flags")
        .filter_map(|op| op.attr("flags"))
        .flat_map(Attr::items);
    let read = |flag: Attr<'_>| {
        flag.to_string()
            .split_once(&format!("\"{VERSION_FLAG}\", "))?
            .1
            .split(' ')
            .next()?
            .parse::<u32>()
            .ok()
    };
    flags.filter_map(read).next().map(|version| version / 100)
}

impl TargetChoice {
    /// All of a known target.
    pub fn of(target: Target) -> Self {
        Self {
            chip: Some(target.chip().into()),
            warp_size: Some(target.warp_size()),
            code_object_version: target.code_object_version(),
        }
    }

    /// What one op says: a module's target attribute, or its functions' `target_cpu`.
    fn written_on(op: Op<'_>) -> Self {
        let attrs =
            op.attr("targets").map(Attr::items).unwrap_or_default().into_iter().chain(op.attr("llvm.target"));
        let text = attrs
            .map(|attr| attr.to_string())
            .find(|text| ["#nvvm.", "#rocdl.", "#llvm.target"].iter().any(|start| text.starts_with(start)));
        let mut choice = Self::default();
        if let Some(text) = text {
            choice.chip = Some(chip_of(&text).into());
            choice.warp_size = wave_size(&text);
            choice.code_object_version =
                quoted(&text, "abi").and_then(|abi| abi.parse::<u32>().ok()).map(|version| version / 100);
        } else if let Some(function) =
            [op].into_iter().chain(members(op).filter(|_| op.is_module())).find(|op| op.has("target_cpu"))
        {
            choice.chip = function.string("target_cpu").map(Into::into);
            choice.warp_size =
                function.attr("target_features").and_then(|features| wave_size(&features.to_string()));
        }
        choice.code_object_version =
            op.is_module().then(|| pinned_version(op)).flatten().or(choice.code_object_version);
        choice
    }

    /// The target for `op`, if the user or the IR names one: on it, around it, or on its first device module.
    pub fn find<'a>(&self, op: Op<'a>) -> Result<Option<Target>, Diagnostic<'a>> {
        let mut written = Self::written_on(op);
        if written.chip.is_none() {
            let device = op.ancestors().find(|op| op.name() == "gpu.module");
            let is_needed = self.chip.is_none() && op.name() != "gpu.module";
            let others = device.map_or_else(
                || if is_needed { op.ancestors().last().unwrap_or(op).device_modules() } else { Vec::new() },
                |device| vec![device],
            );
            written = others
                .into_iter()
                .map(Self::written_on)
                .find(|other| other.chip.is_some())
                .unwrap_or(written);
        }
        let Some(chip) = self.chip.as_ref().or(written.chip.as_ref()) else { return Ok(None) };
        let build = || -> Result<Target, TargetError> {
            let mut target = Target::new(chip)?;
            if let Some(size) =
                self.warp_size.or(written.warp_size.filter(|_| written.chip.as_ref() == Some(chip)))
            {
                target = target.with_warp_size(size)?;
            }
            match self.code_object_version.or(written.code_object_version.filter(|_| target.is_amd())) {
                Some(version) => target.with_code_object_version(version),
                None => Ok(target),
            }
        };
        build().map(Some).map_err(|error| op.error(error.to_string()))
    }

    /// [`Self::find`], for work that cannot do without.
    pub fn require<'a>(&self, op: Op<'a>) -> Result<Target, Diagnostic<'a>> {
        self.find(op)?.ok_or_else(|| op.error("no chip is known: give one, such as chip=sm_90 or chip=gfx942, or attach a target to the gpu.module"))
    }
}

/// Refuses a module that is also for a chip on which the facts of `target` would be false.
pub fn check_attached(module: Op<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    let facts =
        |target: Target| (target.vendor(), target.warp_size(), target.limits().block, target.limits().grid);
    for text in module.attr("targets").map(Attr::items).unwrap_or_default().iter().map(Attr::to_string) {
        let other = Target::new(chip_of(&text))
            .and_then(|other| wave_size(&text).map_or(Ok(other), |size| other.with_warp_size(size)));
        let is_own = chip_of(&text) == target.chip() && wave_size(&text).is_none();
        if !is_own && other.map(facts) != Ok(facts(target)) {
            return Err(module.error(format!(
                "what holds for {target} with {} lanes would be false for {text}: give each its own module",
                target.warp_size()
            )));
        }
    }
    Ok(())
}

/// Records on a `gpu.module` what it was lowered for.
pub fn attach_target<'a>(module: Op<'a>, target: Target) -> Result<(), Diagnostic<'a>> {
    let (context, version) = (module.context(), target.code_object_version());
    let start = if target.is_amd() { "#rocdl.target" } else { "#nvvm.target" };
    let is_ours = |text: &String| text.starts_with(start) && chip_of(text) == target.chip();
    let attached = module.attr("targets").map(Attr::items).unwrap_or_default();
    let (same, others): (Vec<_>, Vec<_>) = attached.iter().map(Attr::to_string).partition(is_ours);
    for other in others {
        module.error(format!("{other} is dropped, since the module is lowered for {target} alone")).warn();
    }
    // One that the user attached keeps its options, such as libraries to link.
    let mut text = same.into_iter().next().unwrap_or_else(|| format!("{start}<O = 3>"));
    let mut features: Vec<_> =
        quoted(&text, "features").unwrap_or_default().split(',').map(String::from).collect();
    let ptx = |feature: &str| feature.strip_prefix("+ptx").and_then(|version| version.parse::<u32>().ok());
    features.retain(|feature| {
        !feature.is_empty()
            && !feature.contains("wavefrontsize")
            && ptx(feature).is_none_or(|own| Some(own) > ptx(&target.features()))
    });
    if features.iter().all(|feature| ptx(feature).is_none()) {
        features.extend(Some(target.features()).filter(|needed| !needed.is_empty()));
    }
    set_quoted(&mut text, "features", &features.join(","));
    set_quoted(&mut text, "chip", target.chip());
    if let Some(version) = version {
        set_quoted(&mut text, "abi", &format!("{version}00"));
        match text.find("flags = {") {
            _ if target.warp_size() == 64 || text.contains("no_wave64") => {}
            Some(flags) => text.insert_str(flags + "flags = {".len(), "no_wave64, "),
            None => text.insert_str(text.len() - 1, ", flags = {no_wave64}"),
        }
    }
    module.set_attr("targets", context.array(&[context.parse_attr(&text)]));
    let Some(version) = version else { return Ok(()) };
    module.set_attr(WARP_SIZE, context.i64(target.warp_size().into()));
    pin_version(module, version)
}

/// Implicit arguments move between code object versions, so code that knows them must say which.
pub(crate) fn pin_version(module: Op<'_>, version: u32) -> Result<(), Diagnostic<'_>> {
    match pinned_version(module) {
        Some(pinned) if pinned == version => {}
        Some(pinned) => {
            return Err(module
                .error(format!("code object version is {version}, but the module is pinned to {pinned}")));
        }
        None => {
            let flags = module.context().parse_attr(&format!(
                "[#llvm.mlir.module_flag<error, \"{VERSION_FLAG}\", {version}00 : i32>]"
            ));
            Builder::at_end(module.body(), module.location())
                .op("llvm.module_flags", &[])
                .attr("flags", flags)
                .build();
        }
    }
    Ok(())
}
