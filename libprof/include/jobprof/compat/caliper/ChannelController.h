// One config of a ConfigManager, which can be started, stopped and flushed by itself.
#ifndef JOBPROF_CALI_CHANNEL_CONTROLLER_H
#define JOBPROF_CALI_CHANNEL_CONTROLLER_H

#include "jobprof-manager.h"

#include <memory>
#include <string>

namespace cali
{

// Apart from Caliper's own classes, which another library of the program may define.
inline namespace jobprof_compat
{

// Only a ConfigManager makes these: jobprof has no services to build other channels from.
class ChannelController final
{
  public:
    void start()
    {
        jobprof_private_channel_start(channel.get());
    }

    void stop()
    {
        jobprof_private_channel_stop(channel.get());
    }

    void flush()
    {
        jobprof_private_channel_flush(channel.get());
    }

    bool is_active() const
    {
        return jobprof_private_channel_is_active(channel.get());
    }

    std::string name() const
    {
        return jobprof_private_channel_name(channel.get());
    }

  private:
    friend class ConfigManager;

    explicit ChannelController(jobprof_channel *reference)
        : channel(reference, jobprof_private_channel_release)
    {
    }

    std::shared_ptr<jobprof_channel> channel;
};

} // namespace jobprof_compat
} // namespace cali

#endif
