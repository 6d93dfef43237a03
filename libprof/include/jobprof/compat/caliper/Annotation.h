// Caliper's C++ annotations, on the functions of cali.h.
#ifndef JOBPROF_CALI_ANNOTATION_H
#define JOBPROF_CALI_ANNOTATION_H

#include "cali.h"

#include <memory>
#include <string>
#include <type_traits>

namespace cali
{

// Apart from Caliper's own classes, which another library of the program may define.
inline namespace jobprof_compat
{

class ScopeAnnotation
{
  public:
    explicit ScopeAnnotation(const char *name)
    {
        cali_begin_region(name);
    }

    ScopeAnnotation(const ScopeAnnotation &) = delete;
    ScopeAnnotation &operator=(const ScopeAnnotation &) = delete;

    ~ScopeAnnotation()
    {
        cali_end(cali_region_attr_id);
    }
};

class Function : private ScopeAnnotation
{
  public:
    Function(const char *name) : ScopeAnnotation(name)
    {
    }
};

// It ends with end(), or with its last copy.
class Loop
{
  public:
    class Iteration
    {
      public:
        Iteration(Iteration &&other) noexcept : attribute(other.attribute)
        {
            other.attribute = CALI_INV_ID;
        }

        ~Iteration()
        {
            cali_end(attribute);
        }

      private:
        friend class Loop;

        Iteration(cali_id_t of_loop, int index) : attribute(of_loop)
        {
            cali_begin_int(attribute, index);
        }

        cali_id_t attribute;
    };

    Loop(const char *name) : state(std::make_shared<State>(name))
    {
    }

    Iteration iteration(int index) const
    {
        return Iteration(state->iterations, index);
    }

    void end()
    {
        state->end();
    }

  private:
    struct State {
        explicit State(const char *name) : iterations(cali_make_loop_iteration_attribute(name))
        {
            cali_begin_string(cali_loop_attr_id, name);
        }

        ~State()
        {
            end();
        }

        void end()
        {
            if (is_open)
                cali_end(cali_loop_attr_id);
            is_open = false;
        }

        cali_id_t iterations;
        bool is_open = true;
    };

    std::shared_ptr<State> state;
};

// An attribute, which gets the type of its first value.
class Annotation
{
  public:
    // Calls end() when it goes out of scope.
    class Guard
    {
      public:
        Guard(const Annotation &annotation) : name(annotation.name)
        {
        }

        Guard(const Guard &) = delete;
        Guard &operator=(const Guard &) = delete;

        ~Guard()
        {
            cali_end_byname(name.c_str());
        }

      private:
        std::string name;
    };

    typedef Guard AutoScope;

    Annotation(const char *attribute, int options = CALI_ATTR_DEFAULT)
        : name(attribute), properties(options)
    {
    }

    Annotation &begin()
    {
        cali_begin(id_as(CALI_TYPE_BOOL));
        return *this;
    }

    Annotation &begin(const char *value)
    {
        cali_begin_string(id_as(CALI_TYPE_STRING), value);
        return *this;
    }

    Annotation &begin(double value)
    {
        cali_begin_double(id_as(CALI_TYPE_DOUBLE), value);
        return *this;
    }

    template <typename Integer>
    typename std::enable_if<std::is_integral<Integer>::value, Annotation &>::type
    begin(Integer value)
    {
        cali_begin_string(id_as(CALI_TYPE_INT), std::to_string(value).c_str());
        return *this;
    }

    Annotation &begin(cali_attr_type type, const void *value, uint64_t size)
    {
        jobprof_private_begin_data(id_as(type), value, size);
        return *this;
    }

    Annotation &set(const char *value)
    {
        cali_set_string(id_as(CALI_TYPE_STRING), value);
        return *this;
    }

    Annotation &set(double value)
    {
        cali_set_double(id_as(CALI_TYPE_DOUBLE), value);
        return *this;
    }

    template <typename Integer>
    typename std::enable_if<std::is_integral<Integer>::value, Annotation &>::type set(Integer value)
    {
        cali_set_string(id_as(CALI_TYPE_INT), std::to_string(value).c_str());
        return *this;
    }

    Annotation &set(cali_attr_type type, const void *value, uint64_t size)
    {
        cali_set(id_as(type), value, size);
        return *this;
    }

    void end()
    {
        cali_end_byname(name.c_str());
    }

  private:
    cali_id_t id_as(cali_attr_type type) const
    {
        return cali_create_attribute(name.c_str(), type, properties);
    }

    std::string name;
    int properties;
};

} // namespace jobprof_compat
} // namespace cali

#endif
