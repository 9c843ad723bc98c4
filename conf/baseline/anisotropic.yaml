height_mm: 2.8 # searched above the adventitia
gamma: 0.7 # grey-level compression of the strip
ceiling: 0.7 # where it saturates, as a share of the adventitia's brightness
across_mm: 0.04 # the filter's sigma across the edge
along_mm: 0.3 # and along it
pooling_mm: 0.8 # the reach of the orientation vote
bend: 0.2 # the cost of a step in depth
thinnest_mm: 0.32
