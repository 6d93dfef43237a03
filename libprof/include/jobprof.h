/* jobprof: mark regions of a program, so that its profile says where the time went.
 *
 * Link with -ljobprof. Every function is safe from any thread, leaves errno alone, and does
 * nothing unless the program is being profiled. */
#ifndef JOBPROF_H
#define JOBPROF_H

#ifdef __cplusplus
extern "C" {
#endif

/* Opens a region inside the calling thread's innermost open one. The name is copied, so its
 * buffer may be reused; only its first 1,023 bytes count. */
void jobprof_begin(const char *name);

/* Closes the thread's innermost open region called `name`, and any left open inside it.
 * An end that matches no open region is ignored. The report names both mistakes. */
void jobprof_end(const char *name);

/* A region's name, looked up once, for hot loops. */
typedef const struct jobprof_name *jobprof_handle;

/* Returns the handle for `name`, valid in every thread until the process ends. It is NULL when
 * nothing is being recorded, and the two functions below accept that. */
jobprof_handle jobprof_handle_for(const char *name);

/* As jobprof_begin and jobprof_end. A region may be opened one way and closed the other. */
void jobprof_begin_handle(jobprof_handle handle);
void jobprof_end_handle(jobprof_handle handle);

/* For JOBPROF_SCOPE and the C++ classes below. A scope does not need its name's buffer to last. */
typedef const struct jobprof_open_region *jobprof_scope;
jobprof_scope jobprof_scope_begin(const char *name);
void jobprof_scope_end(const jobprof_scope *scope);

/* Open and close a loop: a region whose iterations are timed one by one. Closing it ends its
 * open iteration. */
void jobprof_loop_begin(const char *loop);
void jobprof_loop_end(const char *loop);

/* Begins an iteration of the thread's innermost open region called `loop`, and ends the one before
 * if that is still open. Reports go by `index` as long as it advances in even steps. */
void jobprof_iteration_begin(const char *loop, long long index);

/* Needed only to leave out the time until the next iteration. */
void jobprof_iteration_end(const char *loop);

/* Declares work that the thread's innermost open region does, which puts that region on a
 * roofline. Calls add up. */
void jobprof_work(double flops, double bytes);

/* Stores a fact about the run, such as the mesh size. Both strings are copied. A key's last
 * value is kept; where ranks disagree, the lowest rank's. */
void jobprof_set(const char *key, const char *value);

/* Stop and restart recording in the whole process, like MPI_Pcontrol(0) and MPI_Pcontrol(1).
 * They do not nest. Paused time is left out of every region that is open meanwhile. */
void jobprof_pause(void);
void jobprof_resume(void);

#ifdef __cplusplus
}

namespace jobprof
{

/* A region that ends when the object does. A name is a C string, or anything with c_str(). */
class Scope
{
  public:
    explicit Scope(const char *name) : scope(jobprof_scope_begin(name))
    {
    }

    template <typename Text>
    explicit Scope(const Text &name, const char *(Text::*)() const = &Text::c_str)
        : scope(jobprof_scope_begin(name.c_str()))
    {
    }

    ~Scope()
    {
        jobprof_scope_end(&scope);
    }

  protected:
    jobprof_scope scope;

  private:
    Scope(const Scope &);
    Scope &operator=(const Scope &);
};

/* A loop that does so. Call iteration() at the top of its body. */
class Loop : private Scope
{
  public:
    template <typename Text> explicit Loop(const Text &name) : Scope(name)
    {
    }

    ~Loop()
    {
        if (scope)
            jobprof_iteration_end(reinterpret_cast<const char *>(scope));
    }

    void iteration(long long index) const
    {
        if (scope)
            jobprof_iteration_begin(reinterpret_cast<const char *>(scope), index);
    }
};

} // namespace jobprof
#endif

#define JOBPROF_PASTE_(first, second) first##second
#define JOBPROF_VARIABLE_(number) JOBPROF_PASTE_(jobprof_scope_, number)

/* A region from here to the end of the block, however that is left other than by longjmp. In C it
 * needs the `cleanup` attribute, which GCC, Clang and Intel's compiler have. */
#ifdef __cplusplus
#define JOBPROF_SCOPE(name) const ::jobprof::Scope JOBPROF_VARIABLE_(__COUNTER__)((name))
#else
#define JOBPROF_SCOPE(name)                            \
    const jobprof_scope JOBPROF_VARIABLE_(__COUNTER__) \
        __attribute__((cleanup(jobprof_scope_end), unused)) = jobprof_scope_begin(name)
#endif

/* One that is named after the function. */
#define JOBPROF_FUNCTION() JOBPROF_SCOPE(__func__)

#endif
