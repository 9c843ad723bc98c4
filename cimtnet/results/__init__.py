"""The results folder: a record of tracings, and the tables and files that are derived from it."""
