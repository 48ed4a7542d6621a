# Keys in the output paths decide what is up to date, so Snakemake's own records need not.
rerun-triggers: mtime
rerun-incomplete: true
# The default scheduler takes minutes for thousands of jobs.
scheduler: greedy
scheduler-subsample: 64
keep-going: true
# The reasons would name only keys; `seldflow status` names settings, files and code.
quiet: [host, reason]
