// A gap in MLIR's C API: its importer of LLVM IR.

#include "llvm/IR/Module.h"
#include "mlir-c/IR.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/LLVMIRToNVVMTranslation.h"
#include "mlir/Target/LLVMIR/Import.h"

// Uses up the module. Gives null after reporting to the context's handlers.
extern "C" MlirModule wbImportModule(LLVMModuleRef module, MlirContext rawContext) {
  auto *context = static_cast<mlir::MLIRContext *>(rawContext.ptr);
  mlir::registerLLVMDialectImport(*context);
  mlir::registerNVVMDialectImport(*context);
  auto imported = mlir::translateLLVMIRToModule(std::unique_ptr<llvm::Module>(llvm::unwrap(module)), context,
                                                /*emitExpensiveWarnings=*/false);
  return {imported.release().getAsOpaquePointer()};
}
