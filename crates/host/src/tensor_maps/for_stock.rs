//! Creates tensor maps with stock's runtime, in code that `--gpu-to-llvm` converts.
//!
//! Each op becomes a call of a function of its own, which remembers the map's type. So the code can be
//! brought back, and run with our runtime too.

use super::{format_of, on_stack, retype_as_pointers};
use warpbound_analysis::nvgpu_types::TensorMapType;
use warpbound_ir::{Builder, Context, Diagnostic, Op, Symbols, Type, Value};
use warpbound_ops::{OpKind, Predicate, cf, func, llvm, memref, nvgpu, prelude::*};
use warpbound_runtime::TileFormat;

/// `(rank, descriptor, data type, interleave, swizzle, L2 promotion, fill, box) -> map`
const STOCK_FUNCTION: &str = "mgpuTensorMapEncodeTiledMemref";
/// The name of each function of ours, before any suffix.
const CREATOR: &str = "wb.create_tensor_map";
/// On such a function: the words in the type of the map that it gives as a pointer. `mlir-translate` could not
/// read the type itself.
const MAP_TYPE: &str = "wb.tensor_map";

/// Replaces the ops of host code that create maps, and makes pointers of the maps.
pub fn call_stock_runtime(module: Op<'_>) -> Result<(), Diagnostic<'_>> {
    let creations = module.find_all::<nvgpu::TmaCreateDescriptor>();
    for &create in &creations {
        let holder = create.ancestors().find(|outer| outer.is_module()).unwrap_or(module);
        let creator = define_creator(create, holder)?;
        let call = func::Call::new(Builder::before(*create), &create.operands(), creator);
        create.replace_with(&[call.results_types(&[module.context().pointer(0)]).value()]);
    }
    if !creations.is_empty() {
        retype_as_pointers(module);
    }
    Ok(())
}

/// Undoes [`call_stock_runtime`], but leaves the maps' users with pointers.
pub fn withdraw_stock_calls(module: Op<'_>) {
    for creator in module.body().ops().into_iter().filter(|op| op.has(MAP_TYPE)) {
        let Some(map_type) = creator.string(MAP_TYPE).and_then(|words| type_of(module.context(), words))
        else {
            continue;
        };
        for call in module.find_all::<func::Call>() {
            if Some(call.callee()) == creator.symbol_name()
                && let ([tensor, box_sizes @ ..], [pointer]) = (&call.operands()[..], &call.results()[..])
            {
                let at = Builder::before(*call);
                let map = nvgpu::TmaCreateDescriptor::new(at, map_type, *tensor, box_sizes).value();
                call.replace_with(&[at.bridge(map, pointer.ty())]);
            }
        }
        creator.erase();
    }
}

fn words_of(map_type: Type<'_>) -> String {
    let map = TensorMapType::of(map_type).expect("the type of a map");
    [map.swizzle.word(), map.l2_promotion.word(), map.fill.word(), map.interleave.word()].join(" ")
}

/// The inverse of [`words_of`], but for the tile, which is nothing to host code.
fn type_of<'a>(context: Context<'a>, words: &str) -> Option<Type<'a>> {
    let [swizzle, l2_promotion, fill, interleave] = words.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    // Only known words may come to the parser.
    nvgpu::TensorMapSwizzleKind::from_word(swizzle)?;
    nvgpu::TensorMapL2PromoKind::from_word(l2_promotion)?;
    nvgpu::TensorMapOOBKind::from_word(fill)?;
    nvgpu::TensorMapInterleaveKind::from_word(interleave)?;
    Some(context.parse_type(&format!(
        "!nvgpu.tensormap.descriptor<tensor = memref<1xi8, 3>, swizzle = {swizzle}, l2promo = {l2_promotion}, \
         oob = {fill}, interleave = {interleave}>"
    )))
}

/// Adds a function that takes the operands of `create`, and gives its name.
fn define_creator<'a>(
    create: nvgpu::TmaCreateDescriptor<'a>,
    module: Op<'a>,
) -> Result<&'a str, Diagnostic<'a>> {
    let format = format_of(create)?;
    let in_module = Builder::at_end(module.body(), create.location());
    let context = module.context();
    let inputs: Vec<_> = create.operands().into_iter().map(Value::ty).collect();
    let creator = func::Func::new(in_module, "", context.function(&inputs, &[context.pointer(0)]))
        .sym_visibility("private")
        .attr(MAP_TYPE, context.string(&words_of(create.tensor_map().ty())))
        .build();
    let body = creator.body().add_block();
    let parameters: Vec<_> = inputs.iter().map(|&ty| body.add_argument(ty, create.location())).collect();
    let at = Builder::at_end(body, create.location());
    let arguments = stock_arguments(at, format, parameters[0], &parameters[1..]);
    let map = func::Call::new(at, &arguments, STOCK_FUNCTION).results_types(&[context.pointer(0)]).value();
    func::Return::new(at, &[map]).build();

    let mut symbols = Symbols::of(module);
    if symbols.get(STOCK_FUNCTION).is_none() {
        let types: Vec<_> = arguments.into_iter().map(Value::ty).collect();
        let signature = context.function(&types, &[map.ty()]);
        func::Func::new(in_module, STOCK_FUNCTION, signature).sym_visibility("private").build();
    }
    Ok(symbols.define(*creator, CREATOR))
}

fn stock_arguments<'a>(
    at: Builder<'a>,
    format: TileFormat,
    tensor: Value<'a>,
    box_sizes: &[Value<'a>],
) -> Vec<Value<'a>> {
    let word = at.context.int(u64::BITS);
    let pointer_to = |indices: &[Value<'a>]| {
        let address = at.resize_unsigned(on_stack(at, indices), word);
        llvm::Inttoptr::new(at, at.context.pointer(0), address).value()
    };
    let rank = box_sizes.len() as i64;
    let has_that_rank = at.compare(Predicate::Eq, memref::Rank::new(at, tensor).value(), at.index(rank));
    cf::Assert::new(at, has_that_rank, "the box of a tensor map needs a size for each dimension").build();

    let TileFormat { data_type, interleave, swizzle, l2_promotion, fills_with_nan } = format;
    let descriptor = fields_without_offset(at, tensor, box_sizes.len(), data_type.bytes());
    let mut arguments = vec![at.int(word, rank), pointer_to(&descriptor)];
    let numbers = [data_type as u8, interleave, swizzle, l2_promotion, fills_with_nan.into()];
    arguments.extend(numbers.map(|number| at.int(word, number.into())));
    arguments.push(pointer_to(box_sizes));
    arguments
}

/// The descriptor of an unranked memref. Stock's runtime ignores its offset, so that goes into its pointers.
fn fields_without_offset<'a>(
    at: Builder<'a>,
    tensor: Value<'a>,
    rank: usize,
    element_bytes: u64,
) -> Vec<Value<'a>> {
    let element = tensor.ty().unranked_element().expect("an unranked memref");
    let ranked = memref::Cast::new(at, any_layout(element, rank), tensor).value();
    let indices = vec![at.context.index(); rank];
    let layout = memref::ExtractStridedMetadata::new(at, element.buffer(&[], None), ranked)
        .sizes_types(&indices)
        .strides_types(&indices)
        .build();
    let base = memref::ExtractAlignedPointerAsIndex::new(at, ranked).value();
    let skipped = at.with_constant(OpKind::ArithMuli, layout.offset(), element_bytes as i64);
    let first = at.binary(OpKind::ArithAddi, base, skipped);
    [vec![first, first, at.index(0)], layout.sizes(), layout.strides()].concat()
}

fn any_layout(element: Type<'_>, rank: usize) -> Type<'_> {
    let sizes = "?x".repeat(rank);
    let strides = vec!["?"; rank].join(", ");
    element.context().parse_type(&format!("memref<{sizes}{element}, strided<[{strides}], offset: ?>>"))
}
