"""The codec's pipeline: it lays batches out, and asks a backend to run the stages in cu/."""
