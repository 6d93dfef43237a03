/* libjobprof.so: hands each call to the preloaded library if that is recording. */
#include "annotations/recorder.h"

#pragma weak jobprof_connect_recorder

static struct jobprof_recorder recorder = {.size = sizeof recorder};

__attribute__((constructor)) static void connect(void)
{
    if (jobprof_connect_recorder)
        jobprof_connect_recorder(&recorder);
}

const struct jobprof_recorder *jobprof_private_recorder(void)
{
    return &recorder;
}

void jobprof_begin(const char *name)
{
    if (recorder.begin)
        recorder.begin(name);
}

void jobprof_end(const char *name)
{
    if (recorder.end)
        recorder.end(name);
}

jobprof_handle jobprof_handle_for(const char *name)
{
    return recorder.handle_for ? recorder.handle_for(name) : NULL;
}

void jobprof_begin_handle(jobprof_handle handle)
{
    if (handle && recorder.begin_handle)
        recorder.begin_handle(handle);
}

void jobprof_end_handle(jobprof_handle handle)
{
    if (handle && recorder.end_handle)
        recorder.end_handle(handle);
}

void jobprof_loop_begin(const char *loop)
{
    if (recorder.begin)
        recorder.begin(loop);
}

void jobprof_loop_end(const char *loop)
{
    if (recorder.loop_end)
        recorder.loop_end(loop);
    else if (recorder.end) /* of a release that has no loops */
        recorder.end(loop);
}

void jobprof_iteration_begin(const char *loop, long long index)
{
    if (recorder.iteration_begin)
        recorder.iteration_begin(loop, index);
}

void jobprof_iteration_end(const char *loop)
{
    if (recorder.iteration_end)
        recorder.iteration_end(loop);
}

void jobprof_set(const char *key, const char *value)
{
    if (recorder.set)
        recorder.set(key, value);
}

void jobprof_pause(void)
{
    if (recorder.set_paused)
        recorder.set_paused(true);
}

void jobprof_resume(void)
{
    if (recorder.set_paused)
        recorder.set_paused(false);
}
