"yes": false
