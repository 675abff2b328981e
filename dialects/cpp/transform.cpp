// Gap in the C API: it cannot define a transform op. Each op hands its payload to Rust.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/IR/OpImplementation.h"

#include <atomic>

#define GET_OP_CLASSES
#include "TransformOps.h.inc"
#define GET_OP_CLASSES
#include "TransformOps.cpp.inc"

using namespace mlir;
using namespace mlir::transform;

namespace {
struct Outcome {
  SmallVector<Operation *> results;
  SmallVector<Diagnostic> errors;
};

// Returns false on a definite failure, which it has reported.
using Handler = bool (*)(MlirOperation transform, const MlirOperation *targets, size_t count,
                         Outcome *outcome);
std::atomic<Handler> handler;

DiagnosedSilenceableFailure forward(Operation *op, TransformResults &results,
                                    TransformState &state) {
  SmallVector<MlirOperation> targets;
  for (Operation *target : state.getPayloadOps(op->getOperand(0)))
    targets.push_back(wrap(target));
  Outcome outcome;
  if (!handler.load()(wrap(op), targets.data(), targets.size(), &outcome))
    return DiagnosedSilenceableFailure::definiteFailure();
  results.set(op->getOpResult(0), outcome.results);
  if (outcome.errors.empty())
    return DiagnosedSilenceableFailure::success();
  return DiagnosedSilenceableFailure::silenceableFailure(std::move(outcome.errors));
}

struct Extension : TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)
  Extension() {
    registerTransformOps<
#define GET_OP_LIST
#include "TransformOps.cpp.inc"
        >();
  }
};
} // namespace

DiagnosedSilenceableFailure warpbound::MapForallToBlocks::apply(TransformRewriter &,
                                                                TransformResults &results,
                                                                TransformState &state) {
  return forward(*this, results, state);
}

DiagnosedSilenceableFailure warpbound::MapNestedForallToThreads::apply(TransformRewriter &,
                                                                       TransformResults &results,
                                                                       TransformState &state) {
  return forward(*this, results, state);
}

DiagnosedSilenceableFailure warpbound::Offload::apply(TransformRewriter &, TransformResults &results,
                                                      TransformState &state) {
  return forward(*this, results, state);
}

extern "C" {
void wbRegisterTransformOps(MlirDialectRegistry registry, Handler callback) {
  handler = callback;
  unwrap(registry)->addExtensions<Extension>();
}

void wbTransformAddResult(Outcome *outcome, MlirOperation op) {
  outcome->results.push_back(unwrap(op));
}

void wbTransformAddError(Outcome *outcome, MlirLocation location, MlirStringRef message) {
  outcome->errors.emplace_back(unwrap(location), DiagnosticSeverity::Error) << unwrap(message).str();
}

void wbTransformAddNote(Outcome *outcome, MlirLocation location, MlirStringRef message) {
  outcome->errors.back().attachNote(unwrap(location)) << unwrap(message).str();
}

// Gap: the scripts that --transform-preload-library loaded, or null.
MlirOperation wbTransformLibrary(MlirContext context) {
  return wrap(unwrap(context)->getOrLoadDialect<TransformDialect>()->getLibraryModule().getOperation());
}
}
