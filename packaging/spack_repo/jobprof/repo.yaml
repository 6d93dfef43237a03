repo:
  namespace: jobprof
  api: v2.0
