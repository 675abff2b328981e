//! The features that a back end is set up with.

#![forbid(unsafe_code)]

use crate::{Error, ptx};
use std::fmt;
use warpbound_ir::{Attr, Op};
use warpbound_ops::gpu;
use warpbound_target::Target;

/// How a feature that names one of NVIDIA's chips starts. The target alone says which chip it is.
const CHIP_PREFIX: &str = "sm_";

/// LLVM's target features. They display as the list that it takes.
#[derive(Clone, Default)]
pub struct Features {
    /// The PTX version, times ten.
    pub ptx: Option<u32>,
    /// The others, each after its `+` or `-`.
    others: Vec<String>,
}

impl Features {
    /// The chip's own, and all that the targets attached to `devices` ask for. They share one output,
    /// which has the latest of their PTX versions.
    pub fn of(target: Target, devices: &[Op<'_>]) -> Result<Self, Error> {
        let mut features = Self::default();
        features.add_list(&target.features())?;
        let attached = devices.iter().filter_map(|device| device.attr(gpu::Module::TARGETS));
        for attr in attached.flat_map(Attr::items) {
            features.add_list(list_in(&attr.text()).unwrap_or_default())?;
        }
        Ok(features)
    }

    fn add_list(&mut self, list: &str) -> Result<(), Error> {
        list.split(',').map(str::trim).filter(|feature| !feature.is_empty()).try_for_each(|one| self.add(one))
    }

    fn add(&mut self, feature: &str) -> Result<(), Error> {
        let Some(name) = feature.strip_prefix(['+', '-']) else {
            return Err(Error::backend(format!("the feature '{feature}' must start with + or -")));
        };
        if let Some(number) = feature.strip_prefix("+ptx") {
            let version = number.parse().ok().filter(|version| ptx::VERSIONS.contains(version));
            let unknown = || Error::backend(format!("'{feature}' is no PTX version that LLVM knows"));
            self.ptx = self.ptx.max(Some(version.ok_or_else(unknown)?));
            return Ok(());
        }
        match self.others.iter().find(|other| other[1..] == *name) {
            Some(other) if other != feature => {
                return Err(Error::backend(format!("one output cannot have both '{other}' and '{feature}'")));
            }
            None if !name.starts_with(CHIP_PREFIX) => self.others.push(feature.into()),
            _ => {}
        }
        Ok(())
    }

    /// The same, with another PTX version.
    pub fn with_ptx(&self, version: u32) -> Self {
        Self { ptx: Some(version), ..self.clone() }
    }
}

/// The C API cannot read `#nvvm.target<features = "+ptx87">`, so its text is read.
fn list_in(target_attr: &str) -> Option<&str> {
    let (_, rest) = target_attr.split_once("features = \"")?;
    rest.split('"').next()
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut all = self.others.clone();
        all.extend(self.ptx.map(|version| format!("+ptx{version}")));
        f.write_str(&all.join(","))
    }
}
