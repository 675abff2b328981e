// Gap in the C API: it cannot define a dialect.

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Transforms/InliningUtils.h"

namespace warpbound::simt {
// Equal only to itself: see Simt.td.
struct Site {
  bool operator==(const Site &other) const { return this == &other; }
};
} // namespace warpbound::simt

#include "SimtDialect.h.inc"
#define GET_OP_CLASSES
#include "SimtOps.h.inc"

#include "SimtDialect.cpp.inc"
#define GET_OP_CLASSES
#include "SimtOps.cpp.inc"

using namespace mlir;
using namespace warpbound::simt;

extern "C" bool wbVerifyShuffle(MlirOperation op);

namespace {
// Inlining keeps the set of lanes that reach an op.
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
};
} // namespace

void SimtDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "SimtOps.cpp.inc"
      >();
  addInterfaces<Inliner>();
}

LogicalResult ShuffleIdxOp::verify() { return success(wbVerifyShuffle(wrap(getOperation()))); }

extern "C" void wbRegisterSimt(MlirDialectRegistry registry) {
  unwrap(registry)->insert<SimtDialect>();
}
