/* ITT's tasks and its pause, through Intel's own header and static library. */
#include <ittnotify.h>
#include <stdio.h>
#include <unistd.h>

static __itt_domain *domain;

static void begin(const char *name)
{
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name));
}

int main(void)
{
    domain = __itt_domain_create("app");
    __itt_domain *other = __itt_domain_create("io");
    begin("main");
    for (int i = 0; i < 3; i++) {
        begin("step");
        __itt_task_begin(other, __itt_null, __itt_null, __itt_string_handle_create("write"));
        __itt_task_end(other);
        __itt_task_end(domain);
    }
    __itt_pause();
    begin("hidden");
    usleep(200000);
    __itt_task_end(domain);
    __itt_resume();

    __itt_id first = __itt_id_make(domain, 1), second = __itt_id_make(domain, 2);
    __itt_task_begin_overlapped(domain, first, __itt_null, __itt_string_handle_create("request"));
    __itt_task_begin_overlapped(domain, second, __itt_null, __itt_string_handle_create("request"));
    __itt_task_end_overlapped(domain, first);
    __itt_task_end_overlapped(domain, second);
    __itt_task_end(domain);
    puts("done");
    return 0;
}
