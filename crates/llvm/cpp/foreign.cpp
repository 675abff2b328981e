// The gaps in LLVM's C API that matter for modules which other compilers wrote.

#include "llvm-c/Core.h"
#include "llvm/AsmParser/LLParser.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

// Lines and columns count from 1.
using Place = void (*)(void *data, LLVMValueRef, unsigned line, unsigned column);

extern "C" {
// Parses text that ends in a zero, and tells where each function and instruction is. A module that states no
// data layout gets `layout`. Gives null, or else a message, whose place is told as that of a null value.
char *wbParseAssembly(LLVMModuleRef rawModule, const char *text, size_t length, const char *layout, Place place,
                      void *data) {
  Module &module = *unwrap(rawModule);
  StringRef source(text, length);
  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(source), SMLoc());
  sources.setDiagHandler([](const SMDiagnostic &, void *) {});
  SMDiagnostic error;
  AsmParserContext places;
  auto defaultLayout = [&](StringRef, StringRef stated) { return std::string(stated.empty() ? layout : stated); };
  LLParser parser(source, sources, error, &module, nullptr, module.getContext(), nullptr, &places);
  if (parser.Run(/*UpgradeDebugInfo=*/false, defaultLayout)) {
    place(data, nullptr, error.getLineNo(), error.getColumnNo() + 1);
    return LLVMCreateMessage(error.getMessage().str().c_str());
  }
  auto tell = [&](Value &value, std::optional<FileLocRange> range) {
    if (range)
      place(data, wrap(&value), range->Start.Line + 1, range->Start.Col + 1);
  };
  for (Function &function : module) {
    tell(function, places.getFunctionLocation(&function));
    for (BasicBlock &block : function)
      for (Instruction &instruction : block)
        tell(instruction, places.getInstructionLocation(&instruction));
  }
  return nullptr;
}

// The verifier, with faults of debug info told apart. Gives null, or else a message.
char *wbVerifyModule(LLVMModuleRef module, bool *hasBrokenDebugInfo) {
  std::string message;
  raw_string_ostream stream(message);
  return verifyModule(*unwrap(module), &stream, hasBrokenDebugInfo) ? LLVMCreateMessage(message.c_str()) : nullptr;
}

// The ends of a `range` attribute of at most 64 bits, sign-extended.
void wbRangeEnds(LLVMAttributeRef attribute, int64_t *first, int64_t *end) {
  const ConstantRange &range = unwrap(attribute).getRange();
  *first = range.getLower().getSExtValue();
  *end = range.getUpper().getSExtValue();
}

void wbSplitBlockBefore(LLVMValueRef raw) {
  Instruction *instruction = unwrap<Instruction>(raw);
  instruction->getParent()->splitBasicBlock(instruction);
}

void wbMoveFunctionBefore(LLVMValueRef rawFunction, LLVMValueRef rawOther) {
  Function *function = unwrap<Function>(rawFunction);
  auto &functions = function->getParent()->getFunctionList();
  functions.splice(unwrap<Function>(rawOther)->getIterator(), functions, function->getIterator());
}

// The name in C++ of a function's symbol, without its parameters, or null.
char *wbDemangledName(const char *symbol) {
  ItaniumPartialDemangler demangler;
  return demangler.partialDemangle(symbol) ? nullptr : demangler.getFunctionName(nullptr, nullptr);
}
}
