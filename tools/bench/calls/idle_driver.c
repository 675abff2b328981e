// A CUDA driver that does nothing, and has valgrind count the instructions between two calls.

#include <stddef.h>
#include <stdint.h>
#include <valgrind/callgrind.h>

void begin_counting(void) {
  CALLGRIND_START_INSTRUMENTATION;
  CALLGRIND_ZERO_STATS;
}

void end_counting(const char *name) {
  CALLGRIND_DUMP_STATS_AT(name);
  CALLGRIND_STOP_INSTRUMENTATION;
}

enum { DEVICE_MEMORY = 2, MAJOR = 75 };

int cuCtxGetCurrent(intptr_t *context) { return *context = 1, 0; }
int cuCtxGetId(void *context, uint64_t *serial) { return *serial = 1, 0; }
int cuCtxGetDevice(int *gpu) { return *gpu = 0; }
int cuDeviceGetAttribute(int *value, int attribute, int gpu) { return *value = attribute == MAJOR ? 9 : 0, 0; }
int cuPointerGetAttribute(unsigned *type, int attribute, uint64_t address) { return *type = DEVICE_MEMORY, 0; }

int cuMemAlloc_v2(uint64_t *address, size_t bytes) {
  static uint64_t latest;
  return *address = latest += 1ull << 32, 0;
}

int cuInit(void) { return 0; }
int cuCtxPushCurrent_v2(void) { return 0; }
int cuCtxPopCurrent_v2(void) { return 0; }
int cuCtxSynchronize(void) { return 0; }
int cuStreamSynchronize(void) { return 0; }
int cuModuleLoadData(void) { return 0; }
int cuModuleUnload(void) { return 0; }
int cuModuleGetFunction(void) { return 0; }
int cuMemFree_v2(void) { return 0; }
int cuMemcpyHtoDAsync_v2(void) { return 0; }
int cuLaunchKernel(void) { return 0; }
