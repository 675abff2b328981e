#ifndef WARPBOUND_SIMT
#define WARPBOUND_SIMT

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Simt_Dialect : Dialect {
  let name = "simt";
  let cppNamespace = "::warpbound::simt";
  let summary = "Portable operations among the lanes of a warp";
  let description = [{
    A mask is an `i64` with a bit for each lane; bits past the warp's size are ignored. It must
    hold the calling lane, and every lane in it must run the same op with the same mask.
  }];
}

// MLIR has no notion of convergence. These ops declare no memory effects, so passes must assume
// any and neither move nor remove them. `Site` keeps any two from being found equivalent, which
// would let two branches be merged into one.
def Simt_Site : Property<"::warpbound::simt::Site"> {
  let convertToAttribute = "return ::mlir::UnitAttr::get($_ctxt);";
  let convertFromAttribute = "return ::mlir::success();";
  let hashProperty = "::llvm::hash_code(0)";
  let writeToMlirBytecode = "(void)$_storage";
  let readFromMlirBytecode = "(void)$_storage;";
  let defaultValue = "::warpbound::simt::Site()";
}

class Simt_Op<string mnemonic, list<Trait> traits = []> : Op<Simt_Dialect, mnemonic, traits>;

// The Rust builders infer a result only if the interface is named, and ODS then does not define it.
class Simt_ResultOp<string mnemonic, code resultType, list<Trait> traits = []>
    : Simt_Op<mnemonic, !listconcat(traits, [InferTypeOpInterface])> {
  let extraClassDeclaration = [{
    static ::llvm::LogicalResult inferReturnTypes(
        ::mlir::MLIRContext *context, std::optional<::mlir::Location>, ::mlir::ValueRange operands,
        ::mlir::DictionaryAttr, ::mlir::OpaqueProperties, ::mlir::RegionRange,
        ::llvm::SmallVectorImpl<::mlir::Type> &types) {
      ::mlir::Type type = }] # resultType # [{;
      types.push_back(type);
      return ::mlir::success(static_cast<bool>(type));
    }
  }];
}
class Simt_MaskOp<string mnemonic> : Simt_ResultOp<mnemonic, "::mlir::IntegerType::get(context, 64)">;
class Simt_MoveOp<string mnemonic>
    : Simt_ResultOp<mnemonic, "operands.size() > 1 ? operands[1].getType() : nullptr",
                    [AllTypesMatch<["value", "result"]>]>;

def Simt_Scalar : AnyTypeOf<[I8, I16, I32, I64, Index, F16, BF16, F32, F64,
                             F8E4M3FN, F8E5M2, F8E4M3FNUZ, F8E5M2FNUZ]>;
def Simt_Value : AnyTypeOf<
    [Simt_Scalar, FixedVectorOfLengthAndType<!range(1, 17), [Simt_Scalar]>],
    "an integer or float of 8 to 64 bits, an index, or a vector of up to 16 of those">;

def Simt_LaneMaskOp : Simt_MaskOp<"lane_mask"> {
  let summary = "The lanes that run this op together";
  let description = [{
    Lanes that took another branch, have exited or lie past the end of the block are clear. NVIDIA
    chips from sm_70 may run the lanes of one branch apart; use `simt.ballot` before a branch to
    name all the lanes that take it.
  }];
  let arguments = (ins Simt_Site:$site);
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Simt_BallotOp : Simt_MaskOp<"ballot"> {
  let summary = "The lanes of a mask where a predicate holds";
  let arguments = (ins I64:$mask, I1:$predicate, Simt_Site:$site);
  let results = (outs I64:$result);
  let assemblyFormat = "$mask `,` $predicate attr-dict";
}

def Simt_ReadFirstLaneOp : Simt_MoveOp<"read_first_lane"> {
  let summary = "The value of the lowest lane of a mask";
  let arguments = (ins I64:$mask, Simt_Value:$value, Simt_Site:$site);
  let results = (outs Simt_Value:$result);
  let assemblyFormat = "$mask `,` $value attr-dict `:` type($value)";
}

def Simt_ShuffleIdxOp : Simt_MoveOp<"shuffle_idx"> {
  let summary = "The value of another lane of the same segment";
  let description = [{
    The warp is cut into segments of `width` lanes, a power of two no larger than the warp. Each
    lane reads lane `(lane & -width) + (index & (width - 1))`, or gets zero bits if that lane is
    not in the mask.
  }];
  let arguments = (ins I64:$mask, Simt_Value:$value, I32:$index, I32:$width, Simt_Site:$site);
  let results = (outs Simt_Value:$result);
  let assemblyFormat = "$mask `,` $value `,` $index `,` $width attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Simt_SyncLanesOp : Simt_Op<"sync_lanes"> {
  let summary = "A barrier that orders memory among the lanes of a mask";
  let arguments = (ins I64:$mask, Simt_Site:$site);
  let assemblyFormat = "$mask attr-dict";
}

def Simt_SuspendOp : Simt_Op<"suspend"> {
  let summary = "A hint that other threads should run";
  let arguments = (ins Simt_Site:$site);
  let assemblyFormat = "attr-dict";
}

def Simt_ExitOp : Simt_Op<"exit"> {
  let summary = "Ends the calling thread, and no other";
  let description = [{
    Not a terminator: the code after it stays in place and does not run.
  }];
  let arguments = (ins Simt_Site:$site);
  let assemblyFormat = "attr-dict";
}

#endif
