// Warpbound's C API. Link libwarpbound_plugin.so, which uses the same libMLIR.so as your program.
//
// A later version only adds: functions, options, values of the enums, and fields at the end of the
// structs, which the library alone allocates.

#ifndef WARPBOUND_H
#define WARPBOUND_H

#include "mlir-c/IR.h"

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The version of this header.
#define WARPBOUND_API_VERSION 1

// The version of the library, which must be at least that of the header.
uint32_t warpboundApiVersion(void);

// Makes our passes and stock's known to pipelines, and to a command line that is set up later.
// Register stock's first, if you do that yourself.
//
// This and the next two return false, with a message on standard error, if the library cannot work
// with your MLIR. Calling them again does nothing.
bool warpboundRegisterPasses(void);

// Does that too, and adds `simt`, the `transform.wb` ops and stock's dialects to a registry.
bool warpboundRegisterDialects(MlirDialectRegistry registry);

// Likewise for a context, which no other thread may be using. It loads the dialects that frontends write.
bool warpboundRegisterContext(MlirContext context);

// Whose mistake a failure is. Take a value that is not listed here as a failure too.
typedef enum WarpboundStatus {
  WarpboundSuccess = 0,
  // The input is not valid MLIR.
  WarpboundInvalidInput = 1,
  // The program is valid, but cannot run as written on this chip.
  WarpboundRefused = 2,
  // An argument or option makes no sense.
  WarpboundInvalidArgument = 3,
  // A tool or library is not installed.
  WarpboundMissing = 4,
  // LLVM, ptxas or lld failed.
  WarpboundBackend = 5,
  // A bug in Warpbound.
  WarpboundInternal = 6,
} WarpboundStatus;

typedef enum WarpboundSeverity {
  WarpboundError = 0,
  WarpboundWarning = 1,
  WarpboundNote = 2,
} WarpboundSeverity;

// An error, warning or note.
typedef struct WarpboundDiagnostic {
  WarpboundSeverity severity;
  // Empty, with a line and column of 0, if it has no place in the source.
  MlirStringRef file;
  uint32_t line;
  uint32_t column;
  MlirStringRef message;
  // The first of its notes, or null.
  const struct WarpboundDiagnostic *notes;
  // The next of its list, or null.
  const struct WarpboundDiagnostic *next;
} WarpboundDiagnostic;

// What compiling gave. It owns all that it points to, and does not depend on any context. Each string
// is followed by a zero byte, and is empty where there is nothing to give.
typedef struct WarpboundResult {
  WarpboundStatus status;
  // All kernels, in the form that --emit chose.
  MlirStringRef code;
  // How to launch each kernel, as JSON.
  MlirStringRef manifest;
  // With --emit lib, that library's declarations in C.
  MlirStringRef header;
  // The diagnostics as text, with `file:line:column: error: ...` on each line.
  MlirStringRef report;
  // The first diagnostic, or null. A success may have warnings.
  const WarpboundDiagnostic *diagnostics;
} WarpboundResult;

// Compiles a module, which stays as it is, and registers its context. No other thread may be using that
// context, and its diagnostic handlers are not called. The result is never null.
//
// `options` has the flags of `warpbound compile` that name no file, such as "--chip sm_90 --emit bin",
// or is null for none.
const WarpboundResult *warpboundCompileModule(MlirModule module, const char *options);

// Likewise for MLIR or LLVM IR, as text or in binary form, in a context of its own. `name` is the file that
// locations name, or null. Any number of threads may call this at once.
const WarpboundResult *warpboundCompileSource(MlirStringRef source, const char *name, const char *options);

// Frees a result. Null is allowed.
void warpboundResultDestroy(const WarpboundResult *result);

#ifdef __cplusplus
}
#endif

#endif
