//! Target attributes, such as `#nvvm.target<chip = "sm_90">`. The C API can neither read nor make
//! them, so they are handled as text.

use std::fmt;
use warpbound_ir::{Attr, Context, Op};
use warpbound_ops::gpu;

/// The printer leaves out a chip that is its dialect's default.
const DEFAULT_NVVM_CHIP: &str = "sm_75";
const DEFAULT_ROCDL_CHIP: &str = "gfx900";

/// One target attribute.
pub struct TargetAttr {
    /// As printed.
    text: String,
}

impl TargetAttr {
    /// An attribute of this name, such as `#nvvm.target`, that asks for full optimization.
    pub fn optimizing(name: &str) -> Self {
        Self { text: format!("{name}<O = 3>") }
    }

    pub fn read(attr: Attr<'_>) -> Self {
        Self { text: attr.to_string() }
    }

    /// The targets of a `gpu.module`.
    pub fn attached_to(module: Op<'_>) -> Vec<Self> {
        let items = module.attr(gpu::Module::TARGETS).map(Attr::items).unwrap_or_default();
        items.into_iter().map(Self::read).collect()
    }

    pub fn to_attr<'a>(&self, context: Context<'a>) -> Attr<'a> {
        context.parse_attr(&self.text)
    }

    /// Whether it is the attribute of this name, such as `#nvvm.target`.
    pub fn is(&self, name: &str) -> bool {
        self.text.starts_with(name)
    }

    /// Whether it is of a kind that can name one of our chips, as SPIR-V's cannot.
    pub fn names_chip(&self) -> bool {
        ["#nvvm.", "#rocdl.", "#llvm.target"].iter().any(|start| self.text.starts_with(start))
    }

    pub fn chip(&self) -> &str {
        let default = if self.text.starts_with("#rocdl") { DEFAULT_ROCDL_CHIP } else { DEFAULT_NVVM_CHIP };
        self.string("chip").unwrap_or(default)
    }

    /// The wave size that its features choose, if they do.
    pub fn wave_size(&self) -> Option<u32> {
        wave_size_in(&self.text)
    }

    /// The value of a parameter that is a string.
    pub fn string(&self, key: &str) -> Option<&str> {
        let (_, rest) = self.text.split_once(&format!("{key} = \""))?;
        rest.split('"').next()
    }

    /// Sets a parameter that is a string.
    pub fn set_string(&mut self, key: &str, value: &str) {
        let parameter = format!("{key} = \"{value}\"");
        self.text = if let Some(old) = self.string(key) {
            self.text.replacen(&format!("{key} = \"{old}\""), &parameter, 1)
        } else if let Some((name, others)) = self.text.split_once('<') {
            format!("{name}<{parameter}, {others}")
        } else {
            format!("{}<{parameter}>", self.text)
        };
    }

    /// Adds to the `flags` of an attribute that has other parameters already.
    pub fn add_flag(&mut self, flag: &str) {
        const FLAGS: &str = "flags = {";
        if self.text.contains(flag) {
            return;
        }
        match self.text.find(FLAGS) {
            Some(start) => self.text.insert_str(start + FLAGS.len(), &format!("{flag}, ")),
            None => {
                let closing_bracket = self.text.len() - 1;
                self.text.insert_str(closing_bracket, &format!(", {FLAGS}{flag}}}"));
            }
        }
    }
}

impl fmt::Display for TargetAttr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The wave size that a list of LLVM's target features chooses, if it does.
pub fn wave_size_in(features: &str) -> Option<u32> {
    [32, 64].into_iter().find(|size| features.contains(&format!("+wavefrontsize{size}")))
}
