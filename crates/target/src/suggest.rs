//! Guessing which chip an unknown name means.

use crate::chips;

/// A name that people know their GPU by, which is nothing like its chip's.
struct Product {
    /// How the name starts, in lower case and without spaces.
    prefix: &'static str,
    /// The chip in it.
    chip: &'static str,
}

const PRODUCTS: &[Product] = &[
    Product { prefix: "rtx20", chip: "sm_75" },
    Product { prefix: "rtx30", chip: "sm_86" },
    Product { prefix: "rtx40", chip: "sm_89" },
    Product { prefix: "rtx50", chip: "sm_120" },
    Product { prefix: "l4", chip: "sm_89" },
    Product { prefix: "v100", chip: "sm_70" },
    Product { prefix: "t4", chip: "sm_75" },
    Product { prefix: "a100", chip: "sm_80" },
    Product { prefix: "h100", chip: "sm_90" },
    Product { prefix: "h200", chip: "sm_90" },
    Product { prefix: "b200", chip: "sm_100" },
    Product { prefix: "mi100", chip: "gfx908" },
    Product { prefix: "mi250", chip: "gfx90a" },
    Product { prefix: "mi300", chip: "gfx942" },
];

/// Only this much of a name is compared, so that a huge one takes no longer.
const COMPARED_CHARACTERS: usize = 32;

/// The chip of the product that `name` names, or else the chip whose name is most like it.
pub fn nearest_chip(name: &str) -> &'static str {
    let typed: String = name.chars().filter(|&c| c != ' ').take(COMPARED_CHARACTERS).collect();
    let typed = typed.to_lowercase();
    if let Some(product) = PRODUCTS.iter().find(|product| typed.starts_with(product.prefix)) {
        return product.chip;
    }
    let closest = chips::ALL.iter().min_by_key(|chip| strsim::damerau_levenshtein(&typed, chip.name));
    closest.map_or("sm_90", |chip| chip.name)
}
