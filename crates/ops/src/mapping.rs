//! Reads and writes a forall's `mapping` attribute, such as `[#gpu.warp<linear_dim_0>, #gpu.mask<5>]`.
//!
//! MLIR's C API knows these attributes only by their text. No other file sees that text.

use crate::{Enum, gpu::MappingId, scf};
use std::fmt;
use warpbound_ir::{Attr, Context};

const GPU_PREFIX: &str = "#gpu.";
const MASK_MNEMONIC: &str = "mask";

/// The items of a forall's mapping, in order. A forall without a mapping has none.
pub fn read(forall: scf::Forall<'_>) -> Vec<Item> {
    let attrs = forall.mapping().map(Attr::items).unwrap_or_default();
    attrs.into_iter().map(Item::of).collect()
}

/// The attribute that has these items.
pub fn write<'a>(context: Context<'a>, items: &[Item]) -> Attr<'a> {
    let texts: Vec<_> = items.iter().map(Item::to_string).collect();
    context.parse_attr(&format!("[{}]", texts.join(", ")))
}

/// One item of the attribute. It is displayed as in the IR.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// Where one dimension goes.
    Dim(MappedDim),
    /// Which units may work.
    Mask(u64),
    /// Any other attribute, by its text.
    Other(String),
}

impl Item {
    /// Whether it is an attribute of the `gpu` dialect, of any kind.
    pub fn is_of_gpu_dialect(&self) -> bool {
        match self {
            Self::Dim(_) | Self::Mask(_) => true,
            Self::Other(text) => text.starts_with(GPU_PREFIX),
        }
    }

    fn of(attr: Attr<'_>) -> Self {
        let text = attr.text();
        Self::parse(&text).unwrap_or_else(|| Self::Other(text.to_string()))
    }

    fn parse(text: &str) -> Option<Self> {
        let body = text.strip_prefix(GPU_PREFIX)?.strip_suffix('>')?;
        let (mnemonic, parameter) = body.split_once('<')?;
        if mnemonic == MASK_MNEMONIC {
            // The 64 bits may be written as a signed or an unsigned number.
            return Some(Self::Mask(parameter.parse::<i128>().ok()? as u64));
        }
        let processor = Processor::ALL.into_iter().find(|processor| processor.mnemonic() == mnemonic)?;
        Some(Self::Dim(MappedDim { processor, id: MappingId::from_word(parameter)? }))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dim(dim) => dim.fmt(f),
            Self::Mask(bits) => write!(f, "{GPU_PREFIX}{MASK_MNEMONIC}<{bits}>"),
            Self::Other(text) => f.write_str(text),
        }
    }
}

/// Where one dimension of a loop goes. It is displayed as in the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MappedDim {
    /// What runs its iterations.
    pub processor: Processor,
    /// Which of their ids counts them.
    pub id: MappingId,
}

impl MappedDim {
    /// Whether its id is `linear_dim_N`, and not x, y or z.
    pub fn is_linear(self) -> bool {
        !matches!(self.id, MappingId::DimX | MappingId::DimY | MappingId::DimZ)
    }

    /// 0 to 2 for x to z, and N for `linear_dim_N`.
    pub fn place(self) -> usize {
        let first = if self.is_linear() { MappingId::LinearDim0 } else { MappingId::DimX };
        (self.id.number() - first.number()) as usize
    }
}

impl fmt::Display for MappedDim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{GPU_PREFIX}{}<{}>", self.processor, self.id.word())
    }
}

/// What an item names to run the iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    /// `#gpu.block`.
    Block,
    /// `#gpu.warpgroup`.
    Warpgroup,
    /// `#gpu.warp`.
    Warp,
    /// `#gpu.thread`.
    Thread,
    /// `#gpu.lane`.
    Lane,
}

impl Processor {
    const ALL: [Self; 5] = [Self::Block, Self::Warpgroup, Self::Warp, Self::Thread, Self::Lane];

    fn mnemonic(self) -> &'static str {
        match self {
            Self::Block => "block",
            Self::Warpgroup => "warpgroup",
            Self::Warp => "warp",
            Self::Thread => "thread",
            Self::Lane => "lane",
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic())
    }
}
