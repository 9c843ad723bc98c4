protocol: null # the folder's own
