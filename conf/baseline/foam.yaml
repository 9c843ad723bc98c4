height_mm: 2.4 # searched above the adventitia
gamma: 0.5 # grey-level compression of the strip
smoothing_mm: 0.5 # along the wall
radius_mm: 0.12 # of the disc
first_threshold: 0.3 # LI: a share of the column's largest moment
second_threshold: 0.6 # MA: a share of the moment at LI
thinnest_mm: 0.3
outlier_mm: 0.2 # points farther from the line are dropped
