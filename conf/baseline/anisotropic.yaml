height_mm: 2.8 # searched above the adventitia
gamma: 0.5 # grey-level compression of the strip
across_mm: 0.07 # the filter's sigma across the edge
along_mm: 0.5 # and along it
pooling_mm: 0.8 # the reach of the orientation vote
bend: 0.08 # the cost of a step in depth
thinnest_mm: 0.32
