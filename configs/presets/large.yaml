# For steps of many ranks: few files, and the costly features on one rank in 64.
costly_ranks: 0-:64
limits: {rank_files: 0}
keep_rank_files: false
