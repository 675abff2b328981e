// A gap in LLVM's C API: the gate that says whether an optional pass runs on a function.

#include "llvm-c/Types.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/OptBisect.h"

using namespace llvm;

using ShouldRun = bool (*)(LLVMModuleRef, const char *pass, size_t passLength, const char *unit,
                           size_t unitLength);

struct Gate : OptPassGate {
  LLVMContext &context;
  OptPassGate &previous;
  LLVMModuleRef module;
  ShouldRun shouldRun;

  Gate(LLVMContext &context, LLVMModuleRef module, ShouldRun shouldRun)
      : context(context), previous(context.getOptPassGate()), module(module), shouldRun(shouldRun) {
    context.setOptPassGate(*this);
  }
  ~Gate() override { context.setOptPassGate(previous); }

  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef pass, StringRef unit) const override {
    return shouldRun(module, pass.data(), pass.size(), unit.data(), unit.size());
  }
};

extern "C" Gate *wbGateInstall(LLVMContextRef context, LLVMModuleRef module, ShouldRun shouldRun) {
  return new Gate(*unwrap(context), module, shouldRun);
}

extern "C" void wbGateRemove(Gate *gate) { delete gate; }
