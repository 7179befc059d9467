// A stand-in for CUPTI, for the little of the CUDA driver that the profiler calls, and for a tool that listens to
// NVTX. Every type and constant is that of NVIDIA's headers. The tests drive it through the `gpu_` functions.
//
// Each stream runs its work in order, on the tests' clock. As in CUPTI, a record enters a buffer at its launch, and
// the buffer is returned once all its work has ended: from another thread when it is full, or by a flush.

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef OLDER_RECORDS // Those of CUDA 12.0.
typedef CUpti_ActivityKernel9 Kernel;
typedef CUpti_ActivityMemcpy5 Copy;
typedef CUpti_ActivityMemcpyPtoP4 PeerCopy;
typedef CUpti_ActivityMemset4 Fill;
typedef CUpti_ActivityMemory3 Memory;
#else
typedef CUpti_ActivityKernel13 Kernel;
typedef CUpti_ActivityMemcpy7 Copy;
typedef CUpti_ActivityMemcpyPtoP5 PeerCopy;
typedef CUpti_ActivityMemset5 Fill;
typedef CUpti_ActivityMemory4 Memory;
#endif

#define EPOCH 1798617600000000000ull
#define RECORDS_IN_A_BUFFER 5
#define MOST 4096
#define ID(function) CUPTI_DRIVER_TRACE_CBID_##function
#define NAMED(function) [ID(function)] = #function

static const char *const NAMES[ID(SIZE)] = {
    NAMED(cuLaunchKernel),  NAMED(cuLaunchHostFunc), NAMED(cuMemcpyHtoDAsync_v2),    NAMED(cuMemcpyDtoHAsync_v2),
    NAMED(cuMemcpyPeerAsync), NAMED(cuMemsetD8Async), NAMED(cuMemAllocAsync),         NAMED(cuMemFreeAsync),
    NAMED(cuGraphLaunch),   NAMED(cuStreamEndCapture), NAMED(cuStreamBeginCapture_v2), NAMED(cuGraphInstantiateWithFlags),
};

// What the tests set and read.
uint64_t (*gpu_now)(void);
void (*gpu_spend)(uint64_t);
uint64_t gpu_version = CUPTI_API_VERSION, gpu_device, gpu_stream = 7, gpu_is_started;
uint64_t gpu_to_drop, gpu_to_leave_untimed, gpu_to_fail;
uint64_t gpu_waits, gpu_is_spoilt, gpu_is_capturing, gpu_enabled_kinds;
char gpu_ranges[MOST];

typedef struct { uint8_t *bytes; size_t size, length, records; uint64_t end; } Buffer;
typedef struct { const char *name; uint64_t ns, id; } Node;

static CUpti_CallbackFunc subscriber;
static bool is_heard[CUPTI_CB_DOMAIN_SIZE][MOST];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static Buffer buffers[MOST];
static size_t first_buffer, next_buffer, dropped, captured;
static Node nodes[MOST], instances[MOST];
static uint64_t busy_until[16];
static uint32_t correlation;
static __thread CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
static __thread bool is_capturer;

static void tell(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    if (subscriber && is_heard[domain][id]) subscriber(NULL, domain, id, data);
}

static void tell_of_node(CUpti_CallbackId id, Node *node, Node *original) {
    CUpti_GraphData graph = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
    tell(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){.resourceDescriptor = &graph});
}

static void tell_of_call(CUpti_CallbackId id, CUpti_ApiCallbackSite site, CUresult *result) {
    CUpti_CallbackData data = {
        .callbackSite = site, .functionName = NAMES[id], .functionReturnValue = result, .correlationId = correlation};
    tell(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

static void *return_buffers(void *also_unfilled) {
    for (; first_buffer < next_buffer; first_buffer++) {
        Buffer *buffer = &buffers[first_buffer % MOST];
        if (buffer->end > gpu_now() + EPOCH || (buffer->records < RECORDS_IN_A_BUFFER && !also_unfilled)) break;
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->length);
    }
    return NULL;
}

static void enter(CUpti_CallbackId id) {
    correlation++;
    tell_of_call(id, CUPTI_API_ENTER, NULL);
}

static void leave(CUpti_CallbackId id, CUresult result) {
    tell_of_call(id, CUPTI_API_EXIT, &result);
    pthread_t worker;
    pthread_create(&worker, NULL, return_buffers, NULL);
    pthread_join(worker, NULL);
}

static bool takes(uint64_t *count) { return *count > 0 && (*count)--; }

static size_t size_of(CUpti_ActivityKind kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return sizeof(Kernel);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(Copy);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(PeerCopy);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(Fill);
    case CUPTI_ACTIVITY_KIND_MEMORY2: return sizeof(Memory);
    default: abort();
    }
}

static void store(const void *record, uint64_t end) {
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    if (!(gpu_enabled_kinds >> kind & 1)) return;
    Buffer *buffer = &buffers[(next_buffer - 1) % MOST];
    if (first_buffer == next_buffer || buffer->records == RECORDS_IN_A_BUFFER) {
        size_t most_records;
        buffer = &buffers[next_buffer % MOST];
        *buffer = (Buffer){0};
        request(&buffer->bytes, &buffer->size, &most_records);
        if ((uintptr_t)buffer->bytes % 8) abort();
        next_buffer += buffer->bytes != NULL;
    }
    if (!buffer->bytes || takes(&gpu_to_drop)) {
        dropped++;
        return;
    }
    memcpy(buffer->bytes + buffer->length, record, size_of(kind));
    buffer->length += size_of(kind);
    buffer->records++;
    if (end > buffer->end) buffer->end = end;
}

// Queues work of `ns`, and stores its record, in which each field that is not set here has every bit on.
#define RUN(Type, record_kind, ns, node, ...)                                                                    \
    do {                                                                                                         \
        Type record;                                                                                             \
        memset(&record, 0xff, sizeof record);                                                                    \
        uint64_t *until = &busy_until[gpu_stream], now = gpu_now() + EPOCH;                                      \
        record.kind = CUPTI_ACTIVITY_KIND_##record_kind;                                                         \
        record.start = *until > now ? *until : now;                                                              \
        record.end = *until = record.start + (ns);                                                               \
        if (takes(&gpu_to_leave_untimed)) record.start = record.end = CUPTI_TIMESTAMP_UNKNOWN;                   \
        record.deviceId = gpu_device, record.streamId = gpu_stream;                                              \
        record.correlationId = correlation, record.graphNodeId = (node);                                         \
        __VA_ARGS__;                                                                                             \
        store(&record, *until);                                                                                  \
    } while (0)

static void run_node(const Node *node) {
    if (node->name) RUN(Kernel, CONCURRENT_KERNEL, node->ns, node->id, record.name = node->name);
    else RUN(Fill, MEMSET, node->ns, node->id, record.bytes = 1);
}

// A kernel, or without a name a fill.
void gpu_launch(const char *name, uint64_t ns) {
    CUpti_CallbackId id = name ? ID(cuLaunchKernel) : ID(cuMemsetD8Async);
    enter(id);
    if (takes(&gpu_to_fail)) return leave(id, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    if (gpu_is_capturing) {
        nodes[captured] = (Node){name, ns, 1ull << 32 | captured};
        tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &nodes[captured++], NULL);
    } else {
        run_node(&(Node){name, ns, 0});
    }
    leave(id, CUDA_SUCCESS);
}

// To the device, to the host and to a peer, at a byte a nanosecond.
void gpu_copy(uint64_t direction, uint64_t bytes) {
    CUpti_CallbackId ids[] = {ID(cuMemcpyHtoDAsync_v2), ID(cuMemcpyDtoHAsync_v2), ID(cuMemcpyPeerAsync)};
    uint8_t kinds[] = {CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP};
    enter(ids[direction]);
    if (bytes && direction < 2) RUN(Copy, MEMCPY, bytes, 0, record.copyKind = kinds[direction], record.bytes = bytes);
    if (bytes && direction == 2) RUN(PeerCopy, MEMCPY2, bytes, 0, record.copyKind = kinds[2], record.bytes = bytes);
    leave(ids[direction], CUDA_SUCCESS);
}

static void change_memory(CUpti_CallbackId id, CUpti_ActivityMemoryOperationType operation, uint64_t bytes) {
    enter(id);
    Memory record = {.kind = CUPTI_ACTIVITY_KIND_MEMORY2, .memoryOperationType = operation, .bytes = bytes,
                     .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, .correlationId = correlation};
    store(&record, 0);
    leave(id, CUDA_SUCCESS);
}

void gpu_allocate_and_free(uint64_t bytes) {
    change_memory(ID(cuMemAllocAsync), CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, bytes);
    change_memory(ID(cuMemFreeAsync), CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, bytes);
}

void gpu_begin_capture(void) {
    enter(ID(cuStreamBeginCapture_v2));
    gpu_is_capturing = is_capturer = true;
    captured = 0;
    leave(ID(cuStreamBeginCapture_v2), CUDA_SUCCESS);
}

// It instantiates the graph too, which makes and clones each node.
void gpu_end_capture(void) {
    enter(ID(cuStreamEndCapture));
    gpu_is_capturing = is_capturer = false;
    leave(ID(cuStreamEndCapture), CUDA_SUCCESS);
    enter(ID(cuGraphInstantiateWithFlags));
    for (size_t node = 0; node < captured; node++) {
        instances[node] = (Node){nodes[node].name, nodes[node].ns, 2ull << 32 | node};
        tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &instances[node], NULL);
        tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &instances[node], &nodes[node]);
    }
    leave(ID(cuGraphInstantiateWithFlags), CUDA_SUCCESS);
}

void gpu_replay(void) {
    enter(ID(cuGraphLaunch));
    for (size_t node = 0; node < captured; node++) run_node(&instances[node]);
    leave(ID(cuGraphLaunch), CUDA_SUCCESS);
}

// Only another thread that has opted out may wait during a capture, and then for a stream of its own.
void gpu_wait(void) {
    gpu_waits++;
    gpu_is_spoilt |= gpu_is_capturing && (is_capturer || capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED);
    uint64_t now = gpu_now() + EPOCH;
    if (busy_until[gpu_stream] > now) gpu_spend(busy_until[gpu_stream] - now);
}

bool gpu_captures_here(void) { return is_capturer; }

void gpu_break_down(void) {
    CUpti_StateData state = {.notification = {CUPTI_ERROR_OUT_OF_MEMORY, "no memory"}};
    tell(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
    subscriber = NULL, gpu_enabled_kinds = 0;
}

static void ignore(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {}

void gpu_attach_other_tool(void) {
    cuptiSubscribe(&(CUpti_SubscriberHandle){0}, ignore, NULL);
    gpu_enabled_kinds = 1 << CUPTI_ACTIVITY_KIND_DRIVER | 1 << CUPTI_ACTIVITY_KIND_MEMCPY2;
}

// The driver.

CUresult cuDeviceGetCount(int *count) {
    return gpu_is_started ? (*count = 1, CUDA_SUCCESS) : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode earlier = capture_mode;
    capture_mode = *mode, *mode = earlier;
    return CUDA_SUCCESS;
}

// CUPTI.

CUptiResult cuptiGetVersion(uint32_t *version) { return *version = gpu_version, CUPTI_SUCCESS; }
CUptiResult cuptiGetResultString(CUptiResult result, const char **text) { return *text = "stand-in", CUPTI_SUCCESS; }
CUptiResult cuptiGetTimestamp(uint64_t *ns) { return *ns = gpu_now() + EPOCH, CUPTI_SUCCESS; }
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) { return *id = ((Node *)node)->id, CUPTI_SUCCESS; }
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) { return subscriber = NULL, CUPTI_SUCCESS; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return gpu_enabled_kinds &= ~(1ull << kind), CUPTI_SUCCESS; }

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    size_of(kind);
    return gpu_enabled_kinds |= 1ull << kind, CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *user) {
    if (subscriber) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return subscriber = callback, *handle = (CUpti_SubscriberHandle)&subscriber, CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= ID(SIZE) || !NAMES[id]) return CUPTI_ERROR_INVALID_PARAMETER;
    return *name = NAMES[id], CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t is_on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (handle != (CUpti_SubscriberHandle)&subscriber) return CUPTI_ERROR_INVALID_PARAMETER;
    return is_heard[domain][id] = is_on, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request, CUpti_BuffersCallbackCompleteFunc on_complete) {
    return request = on_request, complete = on_complete, CUPTI_SUCCESS;
}

// While work is under way, a second passes until the next flush.
CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    gpu_is_spoilt |= gpu_is_capturing;
    return_buffers(buffers);
    if (first_buffer < next_buffer) gpu_spend(1000000000);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t length, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;
    if (next >= buffer + length) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    return *record = (CUpti_Activity *)next, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    return *count = dropped, dropped = 0, CUPTI_SUCCESS;
}

// A tool such as Nsight, which NVIDIA's own NVTX library loads. It writes each range as `[name …]`.

static int log_range(const char *mark, const char *name) {
    size_t length = strlen(gpu_ranges);
    return snprintf(gpu_ranges + length, sizeof gpu_ranges - length, "%s%s", mark, name), 0;
}

static int push_range(const char *name) { return log_range("[", name); }
static int pop_range(void) { return log_range("]", ""); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable functions;
    unsigned int count;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &functions, &count)) return 0;
    *functions[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push_range;
    *functions[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop_range;
    return 1;
}
