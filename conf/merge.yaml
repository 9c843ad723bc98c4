out: null
