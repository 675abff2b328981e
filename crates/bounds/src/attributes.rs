//! What a function's attributes declare, in every spelling.

use warpbound_analysis::ranges::Range;
use warpbound_ir::{Attr, Op};

pub const FLAT_SIZE: &str = "amdgpu-flat-work-group-size";
pub const MOST_GROUPS: &str = "amdgpu-max-num-workgroups";
pub const UNIFORM: &str = "uniform-work-group-size";

pub(crate) fn convention(function: Op<'_>) -> String {
    function.attr("CConv").map(Attr::old_keyword).unwrap_or_default()
}

/// The entries of `passthrough`; a bare name has an empty value.
pub(crate) fn passthrough<'a>(function: Op<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    let entry = |item: Attr<'a>| match item.items()[..] {
        [name, value] => name.string().zip(value.string()),
        _ => item.string().map(|name| (name, "")),
    };
    function.attr("passthrough").map(Attr::items).unwrap_or_default().into_iter().filter_map(entry)
}

/// An LLVM string attribute.
pub fn string_attr<'a>(function: Op<'a>, name: &str) -> Option<&'a str> {
    passthrough(function).find(|entry| entry.0 == name).map(|entry| entry.1)
}

pub(crate) fn set_passthrough(function: Op<'_>, entries: &[(&str, &str)]) {
    let context = function.context();
    let item = |&(name, value): &(&str, &str)| {
        if value.is_empty() {
            context.string(name)
        } else {
            context.array(&[context.string(name), context.string(value)])
        }
    };
    function.set_attr("passthrough", context.array(&entries.iter().map(item).collect::<Vec<_>>()));
}

/// Sets an LLVM string attribute, or removes it.
pub fn set_string_attr(function: Op<'_>, name: &str, value: Option<&str>) {
    if string_attr(function, name) != value {
        let others = passthrough(function).filter(|entry| entry.0 != name);
        set_passthrough(function, &others.chain(value.map(|value| (name, value))).collect::<Vec<_>>());
    }
}

/// Whether a kernel promises whole blocks. `rocdl.kernel` does unless it says otherwise, and a
/// kernel that came from LLVM IR does not.
pub fn is_uniform(kernel: Op<'_>) -> bool {
    match (string_attr(kernel, UNIFORM), kernel.int("rocdl.uniform_work_group_size")) {
        (Some(text), _) => text == "true",
        (None, Some(flag)) => flag != 0,
        (None, None) => kernel.has("rocdl.kernel") || convention(kernel) != "amdgpu_kernelcc",
    }
}

/// What a declaration bounds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    Block,
    Grid,
    Cluster,
}

impl Subject {
    pub fn name(self) -> &'static str {
        ["block", "grid", "cluster"][self as usize]
    }
}

/// One attribute's bounds on x, y, z and their product.
pub(crate) struct Declaration {
    pub name: &'static str,
    pub subject: Subject,
    pub sizes: [Option<Range>; 4],
}

#[derive(Clone, Copy)]
enum Form {
    Exact,
    EachAtMost,
    ProductAtMost,
    ProductBetween,
}

const SPELLINGS: [(&str, Subject, Form); 16] = [
    ("known_block_size", Subject::Block, Form::Exact),
    ("gpu.known_block_size", Subject::Block, Form::Exact),
    ("nvvm.reqntid", Subject::Block, Form::Exact),
    ("rocdl.reqd_work_group_size", Subject::Block, Form::Exact),
    ("reqd_work_group_size", Subject::Block, Form::Exact),
    ("nvvm.maxntid", Subject::Block, Form::ProductAtMost),
    ("rocdl.max_flat_work_group_size", Subject::Block, Form::ProductAtMost),
    ("rocdl.flat_work_group_size", Subject::Block, Form::ProductBetween),
    (FLAT_SIZE, Subject::Block, Form::ProductBetween),
    ("known_grid_size", Subject::Grid, Form::Exact),
    ("gpu.known_grid_size", Subject::Grid, Form::Exact),
    (MOST_GROUPS, Subject::Grid, Form::EachAtMost),
    ("known_cluster_size", Subject::Cluster, Form::Exact),
    ("gpu.known_cluster_size", Subject::Cluster, Form::Exact),
    ("nvvm.cluster_dim", Subject::Cluster, Form::Exact),
    ("nvvm.cluster_max_blocks", Subject::Cluster, Form::ProductAtMost),
];

pub(crate) fn numbers(text: &str) -> Option<Vec<i64>> {
    text.split(',').map(|number| number.trim().parse().ok()).collect()
}

/// Each bound that a function declares, or the name of one that is malformed.
pub(crate) fn declarations(function: Op<'_>) -> Vec<Result<Declaration, &'static str>> {
    let strings: Vec<_> = passthrough(function).collect();
    let read = |&(name, subject, form): &(&'static str, Subject, Form)| {
        let in_llvm = if name == "nvvm.cluster_max_blocks" { "nvvm.maxclusterrank" } else { name };
        let values = match (strings.iter().find(|entry| entry.0 == in_llvm), function.attr(name)) {
            (Some(entry), _) => numbers(entry.1),
            (None, Some(attr)) => attr
                .ints()
                .or_else(|| attr.int().map(|value| vec![value]))
                .or_else(|| numbers(attr.string()?)),
            (None, None) => return None,
        };
        let sizes = values.filter(|values| (1..=3).contains(&values.len())).and_then(|values| {
            let value = |d: usize| i128::from(values.get(d).copied().unwrap_or(1));
            let up_to = |most: i128| Some(Range::new(most.min(1), most));
            Some(match form {
                Form::Exact => [
                    Some(Range::exactly(value(0))),
                    Some(Range::exactly(value(1))),
                    Some(Range::exactly(value(2))),
                    None,
                ],
                Form::EachAtMost => [up_to(value(0)), up_to(value(1)), up_to(value(2)), None],
                Form::ProductAtMost => [
                    None,
                    None,
                    None,
                    up_to(
                        (0..3)
                            .map(value)
                            .find(|&size| size < 1)
                            .unwrap_or(value(0).saturating_mul(value(1)).saturating_mul(value(2))),
                    ),
                ],
                Form::ProductBetween => [
                    None,
                    None,
                    None,
                    Some(
                        (values.len() == 2 && value(0) <= value(1))
                            .then(|| Range::new(value(0), value(1)))?,
                    ),
                ],
            })
        });
        Some(sizes.map(|sizes| Declaration { name, subject, sizes }).ok_or(name))
    };
    SPELLINGS.iter().filter_map(read).collect()
}
