/* Ways of using OpenCL, one for each first argument. A second names another loader, to be used
 * and unloaded first. What it prints must not change under a profiler. */
#include "device.h"

#include <dlfcn.h>
#include <jobprof.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_EVENTS 0, NULL, NULL

static struct device d;
static cl_command_queue queue;
static char host[BUFFER_BYTES];

static void bump(cl_command_queue on, int times)
{
    for (int i = 0; i < times; i++)
        launch(on, d.bump, NULL, NULL);
}

static void print_count(void)
{
    cl_uint count;
    CHECK(clEnqueueReadBuffer(queue, d.buffer, CL_TRUE, 0, sizeof count, &count, NO_EVENTS));
    printf("%u\n", count);
}

/* Each region is named after the bytes that it moves. */
#define MOVING(bytes, call) (jobprof_begin(#bytes), check(call, #call), jobprof_end(#bytes))

static void transfers(void)
{
    const size_t zero[3] = {0}, box[3] = {5, 3, 2}, pixels[3] = {3, 2, 1}, odd[3] = {7, 2, 1};
    cl_mem other = clCreateBuffer(d.context, 0, 512, NULL, NULL);
    MOVING(100, clEnqueueWriteBuffer(queue, d.buffer, CL_FALSE, 8, 100, host, NO_EVENTS));
    MOVING(200, clEnqueueReadBuffer(queue, d.buffer, CL_TRUE, 8, 200, host, NO_EVENTS));
    MOVING(201, clEnqueueReadBuffer(queue, d.buffer, CL_FALSE, 8, 201, host, NO_EVENTS));
    MOVING(300, clEnqueueCopyBuffer(queue, d.buffer, other, 1, 2, 300, NO_EVENTS));
    MOVING(400, clEnqueueFillBuffer(queue, d.buffer, host, 4, 8, 400, NO_EVENTS));
    MOVING(512, clEnqueueMigrateMemObjects(queue, 1, &other, 0, NO_EVENTS));
    MOVING(30, clEnqueueReadBufferRect(queue, d.buffer, CL_TRUE, zero, zero, box, 0, 0, 0, 0, host,
                                       NO_EVENTS));
    MOVING(30, clEnqueueWriteBufferRect(queue, d.buffer, CL_TRUE, zero, zero, box, 0, 0, 0, 0, host,
                                        NO_EVENTS));
    MOVING(30,
           clEnqueueCopyBufferRect(queue, d.buffer, other, zero, zero, box, 0, 0, 0, 0, NO_EVENTS));

    cl_int status;
    void *mapped;
    MOVING(600, (mapped = clEnqueueMapBuffer(queue, d.buffer, CL_TRUE, CL_MAP_READ, 8, 600,
                                             NO_EVENTS, &status),
                 status));
    MOVING(600, clEnqueueUnmapMemObject(queue, d.buffer, mapped, NO_EVENTS));

    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 8, 8};
    cl_mem image = clCreateImage(d.context, 0, &format, &shape, NULL, NULL);
    cl_mem twin = clCreateImage(d.context, 0, &format, &shape, NULL, NULL);
    size_t pitch;
    MOVING(24, clEnqueueWriteImage(queue, image, CL_TRUE, zero, pixels, 0, 0, host, NO_EVENTS));
    MOVING(24, clEnqueueReadImage(queue, image, CL_TRUE, zero, pixels, 0, 0, host, NO_EVENTS));
    MOVING(24, clEnqueueCopyImage(queue, image, twin, zero, zero, pixels, NO_EVENTS));
    MOVING(24, clEnqueueFillImage(queue, image, host, zero, pixels, NO_EVENTS));
    MOVING(56, clEnqueueCopyImageToBuffer(queue, image, other, zero, odd, 0, NO_EVENTS));
    MOVING(56, clEnqueueCopyBufferToImage(queue, other, image, 0, zero, odd, NO_EVENTS));
    MOVING(56, (mapped = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, zero, odd, &pitch,
                                           NULL, NO_EVENTS, &status),
                status));
    MOVING(56, clEnqueueUnmapMemObject(queue, image, mapped, NO_EVENTS));

    void *shared = clSVMAlloc(d.context, CL_MEM_READ_WRITE, 1024, 0);
    MOVING(700, clEnqueueSVMMemcpy(queue, CL_TRUE, shared, host, 700, NO_EVENTS));
    MOVING(700, clEnqueueSVMMemFill(queue, shared, host, 4, 700, NO_EVENTS));
    MOVING(700, clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 700, NO_EVENTS));
    MOVING(700, clEnqueueSVMUnmap(queue, shared, NO_EVENTS));
    CHECK(clFinish(queue));
}

static void describe(cl_command_queue described)
{
    cl_queue_properties flags, list[8] = {0};
    size_t size = 0;
    cl_ulong stamp;
    cl_event event;
    CHECK(clGetCommandQueueInfo(described, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    CHECK(clGetCommandQueueInfo(described, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    launch(described, d.bump, NULL, &event);
    CHECK(clFinish(described));
    printf("%d %zu %d %d %d\n", (int)flags, size, (int)list[0], (int)list[1],
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, NULL));
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseCommandQueue(described));
}

static void queries(void)
{
    const cl_queue_properties lists[][3] = {
        {0},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}};
    describe(open_queue(&d, 0));
    describe(open_queue(&d, CL_QUEUE_PROFILING_ENABLE));
    describe(clCreateCommandQueueWithProperties(d.context, d.id, NULL, NULL));
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        describe(clCreateCommandQueueWithProperties(d.context, d.id, lists[i], NULL));

    cl_event untouched = (cl_event)host;
    printf("%d ",
           clEnqueueReadBuffer(queue, d.buffer, CL_TRUE, 0, 1 << 20, host, 0, NULL, &untouched));
    printf("%d ", clEnqueueReadBufferRect(queue, d.buffer, CL_TRUE, NULL, NULL, NULL, 0, 0, 0, 0,
                                          host, NO_EVENTS));
    printf("%d %d\n", clEnqueueTask(NULL, d.bump, NO_EVENTS), untouched == (cl_event)host);
}

static void *work(void *name)
{
    cl_command_queue own = open_queue(&d, 0);
    jobprof_begin(name);
    for (int i = 0; i < 20; i++) {
        bump(own, 50);
        bump(queue, 50);
        CHECK(clFinish(i % 2 ? own : queue));
    }
    jobprof_end(name);
    return NULL;
}

static void threads(void)
{
    char *names[] = {"a", "b", "c", "d"};
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, work, names[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    CHECK(clFinish(queue));
}

static void many_queues(void)
{
    for (int i = 0; i < 300; i++) {
        cl_command_queue own = open_queue(&d, 0);
        bump(own, 1);
        CHECK(clFinish(own));
        CHECK(clReleaseCommandQueue(own));
    }
    print_count();
}

/* Three kernels never start, and five behind them finish. No call waits for those. */
static void leave_some_waiting(void)
{
    cl_event never = clCreateUserEvent(d.context, NULL), events[5];
    queue = open_queue(&d, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (int i = 0; i < 3; i++)
        launch(queue, d.bump, &never, NULL);
    for (int i = 0; i < 5; i++)
        launch(queue, d.bump, NULL, &events[i]);
    CHECK(clFlush(queue));
    for (int i = 0; i < 5; i++)
        for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(1000))
            CHECK(clGetEventInfo(events[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                 &status, NULL));
}

static void hang(void)
{
    leave_some_waiting();
    puts("hanging");
    fflush(stdout);
    jobprof_begin("stuck");
    clFinish(queue);
}

static void paused(void)
{
    bump(queue, 2);
    jobprof_pause();
    bump(queue, 10);
    jobprof_resume();
    bump(queue, 3);
    print_count();
}

static void forks(void)
{
    bump(queue, 4);
    if (fork() == 0)
        exit(0);
    wait(NULL);
    print_count();
}

static void CL_CALLBACK launch_when_built(cl_program program, void *unused)
{
    (void)program, (void)unused;
    jobprof_begin("callback");
    bump(queue, 1);
    jobprof_end("callback");
}

/* PoCL builds at once, and so calls back inside the call. */
static void calls_back(void)
{
    const char *source = "kernel void nothing() {}";
    cl_program program = clCreateProgramWithSource(d.context, 1, &source, NULL, NULL);
    jobprof_begin("outer");
    CHECK(clBuildProgram(program, 1, &d.id, "", launch_when_built, NULL));
    bump(queue, 2);
    jobprof_end("outer");
    print_count();
}

static void leaves_main(void)
{
    bump(queue, 4);
    pthread_exit(NULL);
}

static cl_mem scratch;

static void clean_up(void)
{
    printf("%d\n", clReleaseMemObject(scratch));
}

static void quit(int number)
{
    (void)number;
    exit(0); /* NOLINT(bugprone-signal-handler): many programs do */
}

static void quits_on_a_signal(void)
{
    cl_event never = clCreateUserEvent(d.context, NULL);
    scratch = clCreateBuffer(d.context, 0, 8, NULL, NULL);
    atexit(clean_up);
    signal(SIGTERM, quit);
    for (int i = 0; i < 3; i++)
        launch(queue, d.bump, &never, NULL);
}

/* As hwloc does. ocl-icd cuts the list of layers short as it reads it, unlike Khronos's loader. */
static void visit_loader(const char *path)
{
    const char *listed = getenv("OPENCL_LAYERS");
    char *layers = strdup(listed ? listed : "");
    void *loader = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
    __typeof__(clGetPlatformIDs) *list = loader ? dlsym(loader, "clGetPlatformIDs") : NULL;
    CHECK(list ? list(0, NULL, &(cl_uint){0}) : CL_INVALID_VALUE);
    dlclose(loader);
    setenv("OPENCL_LAYERS", layers, 1);
    free(layers);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {{"transfers", transfers},
                  {"queries", queries},
                  {"threads", threads},
                  {"many_queues", many_queues},
                  {"leave", leave_some_waiting},
                  {"hang", hang},
                  {"paused", paused},
                  {"leaves_main", leaves_main},
                  {"quits_on_a_signal", quits_on_a_signal},
                  {"calls_back", calls_back},
                  {"forks", forks}};
    if (argc > 2)
        visit_loader(argv[2]);
    d = open_device(0);
    queue = open_queue(&d, 0);
    for (size_t i = 0; argc > 1 && i < sizeof habits / sizeof *habits; i++)
        if (strcmp(argv[1], habits[i].name) == 0)
            habits[i].run();
    return 0;
}
