// A stand-in for the HIP runtime of ROCm 6, as libamdhip64.so.6. gpu.h says how it behaves.
//
// As HIP does, it finds the place and the size of each parameter in the code object's metadata.

#include "gpu.h"
#include <elf.h>

enum { HOST_MEMORY = 1, DEVICE_MEMORY = 2, MAPPED = 2, SHARED_BYTES = 64 << 10 };
// Of hipDeviceProp_tR0600.
enum { PROPERTY_BYTES = 1472, ARCHITECTURE_OFFSET = 1160 };

// hipPointerAttribute_t.
typedef struct {
  int type, gpu;
  void *on_device, *on_host;
  int is_managed;
  unsigned flags;
} Pointer;

static Context contexts[GPUS] = {{.gpu = 0, .serial = 1, .stack_bytes = 1024}, {.gpu = 1, .serial = 2, .stack_bytes = 1024}};
static _Thread_local int current_gpu;

static Context *current(void) { return &contexts[current_gpu]; }

static const char *find(const char *from, const char *end, const char *text) {
  return memmem(from, end - from, text, strlen(text));
}

static int load_code_object(Module **module, const char *code) {
  Elf64_Ehdr header;
  memcpy(&header, code, sizeof header);
  if (memcmp(code, ELFMAG, SELFMAG) || header.e_machine != EM_AMDGPU || header.e_type != ET_DYN)
    return INVALID_IMAGE;
  size_t bytes = header.e_shoff + header.e_shnum * header.e_shentsize;
  char target[100];
  snprintf(target, sizeof target, "--%s", chip_or("gfx942"));
  return find(code, code + bytes, target) ? load(module, code, bytes) : NO_BINARY_FOR_GPU;
}

// The MessagePack number after the next such key.
static size_t number_after(const char *from, const char *end, const char *key) {
  const unsigned char *value = (const unsigned char *)find(from, end, key) + strlen(key);
  return value[0] == 0xcd ? value[1] << 8 | value[2] : value[0] == 0xcc ? value[1] : value[0];
}

// The keys of a map are in alphabetical order, so a kernel's `.args` come before its `.symbol`, and
// after that of the kernel before.
static bool read_parameters(const Module *module, Function *function) {
  char symbol[300];
  snprintf(symbol, sizeof symbol, "%s.kd", function->name);
  const char *start = module->code, *end = start + module->bytes, *key;
  while ((key = find(start, end, "\xa7.symbol"))) {
    const char *value = key + strlen("\xa7.symbol");
    if (starts_with(value + (*value == '\xd9' ? 2 : 1), symbol))
      break;
    start = value;
  }
  if (!key)
    return false;
  for (const char *kind; (kind = find(start, key, "\xab.value_kind")); start = kind + 1) {
    if (starts_with(kind + strlen("\xab.value_kind") + 1, "hidden"))
      break;
    function->parameter[function->parameters].offset = number_after(start, key, "\xa7.offset");
    function->parameter[function->parameters++].bytes = number_after(start, key, "\xa5.size");
  }
  function->most_dynamic_shared = SHARED_BYTES;
  return true;
}

static int describe_gpu(char *properties) {
  memset(properties, 0, PROPERTY_BYTES);
  sprintf(properties + ARCHITECTURE_OFFSET, "%s:sramecc+:xnack-", chip_or("gfx942"));
  return SUCCESS;
}

// Since ROCm 6, an address that HIP does not know is no error, and has the type 0.
static int describe_pointer(Pointer *pointer, uint64_t address) {
  Memory *memory = memory_at(address);
  *pointer = (Pointer){.type = !memory ? 0 : memory->is_registered ? HOST_MEMORY : DEVICE_MEMORY};
  return SUCCESS;
}

int hipInit(unsigned flags) { return initialize(flags); }
const char *hipGetErrorString(int status) { return "refused by the mock"; }

API(hipGetDevice, (int *gpu), *gpu = current_gpu, SUCCESS)
API(hipSetDevice, (int gpu), gpu < GPUS ? current_gpu = gpu, SUCCESS : INVALID_DEVICE)
API(hipGetDevicePropertiesR0600, (char *properties, int gpu), describe_gpu(properties))
API(hipDeviceGetLimit, (size_t *bytes, int limit), *bytes = current()->stack_bytes, SUCCESS)
API(hipDeviceSetLimit, (int limit, size_t bytes), set_stack(limit, bytes))
API(hipDeviceSynchronize, (void), wait_for(ALL_STREAMS))
API(hipStreamSynchronize, (void *stream), wait_for(stream))
API(hipStreamWaitEvent, (void *stream, Event *event, unsigned flags), queue_behind(stream, event))

API(hipModuleLoadData, (Module **module, const char *code), load_code_object(module, code))
API(hipModuleUnload, (Module *module), unload(module))
API(hipModuleGetFunction, (Function **function, Module *module, const char *name), find_function(function, module, name))
API(hipModuleLaunchKernel,
    (Function *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared,
     void *stream, void **parameters, void **extra),
    launch(&(Config){{gx, gy, gz}, {bx, by, bz}, shared, stream}, function, parameters, extra))
API(hipDrvLaunchKernelEx, (const Config *config, Function *function, void **parameters, void **extra),
    launch(config, function, parameters, extra))

API(hipMalloc, (uint64_t *address, size_t bytes), allocate(address, bytes))
API(hipFree, (uint64_t address), deallocate(address))
API(hipPointerGetAttributes, (Pointer *pointer, uint64_t address), describe_pointer(pointer, address))
API(hipHostRegister, (void *start, size_t bytes, unsigned flags),
    require(flags & MAPPED, "memory that kernels use is mapped"), register_memory(start, bytes))
API(hipHostUnregister, (void *start), unregister_memory(start))
API(hipHostGetDevicePointer, (char **address, uint64_t start, unsigned flags), *address = real(start, 1), SUCCESS)
API(hipMemcpyHtoDAsync, (uint64_t to, const void *from, size_t bytes, void *stream), upload(to, from, bytes, stream))
API(hipMemcpyDtoHAsync, (void *to, uint64_t from, size_t bytes, void *stream), download(to, from, bytes, stream))
API(hipMemcpyDtoDAsync, (uint64_t to, uint64_t from, size_t bytes, void *stream), copy_on_device(to, from, bytes, stream))
API(hipMemsetD8Async, (uint64_t to, uint8_t pattern, size_t count, void *stream), fill(to, pattern, 1, count, stream))
API(hipMemsetD16Async, (uint64_t to, uint16_t pattern, size_t count, void *stream), fill(to, pattern, 2, count, stream))
API(hipMemsetD32Async, (uint64_t to, int pattern, size_t count, void *stream), fill(to, pattern, 4, count, stream))

API(hipEventCreateWithFlags, (Event **event, unsigned flags), create_event(event))
API(hipEventDestroy, (Event *event), destroy_event(event))
API(hipEventRecord, (Event *event, void *stream), record_event(event, stream))
API(hipEventSynchronize, (Event *event), wait_for(event->stream))
API(hipEventElapsedTime, (float *time, Event *start, Event *end), *time = end->time - start->time, SUCCESS)
