#ifndef WARPBOUND_TRANSFORM
#define WARPBOUND_TRANSFORM

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Written `[x, y, z]`. Stock's ops, which ours stand in for, hold a dense array.
def Wb_Sizes : AnyAttrOf<[I64ArrayAttr, DenseI64ArrayAttr]>;

class Wb_TransformOp<string mnemonic> : Op<Transform_Dialect, "wb." # mnemonic, [
    FunctionalStyleTransformOpTrait, MemoryEffectsOpInterface,
    DeclareOpInterfaceMethods<TransformOpInterface>]> {
  let cppNamespace = "::warpbound";
  let results = (outs TransformHandleTypeInterface:$result);
}

def Wb_MapForallToBlocks : Wb_TransformOp<"map_forall_to_blocks"> {
  let summary = "Spreads block loops over a grid, and returns the launches";
  let arguments = (ins TransformHandleTypeInterface:$target,
                       UnitAttr:$generate_gpu_launch,
                       OptionalAttr<Wb_Sizes>:$grid_dims,
                       OptionalAttr<StrAttr>:$chip);
  let assemblyFormat = [{
    $target
    oilist(`generate_gpu_launch` $generate_gpu_launch | `grid_dims` `=` $grid_dims
           | `chip` `=` $chip)
    attr-dict `:` functional-type($target, $result)
  }];
}

def Wb_MapNestedForallToThreads : Wb_TransformOp<"map_nested_forall_to_threads"> {
  let summary = "Spreads the loops of a launch over its blocks' threads, and returns the launch";
  let arguments = (ins TransformHandleTypeInterface:$target,
                       OptionalAttr<Wb_Sizes>:$block_dims,
                       OptionalAttr<BoolAttr>:$sync_after_distribute,
                       OptionalAttr<I64Attr>:$warp_size,
                       OptionalAttr<StrAttr>:$chip,
                       UnitAttr:$every_thread);
  let assemblyFormat = [{
    $target
    oilist(`block_dims` `=` $block_dims | `sync_after_distribute` `=` $sync_after_distribute
           | `warp_size` `=` $warp_size | `chip` `=` $chip | `every_thread` $every_thread)
    attr-dict `:` functional-type($target, $result)
  }];
}

def Wb_Offload : Wb_TransformOp<"offload"> {
  let summary = "Turns the parallel work of a module or of functions into mapped loops, and returns the module";
  let arguments = (ins TransformHandleTypeInterface:$target, OptionalAttr<StrAttr>:$chip, UnitAttr:$fast_math);
  let assemblyFormat = "$target (`chip` `=` $chip^)? attr-dict `:` functional-type($target, $result)";
}

#endif
