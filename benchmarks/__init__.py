"""Times dctcodec beside its peers: `python -m benchmarks --help`."""
