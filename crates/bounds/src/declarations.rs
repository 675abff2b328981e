//! The sizes that a function's attributes declare, in every spelling.

use crate::{
    passthrough::{self, Entry, parse_numbers},
    sizes::Extent,
};
use std::fmt;
use warpbound_analysis::ranges::Range;
use warpbound_ir::{Attr, Op};
use warpbound_ops::{attrs, gpu, llvm};

/// The attributes that give the only grid, on a `gpu.func` and on other functions.
pub const KNOWN_GRID_SIZES: [&str; 2] = [gpu::Func::KNOWN_GRID_SIZE, attrs::gpu::KNOWN_GRID_SIZE];

/// The attributes that give AMD's flat size, which is a bound on the threads of a block.
pub const FLAT_SIZES: [&str; 3] = [
    attrs::rocdl::MAX_FLAT_WORK_GROUP_SIZE,
    attrs::rocdl::FLAT_WORK_GROUP_SIZE,
    passthrough::FLAT_WORK_GROUP_SIZE,
];

/// On a kernel of LLVM IR: what the caller says of its launches. Messages show these names, so they are the options'.
pub const GIVEN_BLOCK: &str = "--block";
/// Likewise, the most threads in a block.
pub const GIVEN_MAX_BLOCK: &str = "--max-block";
/// Likewise, its grid.
pub const GIVEN_GRID: &str = "--grid";

/// Every attribute that declares sizes, in the order that they are applied.
const SPELLINGS: &[Spelling] = &[
    block(gpu::Func::KNOWN_BLOCK_SIZE, Form::Exact),
    block(attrs::gpu::KNOWN_BLOCK_SIZE, Form::Exact),
    block(attrs::nvvm::REQNTID, Form::Exact),
    block(attrs::rocdl::REQD_WORK_GROUP_SIZE, Form::Exact),
    block(llvm::Func::REQD_WORK_GROUP_SIZE, Form::Exact),
    block(attrs::nvvm::MAXNTID, Form::TotalAtMost),
    block(attrs::rocdl::MAX_FLAT_WORK_GROUP_SIZE, Form::TotalAtMost),
    block(attrs::rocdl::FLAT_WORK_GROUP_SIZE, Form::TotalBetween),
    block(passthrough::FLAT_WORK_GROUP_SIZE, Form::TotalBetween),
    block(GIVEN_MAX_BLOCK, Form::TotalAtMost),
    block(GIVEN_BLOCK, Form::Exact),
    grid(GIVEN_GRID, Form::Exact),
    grid(gpu::Func::KNOWN_GRID_SIZE, Form::Exact),
    grid(attrs::gpu::KNOWN_GRID_SIZE, Form::Exact),
    grid(passthrough::MAX_NUM_WORKGROUPS, Form::EachAtMost),
    cluster(gpu::Func::KNOWN_CLUSTER_SIZE, Form::Exact),
    cluster(attrs::gpu::KNOWN_CLUSTER_SIZE, Form::Exact),
    cluster(attrs::nvvm::CLUSTER_DIM, Form::Exact),
    Spelling {
        name_in_llvm: passthrough::MAX_CLUSTER_RANK,
        ..cluster(attrs::nvvm::CLUSTER_MAX_BLOCKS, Form::TotalAtMost)
    },
];

/// What one attribute of a function declares.
pub struct Declaration {
    /// The attribute's name in MLIR.
    pub name: &'static str,
    /// What it bounds.
    pub subject: Subject,
    /// `None` if the attribute is malformed.
    pub sizes: Option<Declared>,
}

/// What a declaration bounds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Block,
    Grid,
    Cluster,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Block => "block",
            Self::Grid => "grid",
            Self::Cluster => "cluster",
        })
    }
}

/// The sizes that a declaration allows.
#[derive(Clone, Copy)]
pub enum Declared {
    /// Along x, y and z.
    Each([Range; 3]),
    /// Of their product.
    Total(Range),
}

impl Declared {
    /// What it says of one size, if it speaks of that.
    pub fn get(self, extent: Extent) -> Option<Range> {
        match (self, extent) {
            (Self::Each(sizes), Extent::Along(axis)) => Some(sizes[axis]),
            (Self::Total(total), Extent::Total) => Some(total),
            _ => None,
        }
    }
}

/// Each bound that a function declares. A string attribute of LLVM's hides MLIR's own attribute.
pub fn declarations(function: Op<'_>) -> Vec<Declaration> {
    let strings = passthrough::entries(function);
    SPELLINGS.iter().filter_map(|spelling| spelling.read(function, &strings)).collect()
}

/// An attribute that can declare sizes.
struct Spelling {
    /// As an attribute of the op.
    name: &'static str,
    /// As an entry of `passthrough`.
    name_in_llvm: &'static str,
    /// What it bounds.
    subject: Subject,
    /// What its numbers mean.
    form: Form,
}

const fn block(name: &'static str, form: Form) -> Spelling {
    Spelling { name, name_in_llvm: name, subject: Subject::Block, form }
}

const fn grid(name: &'static str, form: Form) -> Spelling {
    Spelling { name, name_in_llvm: name, subject: Subject::Grid, form }
}

const fn cluster(name: &'static str, form: Form) -> Spelling {
    Spelling { name, name_in_llvm: name, subject: Subject::Cluster, form }
}

impl Spelling {
    /// `None` if the function does not have this attribute.
    fn read(&self, function: Op<'_>, strings: &[Entry<'_>]) -> Option<Declaration> {
        let numbers = match strings.iter().find(|entry| entry.name == self.name_in_llvm) {
            Some(entry) => parse_numbers(entry.value),
            None => numbers_in(function.attr(self.name)?),
        };
        let sizes = numbers.and_then(|numbers| self.form.interpret(&numbers));
        Some(Declaration { name: self.name, subject: self.subject, sizes })
    }
}

/// The numbers in an integer, an array or a string.
fn numbers_in(attr: Attr<'_>) -> Option<Vec<i64>> {
    if let Some(number) = attr.int() {
        Some(vec![number])
    } else if let Some(text) = attr.string() {
        parse_numbers(text)
    } else {
        attr.ints()
    }
}

/// What the numbers of an attribute mean.
#[derive(Clone, Copy)]
enum Form {
    /// The sizes along x, y and z.
    Exact,
    /// The most along x, y and z.
    EachAtMost,
    /// Their product is the most in all.
    TotalAtMost,
    /// The least and the most in all.
    TotalBetween,
}

impl Form {
    /// `None` if they do not have this form.
    fn interpret(self, numbers: &[i64]) -> Option<Declared> {
        // A size that is left out is 1.
        let sizes = match *numbers {
            [x] => [x, 1, 1],
            [x, y] => [x, y, 1],
            [x, y, z] => [x, y, z],
            _ => return None,
        };
        let sizes = sizes.map(i128::from);
        match self {
            Self::Exact => Some(Declared::Each(sizes.map(Range::exactly))),
            Self::EachAtMost => Some(Declared::Each(sizes.map(at_most))),
            Self::TotalAtMost => {
                // Two negative sizes must not pass as a positive product.
                let illegal = sizes.into_iter().find(|&size| size < 1);
                let total = sizes.into_iter().fold(1, i128::saturating_mul);
                Some(Declared::Total(at_most(illegal.unwrap_or(total))))
            }
            Self::TotalBetween => match *numbers {
                [least, most] if least <= most => {
                    Some(Declared::Total(Range::new(least.into(), most.into())))
                }
                _ => None,
            },
        }
    }
}

/// A bound below 1 gives just itself, so that the message about it can show it.
fn at_most(most: i128) -> Range {
    Range::new(most.min(1), most)
}
