// Caliper's C++ ConfigManager on jobprof. cali-manager.h has the contracts.
#ifndef JOBPROF_CALI_CONFIG_MANAGER_H
#define JOBPROF_CALI_CONFIG_MANAGER_H

#include "ChannelController.h"

#include <cstdlib>
#include <iostream>
#include <map>
#include <utility>
#include <vector>

namespace cali
{
inline namespace jobprof_compat
{

// Copies share one manager.
class ConfigManager
{
  public:
    typedef std::map<std::string, std::string> argmap_t;
    typedef std::vector<std::pair<std::string, std::string>> arglist_t;
    typedef std::shared_ptr<ChannelController> ChannelPtr;
    typedef std::vector<ChannelPtr> ChannelList;

    ConfigManager() : manager(jobprof_private_manager_create(), jobprof_private_manager_destroy)
    {
    }

    explicit ConfigManager(const char *configs) : ConfigManager()
    {
        add(configs);
    }

    bool add(const char *configs)
    {
        return jobprof_private_manager_add(manager.get(), configs, false);
    }

    // Names that are neither configs nor options go to `extras`, with their values.
    bool add(const char *configs, argmap_t &extras)
    {
        bool is_valid = jobprof_private_manager_add(manager.get(), configs, true);
        const char *key, *value;
        for (size_t i = 0; (key = jobprof_private_manager_extra(manager.get(), i, &value)); i++)
            extras.emplace(key, value);
        return is_valid;
    }

    // Returns the string's channels, which the manager does not keep.
    ChannelList parse(const char *configs)
    {
        size_t kept = get_all_channels().size();
        add(configs);
        ChannelList channels;
        while (jobprof_channel *next = jobprof_private_manager_take_channel(manager.get(), kept))
            channels.push_back(ChannelPtr(new ChannelController(next)));
        return channels;
    }

    // JSON specs are refused: each of these three sets the manager's error.
    void add_config_spec(const char *json)
    {
        jobprof_private_manager_add_config_spec(manager.get(), json);
    }

    void add_option_spec(const char *json)
    {
        jobprof_private_manager_add_option_spec(manager.get(), json);
    }

    void load(const char *path)
    {
        jobprof_private_manager_load(manager.get(), path);
    }

    void set_default_parameter(const char *key, const char *value)
    {
        jobprof_private_manager_set_default(manager.get(), nullptr, key, value);
    }

    void set_default_parameter_for_config(const char *config, const char *key, const char *value)
    {
        jobprof_private_manager_set_default(manager.get(), config ? config : "", key, value);
    }

    bool error() const
    {
        return jobprof_private_manager_error(manager.get()) != nullptr;
    }

    std::string error_msg() const
    {
        const char *message = jobprof_private_manager_error(manager.get());
        return message ? message : "";
    }

    ChannelList get_all_channels() const
    {
        ChannelList all;
        while (jobprof_channel *next = jobprof_private_manager_channel(manager.get(), all.size()))
            all.push_back(ChannelPtr(new ChannelController(next)));
        return all;
    }

    // Returns the first channel of that config, or a null pointer.
    ChannelPtr get_channel(const char *name) const
    {
        for (const ChannelPtr &channel : get_all_channels())
            if (name && channel->name() == name)
                return channel;
        return ChannelPtr();
    }

    void start()
    {
        jobprof_private_manager_start(manager.get());
    }

    void stop()
    {
        jobprof_private_manager_stop(manager.get());
    }

    void flush()
    {
        if (std::cout) // so that a report comes after what the program has printed
            std::cout.flush();
        jobprof_private_manager_flush(manager.get());
    }

    // Returns the error that adding would give, or an empty string.
    std::string check(const char *configs, bool allows_extras = false) const
    {
        return take(jobprof_private_manager_check(manager.get(), configs, allows_extras));
    }

    std::vector<std::string> available_config_specs() const
    {
        return available_configs();
    }

    std::string get_description_for_spec(const char *name) const
    {
        return jobprof_private_config_description(name);
    }

    std::string get_documentation_for_spec(const char *name) const
    {
        return take(jobprof_private_config_documentation(name));
    }

    static std::vector<std::string> available_configs()
    {
        std::vector<std::string> names;
        while (const char *name = jobprof_private_config_name(names.size()))
            names.push_back(name);
        return names;
    }

    static std::vector<std::string> get_config_docstrings()
    {
        std::vector<std::string> texts;
        while (const char *name = jobprof_private_config_name(texts.size()))
            texts.push_back(take(jobprof_private_config_documentation(name)));
        return texts;
    }

    static std::string check_config_string(const char *configs, bool allows_extras = false)
    {
        return ConfigManager().check(configs, allows_extras);
    }

  private:
    static std::string take(char *text)
    {
        std::unique_ptr<char, void (*)(void *)> owner(text, std::free);
        return text ? text : "";
    }

    std::shared_ptr<jobprof_manager> manager;
};

} // namespace jobprof_compat
} // namespace cali

#endif
