//! Has the runtime create tensor maps.

use super::{
    Lowered,
    descriptor::{Unranked, Word, word_of},
    services::Services,
};
use crate::tensor_maps::{READ_ONLY, format_of, on_stack, retype_as_pointers};
use warpbound_ir::{Builder, Op};
use warpbound_ops::{memref, nvgpu, prelude::*};
use warpbound_runtime::{Access, Service};

/// Leaves each map of host code as a pointer.
pub fn create_by_runtime<'a>(module: Op<'a>, services: &mut Services<'a>) -> Lowered<'a> {
    let creations = module.find_all::<nvgpu::TmaCreateDescriptor>();
    for &create in &creations {
        let at = Builder::before(*create);
        let box_sizes = create.box_dimensions();
        let ranks = [memref::Rank::new(at, create.tensor()).value(), at.index(box_sizes.len() as i64)];
        let access = if create.has(READ_ONLY) { Access::Read } else { Access::Update };
        let arguments = [
            Word::Constant(format_of(create)?.to_word() as i64),
            Unranked::of(create.tensor(), *create).address,
            word_of(at, on_stack(at, &[&ranks, &box_sizes[..]].concat())),
            Word::Constant(access as i64),
        ];
        let address = services.call(at, Service::CreateTensorMap, &arguments);
        create.replace_with(&[Word::Computed(address).pointer(at, at.context.pointer(0))]);
    }
    if !creations.is_empty() {
        retype_as_pointers(module);
    }
    Ok(())
}
