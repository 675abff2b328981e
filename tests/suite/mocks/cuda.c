// A stand-in for the CUDA driver, as libcuda.so.1. gpu.h says how it behaves.

#include "gpu.h"

enum { MAJOR = 75, MINOR = 76, MAX_DYNAMIC_SHARED = 8, NON_PORTABLE_CLUSTERS = 14, MEMORY_TYPE = 2 };
enum { HOST_MEMORY = 1, DEVICE_MEMORY = 2, MOST_CONTEXTS = 16, USUAL_SHARED = 48 << 10, USUAL_STACK = 1024 };

// A context is dead while its serial number is zero. The first ones are the GPUs' primary contexts,
// and a later one takes the place, and so the handle, of one that was destroyed.
static Context contexts[MOST_CONTEXTS];
static int primary_references[GPUS];
static uint64_t latest_serial;
static _Thread_local Context *stack[MOST_CONTEXTS];
static _Thread_local int depth;

static Context *current(void) {
  require(depth > 0 && stack[depth - 1]->serial, "this thread has a current context");
  return stack[depth - 1];
}

static int version(void) { return atoi(chip_or("sm_90") + strlen("sm_")); }

static Context *begin(Context *context, int gpu) {
  *context = (Context){.gpu = gpu, .serial = ++latest_serial, .stack_bytes = USUAL_STACK};
  return context;
}

static int retain(Context **context, int gpu) {
  *context = primary_references[gpu]++ ? &contexts[gpu] : begin(&contexts[gpu], gpu);
  ++resources;
  return SUCCESS;
}

static int release(int gpu) {
  require(primary_references[gpu] > 0, "a primary context is released no more often than it is retained");
  if (--primary_references[gpu] == 0)
    contexts[gpu].serial = 0;
  --resources;
  return SUCCESS;
}

static int push(Context *context) {
  if (!context->serial)
    return INVALID_VALUE;
  require(depth < MOST_CONTEXTS, "contexts are popped");
  stack[depth++] = context;
  ++resources;
  return SUCCESS;
}

static int pop(Context **context) {
  require(depth > 0, "only a context that was pushed is popped");
  --depth;
  if (context)
    *context = stack[depth];
  --resources;
  return SUCCESS;
}

static int create(Context **context, int gpu) {
  Context *place = &contexts[GPUS];
  while (place->serial)
    ++place;
  return push(*context = begin(place, gpu));
}

static int destroy(Context *context) {
  if (depth > 0 && stack[depth - 1] == context)
    pop(NULL);
  context->serial = 0;
  return SUCCESS;
}

static int load_ptx(Module **module, const char *ptx) {
  const char *target = strstr(ptx, ".target sm_");
  if (!target)
    return INVALID_IMAGE;
  return atoi(target + strlen(".target sm_")) > version() ? NO_BINARY_FOR_GPU : load(module, ptx, strlen(ptx) + 1);
}

// Each has a line, such as `.param .u64 .ptr .align 1 name` or `.param .align 4 .b8 name[8]`.
static bool read_parameters(const Module *module, Function *function) {
  char head[300];
  snprintf(head, sizeof head, ".entry %s(", function->name);
  const char *at = strstr(module->code, head);
  if (!at)
    return false;
  const char *end = strchr(at, ')');
  size_t offset = 0;
  while ((at = strstr(at + 1, ".param ")) && at < end) {
    size_t alignment, bytes;
    if (sscanf(at, ".param .align %zu .b8 %*[^[][%zu]", &alignment, &bytes) != 2)
      alignment = bytes = atoi(at + strlen(".param .u")) / 8;
    offset = (offset + alignment - 1) / alignment * alignment;
    function->parameter[function->parameters].offset = offset;
    function->parameter[function->parameters++].bytes = bytes;
    offset += bytes;
  }
  function->most_dynamic_shared = USUAL_SHARED;
  return true;
}

static int set_attribute(Function *function, int attribute, int value) {
  require(attribute == MAX_DYNAMIC_SHARED || attribute == NON_PORTABLE_CLUSTERS, "a kernel's attribute is known");
  if (attribute == MAX_DYNAMIC_SHARED)
    function->most_dynamic_shared = value;
  else
    function->allows_large_clusters = value;
  note("attribute %d of %s is %d\n", attribute, function->name, value);
  return SUCCESS;
}

static int memory_type(unsigned *type, int attribute, uint64_t address) {
  require(attribute == MEMORY_TYPE, "a pointer's attribute is known");
  Memory *memory = memory_at(address);
  if (!memory)
    return INVALID_VALUE;
  *type = memory->is_registered ? HOST_MEMORY : DEVICE_MEMORY;
  return SUCCESS;
}

// The map that it makes is the tensor's address.
static int encode_map(uint64_t *map, int type, unsigned rank, uint64_t address, const uint64_t *sizes,
                      const uint64_t *strides, const uint32_t *box, const uint32_t *steps, int interleave, int swizzle,
                      int promotion, int fill) {
  current();
  require((uintptr_t)map % 64 == 0, "a tensor map is aligned");
  require(address % 16 == 0 && real(address, 1), "a tensor is aligned, and on the device");
  require(rank >= 1 && rank <= 5, "a tensor has one to five dimensions");
  note("map type %d interleave %d swizzle %d promotion %d fill %d", type, interleave, swizzle, promotion, fill);
  for (unsigned axis = 0; axis < rank; ++axis) {
    require(box[axis] >= 1 && box[axis] <= 256 && steps[axis] == 1, "a box is small and dense");
    note(", %u of %llu", box[axis], (unsigned long long)sizes[axis]);
    if (axis > 0)
      note(" by %llu", (unsigned long long)strides[axis - 1]);
  }
  note("\n");
  *map = address;
  return SUCCESS;
}

int cuInit(unsigned flags) { return initialize(flags); }
int cuGetErrorString(int status, const char **text) { return *text = "refused by the mock", SUCCESS; }

API(cuDeviceGet, (int *gpu, int ordinal), ordinal < GPUS ? *gpu = ordinal, SUCCESS : INVALID_DEVICE)
API(cuDeviceGetAttribute, (int *value, int attribute, int gpu),
    require(attribute == MAJOR || attribute == MINOR, "a GPU's attribute is known"),
    *value = attribute == MAJOR ? version() / 10 : version() % 10, SUCCESS)
API(cuDevicePrimaryCtxRetain, (Context **context, int gpu), retain(context, gpu))
API(cuDevicePrimaryCtxRelease_v2, (int gpu), release(gpu))
API(cuCtxCreate_v2, (Context **context, unsigned flags, int gpu), create(context, gpu))
API(cuCtxDestroy_v2, (Context *context), destroy(context))
API(cuCtxPushCurrent_v2, (Context *context), push(context))
API(cuCtxPopCurrent_v2, (Context **context), pop(context))
API(cuCtxGetCurrent, (Context **context), *context = depth > 0 ? stack[depth - 1] : NULL, SUCCESS)
API(cuCtxGetId, (Context *context, uint64_t *serial), *serial = context->serial, SUCCESS)
API(cuCtxGetDevice, (int *gpu), *gpu = current()->gpu, SUCCESS)
API(cuCtxGetLimit, (size_t *bytes, int limit), *bytes = current()->stack_bytes, SUCCESS)
API(cuCtxSetLimit, (int limit, size_t bytes), set_stack(limit, bytes))
API(cuCtxSynchronize, (void), wait_for(ALL_STREAMS))
API(cuStreamSynchronize, (void *stream), wait_for(stream))
API(cuStreamWaitEvent, (void *stream, Event *event, unsigned flags), queue_behind(stream, event))

API(cuModuleLoadData, (Module **module, const char *ptx), load_ptx(module, ptx))
API(cuModuleUnload, (Module *module), unload(module))
API(cuModuleGetFunction, (Function **function, Module *module, const char *name), find_function(function, module, name))
API(cuFuncSetAttribute, (Function *function, int attribute, int value), set_attribute(function, attribute, value))
API(cuLaunchKernel,
    (Function *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared,
     void *stream, void **parameters, void **extra),
    launch(&(Config){{gx, gy, gz}, {bx, by, bz}, shared, stream}, function, parameters, extra))
API(cuLaunchKernelEx, (const Config *config, Function *function, void **parameters, void **extra),
    launch(config, function, parameters, extra))

API(cuMemAlloc_v2, (uint64_t *address, size_t bytes), allocate(address, bytes))
API(cuMemFree_v2, (uint64_t address), deallocate(address))
API(cuPointerGetAttribute, (unsigned *value, int attribute, uint64_t address), memory_type(value, attribute, address))
API(cuMemHostRegister_v2, (void *start, size_t bytes, unsigned flags), register_memory(start, bytes))
API(cuMemHostUnregister, (void *start), unregister_memory(start))
API(cuMemHostGetDevicePointer_v2, (char **address, uint64_t start, unsigned flags), *address = real(start, 1), SUCCESS)
API(cuMemcpyHtoD_v2, (uint64_t to, const void *from, size_t bytes), upload(to, from, bytes, NULL), wait_for(NULL))
API(cuMemcpyDtoH_v2, (void *to, uint64_t from, size_t bytes), download(to, from, bytes, NULL), wait_for(NULL))
API(cuMemcpyHtoDAsync_v2, (uint64_t to, const void *from, size_t bytes, void *stream), upload(to, from, bytes, stream))
API(cuMemcpyDtoHAsync_v2, (void *to, uint64_t from, size_t bytes, void *stream), download(to, from, bytes, stream))
API(cuMemcpyDtoDAsync_v2, (uint64_t to, uint64_t from, size_t bytes, void *stream), copy_on_device(to, from, bytes, stream))
API(cuMemsetD8Async, (uint64_t to, uint8_t pattern, size_t count, void *stream), fill(to, pattern, 1, count, stream))
API(cuMemsetD16Async, (uint64_t to, uint16_t pattern, size_t count, void *stream), fill(to, pattern, 2, count, stream))
API(cuMemsetD32Async, (uint64_t to, uint32_t pattern, size_t count, void *stream), fill(to, pattern, 4, count, stream))

API(cuTensorMapEncodeTiled,
    (uint64_t *map, int type, unsigned rank, uint64_t address, const uint64_t *sizes, const uint64_t *strides,
     const uint32_t *box, const uint32_t *steps, int interleave, int swizzle, int promotion, int fill),
    encode_map(map, type, rank, address, sizes, strides, box, steps, interleave, swizzle, promotion, fill))

API(cuEventCreate, (Event **event, unsigned flags), create_event(event))
API(cuEventDestroy_v2, (Event *event), destroy_event(event))
API(cuEventRecord, (Event *event, void *stream), record_event(event, stream))
API(cuEventSynchronize, (Event *event), wait_for(event->stream))
API(cuEventElapsedTime, (float *time, Event *start, Event *end), *time = end->time - start->time, SUCCESS)
