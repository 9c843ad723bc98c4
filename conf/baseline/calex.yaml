seed_contrast: 0.15 # how far a seed point must stand out
zone_above_mm: 2.0 # the guidance zone, from the adventitia's edge
zone_below_mm: 0.16
gamma: 1.01 # grey-level compression of the strip
ceiling: 0.78 # where it saturates, as a share of the adventitia's brightness
smoothing_mm: 1.09 # along the wall
neighbourhood_mm: 0.79 # for lumen detection; the paper's 10 px
lumen_mean: 0.35
lumen_deviation: 0.05
spike_mm: 0.35 # the paper's 6 px
