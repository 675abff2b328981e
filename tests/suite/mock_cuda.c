// A stand-in for the CUDA driver. It loads only PTX for sm_90, and its one kernel adds 1 to an int
// for each thread, in the memref that is the first argument. A kernel named `second_word` is the exception.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, REFUSED = 218 };
enum { MAX_DYNAMIC_SHARED = 8 };

static int resources;
static float clock_ms;
static unsigned most_dynamic_shared = 48 << 10;

static int acquire(void **handle, void *memory) { return *handle = memory, ++resources, SUCCESS; }
static int release(void *memory) { return free(memory), --resources, SUCCESS; }

__attribute__((destructor)) static void report(void) { fprintf(stderr, "mock: %d resources left\n", resources); }

int cuInit(unsigned flags) { return SUCCESS; }
int cuGetErrorString(int status, const char **text) { return *text = "refused by the mock", SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, SUCCESS; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return acquire(context, NULL); }
int cuDevicePrimaryCtxRelease_v2(int device) { return release(NULL); }
int cuCtxPushCurrent_v2(void *context) { return acquire(&context, NULL); }
int cuCtxPopCurrent_v2(void **context) { return release(NULL); }
int cuCtxSynchronize(void) { return SUCCESS; }

int cuModuleLoadData(void **module, const char *ptx) {
  return strstr(ptx, ".target sm_90") ? acquire(module, strdup(ptx)) : REFUSED;
}
int cuModuleUnload(void *module) { return release(module); }
int cuModuleGetFunction(void **function, char *module, const char *name) {
  char entry[256];
  snprintf(entry, sizeof entry, ".entry %s(", name);
  return (*function = strstr(module, entry)) ? SUCCESS : REFUSED;
}
int cuFuncSetAttribute(void *function, int attribute, int value) {
  if (attribute == MAX_DYNAMIC_SHARED)
    most_dynamic_shared = value;
  return SUCCESS;
}

int cuMemAlloc_v2(void **address, size_t size) { return acquire(address, malloc(size)); }
int cuMemFree_v2(void *address) { return release(address); }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t size) { return memcpy(to, from, size), SUCCESS; }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) { return memcpy(to, from, size), SUCCESS; }

int cuLaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **arguments, void **extra) {
  if (shared > most_dynamic_shared)
    return REFUSED;
  if (shared > 0)
    fprintf(stderr, "mock: %u bytes of dynamic shared memory\n", shared);
  // The kernel `second_word` copies that word of a struct, which it takes by value, to a pointer.
  if (strstr(function, ".entry second_word(") == function)
    return **(int32_t **)arguments[1] = ((int32_t *)arguments[0])[1], SUCCESS;
  int32_t *aligned = *(int32_t **)arguments[1];
  for (unsigned i = 0; i < gx * gy * gz * bx * by * bz; ++i)
    ++aligned[i];
  // The first launch is slow, as on a GPU.
  clock_ms += clock_ms == 0 ? 64 : 0.25;
  return SUCCESS;
}

int cuEventCreate(void **event, unsigned flags) { return acquire(event, malloc(sizeof(float))); }
int cuEventDestroy_v2(void *event) { return release(event); }
int cuEventRecord(float *event, void *stream) { return *event = clock_ms, SUCCESS; }
int cuEventSynchronize(void *event) { return SUCCESS; }
int cuEventElapsedTime(float *time, float *start, float *end) { return *time = *end - *start, SUCCESS; }
