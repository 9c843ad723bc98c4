"""The editor behind `cimtnet review`: a local server, and a page that only draws what it is sent."""
