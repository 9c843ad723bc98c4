blind: false
open: true
port: 0
