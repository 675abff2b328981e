//! `vector.type_cast`, which is wrong if a memref lays its elements out otherwise than LLVM lays out
//! a vector.

use crate::vectors::is_padded;
use warpbound_ir::Diagnostic;
use warpbound_ops::vector;

/// Refuses a cast that would move the elements of a memref of scalars.
pub fn check_layout(cast: vector::TypeCast<'_>) -> Result<(), Diagnostic<'_>> {
    let Some(source) = cast.memref().ty().memref() else { return Ok(()) };
    let Some((&length, outer_sizes)) = source.shape.split_last() else { return Ok(()) };
    let element = source.element;
    if is_padded(element) && length > 1 {
        return Err(cast.error(format!(
            "a vector of {element} is packed, but a memref of it is not: use a vector transfer"
        )));
    }

    // A vector pads each row to a power of two, but a memref of scalars has no gaps between its rows.
    let holds_scalars = element.vector().is_none();
    let pads_rows = length.count_ones() > 1;
    let has_several_rows = outer_sizes.iter().any(|&size| size > 1);
    if holds_scalars && pads_rows && has_several_rows {
        return Err(cast.error(format!(
            "a vector pads its rows of {length} elements, but this memref does not: use a vector transfer"
        )));
    }
    Ok(())
}
