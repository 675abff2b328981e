//! Which op an op is.

use rustc_hash::FxHashMap;
use std::{fmt, sync::LazyLock};
use warpbound_ir::Op;

struct Row {
    kind: OpKind,
    dialect: Dialect,
    name: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/kinds.rs"));

static BY_NAME: LazyLock<FxHashMap<&'static str, OpKind>> =
    LazyLock::new(|| ROWS.iter().map(|row| (row.name, row.kind)).collect());

impl OpKind {
    pub(crate) fn of(op: Op<'_>) -> Self {
        Self::named(op.name())
    }

    /// The kind of the op of this name.
    pub fn named(name: &str) -> Self {
        BY_NAME.get(name).copied().unwrap_or(Self::Other)
    }

    /// Every kind but [`Self::Other`].
    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|row| row.kind)
    }

    /// As in the IR; empty for [`Self::Other`].
    pub fn name(self) -> &'static str {
        ROWS.get(self as usize).map_or("", |row| row.name)
    }

    /// The dialect that it belongs to.
    pub fn dialect(self) -> Dialect {
        ROWS.get(self as usize).map_or(Dialect::Other, |row| row.dialect)
    }
}

impl fmt::Display for OpKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
