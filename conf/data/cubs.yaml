root: data/cubs # or a list of folders
reference: null # the tracing source; null is Manual-A1, or the only source
split: folds # folds (Folds/ or five made ones), centers (leave one out) or all (no test list)
split_seed: 0
locked_share: 0.0 # the share of patients kept out of every fold
skip_bad: false # go on without the images that fail the checks
allow_overlap: false # accept lists in Folds/, or an `init`, that put a patient on both sides
region: none # "reference" validates and tests within the reference's left and right limits
