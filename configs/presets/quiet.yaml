# For scripts that read stderr: no summary, and one file a job.
summary: false
html: false
keep_rank_files: false
