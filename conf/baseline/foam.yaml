height_mm: 2.0 # searched above the adventitia
gamma: 0.7 # grey-level compression of the strip
ceiling: 1.0 # where it saturates, as a share of the adventitia's brightness
smoothing_mm: 0.6 # along the wall
radius_mm: 0.12 # of the disc
first_threshold: 0.3 # LI: a share of the column's largest moment
second_threshold: 0.4 # MA: a share of the moment at LI
thinnest_mm: 0.3
outlier_mm: 0.3 # points farther from the line are dropped
