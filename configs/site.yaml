# An example for site= in plugstack.conf: a first stage of profiling jobs that did not ask.
# Check changes with `jobprof config check`. They apply from the next step on, with no restart.
automatic:
  enabled: true
  fraction: 10%
  min_seconds: 10
  exclude:
    executables: [hostname, "true"]
    users: [backup]
  # Where these profiles go, in place of each user's private folder.
  # Make it with: install -d -m 3773 -g SUPPORT /scratch/profiles
  settings:
    output: /scratch/profiles/%u/%j
    # They name file systems only. For the paths of files too:
    # io: {paths: true}

# Bounds on what users may ask for.
caps:
  limits: {journal: 64MiB, trace: 64MiB, rank_files: 256}

spool: /dev/shm
spool_max_age: 7d
