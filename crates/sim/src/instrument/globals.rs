//! Moves global variables into simulated memory.

use super::{instrumenter::Instrumenter, ir::Value};
use crate::{
    abi::global_symbol,
    error::Error,
    memory::{address_of, allocation_of_global},
    tables::{Global, SiteId, Storage},
};
use warpbound_ops::Space;
use warpbound_target::matrix::warpgroup::WINDOW_BYTES;

/// Keeps the low bits of the shared buffers' addresses apart, since some operations take only those. Dynamic
/// shared memory starts at the bottom, and the other buffers go from the top down.
struct Window {
    free_below: u64,
}

impl Window {
    /// The skew of the next buffer: an odd multiple of its alignment. A full window starts over.
    fn place(&mut self, bytes: u64, alignment: u64) -> u64 {
        let highest_below = |end: u64| {
            let multiple = end.checked_sub(bytes)? / alignment;
            Some((multiple.checked_sub(1)? | 1) * alignment)
        };
        self.free_below = highest_below(self.free_below).or(highest_below(WINDOW_BYTES)).unwrap_or(alignment);
        self.free_below
    }
}

impl Instrumenter<'_> {
    /// Gives each global a simulated address. The global itself stays only as initial contents.
    pub fn move_globals(&mut self) -> Result<(), Error> {
        // All arrays of no size in a module's shared memory are the same bytes.
        let mut dynamic_shared = None;
        let mut window = Window { free_below: WINDOW_BYTES };
        for global in self.module.globals() {
            if !global.is_used() {
                global.delete_global();
                continue;
            }
            let mut described = self.describe_global(global)?;
            let storage = described.storage;
            if storage == Storage::Shared && !self.side.is_host() {
                described.skew = window.place(described.bytes, described.skew);
            }
            let index = match storage {
                Storage::DynamicShared => *dynamic_shared.get_or_insert_with(|| self.add_global(described)),
                _ => self.add_global(described),
            };
            let address =
                self.word(address_of(allocation_of_global(index)) + self.tables.globals[index].skew);
            global.replace_uses(address.to_pointer(global.ty()));
            if storage == Storage::Initialized {
                global.rename(&global_symbol(index));
                global.export();
            } else {
                global.delete_global();
            }
        }
        Ok(())
    }

    fn describe_global(&self, global: Value) -> Result<Global, Error> {
        let name = global.name();
        let bytes = self.module.size_of(global.value_type());
        let storage = match Space::numbered(global.ty().address_space()) {
            Space::Workgroup if self.is_dynamic_shared(global) => Storage::DynamicShared,
            Space::Workgroup => Storage::Shared,
            _ if !global.is_defined() => {
                return Err(Error::Input(format!("global '{name}' is used but has no definition")));
            }
            _ if global.starts_undefined() => Storage::Uninitialized,
            _ => Storage::Initialized,
        };
        let alignment = match storage {
            Storage::DynamicShared => self.dynamic_shared_alignment(),
            _ => self.module.alignment_of(global),
        };
        Ok(Global {
            name,
            bytes,
            is_on_device: !self.side.is_host(),
            storage,
            skew: self.skew_for(alignment),
            first_site: self.tables.sites.len() as SiteId,
        })
    }

    fn is_dynamic_shared(&self, global: Value) -> bool {
        Space::numbered(global.ty().address_space()) == Space::Workgroup
            && self.module.size_of(global.value_type()) == 0
    }

    /// The widest that any of its names declares.
    fn dynamic_shared_alignment(&self) -> u32 {
        let names = self.module.globals().into_iter().filter(|&global| self.is_dynamic_shared(global));
        names.map(|global| self.module.alignment_of(global)).max().unwrap_or(1)
    }

    /// Returns its index in the tables.
    fn add_global(&mut self, global: Global) -> usize {
        self.tables.globals.push(global);
        self.tables.globals.len() - 1
    }
}
