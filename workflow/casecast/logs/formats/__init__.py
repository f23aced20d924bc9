"""The files and frames that hold a log: telling them apart, reading them and writing them."""
