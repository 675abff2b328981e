// Two pretend GPUs, which cuda.c and hip.c put behind their vendors' interfaces.
//
// It is as strict as either driver may be. The host cannot touch device memory, and nothing that is
// put on a stream happens before someone waits for it. A call that breaks a documented rule aborts.
//
// It runs no device code. A kernel's name says what it does, and any other does nothing:
//   increment...     adds 1 to an int for each thread, in the memref that is its first argument
//   second_word...   copies that word of a struct, which it takes by value, to a pointer
//   through_map...   adds 1 to the first int of a tensor, whose map is its first argument
//   fails...         fails an assertion
//
// MOCK_CHIP names its chip, MOCK_MEMORY limits its bytes, and MOCK_LOG names a file for a line per call.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Both vendors number these alike.
enum {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  INVALID_DEVICE = 101,
  INVALID_IMAGE = 200,
  NO_BINARY_FOR_GPU = 209,
  NOT_FOUND = 500,
  FAILED_ASSERTION = 710,
  ALREADY_REGISTERED = 712,
};
enum { GPUS = 2, MOST_PARAMETERS = 128, MOST_PARAMETER_BYTES = 4096, CLUSTER_DIMENSION = 4 };

typedef struct {
  int gpu;
  uint64_t serial;
  size_t stack_bytes;
} Context;

typedef struct Function {
  struct Function *next;
  Context *context;
  char name[256];
  int parameters;
  struct { size_t offset, bytes; } parameter[MOST_PARAMETERS];
  unsigned most_dynamic_shared;
  bool allows_large_clusters;
} Function;

typedef struct {
  Context *context;
  char *code;
  size_t bytes;
  Function *functions;
} Module;

// CUlaunchAttribute and CUlaunchConfig, which HIP copies.
typedef struct {
  int id;
  char padding[4];
  union { char bytes[64]; unsigned cluster[3]; void *alignment; } value;
} Attribute;

typedef struct {
  unsigned grid[3], block[3], shared_bytes;
  void *stream;
  const Attribute *attributes;
  unsigned attribute_count;
} Config;

typedef struct {
  void *stream;
  float time;
} Event;

// Device memory, or host memory that is registered.
typedef struct Memory {
  struct Memory *next;
  uint64_t address;
  size_t bytes;
  char *real;
  bool is_registered;
} Memory;

typedef struct Work {
  struct Work *next;
  void *stream;
  enum { COPY, FILL, KERNEL, MARK } kind;
  char *to;
  const char *from;
  size_t count, pattern_bytes;
  Event *event;
  Function *function;
  // A fill's pattern, or a kernel's parameters.
  char bytes[MOST_PARAMETER_BYTES];
} Work;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_initialized;
static int resources;
static size_t bytes_in_use;
static Memory *memories;
static Work *queued;
static int pending_error;
static float clock_ms;

// The vendor's file defines these.
static Context *current(void);
static bool read_parameters(const Module *module, Function *function);

__attribute__((destructor)) static void report(void) { fprintf(stderr, "mock: %d resources left\n", resources); }

static void require(bool holds, const char *rule) {
  if (!holds) {
    fprintf(stderr, "mock: a rule is broken: %s\n", rule);
    abort();
  }
}

static void note(const char *format, ...) {
  FILE *log = getenv("MOCK_LOG") ? fopen(getenv("MOCK_LOG"), "a") : NULL;
  if (!log)
    return;
  va_list arguments;
  va_start(arguments, format);
  vfprintf(log, format, arguments);
  va_end(arguments);
  fclose(log);
}

static const char *chip_or(const char *usual) { return getenv("MOCK_CHIP") ? getenv("MOCK_CHIP") : usual; }

// Defines an entry point whose expression gives its status, and runs alone.
#define API(name, parameters, ...) \
  int name parameters { \
    pthread_mutex_lock(&mutex); \
    require(is_initialized, "the driver is initialized before " #name); \
    int status = (__VA_ARGS__); \
    pthread_mutex_unlock(&mutex); \
    return status; \
  }

static int initialize(unsigned flags) {
  pthread_mutex_lock(&mutex);
  require(flags == 0, "initializing takes no flags");
  is_initialized = true;
  pthread_mutex_unlock(&mutex);
  return SUCCESS;
}

// For tests: allocations, modules, events, registrations and references to contexts.
API(mock_resources, (void), resources)

static Memory *memory_at(uint64_t address) {
  Memory *memory = memories;
  while (memory && address - memory->address >= memory->bytes)
    memory = memory->next;
  return memory;
}

static char *real(uint64_t address, size_t bytes) {
  Memory *memory = memory_at(address);
  require(memory && address - memory->address + bytes <= memory->bytes, "device memory is live, and large enough");
  return memory->real + (address - memory->address);
}

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static void run_kernel(Work *work) {
  Function *function = work->function;
  uint64_t second;
  memcpy(&second, work->bytes + function->parameter[1].offset, sizeof second);
  if (starts_with(function->name, "increment")) {
    int32_t *numbers = (int32_t *)real(second, work->count * sizeof *numbers);
    for (size_t thread = 0; thread < work->count; ++thread)
      ++numbers[thread];
  } else if (starts_with(function->name, "second_word")) {
    memcpy(real(second, 4), work->bytes + 4, 4);
  } else if (starts_with(function->name, "through_map")) {
    uint64_t map, tensor;
    memcpy(&map, work->bytes, sizeof map);
    memcpy(&tensor, real(map, 128), sizeof tensor);
    ++*(int32_t *)real(tensor, 4);
  } else if (starts_with(function->name, "fails")) {
    pending_error = FAILED_ASSERTION;
  }
  // The first launch is slow, as on a GPU.
  clock_ms += clock_ms == 0 ? 64 : 0.25;
}

static void run(Work *work) {
  switch (work->kind) {
  case COPY:
    memcpy(work->to, work->from, work->count);
    break;
  case FILL:
    for (size_t index = 0; index < work->count; ++index)
      memcpy(work->to + index * work->pattern_bytes, work->bytes, work->pattern_bytes);
    break;
  case KERNEL:
    run_kernel(work);
    break;
  case MARK:
    if (work->event)
      work->event->time = clock_ms;
    break;
  }
}

#define ALL_STREAMS ((void *)-1)

static void drain(void *stream) {
  for (Work **link = &queued; *link;) {
    Work *work = *link;
    if (stream == ALL_STREAMS || work->stream == stream) {
      *link = work->next;
      run(work);
      free(work);
    } else {
      link = &work->next;
    }
  }
}

static int wait_for(void *stream) {
  current();
  note("wait\n");
  drain(stream);
  int status = pending_error;
  pending_error = SUCCESS;
  return status;
}

static int enqueue(Work work) {
  current();
  Work **end = &queued;
  while (*end)
    end = &(*end)->next;
  *end = malloc(sizeof work);
  **end = work;
  return SUCCESS;
}

static void add_memory(Memory memory) {
  memory.next = memories;
  memories = malloc(sizeof memory);
  *memories = memory;
  ++resources;
}

// Both drivers finish all work first.
static Memory remove_memory(uint64_t address, bool is_registered) {
  current();
  drain(ALL_STREAMS);
  Memory **link = &memories;
  while (*link && (*link)->address != address)
    link = &(*link)->next;
  require(*link && (*link)->is_registered == is_registered, "only what is live is released");
  Memory memory = **link;
  free(*link);
  *link = memory.next;
  --resources;
  return memory;
}

static int allocate(uint64_t *address, size_t bytes) {
  // No process has such addresses.
  static uint64_t latest = 1ull << 60;
  current();
  require(bytes > 0, "an allocation has a size");
  size_t most = getenv("MOCK_MEMORY") ? strtoull(getenv("MOCK_MEMORY"), NULL, 10) : 1u << 30;
  if (bytes > most || bytes_in_use + bytes > most)
    return OUT_OF_MEMORY;
  bytes_in_use += bytes;
  *address = latest += 1ull << 32;
  add_memory((Memory){.address = *address, .bytes = bytes, .real = memset(malloc(bytes), 0xCD, bytes)});
  note("allocate %zu\n", bytes);
  return SUCCESS;
}

static int deallocate(uint64_t address) {
  Memory memory = remove_memory(address, false);
  bytes_in_use -= memory.bytes;
  free(memory.real);
  note("free %zu\n", memory.bytes);
  return SUCCESS;
}

static int register_memory(void *start, size_t bytes) {
  current();
  if (memory_at((uint64_t)start))
    return ALREADY_REGISTERED;
  add_memory((Memory){.address = (uint64_t)start, .bytes = bytes, .real = start, .is_registered = true});
  return SUCCESS;
}

static int unregister_memory(void *start) { return remove_memory((uint64_t)start, true), SUCCESS; }

static int copy(const char *what, void *to, const void *from, size_t bytes, void *stream) {
  const char *target = to, *source = from;
  require(target + bytes <= source || source + bytes <= target, "a copy does not overlap itself");
  note("%s %zu\n", what, bytes);
  return enqueue((Work){.stream = stream, .kind = COPY, .to = to, .from = from, .count = bytes});
}

static int upload(uint64_t to, const void *from, size_t bytes, void *stream) {
  return copy("upload", real(to, bytes), from, bytes, stream);
}

static int download(void *to, uint64_t from, size_t bytes, void *stream) {
  return copy("download", to, real(from, bytes), bytes, stream);
}

static int copy_on_device(uint64_t to, uint64_t from, size_t bytes, void *stream) {
  return copy("copy", real(to, bytes), real(from, bytes), bytes, stream);
}

static int fill(uint64_t to, uint32_t pattern, size_t pattern_bytes, size_t count, void *stream) {
  require(to % pattern_bytes == 0, "a fill is aligned");
  Work work = {.stream = stream, .kind = FILL, .count = count, .pattern_bytes = pattern_bytes};
  work.to = real(to, count * pattern_bytes);
  memcpy(work.bytes, &pattern, pattern_bytes);
  note("fill %zu\n", count * pattern_bytes);
  return enqueue(work);
}

static int load(Module **module, const char *code, size_t bytes) {
  *module = malloc(sizeof **module);
  **module = (Module){.context = current(), .code = memcpy(malloc(bytes), code, bytes), .bytes = bytes};
  ++resources;
  note("load into context %d of GPU %d\n", (int)current()->serial, current()->gpu);
  return SUCCESS;
}

static int unload(Module *module) {
  require(module->context == current(), "a module is unloaded in its own context");
  for (Function *function = module->functions, *next; function; function = next) {
    for (Work *work = queued; work; work = work->next)
      require(work->function != function, "no kernel of a module is running when it is unloaded");
    next = function->next;
    free(function);
  }
  free(module->code);
  free(module);
  --resources;
  note("unload\n");
  return SUCCESS;
}

static int find_function(Function **found, Module *module, const char *name) {
  Function function = {.next = module->functions, .context = module->context};
  snprintf(function.name, sizeof function.name, "%s", name);
  if (!read_parameters(module, &function))
    return NOT_FOUND;
  *found = module->functions = malloc(sizeof function);
  **found = function;
  note("find %s\n", name);
  return SUCCESS;
}

static int set_stack(int limit, size_t bytes) {
  require(limit == 0, "only the stack's limit is set");
  current()->stack_bytes = bytes;
  note("stack %zu\n", bytes);
  return SUCCESS;
}

static int launch(const Config *config, Function *function, void **parameters, void **extra) {
  require(function->context == current(), "a kernel is launched in the context of its module");
  require(!extra && (parameters || function->parameters == 0), "parameters are passed one by one");
  const unsigned *grid = config->grid, *block = config->block, *cluster = (unsigned[]){1, 1, 1};
  for (unsigned index = 0; index < config->attribute_count; ++index) {
    require(config->attributes[index].id == CLUSTER_DIMENSION, "a launch has only attributes that are known");
    cluster = config->attributes[index].value.cluster;
  }
  Work work = {.stream = config->stream, .kind = KERNEL, .function = function, .count = 1};
  for (int axis = 0; axis < 3; ++axis) {
    require(grid[axis] && block[axis] && grid[axis] % cluster[axis] == 0, "a launch has whole clusters");
    work.count *= (size_t)grid[axis] * block[axis];
  }
  require(block[0] * block[1] * block[2] <= 1024, "a block has at most 1024 threads");
  require(config->shared_bytes <= function->most_dynamic_shared, "large shared memory is opted in to");
  require(cluster[0] * cluster[1] * cluster[2] <= 8 || function->allows_large_clusters, "a large cluster is opted in to");
  if (config->shared_bytes > 0)
    fprintf(stderr, "mock: %u bytes of dynamic shared memory\n", config->shared_bytes);

  note("launch %s grid %u,%u,%u block %u,%u,%u cluster %u,%u,%u shared %u stream %#zx parameters", function->name,
       grid[0], grid[1], grid[2], block[0], block[1], block[2], cluster[0], cluster[1], cluster[2],
       config->shared_bytes, (size_t)config->stream);
  for (int index = 0; index < function->parameters; ++index) {
    size_t offset = function->parameter[index].offset, bytes = function->parameter[index].bytes;
    require(offset + bytes <= sizeof work.bytes, "the parameters fit");
    memcpy(work.bytes + offset, parameters[index], bytes);
    char digits[2 * MOST_PARAMETER_BYTES + 1] = "";
    for (size_t byte = 0; byte < bytes; ++byte)
      sprintf(digits + 2 * byte, "%02x", (unsigned char)work.bytes[offset + byte]);
    note(" %zu:%s", offset, digits);
  }
  note("\n");
  return enqueue(work);
}

static int create_event(Event **event) {
  current();
  *event = calloc(1, sizeof **event);
  ++resources;
  return SUCCESS;
}

static int destroy_event(Event *event) {
  for (Work *work = queued; work; work = work->next)
    if (work->event == event)
      work->event = NULL;
  free(event);
  --resources;
  return SUCCESS;
}

static int record_event(Event *event, void *stream) {
  event->stream = stream;
  return enqueue((Work){.stream = stream, .kind = MARK, .event = event});
}

// What the stream must wait for is simply done now.
static int queue_behind(void *stream, Event *event) {
  note("stream %#zx follows %#zx\n", (size_t)stream, (size_t)event->stream);
  drain(event->stream);
  return SUCCESS;
}
