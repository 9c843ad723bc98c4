root: data/cubs # a data set or a manifest, or a list of them
mm_per_px: null # the scale of images that have none of their own
reference: null # the tracing source; null is Manual-A1, or the only source
readers: null # more sources that teach, each with its own offset, as [Manual-A1s,Manual-A2]
habit: null # what results call the reference's convention; null is the source's name
wall_class: null # in masks or annotations with several classes, the far wall's
plaques: null # a label source that marks plaque: masks, an annotation file, or a folder of outlines
plaque_class: null # in masks or annotations with several classes, the plaque's
trust_labels: false # learn from tracings that do not seem to lie on a wall
cross_sections: null # scans across the neck, which ribbon learns to refuse and lays its phantoms into
cross_sections_mm_per_px: null
split: folds # folds (Folds/ or five made ones), centers (leave one out) or all (no test list)
split_seed: 0
locked_share: 0.0 # the share of patients kept out of every fold
skip_bad: false # go on without the images that fail the checks
allow_overlap: false # accept lists in Folds/, or an `init`, that put a patient on both sides
region: none # "reference" validates and tests within the reference's left and right limits
