// A compiler of your own that hands its module to Warpbound: embedding FILE.mlir '--chip sm_90'
//
// It prints the code on standard output, and the diagnostics and the launch manifest on standard error.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "warpbound.h"

#include <memory>

int main(int argc, char **argv) {
  if (argc != 3) {
    llvm::errs() << "usage: embedding FILE.mlir OPTIONS\n";
    return 2;
  }
  mlir::MLIRContext context;
  if (warpboundApiVersion() < WARPBOUND_API_VERSION || !warpboundRegisterContext(wrap(&context)))
    return 1;
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(argv[1], &context);
  if (!module)
    return 1;

  // Warpbound's passes go into a pipeline like any others.
  mlir::PassManager passes(&context);
  if (failed(mlir::parsePassPipeline("wb-optimize-indices,cse", passes)) || failed(passes.run(*module)))
    return 1;

  std::unique_ptr<const WarpboundResult, decltype(&warpboundResultDestroy)> result(
      warpboundCompileModule(wrap(*module), argv[2]), warpboundResultDestroy);
  llvm::errs() << unwrap(result->report) << unwrap(result->manifest);
  llvm::outs() << unwrap(result->code);
  return result->status == WarpboundSuccess ? 0 : 1;
}
