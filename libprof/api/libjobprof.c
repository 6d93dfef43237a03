/* libjobprof.so: hands each call to the preloaded library if that is recording. */
#include "annotations/recorder.h"
#include "journal/environment.h"
#include "libc/version.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#pragma weak jobprof_connect_recorder

static struct jobprof_recorder recorder = {.size = sizeof recorder};

const char *jobprof_private_load(void)
{
    if (!libc_is_supported())
        return "it needs glibc 2.28 or later";
    const char *installation = secure_getenv(ENV_INSTALLATION);
    char path[PATH_MAX];
    if (!installation)
        return ENV_INSTALLATION " is not set";
    snprintf(path, sizeof path, "%s/" PRELOAD_LIBRARY, installation);
    /* Global, so that it hears of later loads and the modules find it. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
    __typeof__(&jobprof_connect_late) connect =
        library ? (__typeof__(&jobprof_connect_late))dlsym(library, "jobprof_connect_late") : NULL;
    if (!connect)
        return dlerror();
    connect(&recorder);
    return recorder.set ? NULL : "the settings leave this program out";
}

/* A script or a container may have reset LD_PRELOAD, and left the other variables. So may jobprof
 * itself, below a program that the site excludes. */
__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    if (jobprof_connect_recorder)
        jobprof_connect_recorder(&recorder);
    else if (getenv(ENV_SPOOL) && !getenv(ENV_PROGRAMS_EXCLUDE))
        jobprof_private_load();
    errno = saved_errno;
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

jobprof_scope jobprof_scope_begin(const char *name)
{
    return recorder.scope_begin ? (jobprof_scope)recorder.scope_begin(name) : NULL;
}

void jobprof_scope_end(const jobprof_scope *scope)
{
    if (*scope && recorder.scope_end)
        recorder.scope_end((const char *)*scope);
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

void jobprof_work(double flops, double bytes)
{
    if (recorder.work)
        recorder.work(flops, bytes);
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
