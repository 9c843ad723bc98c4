seed_contrast: 0.15 # how far a seed point must stand out
zone_above_mm: 2.0 # the guidance zone, from the adventitia's edge
zone_below_mm: 0.36
gamma: 0.4 # grey-level compression of the strip
smoothing_mm: 0.4 # along the wall
ceiling: 0.9 # brighter pixels count as this, so that the adventitia makes one class
neighbourhood_mm: 0.79 # for lumen detection; the paper's 10 px
lumen_mean: 0.08
lumen_deviation: 0.08
spike_mm: 0.47 # the paper's 6 px
